"""Driving a branch to a pull request that is green on every layer. It never merges, and never forces a push."""
