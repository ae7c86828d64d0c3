"""Unified diffs in, changed files out: `reader`, then `placing`, then `fitting`."""
