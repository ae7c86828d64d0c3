"""The single steps of changing files, for the journal to put in order."""

import os
import stat
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from patchkit.source import sha256
from patchkit.tree.layout import SCRATCH_MARK


class Content(Struct, frozen=True):
    data: bytes
    mode: int | None = None  # by default that of the file that it replaces, or else its folder's
    link: str | None = None  # a symbolic link that leads to the same data, to put in its place
    time: int | None = None  # of its last change, where that is not to be now


def scratch(file: Path, role: str) -> Path:
    """A name beside `file`, so that renaming one to the other stays within a file system."""
    return file.with_name(f"{SCRATCH_MARK}{sha256(os.fsencode(file.name))[:12]}.{role}")


def stage(staged: Path, content: Content, file: Path) -> None:
    """Write `staged` so that it can take the place of `file`, with that file's owner and mode."""
    remove(staged)
    if content.link is not None:
        staged.symlink_to(content.link)
        return
    replaces = file.exists()
    model = (file if replaces else file.parent).stat()
    usual_mode = stat.S_IMODE(model.st_mode) & (0o7777 if replaces else 0o666)
    with staged.open("xb") as stream:
        stream.write(content.data)
        stream.flush()
        os.fsync(stream.fileno())
    _imitate(staged, model, usual_mode if content.mode is None else content.mode)
    if content.time is not None:
        os.utime(staged, (content.time, content.time))
    elif replaces and int(model.st_mtime) >= int(time.time()) - 1:
        # Bytecode that we cannot see, in another user's cache, goes by whole seconds and the size.
        later = max(int(model.st_mtime) + 1, time.time())
        os.utime(staged, (later, later))


def back_up(file: Path, backup: Path) -> None:
    """Give the file a second name. A hard link takes no space, and restores the very same file."""
    remove(backup)
    try:
        os.link(file, backup, follow_symlinks=False)
    except OSError:  # some file systems have no links, and Linux allows none to others' files
        import shutil

        shutil.copy2(file, backup, follow_symlinks=False)


def make_folder(folder: Path) -> None:
    model = folder.parent.stat()
    folder.mkdir()
    _imitate(folder, model, stat.S_IMODE(model.st_mode))


def remove(file: Path) -> None:
    if os.path.lexists(file):  # on a read-only file system, even a missing file cannot be unlinked
        file.unlink()


def remove_empty_folders(folder: Path, root: Path, kept: Collection[Path] = ()) -> None:
    """Remove `folder` and its parents while they are empty: each would still be importable."""
    while folder != root and folder not in kept:
        if os.path.lexists(folder):
            if not _is_removable(folder):
                return
            if (cache := folder / "__pycache__").exists():
                for bytecode in cache.iterdir():
                    bytecode.unlink()
                cache.rmdir()
            folder.rmdir()
        folder = folder.parent


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # not every file system can, and only a power cut would show it
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _is_removable(folder: Path) -> bool:
    """Whether it holds no more than bytecode, and is ours to remove."""
    if folder.is_symlink() or not folder.is_dir() or folder.is_mount():
        return False
    for entry in folder.iterdir():
        is_cache = entry.name == "__pycache__" and entry.is_dir() and not entry.is_symlink()
        if not (is_cache and os.access(entry, os.W_OK)):
            return False
        if any(file.suffix != ".pyc" for file in entry.iterdir()):
            return False
    return os.access(folder.parent, os.W_OK)


def _imitate(path: Path, model: os.stat_result, mode: int) -> None:
    """Set the model's owner and this mode, lest the umask or a run as root lock readers out."""
    made = path.stat()
    if (made.st_uid, made.st_gid) != (model.st_uid, model.st_gid):
        with suppress(OSError):  # only root can give a file away
            os.chown(path, model.st_uid, model.st_gid)
    if stat.S_IMODE(made.st_mode) != mode:
        path.chmod(mode)
