"""Changing a folder of patches all or not at all, even if the process is killed half way.

1. The journal lists the files and folders to replace, under a name that means "draft".
2. Their new contents are staged beside them.
3. Renaming the journal commits the change.
4. The staged contents are renamed into place, and the journal is removed.

Whoever next reads the folder throws a draft away, or repeats step 4.
"""

import fcntl
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from patchkit.errors import InputError, from_os_error
from patchkit.source import is_safe_path

Changes = Mapping[Path, bytes | Mapping[str, bytes] | None]
"""For each path a file's content, a folder's files, or None to remove it."""

_DRAFT, _COMMITTED, _SCRATCH = ".patchkit-draft", ".patchkit-journal", ".patchkit-scratch"
_Journal = dict[str, bool]  # by the path from the root: whether it is to exist


def commit(root: Path, changes: Changes) -> None:
    """Make the changes, all of which lie below `root`."""
    if not changes:
        return
    journal = {path.relative_to(root).as_posix(): new is not None for path, new in changes.items()}
    try:
        root.mkdir(parents=True, exist_ok=True)
        with _alone(root):
            _recover(root)
            try:
                _write(root / _DRAFT, msgspec.json.encode(journal))
                for path, new in changes.items():
                    _stage(_aside(path, "new"), new)
                (root / _DRAFT).replace(root / _COMMITTED)
                with ExitStack() as undo:
                    undo.callback((root / _COMMITTED).replace, root / _DRAFT)
                    for source, destination in _moves(root, journal):
                        source.rename(destination)
                        undo.callback(destination.rename, source)
                    undo.pop_all()
            finally:
                with suppress(OSError):  # or else the next run does it
                    _recover(root)
    except OSError as error:
        raise from_os_error(error) from error


def recover(root: Path) -> None:
    """End an interrupted change, if there is one. This may itself be interrupted and repeated."""
    try:
        if (root / _COMMITTED).exists():
            with _alone(root):
                _recover(root)
        elif (root / _DRAFT).exists():
            with suppress(OSError), _alone(root):  # It has changed nothing, so it may stay.
                _recover(root)
    except OSError as error:
        raise from_os_error(error, f"cannot finish an interrupted write to {root}") from error


def _recover(root: Path) -> None:
    import shutil

    for file in (root / _COMMITTED, root / _DRAFT):
        if not file.exists():
            continue
        journal = _read(file)
        for source, destination in _moves(root, journal) if file.name == _COMMITTED else ():
            source.rename(destination)
        for scratch in {(root / name).parent / _SCRATCH for name in journal}:
            if scratch.exists():
                shutil.rmtree(scratch)
        file.unlink()


def _read(file: Path) -> _Journal:
    with suppress(msgspec.DecodeError):
        journal = msgspec.json.decode(file.read_bytes(), type=_Journal)
        if all(map(is_safe_path, journal)):
            return journal
    if file.name == _DRAFT:
        return {}  # Nothing is staged until it is whole.
    raise InputError(f"{file} is damaged", "Delete it, and restore the specs from version control.")


def _moves(root: Path, journal: _Journal) -> Iterator[tuple[Path, Path]]:
    """The renames that are still to be made."""
    for name, is_wanted in journal.items():
        path = root / name
        is_staged = _aside(path, "new").exists()
        if os.path.lexists(path) and (is_staged or not is_wanted):
            _aside(path, "old").parent.mkdir(parents=True, exist_ok=True)
            yield path, _aside(path, "old")
        if is_staged:
            yield _aside(path, "new"), path


def _aside(path: Path, role: str) -> Path:
    """Beside the path, so that renaming stays within a file system."""
    return path.parent / _SCRATCH / role / path.name


def _stage(path: Path, new: bytes | Mapping[str, bytes] | None) -> None:
    for name, data in ({"": new} if isinstance(new, bytes) else new or {}).items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        _write(path / name, data)


def _write(file: Path, data: bytes) -> None:
    with file.open("wb") as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())


@contextmanager
def _alone(root: Path) -> Iterator[None]:
    """Keep other runs from taking a write that is under way for an interrupted one."""
    descriptor = os.open(root, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
