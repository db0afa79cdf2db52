"""What a suite's result depends on, so that its pass can be kept while that stays the same."""
