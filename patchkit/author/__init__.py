"""Writing specs from edited trees, from diffs, and for new releases."""
