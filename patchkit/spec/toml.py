"""Reading a TOML file into a typed table, with errors that say where and what to do."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from patchkit.compat import regex, tomllib
from patchkit.errors import InputError
from patchkit.limits import MAX_KEY_PARTS, MAX_SPEC_BYTES, MAX_WORD_LENGTH

Table = TypeVar("Table", bound=msgspec.Struct)

_PART = r"""(?:[\w-]++|'[^'\n]*+'?|"(?:[^"\\\n]++|\\.)*+"?)"""
_TOKEN = regex.compile(
    r"""'''(?:[^']++|'(?!''))*+'{0,5}|\"\"\"(?:[^"\\]++|\\.|"(?!""))*+"{0,5}|#[^\n]*+"""
    r"""|^[ \t]*+\[\[[ \t]*+["']?(?P<header>\w++)["']?[ \t]*+\]\]"""
    rf"|(?P<long>[\w-]{{{MAX_WORD_LENGTH + 1}}}|(?:{_PART}[ \t]*+\.[ \t]*+){{{MAX_KEY_PARTS}}})"
    rf"|{_PART}",
    re.DOTALL | re.MULTILINE,
)


def read_toml(path: Path) -> tuple[str, dict[str, Any]]:
    """The file's text, and what it says."""
    if path.stat().st_size > MAX_SPEC_BYTES:
        raise InputError(f"{path} is larger than {MAX_SPEC_BYTES // 2**20} MiB", "Split it up.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        return text, parse_toml(text)
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text", "Save it as UTF-8.") from error
    except ValueError as error:
        hint = "Correct it. Code is easiest to quote between ''' and '''."
        raise InputError(f"{path} is not valid TOML: {error}", hint) from error


def parse_toml(text: str) -> dict[str, Any]:
    """Raises `ValueError`. A long key or number would cost tomllib gigabytes, so is refused."""
    if long := next((token for token in _TOKEN.finditer(text) if token["long"]), None):
        row = text.count("\n", 0, long.start()) + 1
        raise ValueError(f"a key or a number is too long (at line {row})")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("lists or tables are nested too deeply") from None


def header_rows(text: str, name: str) -> list[int]:
    """The line of each `[[name]]`."""
    rows, row, position = [], 1, 0
    for token in _TOKEN.finditer(text):
        if token["header"] == name:
            row, position = row + text.count("\n", position, token.start()), token.start()
            rows.append(row)
    return rows


def convert(
    table: Mapping[str, Any], shape: type[Table], origin: str, hints: Mapping[str, str] = {}
) -> Table:
    """`hints` are for keys that are known elsewhere."""
    known = shape.__struct_encode_fields__
    for key in table:
        if key not in known:
            hint = hints.get(key) or suggestion(key, known)
            raise InputError(f"{origin}: unknown key {key!r}", hint)
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        raise _bad_value(str(error), shape, origin) from error


def _bad_value(fault: str, shape: type[Table], origin: str) -> InputError:
    """Name the key, and say what it takes in the words that an editor shows for it."""
    reason, _, path = fault.replace(" | null", "").partition(" - at `$.")
    key = re.split(r"[\[`]", path)[0]
    (fields,) = msgspec.json.schema_components([shape])[1].values()
    hint = fields["properties"].get(key, {}).get("description", "")
    return InputError(f"{origin}: `{key}` has a wrong value: {reason}", hint)


def suggestion(word: str, known: tuple[str, ...]) -> str:
    from difflib import get_close_matches

    if nearest := get_close_matches(word.lower(), known, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(known)}." if known else ""
