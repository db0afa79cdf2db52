"""Agent, gate, feedback, and again."""
