"""Calls of a project's functions as plain values, which the gate can vary, and replay in any ecosystem."""
