"""The example in the task's own text."""
