"""Integrity for pytest and unittest suites: by execution where possible, by syntax tree otherwise."""
