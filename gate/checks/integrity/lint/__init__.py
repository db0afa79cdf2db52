"""Linters and type checkers that a change loosens."""
