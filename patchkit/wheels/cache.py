"""The cache folder. Whatever comes out of it is checked by hash, so damage is only a miss."""

import hashlib
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs

from patchkit.errors import from_os_error
from patchkit.source import sha256


def cache_root() -> Path:
    chosen = os.environ.get("PATCHKIT_CACHE")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("patchkit")


def wheel_folder(wheel_sha256: str) -> Path:
    return cache_root() / "wheels" / wheel_sha256


def cached_member(digest: str) -> bytes | None:
    """The wheel member with this hash. Releases thereby share the files that did not change."""
    data = _read(_member_path(digest))
    return data if data is not None and sha256(data) == digest else None


def has_member(digest: str) -> bool:
    """Without reading it: one that turns out to be damaged is fetched when it is read."""
    return _member_path(digest).exists()


def keep_member(data: bytes) -> None:
    with writing(_member_path(sha256(data))) as file:
        file.write(data)


def read_note(path: Path) -> bytes | None:
    """What `write_note` stored, unless it is missing or damaged."""
    checksum, _, data = (_read(path) or b"").partition(b"\n")
    return data if checksum == sha256(data).encode() else None


def write_note(path: Path, data: bytes) -> None:
    with writing(path) as file:
        file.write(sha256(data).encode() + b"\n" + data)


def file_sha256(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            digest = hashlib.sha256()
            while chunk := file.read(2**18):
                digest.update(chunk)
            return digest.hexdigest()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


@contextmanager
def writing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A file that appears at `path` whole, or not at all."""
    partial = path.with_name(f".patchkit-{secrets.token_hex(8)}.partial")
    with disk_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                yield file
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder for one job, from which a finished file can be renamed into the cache."""
    with disk_errors(root := cache_root()):
        root.mkdir(parents=True, exist_ok=True)
        folder = tempfile.TemporaryDirectory(dir=root)
    with folder as name:
        yield Path(name)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other processes out while this one does a long job that they would repeat."""
    from filelock import FileLock

    with disk_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        held = FileLock(path).acquire()
    with held:
        yield


@contextmanager
def disk_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        failure = from_os_error(error, f"cannot write {path}")
        if path.is_relative_to(cache_root()):
            failure.hint = f"{failure.hint} PATCHKIT_CACHE moves the cache.".lstrip()
        raise failure from error


def _member_path(digest: str) -> Path:
    return cache_root().joinpath("members", digest[:2], digest)


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None
