"""Models of version 1, which users have trained. They must score as they always did, so nothing here may change."""
