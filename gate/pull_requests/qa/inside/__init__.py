"""What runs inside the sandbox, perhaps on an image's Python: nothing here imports the gate."""
