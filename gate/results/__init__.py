"""What a run leaves: reports, the archive, and the page that shows it."""
