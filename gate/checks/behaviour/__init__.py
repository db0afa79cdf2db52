"""What a change does, shown by running the task's example and nearby inputs before and after it."""
