"""Whether a green suite still means what it meant on the base."""
