"""A Python project's dependencies: what a tree declares, what is installed, and how to install the difference."""
