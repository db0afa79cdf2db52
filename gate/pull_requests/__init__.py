"""The commands that work on pull requests. Each is one folder, behind an extra."""
