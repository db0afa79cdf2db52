"""What an agent says of its work at the end, and where its own transcript shows otherwise."""
