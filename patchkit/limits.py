"""Input past these sizes is refused. Each is far above anything in a real wheel."""

MAX_TEXT_BYTES = 64 * 2**20
"""A file that patchkit reads whole: source to edit, a diff, a lock."""

MAX_SPEC_BYTES = 16 * 2**20
"""One patch.toml or target.toml."""

MAX_NESTING = 400
"""Levels of syntax within one statement."""
