"""A wheel on an index, read through the cache."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from patchkit.errors import InputError
from patchkit.limits import MAX_TEXT_BYTES
from patchkit.progress import Progress
from patchkit.source import sha256
from patchkit.tree.record import Record
from patchkit.wheels import cache
from patchkit.wheels.archive import (
    Archive,
    DamagedWheelError,
    DiskFile,
    WholeWheelNeededError,
    checked_record,
)
from patchkit.wheels.ranges import NoRangesError, RangeFile
from patchkit.wheels.wheel import Wheel

if TYPE_CHECKING:
    from patchkit.wheels.index import Index

TAIL_BYTES = 64 * 2**10  # holds the zip's end record, and the whole directory of a small wheel

T = TypeVar("T")


def cached_file(
    filename: str, digest: str, index: Callable[[], "Index"], progress: Progress
) -> Path:
    """The whole file, downloaded unless the cache has it."""
    path = cache.wheel_folder(digest) / filename
    if cache.file_sha256(path) != digest:
        with cache.locked(path.with_name("download.lock")):
            if cache.file_sha256(path) != digest:
                path.unlink(missing_ok=True)
                file = index().find(filename, digest)
                with cache.writing(path) as out:
                    index().client.download(file, out, progress)
    return path


class RemoteWheel(Wheel):
    """Reads from the cache, and calls `index` only for what the cache lacks."""

    def __init__(
        self,
        filename: str,
        digest: str,
        size: int | None = None,
        record_sha256: str | None = None,
        *,
        index: Callable[[], "Index"],
        progress: Progress,
    ) -> None:
        super().__init__(filename)
        self._sha256 = digest
        self._size = size
        self._record_sha256 = record_sha256
        self._index = index
        self._progress = progress
        self._folder = cache.wheel_folder(digest)
        self._path = self._folder / filename
        self._proven = False  # whether the file at _path has been hashed
        self._unproven: Archive | None = None  # over that file, or else over _ranges
        self._ranges: RangeFile | None = None

    @property
    def sha256(self) -> str:
        return self._sha256

    @cached_property
    def record(self) -> Record:
        if self._record_sha256 and (data := cache.cached_member(self._record_sha256)):
            with suppress(WholeWheelNeededError):
                return checked_record(data, self.filename)
        return self._with_archive(self._fetch_record)

    def file(self) -> Path:
        if not self._proven:
            cached_file(self.filename, self.sha256, self._index, self._progress)
        self._proven, self._unproven, self._ranges = True, None, None
        return self._path

    def prefetch(self, paths: Iterable[str]) -> None:
        if self._path.exists():
            return
        members = self.record.members
        wanted = {members[name].sha256: name for name in map(self.names.get, paths) if name}
        missing = [
            name
            for digest, name in wanted.items()
            if members[name].size <= MAX_TEXT_BYTES and not cache.has_member(digest)
        ]
        if missing:
            self._with_archive(lambda archive: self._fetch_members(archive, missing))

    def _read_member(self, name: str) -> bytes:
        data = cache.cached_member(self.record.members[name].sha256)
        if data is None:
            data = self._with_archive(lambda archive: self._fetch_members(archive, [name]))
        return data

    def _fetch_members(self, archive: Archive, names: list[str]) -> bytes:
        """Bring these into the cache, and return the last."""
        self._load(archive, names)
        for name in names:
            data = b"".join(archive.chunks(name, self.record.members[name]))
            if self._ranges:
                cache.keep_member(data)
        return data

    def _fetch_record(self, archive: Archive) -> Record:
        metadata = archive.record_path.partition("/")[0] + "/METADATA"
        self._load(archive, [archive.record_path, metadata])
        record = archive.read_record()
        if self._record_sha256 not in (None, sha256(record.data)):
            if self._proven:
                hint = f"Run `patchkit pin {self.name}=={self.version}` again."
                raise InputError(f"the lock has a wrong record-sha256 for {self.filename}", hint)
            raise DamagedWheelError(self.filename, "its RECORD is not the pinned one")
        if self._ranges:
            cache.keep_member(record.data)
            if member := record.members.get(metadata):
                cache.keep_member(b"".join(archive.chunks(metadata, member)))
        return record

    def _load(self, archive: Archive, names: list[str]) -> None:
        if self._ranges:
            spans = [archive.spans[name] for name in names if name in archive.spans]
            self._ranges.load(spans, self._progress)

    def _with_archive(self, use: Callable[[Archive], T]) -> T:
        """Try what is at hand, then fresh ranges, and then the whole wheel, whose hash decides."""
        with suppress(NoRangesError, WholeWheelNeededError):
            for _ in range(0 if self._proven else 2):
                try:
                    self._unproven = self._unproven or self._open_unproven()
                    return use(self._unproven)
                except InputError as error:
                    if self._path.exists():
                        break
                    if not isinstance(error, DamagedWheelError):
                        raise
                    self._unproven = self._ranges = None
                    with cache.disk_errors(self._folder):
                        (self._folder / "directory").unlink(missing_ok=True)
        self.file()
        return use(self.archive)

    def _open_unproven(self) -> Archive:
        if self._path.exists():
            return Archive(DiskFile(self._path), self.filename)
        index = self._index()
        file = index.find(self.filename, self.sha256)
        size = self._size = self._size or index.client.size(file)
        ranges = RangeFile(self.filename, size, lambda span: index.client.read(file, span, size))
        if directory := cache.read_note(self._folder / "directory"):
            ranges.hold(size - len(directory), directory)
        else:
            ranges.load([range(max(size - TAIL_BYTES, 0), size)], self._progress)
        archive = Archive(ranges, self.filename)
        if not directory:
            ranges.seek(archive.directory_start)
            cache.write_note(self._folder / "directory", ranges.read())
        self._ranges = ranges
        return archive
