"""`verify-gate serve`: the gate, the review and QA for every repository that one account can reach."""
