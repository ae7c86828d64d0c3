"""A wheel's zip archive, whose members are handed out only if RECORD vouches for them."""

import hashlib
import io
import os
import struct
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Any, cast

from patchkit import limits
from patchkit.errors import InputError
from patchkit.source import is_safe_path
from patchkit.tree.record import Record, RecordEntry, Rehash, is_record, parse_record

CHUNK_BYTES = 2**20
UTF8_FLAG = 0x800  # of a member whose name is in UTF-8, and not in code page 437
_LOCAL_HEADER = struct.Struct("<26xHH")  # ends in the lengths of the two fields that follow it


class DamagedWheelError(InputError):
    """The bytes are wrong. If they came from a cache or a network, other bytes may be right."""

    def __init__(self, filename: str, flaw: str) -> None:
        super().__init__(f"{filename} is damaged: {flaw}", "Get or build that wheel again.")


class WholeWheelNeededError(Exception):
    """Files are known by their SHA-256. Where RECORD has other hashes, all must be read."""


def _needs_whole_wheel(name: str, algorithm: str, digest: str) -> str:
    raise WholeWheelNeededError


def checked_record(data: bytes, filename: str, rehash: Rehash = _needs_whole_wheel) -> Record:
    """Parse the wheel's RECORD, and hold it to the same limits as the archive."""
    _check_count(max(data.count(b"\n"), data.count(b"\r")), filename)
    try:
        record = parse_record(data, filename, rehash)
    except ValueError as error:
        raise DamagedWheelError(filename, str(error)) from error
    for name in record.members:
        _check_name(name, filename)
    return record


class Archive:
    """An open wheel. It owns `file` and, as wheels are shared, closes it after the last reader."""

    def __init__(self, file: io.IOBase, filename: str) -> None:
        weakref.finalize(self, file.close)
        self._file = cast(IO[bytes], file)
        self._filename = filename
        size = file.seek(0, io.SEEK_END)
        with self._zip_errors():
            self._zip = zipfile.ZipFile(self._file)
        entries = sorted(self._zip.infolist(), key=lambda entry: entry.header_offset)
        _check_limits(entries, size, filename)
        self.directory_start = self._zip.start_dir
        ends = [entry.header_offset for entry in entries[1:]] + [self.directory_start]
        self.entries: dict[str, zipfile.ZipInfo] = {}
        self.spans: dict[str, range] = {}  # where each member lies, its header included
        for entry, end in zip(entries, ends, strict=False):
            name = _name_of(entry)
            _check_name(name.removesuffix("/"), filename)
            if name in self.entries or not 0 <= entry.header_offset <= end - entry.compress_size:
                raise DamagedWheelError(filename, f"{name!r} repeats or overlaps another member")
            if not name.endswith("/"):
                self.entries[name] = entry
                self.spans[name] = range(entry.header_offset, end)

    @cached_property
    def record_path(self) -> str:
        found = [name for name in self.entries if is_record(name, self._filename)]
        if len(found) != 1:
            raise DamagedWheelError(self._filename, f"it has {len(found)} RECORD files of its name")
        return found[0]

    def read_record(self) -> Record:
        check_readable(self.record_path, self.entries[self.record_path].file_size, self._filename)
        rehash = self._rehash if isinstance(self._file, DiskFile) else _needs_whole_wheel
        record = checked_record(b"".join(self._unpacked(self.record_path)), self._filename, rehash)
        if odd := (self.entries.keys() ^ record.members.keys()) - record.signatures:
            flaw = f"RECORD and the archive disagree on whether it holds {min(odd)!r}"
            raise DamagedWheelError(self._filename, flaw)
        return record

    def chunks(self, name: str, member: RecordEntry) -> Iterator[bytes]:
        """The member's bytes. They count only once the iterator ends without an error."""
        digest = hashlib.sha256()
        if name in self.entries and self.entries[name].file_size == member.size:
            for chunk in self._unpacked(name):
                digest.update(chunk)
                yield chunk
        if digest.hexdigest() != member.sha256:
            raise DamagedWheelError(self._filename, f"{name!r} does not have its hash in RECORD")

    def check(self, record: Record) -> None:
        for name, member in record.members.items():
            for _ in self.chunks(name, member):
                pass

    def packed_chunks(self, name: str) -> Iterator[bytes]:
        """The member as it is stored, for copying. Only the whole wheel's hash vouches for it."""
        entry = self.entries[name]
        self._file.seek(entry.header_offset)
        name_and_extra = _LOCAL_HEADER.unpack(self._file.read(_LOCAL_HEADER.size))
        self._file.seek(sum(name_and_extra), io.SEEK_CUR)
        for start in range(0, entry.compress_size, CHUNK_BYTES):
            yield self._file.read(min(CHUNK_BYTES, entry.compress_size - start))

    def is_executable(self, name: str) -> bool:
        return name in self.entries and bool(self.entries[name].external_attr >> 16 & 0o111)

    def _rehash(self, name: str, algorithm: str, expected: str) -> str:
        listed, digest = hashlib.new(algorithm), hashlib.sha256()
        for chunk in self._unpacked(name) if name in self.entries else ():
            listed.update(chunk)
            digest.update(chunk)
        if listed.hexdigest() != expected:
            raise DamagedWheelError(self._filename, f"{name!r} does not have its hash in RECORD")
        return digest.hexdigest()

    def _unpacked(self, name: str) -> Iterator[bytes]:
        """Inflate a member in pieces: asked for all of it, zipfile goes far past its size."""
        with self._zip_errors(), self._zip.open(self.entries[name]) as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    @contextmanager
    def _zip_errors(self) -> Iterator[None]:
        try:
            yield
        # RuntimeError is zipfile's word for encryption and for features that it lacks.
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
            raise DamagedWheelError(self._filename, str(error) or "it ends early") from error


class _OwnPosition(io.RawIOBase):
    """A file whose position is not shared with a forked worker, as that of a descriptor is."""

    def __init__(self, file: io.FileIO) -> None:
        self._file, self._position = file, 0

    def readinto(self, buffer: Any, /) -> int:
        data = os.pread(self._file.fileno(), len(buffer), self._position)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        if whence == os.SEEK_CUR:
            offset, whence = self._position + offset, os.SEEK_SET
        self._position = self._file.seek(offset, whence)
        return self._position

    def close(self) -> None:
        self._file.close()
        super().close()

    def readable(self) -> bool:
        return True

    seekable = readable


class DiskFile(io.BufferedReader):
    """A wheel on disk, for `Archive`."""

    def __init__(self, path: Path) -> None:
        super().__init__(_OwnPosition(io.FileIO(path)))
        self._filename = path.name

    def read(self, size: int | None = -1, /) -> bytes:
        check_read_size(size or 0, self._filename)
        return super().read(size)


def check_read_size(size: int, filename: str) -> None:
    """Refuse a huge read. zipfile takes the directory in one, so this stops it before parsing."""
    if size > limits.MAX_WHEEL_DIRECTORY_BYTES:
        limit = limits.MAX_WHEEL_DIRECTORY_BYTES >> 20
        raise InputError(f"{filename} has a zip directory larger than the limit of {limit} MiB")


def check_readable(name: str, size: int, filename: str) -> None:
    if size > limits.MAX_TEXT_BYTES:
        limit = limits.MAX_TEXT_BYTES >> 20
        raise InputError(f"{name!r} in {filename} is larger than the limit of {limit} MiB")


def _name_of(entry: zipfile.ZipInfo) -> str:
    """The same under every Python, unlike `filename`. Some tools write UTF-8 with no flag."""
    if not entry.flag_bits & UTF8_FLAG:
        with suppress(UnicodeError):
            return entry.orig_filename.encode("cp437").decode()
    return entry.orig_filename


def _check_name(name: str, filename: str) -> None:
    if not is_safe_path(name):
        raise InputError(f"{filename} holds {name!r}, which would lie outside the tree")


def _check_count(files: int, filename: str) -> None:
    if files > (limit := limits.MAX_WHEEL_MEMBERS):
        raise InputError(f"{filename} has more than the limit of {limit:,} files")


def _check_limits(entries: list[zipfile.ZipInfo], size: int, filename: str) -> None:
    _check_count(len(entries), filename)
    unpacked = sum(entry.file_size for entry in entries)
    allowed = max(limits.MAX_TEXT_BYTES, size * limits.MAX_WHEEL_EXPANSION)
    if unpacked > (limit := min(allowed, limits.MAX_WHEEL_BYTES)):
        raise InputError(f"{filename} unpacks to {unpacked:,} bytes, past its limit of {limit:,}")
    for entry in entries:
        # zipfile cannot bound what the other methods expand to.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise DamagedWheelError(filename, f"{entry.filename!r} is neither stored nor deflated")
