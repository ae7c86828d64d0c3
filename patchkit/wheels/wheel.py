"""A wheel as a source."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace
from packaging.utils import parse_wheel_filename

from patchkit.errors import InputError, SurroundingsError
from patchkit.source import sha256
from patchkit.spec.builds import is_upstreams
from patchkit.spec.lock import Pin
from patchkit.tree.checkout import is_build_input
from patchkit.tree.layout import is_target_file
from patchkit.tree.metadata import upstream_version
from patchkit.tree.record import Record
from patchkit.wheels.archive import Archive, DamagedWheelError, DiskFile, check_readable
from patchkit.wheels.cache import file_sha256


class Wheel(ABC):
    """A wheel, read by the paths that an installer gives: nearly always the archive's names."""

    def __init__(self, filename: str) -> None:
        try:
            name, version, _, _ = parse_wheel_filename(filename)
        except ValueError as error:
            hint = "Give the file its original name, such as demo-1.0-py3-none-any.whl."
            raise InputError(f"{filename!r} is not the name of a wheel", hint) from error
        self.filename = filename
        self.name: str = name
        self._full_version = str(version)
        self.version = upstream_version(self._full_version)
        self.label = self.version  # tells it from other builds of that version, where there are any
        self.url = self.index = ""  # where it came from, if not from the usual indexes

    @property
    def title(self) -> str:
        return self.filename

    @property
    def address(self) -> str:
        """How a command line names it again, with `index` if there is one."""
        if self.url:
            return f"{self.url}#sha256={self.sha256}"
        return self.label if ":" in self.label else self._full_version

    @property
    def is_checkout(self) -> bool:
        return False

    @property
    def is_release(self) -> bool:
        """Whether its code is what its version stands for."""
        return is_upstreams(self.version)

    @property
    def subdirectory(self) -> str:
        """The folder of a checkout that holds the package."""
        return ""

    def outer_paths(self) -> Collection[str]:
        """The files of a checkout that lie outside the package."""
        return ()

    def build_paths(self) -> Collection[str]:
        return list(filter(is_build_input, self.outer_paths()))

    @property
    @abstractmethod
    def sha256(self) -> str: ...

    @property
    @abstractmethod
    def record(self) -> Record: ...

    @abstractmethod
    def file(self) -> Path:
        """The whole wheel on disk, with its hash checked."""

    @abstractmethod
    def prefetch(self, paths: Iterable[str]) -> None: ...

    @abstractmethod
    def _read_member(self, name: str) -> bytes: ...

    @cached_property
    def archive(self) -> Archive:
        """The whole wheel, opened."""
        return Archive(DiskFile(self.file()), self.filename)

    @cached_property
    def names(self) -> dict[str, str]:
        """Every path, metadata included, with its name in the archive."""
        return {_installed_path(name): name for name in self.record.members}

    def read(self, path: str) -> bytes | None:
        if (name := self.names.get(path)) is None:
            return None
        check_readable(name, self.record.members[name].size, self.filename)
        return self._read_member(name)

    def paths(self) -> Collection[str]:
        return self._paths

    def sha256_of(self, path: str) -> str | None:
        """The file's hash, without reading the file."""
        return self.record.members[self.names[path]].sha256 if path in self.names else None

    @cached_property
    def requires_dist(self) -> tuple[str, ...]:
        return self.headers("Requires-Dist")

    def headers(self, name: str) -> tuple[str, ...]:
        from email.parser import HeaderParser

        if (data := self.read(f"{self.record.dist_info}/METADATA")) is None:
            raise DamagedWheelError(self.filename, "it has no METADATA")
        headers = HeaderParser().parsestr(data.decode(errors="replace"))
        return tuple(headers.get_all(name, ()))

    def known_pin(self) -> Pin:
        """Its pin, as far as that is known without the whole file."""
        return Pin(
            target=self.name,
            version=self._full_version,
            wheel=self.filename,
            url=self.url,
            index=self.index,
            sha256=self.sha256,
            record_sha256=sha256(self.record.data),
        )

    def proven_pin(self) -> Pin:
        """Check the whole wheel, and each member against RECORD."""
        self.archive.check(record := self.archive.read_record())
        size = self.file().stat().st_size
        return replace(self.known_pin(), size=size, record_sha256=sha256(record.data))

    @cached_property
    def _paths(self) -> frozenset[str]:
        return frozenset(
            path
            for path in self.names
            if is_target_file(path) and not path.partition("/")[0].endswith(".data")
        )


class LocalWheel(Wheel):
    """A wheel file that the user names."""

    def __init__(self, path: Path) -> None:
        super().__init__(path.name)
        self._path = path
        try:
            self._record = self.archive.read_record()
        except FileNotFoundError as error:
            raise InputError(f"there is no file {path}") from error
        except OSError as error:
            raise SurroundingsError(f"cannot read {path}: {error.strerror}") from error

    @cached_property
    def sha256(self) -> str:
        if (digest := file_sha256(self._path)) is None:
            raise SurroundingsError(f"{self._path} was removed while in use")
        return digest

    @property
    def address(self) -> str:
        return str(self._path.absolute())

    @property
    def record(self) -> Record:
        return self._record

    def file(self) -> Path:
        return self._path

    def prefetch(self, paths: Iterable[str]) -> None:
        """Everything is at hand."""

    def _read_member(self, name: str) -> bytes:
        return b"".join(self.archive.chunks(name, self.record.members[name]))


def _installed_path(name: str) -> str:
    top, _, rest = name.partition("/")
    scheme, _, path = rest.partition("/")
    return path if top.endswith(".data") and scheme in ("purelib", "platlib") else name
