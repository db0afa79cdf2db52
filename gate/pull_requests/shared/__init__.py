"""What the review and the QA agent share: the agent loop, its limits and tools, skills, and pull requests."""
