"""The `tests` check: the whole suite, on exactly the subject."""
