"""RECORD, the list of a wheel's or an installation's files. Only this module knows its format.

A wheel's RECORD vouches for the files, so it is parsed strictly. An installation's is only edited,
line by line, so that `revert` can give back every byte.
"""

import io
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from patchkit.compat import regex
from patchkit.source import sha256
from patchkit.tree.layout import RECEIPT_NAME
from patchkit.tree.metadata import normalise

Row = tuple[int | None, str]
"""A line of RECORD with its position, or with None if it must not be there."""

Rehash = Callable[[str, str, str], str]
"""The SHA-256 of a member, given its name, another algorithm and its hash by that."""

# The wheel format asks for "sha256 or better".
_OTHER_HASHES = ("sha384", "sha512", "sha3_256", "sha3_384", "sha3_512", "blake2b", "blake2s")
_QUOTED = regex.compile(r'"((?:[^"]+|"")*+)"')


class RecordEntry(Struct, frozen=True):
    sha256: str
    size: int


class Record(Struct, frozen=True):
    """A wheel's RECORD."""

    data: bytes
    path: str
    members: dict[str, RecordEntry]  # RECORD itself among them

    @property
    def dist_info(self) -> str:
        return self.path.partition("/")[0]

    @property
    def signatures(self) -> set[str]:
        """The files that a wheel may hold although, by their nature, RECORD cannot list them."""
        return {f"{self.path}.jws", f"{self.path}.p7s"}


def is_record(name: str, wheel_name: str) -> bool:
    """Whether a member is the wheel's own RECORD, and not that of a package that it bundles."""
    found = re.fullmatch(r"([^/]*)-[^/-]*\.dist-info/RECORD", name)
    return found is not None and normalise(found[1]) == normalise(wheel_name.partition("-")[0])


def parse_record(data: bytes, wheel_name: str, rehash: Rehash) -> Record:
    """Parse a wheel's RECORD, or raise a ValueError that says what is wrong with the wheel."""
    import csv  # `apply` has no use for it

    members, path = {}, None
    try:
        for name, digest, size in filter(None, csv.reader(io.StringIO(data.decode(), newline=""))):
            if is_record(name, wheel_name):
                path = name
                members[name] = RecordEntry(sha256(data), len(data))
            elif digest and not name.endswith("/"):
                algorithm, _, encoded = digest.partition("=")
                if algorithm != "sha256" and algorithm not in _OTHER_HASHES:
                    raise ValueError(f"{name!r} has a {algorithm!r} hash, not sha256 or better")
                digest = urlsafe_b64decode(encoded + "==").hex()
                if algorithm != "sha256":
                    digest = rehash(name, algorithm, digest)
                members[name] = RecordEntry(digest, int(size))
    except (ValueError, csv.Error) as error:
        raise ValueError(f"its RECORD cannot be read: {error}") from error
    if path is None:
        raise ValueError("its RECORD does not list itself")
    return Record(data, path, members)


def new_record(path: str, members: Mapping[str, RecordEntry]) -> bytes:
    """The RECORD to store at `path` in a wheel that has these other members."""
    rows = [_row(name, member.sha256, member.size) for name, member in members.items()]
    return _join([*rows, f"{_quoted(path)},,", ""])


def record_file(dist_info: Path) -> Path:
    return dist_info / "RECORD"


def has_installed(dist_info: Path, module_file: str) -> bool:
    """Whether its RECORD lists the file. A plain search, as every installed package is asked."""
    try:
        record = record_file(dist_info).read_bytes()
    except OSError:  # Another distribution's metadata must not stop a run on this one.
        return False
    row = b"%s," % module_file.encode()
    return record.startswith(row) or b"\n" + row in record


def patched_package(record: bytes, target: str) -> str | None:
    """The import name of the package whose receipt RECORD lists, if it lists one."""
    text = record.decode(errors="replace")
    found = re.search(rf"(?m)^([\w/]+?)(/{target})?[./]{RECEIPT_NAME},", text)
    return found[1].replace("/", ".") if found else None


def record_with(record: bytes, files: Mapping[str, bytes | None]) -> bytes:
    """RECORD once these files are written, or deleted where None. Other lines keep every byte."""
    lines = _lines(record)
    rows = {p: _row(p, sha256(data), len(data)) for p, data in files.items() if data is not None}
    paths, kept = _paths(record), []
    for line, path in zip(lines, paths, strict=True):
        if path in rows:
            kept.append(rows[path] + _carriage_return(line))
        elif path not in files and not (path[-4:] == ".pyc" and _is_outdated(path, line, files)):
            kept.append(line)
    missing = sorted(rows.keys() - paths)
    # The last item is whatever follows the last line break, so the file ends as it did.
    kept[-1:-1] = [rows[path] + _carriage_return(lines[0]) for path in missing]
    return _join(kept)


def rows_lost(record: bytes, patched: bytes, originals: Mapping[str, bytes | None]) -> list[Row]:
    """The rows of `record` that writing `originals` over `patched` would not give back."""
    lines, regular = _lines(record), set(_lines(record_with(patched, originals)))
    # RECORD has thousands of rows, and only the few that differ need to be read.
    intact, kept = regular.intersection(_lines(patched)), set(lines)
    listed, still_listed = recorded_paths(record), recorded_paths(patched)
    lost: list[Row] = [
        (index, line)
        for index, line in enumerate(lines)
        if line not in intact
        and line.strip()
        and (line not in regular or _path(line) not in still_listed)
    ]
    return lost + [
        (None, line)
        for line in sorted(regular - kept)
        if line.strip() and _path(line) not in listed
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
    return set(_paths(record)) - {""}


def recorded_hashes(record: bytes) -> dict[str, str]:
    """The SHA-256 of each file that an installed RECORD has one for."""
    rows = (
        (line, re.search(r",sha256=([\w-]{43}),\d*\r?$", line, re.A)) for line in _lines(record)
    )
    return {_path(line): urlsafe_b64decode(found[1] + "=").hex() for line, found in rows if found}


def _is_outdated(bytecode: str, line: str, files: Mapping[str, bytes | None]) -> bool:
    """Whether the row is of a changed module's .pyc. One without a hash, as pip's, still holds."""
    if (module := _source_of(bytecode)) not in files:
        return False
    return files[module] is None or not line.rstrip("\r").endswith(",,")


def _source_of(bytecode: str) -> str:
    """The module of a .pyc: `a/b.py` for `a/__pycache__/b.cpython-311.pyc` and for `a/b.pyc`."""
    *folders, name = bytecode.split("/")
    if folders[-1:] == ["__pycache__"]:
        del folders[-1]
    return "/".join([*folders, f"{name.partition('.')[0]}.py"])


def _row(path: str, digest: str, size: int) -> str:
    encoded = urlsafe_b64encode(bytes.fromhex(digest)).rstrip(b"=").decode()
    return f"{_quoted(path)},sha256={encoded},{size}"


def _quoted(path: str) -> str:
    return '"{}"'.format(path.replace('"', '""')) if re.search(r'[,"\r\n]', path) else path


@lru_cache(maxsize=2)  # A write reads RECORD as it was and as it will be, each several times.
def _paths(record: bytes) -> tuple[str, ...]:
    return tuple(map(_path, _lines(record)))


def _path(line: str) -> str:
    quoted = line[:1] == '"' and _QUOTED.match(line)
    return quoted[1].replace('""', '"') if quoted else line.partition(",")[0]


def _carriage_return(line: str) -> str:
    return "\r" if line.endswith("\r") else ""


def _lines(record: bytes) -> list[str]:
    return record.decode(errors="surrogateescape").split("\n")


def _join(lines: list[str]) -> bytes:
    return "\n".join(lines).encode(errors="surrogateescape")
