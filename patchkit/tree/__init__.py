"""A target's files on disk: finding them, and writing them all or not at all."""
