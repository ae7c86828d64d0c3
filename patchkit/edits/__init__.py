"""What each kind of edit means: its state in a file, its result, and how to undo it."""
