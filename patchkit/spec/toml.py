"""Reading a TOML file into a typed table, with errors that say where and what to do."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from patchkit.errors import InputError
from patchkit.limits import MAX_SPEC_BYTES

Table = TypeVar("Table", bound=msgspec.Struct)


def read_toml(path: Path) -> tuple[str, dict[str, Any]]:
    """The file's text, and what it says."""
    if path.stat().st_size > MAX_SPEC_BYTES:
        raise InputError(f"{path} is larger than {MAX_SPEC_BYTES // 2**20} MiB", "Split it up.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        return text, tomllib.loads(text)
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text", "Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        hint = "Correct it. Code is easiest to quote between ''' and '''."
        raise InputError(f"{path} is not valid TOML: {error}", hint) from error


def convert(table: object, shape: type[Table], origin: str) -> Table:
    known = shape.__struct_encode_fields__
    for key in table if isinstance(table, dict) else ():
        if key not in known:
            raise InputError(f"{origin}: unknown key {key!r}", suggestion(key, known))
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        raise InputError(f"{origin}: {error}", "docs/specs.md describes each key.") from error


def suggestion(word: str, known: tuple[str, ...]) -> str:
    from difflib import get_close_matches

    if nearest := get_close_matches(word.lower(), known, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(known)}." if known else ""
