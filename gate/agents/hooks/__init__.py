"""The gate inside an agent's own hooks."""
