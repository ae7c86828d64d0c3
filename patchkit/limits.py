"""Input past these sizes is refused. Each is far above anything in a real wheel."""

MAX_TEXT_BYTES = 64 * 2**20
"""A file that patchkit reads whole: source to edit, a diff. Also all of one files/ folder."""

MAX_SPEC_BYTES = 16 * 2**20
"""One patch.toml, target.toml or lock."""

MAX_KEY_PARTS = 32
"""Dotted parts of one key in a TOML file."""

MAX_WORD_LENGTH = 1000
"""Characters of an unquoted key or number in a TOML file."""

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
