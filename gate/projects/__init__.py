"""Running the project's tests in its own environment, and reading what happened."""
