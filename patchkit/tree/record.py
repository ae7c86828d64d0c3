"""RECORD, the list by which installers remove a package. Bytes in, bytes out."""

import hashlib
import re
from base64 import urlsafe_b64encode
from collections.abc import Mapping, Sequence

from patchkit.tree.bytecode import source_of

Row = tuple[int | None, str]
"""A line of RECORD with its position, or with None if it must not be there."""

_QUOTED = re.compile(r'"((?:[^"]+|"")*+)"')


def record_with(record: bytes, files: Mapping[str, bytes | None]) -> bytes:
    """RECORD once these files are written, or deleted where None. Other lines keep every byte."""
    lines = _lines(record)
    missing = {path for path, data in files.items() if data is not None}
    kept = []
    for line in lines:
        path = _path(line)
        if path in files:
            if (data := files[path]) is not None:
                missing.discard(path)
                kept.append(_row(path, data) + _carriage_return(line))
        elif not _is_outdated_bytecode(path, line, files):
            kept.append(line)
    ending = _carriage_return(lines[0])
    # The last item is whatever follows the last line break, so the file ends as it did.
    kept[-1:-1] = [_row(path, files[path] or b"") + ending for path in sorted(missing)]
    return _join(kept)


def rows_lost(record: bytes, patched: bytes, originals: Mapping[str, bytes | None]) -> list[Row]:
    """Where writing `originals` over `patched` would not give back `record`."""
    regular = set(_lines(record_with(patched, originals)))
    listed, still_listed = recorded_paths(record), recorded_paths(patched)
    lost: list[Row] = [
        (index, line)
        for index, line in enumerate(_lines(record))
        if line.strip() and (line not in regular or _path(line) not in still_listed)
    ]
    return lost + [
        (None, line) for line in sorted(regular) if line.strip() and _path(line) not in listed
    ]


def with_rows(record: bytes, rows: Sequence[Row]) -> bytes:
    """Put back what `rows_lost` returned."""
    dropped = {_path(line) for _, line in rows}
    lines = [line for line in _lines(record) if _path(line) not in dropped]
    for index, line in rows:
        if index is not None:
            lines[index:index] = [line]
    return _join(lines)


def recorded_paths(record: bytes) -> set[str]:
    return {_path(line) for line in _lines(record)} - {""}


def _is_outdated_bytecode(path: str, line: str, files: Mapping[str, bytes | None]) -> bool:
    """pip lists bytecode without a hash; such a row holds for as long as its module exists."""
    if not path.endswith(".pyc") or (module := source_of(path)) not in files:
        return False
    return files[module] is None or not line.rstrip("\r").endswith(",,")


def _row(path: str, data: bytes) -> str:
    digest = urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    quoted = '"{}"'.format(path.replace('"', '""')) if "," in path or '"' in path else path
    return f"{quoted},sha256={digest},{len(data)}"


def _path(line: str) -> str:
    quoted = _QUOTED.match(line)
    return quoted[1].replace('""', '"') if quoted else line.partition(",")[0]


def _carriage_return(line: str) -> str:
    return "\r" if line.endswith("\r") else ""


def _lines(record: bytes) -> list[str]:
    return record.decode(errors="surrogateescape").split("\n")


def _join(lines: list[str]) -> bytes:
    return "\n".join(lines).encode(errors="surrogateescape")
