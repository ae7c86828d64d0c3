"""Input past these sizes is refused. Each is far above anything in a real wheel."""

MAX_TEXT_BYTES = 64 * 2**20
"""A file that patchkit reads whole: source to edit, a diff, a lock."""

MAX_SPEC_BYTES = 16 * 2**20
"""One patch.toml or target.toml."""

MAX_NESTING = 400
"""Levels of syntax within one statement."""

MAX_WHEEL_BYTES = 16 * 2**30
"""A wheel, packed or unpacked."""

MAX_WHEEL_MEMBERS = 200_000
"""Files in one wheel."""

MAX_WHEEL_DIRECTORY_BYTES = 32 * 2**20
"""A wheel's zip directory."""

MAX_WHEEL_EXPANSION = 100
"""How many times its own size a wheel may unpack to, once that is past MAX_TEXT_BYTES."""
