"""The laws, on seeded random edits to every Python file of the pinned wheels."""
