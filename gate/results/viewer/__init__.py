"""The review page, served on loopback or saved as one file."""
