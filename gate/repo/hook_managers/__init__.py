"""Programs that own a project's git hooks and rewrite them. The gate goes into their tracked configuration."""
