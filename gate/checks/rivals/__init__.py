"""Attempts at one task, compared with one another: each one's tests and examples run on all of them."""
