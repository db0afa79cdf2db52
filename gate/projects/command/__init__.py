"""A suite that is any shell command."""
