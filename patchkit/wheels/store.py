"""Opens what a command names. All but a folder that is read in place becomes a `Wheel`."""

import shutil
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from packaging.version import Version

from patchkit.errors import InputError, SurroundingsError
from patchkit.plan.selection import known_version
from patchkit.progress import Progress, silent
from patchkit.source import Source, sha256
from patchkit.spec.builds import public
from patchkit.spec.lock import Pin, find_pin, is_version, model_pins, pins_named, pins_of
from patchkit.spec.model import PatchSet, Target
from patchkit.tree.metadata import normalise
from patchkit.wheels import cache
from patchkit.wheels.address import Address, checked_url, public_url, read_address
from patchkit.wheels.choice import IndexFile, builds_of, choose, release_versions
from patchkit.wheels.folder import Folder
from patchkit.wheels.packing import UNKNOWN_VERSION, TargetFinder, pack_folder
from patchkit.wheels.remote import RemoteWheel, cached_file
from patchkit.wheels.settings import IndexSettings, place_of, read_settings
from patchkit.wheels.snapshot import Snapshot
from patchkit.wheels.sources import Mirror, unpack_source
from patchkit.wheels.wheel import LocalWheel, Wheel

if TYPE_CHECKING:
    from patchkit.wheels.index import Index


class Traffic(Struct, frozen=True):
    """What has come over the network, counting the bodies of answers."""

    requests: int = 0
    bytes: int = 0


class Lookup(Struct, frozen=True, kw_only=True):
    """The options that say how to find what a command names."""

    index_url: str = ""  # to ask in place of pip's and uv's
    pre: bool = False  # whether `latest` and ranges take pre-releases and nightlies
    assume_version: str | None = None  # of a folder, a commit or an archive


class _KnownRelease(Struct, frozen=True):
    """The file that an index gave for a version, so that it need not be asked again."""

    asked: str  # a hash of the indexes, and of the build that it was to resemble
    pin: Pin
    may_change: bool


class WheelStore:
    """Opens bases. Use one for a whole command: it shares connections and listings."""

    def __init__(self, progress: Progress = silent, lookup: Lookup = Lookup()) -> None:  # noqa: B008
        if lookup.assume_version and not known_version(lookup.assume_version):
            message = f"{lookup.assume_version!r} is not the version of a release"
            raise InputError(message, "Give --assume-version one such as 0.24.0.")
        self._progress, self._lookup = progress, lookup
        self._own_index = lookup.index_url and checked_url(lookup.index_url)
        self._indexes: dict[IndexSettings, Index] = {}
        self._pinned: dict[Pin, Wheel] = {}

    @property
    def traffic(self) -> Traffic:
        clients = [index.client for index in self._indexes.values()]
        return Traffic(sum(c.requests for c in clients), sum(c.bytes for c in clients))

    def open(self, patch_set: PatchSet, which: str | Path | None = None) -> Source:
        """As `open_wheel`, but a folder is read where it is."""
        if which is not None and (address := read_address(which)).kind == "folder":
            from patchkit.tree.locate import find_tree

            target = _only(patch_set.target)(normalise(address.name))
            return find_tree(target, Path(address.place))
        return self.open_wheel(patch_set, which)

    def open_wheel(self, patch_set: PatchSet, which: str | Path | None = None) -> Wheel:
        """What `read_address` takes, or with None the newest pin."""
        if which is None:
            return self.pinned(find_pin(patch_set))
        if (address := read_address(which)).kind == "release":
            return self.open_builds(patch_set, address)[0]
        name = normalise(address.name) or patch_set.target.name
        return self.at(address, _only(patch_set.target), name)

    def open_builds(self, patch_set: PatchSet, address: Address) -> list[Wheel]:
        """A release: its pins, or else its counterpart of each build that is pinned below it."""
        target, pins, version = patch_set.target, pins_of(patch_set), address.place
        if version == "latest":
            version = self.latest(target.name, next(iter(model_pins(pins)), None))
        which = f"{version}:{address.build}" if address.build else version
        if not self._own_index and (pinned := pins_named(pins, which, exactly=True)):
            return list(map(self.pinned, pinned))
        models: Sequence[Pin | None] = model_pins(pins, version) or [None]
        found = (self.release(target, version, like, address.build) for like in models)
        by_hash = {pin.sha256: self.pinned(pin) for pin in pins if is_version(pin, version)}
        builds = list({each.sha256: by_hash.get(each.sha256, each) for each in found}.values())
        for index, wheel in enumerate(builds):
            if any(other.label == wheel.label for other in builds[:index]):
                wheel.label += f":{wheel.known_pin().platform}"
        return builds

    def at(self, address: Address, target_of: TargetFinder, name: str = "") -> Wheel:
        """What is at a path or a URL. Without `name`, its files must say whose they are."""
        draft = Pin(target=name, version=UNKNOWN_VERSION, sha256="0" * 64)
        draft = replace(draft, subdirectory=address.subdirectory)
        if address.kind == "folder":
            place = Path(address.place).resolve()
            draft = replace(draft, folder=str(place))
            return self.pinned(pack_folder(place, draft, target_of, self._version, self._progress))
        if address.kind == "git":
            return self.pinned(self._pack_commit(address.place, address.revision, draft, target_of))
        url = public_url(address.place) if address.is_url else ""
        index = partial(self._index, address.place if url else "")
        if address.kind == "sdist":
            file = self._file_at(address, index) if url else _existing(Path(address.place))
            packed = self._pack_sdist(file, replace(draft, url=url), target_of)
            snapshot = Snapshot(packed, self._restore)
            snapshot.local_file = "" if url else str(file.absolute())
            return snapshot
        if url:
            digest = address.sha256 or self._file_at(address, index).parent.name
            wheel: Wheel = RemoteWheel(
                address.filename, digest, index=index, progress=self._progress
            )
        else:
            wheel = LocalWheel(Path(address.place))
        wheel.url = url
        if wheel.name != (wanted := target_of(name or wheel.name).name):
            raise InputError(f"{address.shown} is a wheel of {wheel.name}, not of {wanted}")
        return wheel

    def pinned(self, pin: Pin) -> Wheel:
        if pin not in self._pinned:
            self._pinned[pin] = wheel = (
                RemoteWheel(
                    *(pin.wheel, pin.sha256, pin.size, pin.record_sha256),
                    index=partial(self._index_of, pin),
                    progress=self._progress,
                )
                if pin.wheel
                else Snapshot(pin, self._restore)
            )
            wheel.url, wheel.index = pin.url, pin.index
            wheel.label = pin.label if pin.build else wheel.version
        return self._pinned[pin]

    def release(
        self, target: Target, version: str, like: Pin | None = None, tag: str = ""
    ) -> Wheel:
        """A release that need not be pinned. Of its builds, the one most `like` that pin."""
        places = [*self._settings.urls, self._own_index, like.index if like else ""]
        question = [list(map(public_url, filter(None, places))), like and like.kind_of_build, tag]
        asked = sha256(repr((question, self._local_files(target.name))).encode())
        folder = cache.cache_root() / "builds" / target.name / str(Version(version))
        note = folder / sha256(repr(question[1:]).encode())[:16]
        data = cache.read_note(note)
        known = msgspec.json.decode(data, type=_KnownRelease) if data else None
        if known is None or known.asked != asked or known.may_change:
            try:
                file, wheel = self._from_index(target, version, like, tag)
            except (SurroundingsError, InputError) as error:
                answered = isinstance(error, InputError) and not self._settings.no_index
                if known is None or answered:
                    raise
            else:
                known = _KnownRelease(asked, wheel.known_pin(), file.may_change)
                cache.write_note(note, msgspec.json.encode(known))
                return wheel
        return self.pinned(known.pin)

    def from_index(
        self, target: Target, version: str, *, like: Pin | None = None, tag: str = ""
    ) -> Wheel:
        """The build that the index offers now, among those whose name holds `tag`."""
        return self._from_index(target, version, like, tag)[1]

    def versions(self, name: str, like: Pin | None = None) -> tuple[str, ...]:
        """The releases that `latest` and ranges choose from, oldest first."""
        own = self._own_index or (like.index if like else "")
        files = self._index(index_url=own).files(name)
        pre = self._lookup.pre or bool(like and like.index and Version(like.version).is_prerelease)
        found = release_versions(files, pre, like) or release_versions(files, bool(own), like)
        return tuple(map(str, found))

    def latest(self, name: str, like: Pin | None = None) -> str:
        if versions := self.versions(name, like):
            return versions[-1]
        hint = "Name a version, or add --pre."
        raise InputError(f"every release of {name} is yanked or a pre-release", hint)

    def keep(self, wheel: Wheel) -> None:
        """Copy a wheel file into the cache, so that its pin works where no index has it."""
        if isinstance(wheel, LocalWheel):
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

    def _from_index(
        self, target: Target, version: str, like: Pin | None, tag: str
    ) -> tuple[IndexFile, Wheel]:
        wanted, own = Version(version), self._own_index or (like.index if like else "")
        files = self._index(index_url=own).files(target.name)
        if own and not self._own_index and not builds_of(files, wanted):
            own, files = "", self._index().files(target.name)  # as from a nightly to a release
        file = choose([f for f in files if f.has(tag)], wanted, like)
        file = file or (choose([f for f in files if f.has(tag)], wanted, None) if tag else None)
        if file is None:
            raise _no_such_build(files, target.name, wanted, tag, like)
        index = partial(self._index, index_url=own)
        digest = file.sha256 or self._download(file, index()).parent.name
        if file.is_wheel:
            wheel: Wheel = RemoteWheel(file.filename, digest, index=index, progress=self._progress)
        else:
            path = cached_file(file.filename, digest, index, self._progress)
            draft = Pin(target=target.name, version=str(file.version), sha256=digest)
            wheel = self.pinned(self._pack_sdist(path, draft, _only(target)))
        wheel.index = own and public_url(own)
        return file, wheel

    def _pack_sdist(self, file: Path, draft: Pin, target_of: TargetFinder) -> Pin:
        digest, size = cache.file_sha256(file) or "", file.stat().st_size
        draft = replace(draft, sdist=file.name, sha256=digest, size=size)
        with cache.scratch() as folder:
            top = unpack_source(file, folder / "source")
            return pack_folder(top, draft, target_of, self._version_for(draft), self._progress)

    def _pack_commit(self, url: str, revision: str, draft: Pin, target_of: TargetFinder) -> Pin:
        mirror = Mirror(url)
        with self._progress(f"Fetching {public_url(url)}", None):
            commit = mirror.commit(revision)

        def version_of(stated: str | None) -> str:
            version = mirror.version(commit, known_version(self._lookup.assume_version or stated))
            if not known_version(version):
                raise _unknown_version()
            return version

        draft = replace(draft, git=public_url(url), commit=commit)
        with cache.scratch() as folder:
            top = mirror.unpack(commit, folder / "source")
            version = self._version_for(draft, version_of)
            return pack_folder(top, draft, target_of, version, self._progress)

    def _restore(self, pin: Pin) -> None:
        """Pack a snapshot again. Its caller checks what came of that."""
        target_of = _only(Target(name=pin.target, import_name=pin.package.replace("/", ".")))
        if pin.sdist:
            file = cached_file(pin.sdist, pin.sha256, partial(self._index_of, pin), self._progress)
            self._pack_sdist(file, pin, target_of)
        elif pin.git:
            self._pack_commit(pin.git, pin.commit, pin, target_of)
        elif (place := Path(pin.folder or pin.checkout)).is_dir():
            pack_folder(place, pin, target_of, self._version_for(pin), self._progress)
        else:
            message = f"{pin.target} {pin.label} was pinned from {place}, which is not there"
            raise SurroundingsError(message, "Copy the same files to that place again.")

    def _version(self, stated: str | None) -> str:
        if not known_version(version := self._lookup.assume_version or stated):
            raise _unknown_version()
        return str(Version(version or ""))

    def _version_for(
        self, draft: Pin, otherwise: Callable[[str | None], str] | None = None
    ) -> Callable[[str | None], str]:
        """A lock or an index has settled the version already, if the draft has one."""
        is_settled = draft.version != UNKNOWN_VERSION
        return (lambda _: draft.version) if is_settled else otherwise or self._version

    def _file_at(self, address: Address, index: Callable[[], "Index"]) -> Path:
        if address.sha256:
            return cached_file(address.filename, address.sha256, index, self._progress)
        return self._download(index().file_at(address.place), index())

    def _download(self, file: IndexFile, index: "Index") -> Path:
        """Bring a file whose hash is not known into the cache, which is laid out by hashes."""
        with cache.scratch() as scratch:
            with (scratch / "download").open("wb") as out:
                folder = cache.wheel_folder(index.client.download(file, out, self._progress))
            folder.mkdir(parents=True, exist_ok=True)
            return (scratch / "download").replace(folder / file.filename)

    def _local_files(self, name: str) -> list[str]:
        """The project's files in find-links folders, where a new one may outrank the known one."""
        folders = (Path(place_of(url)) for url in self._settings.find_links if url[:5] == "file:")
        files = (file.name for folder in folders for file in folder.glob("*"))
        return sorted(file for file in files if normalise(file).startswith(f"{name}-"))

    @cached_property
    def _settings(self) -> IndexSettings:
        return read_settings()

    def _index_of(self, pin: Pin) -> "Index":
        """Where the pin came from, and then the usual places, since its hash vouches for it."""
        is_given = self._own_index and public_url(self._own_index) == pin.index
        return self._index(pin.url, first_index=self._own_index if is_given else pin.index)

    def _index(self, url: str = "", *, index_url: str = "", first_index: str = "") -> "Index":
        from patchkit.wheels.index import Index

        settings = self._settings
        if index_url:
            alone = {"extra_index_urls": (), "find_links": (), "no_index": False}
            settings = replace(settings, index_url=index_url, **alone)
        if first_index:
            settings = replace(settings, extra_index_urls=(first_index, *settings.extra_index_urls))
        if url:
            settings = replace(settings, find_links=(*settings.find_links, url))
        if settings not in self._indexes:
            self._indexes[settings] = Index(settings, logins=self._settings.urls)
        return self._indexes[settings]


def _only(target: Target) -> TargetFinder:
    def target_of(name: str) -> Target:
        if name not in ("", target.name):
            raise InputError(f"that names {name}, and the target is {target.name}")
        return target

    return target_of


def _unknown_version() -> InputError:
    hint = "Say which release they are, or are based on, with --assume-version."
    return InputError("those files do not state their version", hint)


def _existing(file: Path) -> Path:
    if not file.is_file():
        raise InputError(f"there is no file {file}")
    return file


def _no_such_build(
    files: list[IndexFile], name: str, version: Version, tag: str, like: Pin | None
) -> InputError:
    if others := [file.filename for file in builds_of(files, version)]:
        wanted = f"is built like the pin {like.label}" if like and not tag else ""
        message = f"no wheel of {name} {version} {wanted or f'has {tag!r} in its name'}"
        return InputError(message, f"The index has {', '.join(others)}.")
    versions = sorted({file.version for file in files if not file.yanked})
    below = [other for other in versions if public(other) < version]
    near = ", ".join(map(str, below[-2:] + versions[len(below) :][:2]))
    message = f"the index has no wheel of {name} {version}"
    return InputError(message, f"The nearest releases are {near}." if near else "")
