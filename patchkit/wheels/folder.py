"""Unpacking a wheel into a folder, and telling quickly what in that folder has changed since."""

import os
import stat
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from patchkit.progress import Progress
from patchkit.source import sha256
from patchkit.wheels.cache import disk_errors, file_sha256, read_note, write_note, writing
from patchkit.wheels.wheel import Wheel

# A file's time proves it unchanged only if an edit would have got a later one.
CLOCK_TICK_NS = 2 * 10**9

Overlay = Mapping[str, bytes | None]
_Stamps = dict[str, tuple[str, int, int]]  # hash, size and time


def hashes(files: Overlay) -> dict[str, str | None]:
    return {path: None if data is None else sha256(data) for path, data in files.items()}


def digests(wheel: Wheel, overlay: Overlay) -> dict[str, str]:
    """The hash of every file of the wheel, once `overlay` is laid over it."""
    found = {path: wheel.sha256_of(path) for path in wheel.names} | hashes(overlay)
    return {path: digest for path, digest in found.items() if digest}


class Folder:
    """A folder to unpack into. `stamps` keeps its hashes, so that only files with a new size or
    time are read again."""

    def __init__(self, root: Path, stamps: Path) -> None:
        self.root = root
        self._stamps_path = stamps
        self._saved = msgspec.json.decode(read_note(stamps) or b"{}", type=_Stamps)
        self._stamps = dict(self._saved)

    def digest(self, path: str) -> str | None:
        try:
            status = (self.root / path).stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        if not stat.S_ISREG(status.st_mode):
            return None
        stamp = self._stamps.get(path)
        if stamp and stamp[1:] == (status.st_size, status.st_mtime_ns):
            return stamp[0]
        digest = file_sha256(self.root / path)
        if digest and status.st_mtime_ns < time.time_ns() - CLOCK_TICK_NS:
            self._stamps[path] = (digest, status.st_size, status.st_mtime_ns)
        return digest

    def unpack(self, wheel: Wheel, overlay: Overlay, progress: Progress) -> None:
        """Write the files that are missing or differ."""
        wanted = digests(wheel, overlay)
        stale = [path for path, digest in wanted.items() if self.digest(path) != digest]
        if stale:
            archive = wheel.archive
            with progress(f"Unpacking {wheel.filename}", len(stale)) as advance:
                for path in stale:
                    name, data = wheel.names.get(path, path), overlay.get(path)
                    chunks: Iterable[bytes] = (
                        archive.chunks(name, wheel.record.members[name]) if data is None else [data]
                    )
                    self._write(path, chunks, wanted[path], archive.is_executable(name))
                    advance(1)
        self._stamps = {path: self._stamps[path] for path in wanted if path in self._stamps}
        if self._stamps != self._saved:
            write_note(self._stamps_path, msgspec.json.encode(self._stamps))
            self._saved = dict(self._stamps)

    def files_under(self, top: str) -> set[str]:
        """The files in this folder and below it, without bytecode."""
        found: set[str] = set()
        for folder, subfolders, names in os.walk(self.root / top):
            subfolders[:] = [name for name in subfolders if name != "__pycache__"]
            prefix = Path(folder).relative_to(self.root).as_posix()
            found.update(f"{prefix}/{name}".removeprefix("./") for name in names)
        return found

    def remove(self, path: str) -> None:
        """Remove a file, and the folders that this leaves empty."""
        file = self.root / path
        with disk_errors(file):
            file.unlink(missing_ok=True)
            _remove_bytecode(file)
            inside = (folder for folder in file.parents if self.root in folder.parents)
            for folder in (file.parent / "__pycache__", *inside):
                if folder.is_dir() and not folder.is_symlink() and not any(folder.iterdir()):
                    folder.rmdir()

    def _write(self, path: str, chunks: Iterable[bytes], digest: str, executable: bool) -> None:
        file = self.root / path
        with writing(file, 0o777 if executable else 0o666) as out:
            _remove_bytecode(file)
            out.writelines(chunks)
            out.flush()
            os.utime(out.name, ns=(time.time_ns() - CLOCK_TICK_NS,) * 2)
            status = os.fstat(out.fileno())
        self._stamps[path] = (digest, status.st_size, status.st_mtime_ns)


def _remove_bytecode(file: Path) -> None:
    if file.suffix == ".py" and (folder := file.parent / "__pycache__").is_dir():
        for compiled in folder.iterdir():
            if compiled.name.startswith(f"{file.stem}."):
                compiled.unlink()
