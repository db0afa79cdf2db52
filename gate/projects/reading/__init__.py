"""Tests, assertions, mocks and error handlers, as they are written in any language."""
