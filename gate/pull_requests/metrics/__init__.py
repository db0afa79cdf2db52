"""Whether it all helps, as far as the forge, git's history and the archive can say."""
