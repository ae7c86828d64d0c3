"""A base that is no wheel, packed like one into the cache, so that it is read like one.

Its hash is that of a list of its files, and so does not depend on how it was packed or fetched.
"""

import hashlib
import os
import zipfile
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from patchkit import limits
from patchkit.errors import InputError, PatchkitError, SurroundingsError
from patchkit.progress import Progress
from patchkit.source import is_safe_path, sha256
from patchkit.spec.lock import Pin
from patchkit.tree.checkout import SOURCE_MARK
from patchkit.tree.record import Record, RecordEntry, new_record
from patchkit.wheels import cache
from patchkit.wheels.archive import CHUNK_BYTES, Archive, DiskFile
from patchkit.wheels.repack import zip_entry
from patchkit.wheels.wheel import Wheel

Contents = Mapping[str, Path | bytes]


class Snapshot(Wheel):
    """`restore` packs it again from where it came from, if the cache lacks it."""

    def __init__(self, pin: Pin, restore: Callable[[Pin], object]) -> None:
        super().__init__(_file_of(pin).name)
        self.pin, self._restore = pin, restore
        self.local_file = ""  # if it is an sdist that the user named
        self._path, self._is_proven = _file_of(pin), False

    @property
    def sha256(self) -> str:
        return self.pin.sha256

    @property
    def title(self) -> str:
        return self.pin.title

    @property
    def address(self) -> str:
        return self.local_file or self.pin.address or super().address

    @property
    def is_checkout(self) -> bool:
        return self.pin.is_source

    @property
    def subdirectory(self) -> str:
        return self.pin.subdirectory

    @property
    def is_release(self) -> bool:
        """A commit or a vendor's folder may keep a release's version over other code."""
        if self.pin.commit:
            return "+" not in self.version
        is_published = any(path.endswith("PKG-INFO") for path in self.outer_paths())
        return bool(self.pin.sdist) and is_published and super().is_release

    @cached_property
    def record(self) -> Record:
        with suppress(InputError, OSError):
            return self._checked_record(self._quick)
        return self._checked_record(self.archive)

    def file(self) -> Path:
        if not self._is_proven and not self._is_sound():
            self._restore(self.pin)
            if not self._is_sound():
                raise SurroundingsError(
                    f"{self.title} does not have the files that were pinned as {self.name} "
                    f"{self.pin.label}",
                    "Put those back, or pin it again if you trust these.",
                )
        self._is_proven = True
        return self._path

    def prefetch(self, paths: Iterable[str]) -> None:
        """Everything is at hand."""

    def outer_paths(self) -> Collection[str]:
        others = self.names.keys() - self._paths
        return sorted(path for path in others if _top_of(path) != self.record.dist_info)

    def known_pin(self) -> Pin:
        return replace(self.pin, index=self.index)

    def proven_pin(self) -> Pin:
        return self.known_pin()

    @cached_property
    def _paths(self) -> frozenset[str]:
        """Of a checkout only the package, as for one on disk."""
        top = self.pin.package.partition("/")[0]
        own = (path for path in self.names if not self.is_checkout or _top_of(path) == top)
        return frozenset(path for path in own if _top_of(path) != self.record.dist_info)

    @cached_property
    def _quick(self) -> Archive:
        """The cache's file before all of it is checked. What is read from it is checked singly."""
        return Archive(DiskFile(self._path), self.filename)

    def _read_member(self, name: str) -> bytes:
        member = self.record.members[name]
        if not self._is_proven:
            with suppress(InputError, OSError):
                return b"".join(self._quick.chunks(name, member))
        return b"".join(self.archive.chunks(name, member))

    def _checked_record(self, archive: Archive) -> Record:
        record = archive.read_record()
        own = {n: m for n, m in record.members.items() if _top_of(n) != record.dist_info}
        if _content_hash(own) != (self.pin.record_sha256 or self.pin.sha256):
            raise InputError(f"{self._path} is damaged")
        return record

    def _is_sound(self) -> bool:
        try:
            archive = Archive(DiskFile(self._path), self.filename)
            archive.check(self._checked_record(archive))
        except (PatchkitError, OSError):
            return False
        return True


def pack(draft: Pin, files: Contents, metadata: Contents, progress: Progress) -> Pin:
    """Put the files into the cache, and return the pin with their hash.

    `metadata` goes into the dist-info. It follows from the pin and the files, so is not hashed.
    """
    if len(files) > (most := limits.MAX_WHEEL_MEMBERS):
        raise InputError(f"{draft.title} has more than the limit of {most:,} files")
    if odd := [path for path in files if not (is_safe_path(path) and path.isprintable())]:
        raise InputError(f"{draft.title} holds {odd[0]!r}, a name that not every system allows")
    info = "-".join(_file_of(draft).name.split("-")[:2]) + ".dist-info"
    metadata = {**metadata, SOURCE_MARK: b""} if draft.is_source else metadata
    with cache.scratch() as folder, progress(f"Reading {draft.title}", len(files)) as advance:
        with zipfile.ZipFile(folder / "snapshot", "w") as packed:
            members = {}
            for path in sorted(files):
                members[path] = _store(packed, path, files[path])
                advance(1)
            digest = _content_hash(members)
            for name, content in metadata.items():
                members[f"{info}/{name}"] = _store(packed, f"{info}/{name}", content)
            _store(packed, f"{info}/RECORD", new_record(f"{info}/RECORD", members))
        pin = replace(draft, record_sha256=digest) if draft.sdist else replace(draft, sha256=digest)
        _file_of(pin).parent.mkdir(parents=True, exist_ok=True)
        (folder / "snapshot").replace(_file_of(pin))
    return pin


def _store(packed: zipfile.ZipFile, name: str, content: Path | bytes) -> RecordEntry:
    if isinstance(content, bytes):
        packed.writestr(zip_entry(name, executable=False), content)
        return RecordEntry(sha256(content), len(content))
    entry, digest = zip_entry(name, os.access(content, os.X_OK)), hashlib.sha256()
    entry.file_size = content.stat().st_size
    with content.open("rb") as file, packed.open(entry, "w") as out:
        while chunk := file.read(CHUNK_BYTES):
            digest.update(chunk)
            out.write(chunk)
    return RecordEntry(digest.hexdigest(), entry.file_size)


def _content_hash(members: Mapping[str, RecordEntry]) -> str:
    """The hash of what `sha256sum` prints for the files, in the order of their paths."""
    return sha256("".join(f"{members[n].sha256}  {n}\n" for n in sorted(members)).encode())


def _file_of(pin: Pin) -> Path:
    kind = "source" if pin.is_source else "folder"
    name = f"{pin.target.replace('-', '_')}-{pin.version}-py3-none-{kind}.whl"
    return cache.wheel_folder(pin.sha256) / name


def _top_of(path: str) -> str:
    return path.partition("/")[0].removesuffix(".py")
