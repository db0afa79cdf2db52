"""From a change and a policy to a stored run."""
