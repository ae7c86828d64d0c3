"""The envelope of every `--json` report."""

from collections.abc import Mapping
from pathlib import PurePath

import msgspec

FORMAT = 1
"""Raised when a key is removed or changes its meaning. New keys may appear at any time."""


def verdict_fields(command: str, exit_code: int) -> dict[str, object]:
    """The keys that every command's report starts with."""
    return {"ok": exit_code == 0, "exit_code": exit_code, "command": command}


def encode(document: Mapping[str, object]) -> bytes:
    """Reports spell out their keys in plain dicts, so that internal types are free to change."""
    return msgspec.json.format(msgspec.json.encode(_plain({"format": FORMAT, **document})))


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, str | PurePath):
        return str(value).encode(errors="backslashreplace").decode()  # paths may not be UTF-8
    if value is None or isinstance(value, int | float):
        return value
    raise TypeError(f"{type(value).__name__} has no place in a JSON report")
