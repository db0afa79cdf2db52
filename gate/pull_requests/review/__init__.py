"""The review: what the gate, linters and a model find in a change, checked, and posted once."""
