"""The `critic` check: what the transcript says of the change, beside what the other checks found."""
