"""The `mutation` check: whether the tests notice a fault in the changed lines."""
