"""What a folder of patches says: patch.toml, target.toml and the lock."""
