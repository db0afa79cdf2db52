"""The `coverage` check: which changed lines the suite executes."""
