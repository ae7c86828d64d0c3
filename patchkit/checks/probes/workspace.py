"""A private copy of a release for one probe run, at a path that keeps its bytecode useful."""

import itertools
import os
import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def claim_workspace(parent: Path) -> Iterator[Path]:
    """An empty folder that nobody else is using, removed afterwards.

    Python files its bytecode by the source's path, so the same few paths are used again and again.
    """
    parent.mkdir(parents=True, exist_ok=True)
    for slot in itertools.count():
        lock = FileLock(parent / f"{slot}.lock")
        with suppress(Timeout):
            lock.acquire(blocking=False)
            break
    folder = parent / str(slot)
    try:
        shutil.rmtree(folder, ignore_errors=True)  # left by a run that was killed
        folder.mkdir()
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.release()


def copy_tree(files: Mapping[str, Path], overlay: Mapping[str, bytes | None], tree: Path) -> None:
    """Fill `tree` with copies, never links: a probe may write to the files that it is given."""
    for path in {*files, *overlay}:
        if path in overlay and overlay[path] is None:
            continue
        file = tree / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if path in files:
            shutil.copyfile(files[path], file)
            file.chmod(files[path].stat().st_mode | 0o200)
        if (data := overlay.get(path)) is not None:
            file.write_bytes(data)
        if file.suffix == ".py":
            _date_by_content(file)


def _date_by_content(file: Path) -> None:
    """Set the file's time from its content. Python goes by time and size, so it then reuses
    bytecode when the content matches, and never that of the same file patched another way."""
    seconds = zlib.crc32(file.read_bytes()) % 2**31
    os.utime(file, (seconds, seconds))
