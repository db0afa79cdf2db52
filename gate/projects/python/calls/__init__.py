"""Python's part in recording and replaying calls."""
