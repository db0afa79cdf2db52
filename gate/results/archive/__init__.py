"""Every run's evidence, kept under the git directory."""
