"""Rust workspaces."""
