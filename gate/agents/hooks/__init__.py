"""The gate inside an agent's own hooks."""

DRY_CALL = "verify_gate_dry_call"
"""The key of an event that asks a hook only to show that it can answer."""
