"""Upstream wheels: the index, range reads, the cache and repacking."""
