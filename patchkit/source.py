"""What planning reads from: a folder, a wheel on disk and a remote wheel are all sources.

Paths are relative, use `/`, and start at the folder that holds the package: `vllm/envs.py`.
"""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from posixpath import join
from typing import Protocol

ABOVE = "@checkout/"
"""Starts the path of a file that lies above that folder in a checkout. The rest is from its top."""


def from_top(path: str, subdirectory: str) -> str:
    """The path as the checkout's repository has it. `subdirectory` holds the package."""
    return path.removeprefix(ABOVE) if path.startswith(ABOVE) else join(subdirectory, path)


class Source(Protocol):
    @property
    def version(self) -> str | None:
        """The target's version as its metadata or version file gives it."""

    @property
    def is_checkout(self) -> bool:
        """Whether it also has the files that the package is built from, as an sdist does."""

    def read(self, path: str) -> bytes | None:
        """The file's bytes, or None if there is no such file."""

    def paths(self) -> Collection[str]:
        """Every file of the target, without metadata, bytecode and the receipt."""

    def prefetch(self, paths: Iterable[str]) -> None:
        """Say that these will be read, so that a remote source can fetch them together."""


class MemorySource:
    """Files held in memory, laid over `base` if there is one. None hides a file of the base."""

    def __init__(
        self,
        files: Mapping[str, bytes | None],
        base: Source | None = None,
        version: str | None = None,
    ) -> None:
        self._files = files
        self._base = base
        self.version = version or (base.version if base else None)

    @property
    def is_checkout(self) -> bool:
        return self._base is not None and self._base.is_checkout

    def read(self, path: str) -> bytes | None:
        if path in self._files or self._base is None:
            return self._files.get(path)
        return self._base.read(path)

    def paths(self) -> Collection[str]:
        inherited = set(self._base.paths() if self._base else ()).difference(self._files)
        return inherited | {path for path, data in self._files.items() if data is not None}

    def prefetch(self, paths: Iterable[str]) -> None:
        if self._base:
            self._base.prefetch(path for path in paths if path not in self._files)


def is_safe_path(path: str) -> bool:
    """Whether `path` stays inside the folder that it is joined to, on any system."""
    parts = path.split("/")
    climbs = not {"", ".", ".."}.isdisjoint(parts)
    return not climbs and "\\" not in path and "\0" not in path and ":" not in parts[0]


def is_python(path: str) -> bool:
    return path.endswith((".py", ".pyi"))


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
