"""Input past these sizes is refused. docs/limits.md states each."""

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

MAX_STATEMENT_LENGTH = 2**20
"""Characters of one statement that an edit has to look into, or of one fragment."""

MAX_NEWER_LENGTH = 20_000
"""The same, for a statement whose grammar is newer than the running interpreter's."""

MAX_NEWER_MARKS = 300
"""Operators, opening brackets and quotes in such a statement. LibCST crashes on long chains."""

MAX_MATCHES = 1000
"""Places in one scope that match one fragment."""

MAX_CHANGED_MATCHES = 100
"""Places that `match = "all of N"` may change."""

MAX_COMPARISONS = 1_000_000
"""Lines and items compared in one search, which only very repetitive code comes near."""

MAX_WHEEL_BYTES = 16 * 2**30
"""A wheel, packed or unpacked."""

MAX_WHEEL_MEMBERS = 200_000
"""Files in one wheel."""

MAX_WHEEL_DIRECTORY_BYTES = 32 * 2**20
"""A wheel's zip directory."""

MAX_WHEEL_EXPANSION = 100
"""How many times its own size a wheel may unpack to, once that is past MAX_TEXT_BYTES."""

MAX_RETRY_SECONDS = 60
"""One pause that a busy index asks for with Retry-After. A longer one is cut to this."""

MAX_TY_SECONDS = 600
"""One run of the type checker. All of vLLM takes it about 20 s of one core."""
