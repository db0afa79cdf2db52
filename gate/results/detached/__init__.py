"""Runs that go on in the background: the record of a worktree's latest one, its worker, and those who follow it."""
