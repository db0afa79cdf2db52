"""Tampering, where the gate has only the runner's report or its exit status."""
