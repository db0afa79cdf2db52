"""The critic: from an agent's transcript to a score."""
