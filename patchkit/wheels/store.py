"""Opens what a command names: a pin, a release, a wheel file or a folder."""

import shutil
import tempfile
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from packaging.version import InvalidVersion, Version

from patchkit.errors import InputError, SurroundingsError
from patchkit.progress import Progress, silent
from patchkit.source import Source, sha256
from patchkit.spec.lock import Pin, find_pin, is_version, nearest_pin, pins_of
from patchkit.spec.model import PatchSet
from patchkit.wheels import cache
from patchkit.wheels.choice import IndexFile, choose, release_versions
from patchkit.wheels.folder import Folder
from patchkit.wheels.remote import RemoteWheel
from patchkit.wheels.settings import IndexSettings, place_of, read_settings
from patchkit.wheels.wheel import LocalWheel, Wheel

if TYPE_CHECKING:
    from patchkit.wheels.index import Index


class Traffic(Struct, frozen=True):
    """What has come over the network, counting the bodies of answers."""

    requests: int = 0
    bytes: int = 0


class _KnownRelease(Struct, frozen=True):
    """The wheel that an index gave for a version, so that it need not be asked again."""

    asked: str  # a hash of the indexes, and of the wheel that it was to resemble
    filename: str
    sha256: str
    record_sha256: str


class WheelStore:
    """Opens wheels. Use one for a whole command: it shares connections and listings."""

    def __init__(self, progress: Progress = silent) -> None:
        self._progress = progress
        self._index: Index | None = None
        self._pinned: dict[Pin, Wheel] = {}
        self._remote = partial(RemoteWheel, index=self._open_index, progress=progress)

    @property
    def traffic(self) -> Traffic:
        client = self._index.client if self._index else None
        return Traffic(client.requests, client.bytes) if client else Traffic()

    def open(self, patch_set: PatchSet, which: str | Path | None = None) -> Source:
        """A folder, a wheel file, a version, `latest`, or with None the newest pin.

        A string that reads as a version is one, even if a folder has that name.
        """
        if which is not None and not _names_release(which) and Path(which).is_dir():
            from patchkit.tree.locate import find_tree

            return find_tree(patch_set.target, Path(which))
        return self.open_wheel(patch_set, which)

    def open_wheel(self, patch_set: PatchSet, which: str | Path | None = None) -> Wheel:
        """As `open`, without folders."""
        name = patch_set.target.name
        if which is None:
            return self.pinned(find_pin(patch_set))
        if _names_release(which):
            version = self.latest(name) if which == "latest" else str(which)
            pins = pins_of(patch_set)
            if pinned := [pin for pin in pins if is_version(pin, version)]:
                return self.pinned(pinned[0])
            model = nearest_pin(patch_set, version) or next(iter(pins), None)
            return self.release(name, version, like=model.wheel if model else None)
        if not str(which).endswith(".whl"):
            raise InputError(f"{str(which)!r} is not a version, `latest`, a wheel or a folder")
        wheel = LocalWheel(Path(which))
        if wheel.name != name:
            raise InputError(f"{which} is a wheel of {wheel.name}, not of {name}")
        return wheel

    def pinned(self, pin: Pin) -> Wheel:
        if pin not in self._pinned:
            self._pinned[pin] = self._remote(pin.wheel, pin.sha256, pin.size, pin.record_sha256)
        return self._pinned[pin]

    def release(self, name: str, version: str, like: str | None = None) -> Wheel:
        """A release that need not be pinned. Of its wheels, the one most `like` the one named."""
        note = cache.cache_root() / "releases" / name / str(Version(version))
        data = cache.read_note(note)
        known = msgspec.json.decode(data, type=_KnownRelease) if data else None
        asked = sha256(repr((list(map(_without_login, self._settings.urls)), like)).encode())
        if known is None or known.asked != asked:
            try:
                wheel = self.from_index(name, version, like=like)
            except (SurroundingsError, InputError) as error:
                answered = isinstance(error, InputError) and not self._settings.no_index
                if known is None or answered:
                    raise
            else:
                record_sha256 = sha256(wheel.record.data)
                known = _KnownRelease(asked, wheel.filename, wheel.sha256, record_sha256)
                cache.write_note(note, msgspec.json.encode(known))
                return wheel
        return self._remote(known.filename, known.sha256, None, known.record_sha256)

    def from_index(
        self, name: str, version: str, *, like: str | None = None, tag: str = ""
    ) -> Wheel:
        """The wheel that the index offers now, among those whose name holds `tag`."""
        files = self._open_index().files(name)
        file = choose([file for file in files if tag in file.filename], Version(version), like)
        if file is None:
            raise _no_such_wheel(files, name, Version(version), tag)
        return self._remote(file.filename, file.sha256 or self._download_unhashed(file))

    def versions(self, name: str) -> tuple[str, ...]:
        """The releases that have a wheel and are neither yanked nor pre-releases, oldest first."""
        return tuple(map(str, release_versions(self._open_index().files(name))))

    def latest(self, name: str) -> str:
        if versions := self.versions(name):
            return versions[-1]
        raise InputError(f"every release of {name} is yanked or a pre-release", "Name a version.")

    def keep(self, wheel: Wheel) -> None:
        """Copy a wheel into the cache, so that its pin works where no index has it."""
        path = cache.wheel_folder(wheel.sha256) / wheel.filename
        with cache.writing(path) as out, wheel.file().open("rb") as file:
            shutil.copyfileobj(file, out)

    def unpacked(self, wheel: Wheel) -> Path:
        """The whole wheel, dist-info included, in a folder of the cache that is only to be read."""
        home = cache.wheel_folder(wheel.sha256)
        with cache.locked(home / "unpack.lock"):
            folder = Folder(home / "unpacked", home / "stamps")
            for path in folder.files_under(".") - wheel.names.keys():
                folder.remove(path)
            folder.unpack(wheel, {}, self._progress)
        return folder.root

    def _download_unhashed(self, file: IndexFile) -> str:
        """Download a wheel whose index gives no hash, by which the cache is laid out."""
        root = cache.cache_root()
        with cache.disk_errors(root):
            root.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=root) as scratch:
                path = Path(scratch, file.filename)
                with path.open("wb") as out:
                    digest = self._open_index().client.download(file, out, self._progress)
                folder = cache.wheel_folder(digest)
                folder.mkdir(parents=True, exist_ok=True)
                path.replace(folder / file.filename)
        return digest

    @cached_property
    def _settings(self) -> IndexSettings:
        return read_settings()

    def _open_index(self) -> "Index":
        if self._index is None:
            from patchkit.wheels.index import Index

            self._index = Index(self._settings)
        return self._index


def _names_release(which: str | Path) -> bool:
    if isinstance(which, Path):
        return False
    try:
        return which == "latest" or bool(Version(which))
    except InvalidVersion:
        return False


def _without_login(url: str) -> str:
    return place_of(url) + "/" + url.split("/", 3)[-1].rpartition("@")[2]


def _no_such_wheel(files: list[IndexFile], name: str, version: Version, tag: str) -> InputError:
    if others := [file.filename for file in files if file.version == version]:
        message = f"no wheel of {name} {version} has {tag!r} in its name"
        return InputError(message, f"The index has {', '.join(others)}.")
    versions = release_versions(files, prereleases=True)
    below = [other for other in versions if other < version]
    near = ", ".join(map(str, below[-2:] + versions[len(below) :][:2]))
    message = f"the index has no wheel of {name} {version}"
    return InputError(message, f"The nearest releases are {near}." if near else "")
