"""Running a task's example in Python."""
