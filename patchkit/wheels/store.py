"""Opens what a command names. All but a folder that is read in place becomes a `Wheel`."""

import shutil
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from packaging.version import Version

from patchkit.errors import InputError, SurroundingsError
from patchkit.plan.selection import known_version
from patchkit.progress import Progress, silent
from patchkit.source import Source, sha256
from patchkit.spec.builds import public
from patchkit.spec.lock import (
    Pin,
    counterpart_models,
    find_pin,
    is_version,
    model_pins,
    pins_named,
    pins_of,
)
from patchkit.spec.model import PatchSet, Target
from patchkit.tree.metadata import normalise
from patchkit.wheels import cache
from patchkit.wheels.address import Address, public_url, read_address
from patchkit.wheels.choice import IndexFile, builds_of, choose, release_versions
from patchkit.wheels.folder import Folder
from patchkit.wheels.indexes import Indexes, Traffic
from patchkit.wheels.packing import UNKNOWN_VERSION, TargetFinder, only_target
from patchkit.wheels.remote import RemoteWheel, cached_file
from patchkit.wheels.snapshot import Snapshot
from patchkit.wheels.snapshotter import Snapshotter
from patchkit.wheels.wheel import LocalWheel, Wheel


class Lookup(Struct, frozen=True, kw_only=True):
    """The options that say how to find what a command names."""

    index_url: str = ""  # to ask in place of pip's and uv's
    pre: bool = False  # whether `latest` and ranges take pre-releases and nightlies
    assume_version: str | None = None  # of a folder, a commit or an archive


class _KnownRelease(Struct, frozen=True):
    """The file that an index gave for a version, so that it need not be asked again."""

    asked: str  # a hash of the usual indexes, as they were set
    pin: Pin
    may_change: bool


class WheelStore:
    """Opens bases. Use one for a whole command: it shares connections and listings."""

    def __init__(self, progress: Progress = silent, lookup: Lookup = Lookup()) -> None:  # noqa: B008
        if lookup.assume_version and not known_version(lookup.assume_version):
            message = f"{lookup.assume_version!r} is not the version of a release"
            raise InputError(message, "Give --assume-version one such as 0.24.0.")
        self._progress, self._lookup = progress, lookup
        self._indexes = Indexes(lookup.index_url, progress)
        self._snapshots = Snapshotter(self._indexes, lookup.assume_version, progress)
        self._pinned: dict[Pin, Wheel] = {}

    @property
    def traffic(self) -> Traffic:
        return self._indexes.traffic

    def open(self, patch_set: PatchSet, which: str | Path | None = None) -> Source:
        """As `open_wheel`, but a folder is read where it is."""
        if which is not None and (address := read_address(which)).kind == "folder":
            from patchkit.tree.locate import find_tree

            target = only_target(patch_set.target)(normalise(address.name))
            folder = address.subdirectory or target.checkout_folder
            return find_tree(replace(target, checkout_folder=folder), Path(address.place))
        return self.open_wheel(patch_set, which)

    def open_wheel(self, patch_set: PatchSet, which: str | Path | None = None) -> Wheel:
        """What `read_address` takes, or with None the newest pin."""
        if which is None:
            return self.pinned(find_pin(patch_set))
        if (address := read_address(which)).kind == "release":
            return next(self.open_builds(patch_set, address))
        name = normalise(address.name) or patch_set.target.name
        return self.at(address, only_target(patch_set.target), name)

    def open_builds(self, patch_set: PatchSet, address: Address) -> Iterator[Wheel]:
        """A release: its pins, and its counterpart of each other build that is pinned below it."""
        target, pins, version = patch_set.target, pins_of(patch_set), address.place
        if version == "latest":
            version = self.latest(target.name, next(iter(model_pins(pins)), None))
        which = f"{version}:{address.build}" if address.build else version
        pinned = [] if self._indexes.given_url else pins_named(pins, which, exactly=True)
        seen = list(map(self.pinned, pinned))
        yield from seen.copy()
        if pinned and (address.build or Version(version).local):
            return
        by_hash = {pin.sha256: self.pinned(pin) for pin in pins if is_version(pin, version)}
        models: Sequence[Pin | None] = counterpart_models(pins, version) or [None]
        for like in models:
            if like and any(pin.hardware == like.hardware for pin in pinned):
                continue
            wheel = self.release(target, version, like, address.build)
            wheel = by_hash.get(wheel.sha256, wheel)
            if all(other.sha256 != wheel.sha256 for other in seen):
                if any(other.label == wheel.label for other in seen):
                    wheel.label += f":{wheel.known_pin().platform}"
                seen.append(wheel)
                yield wheel

    def at(self, address: Address, target_of: TargetFinder, name: str = "") -> Wheel:
        """What is at a path or a URL. Without `name`, its files must say whose they are."""
        draft = Pin(target=name, version=UNKNOWN_VERSION, sha256="0" * 64)
        draft = replace(draft, subdirectory=address.subdirectory)
        if address.kind == "folder":
            place = Path(address.place).resolve()
            draft = replace(draft, folder=str(place))
            return self.pinned(self._snapshots.folder(place, draft, target_of))
        if address.kind == "git":
            pin = self._snapshots.commit(address.place, address.revision, draft, target_of)
            return self.pinned(pin)
        url = public_url(address.place) if address.is_url else ""
        if address.kind == "sdist":
            file = self._file_at(address)
            pin = self._snapshots.sdist(file, replace(draft, url=url), target_of)
            snapshot = Snapshot(pin, self._snapshots.restore)
            snapshot.local_file = "" if url else str(file.absolute())
            return snapshot
        if url:
            digest = address.sha256 or self._file_at(address).parent.name
            index = partial(self._indexes.with_file, address.place)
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
                    index=partial(self._indexes.of_pin, pin),
                    progress=self._progress,
                )
                if pin.wheel
                else Snapshot(pin, self._snapshots.restore)
            )
            wheel.url, wheel.index = pin.url, pin.index
            wheel.label = pin.label if pin.build else wheel.version
        return self._pinned[pin]

    def release(
        self, target: Target, version: str, like: Pin | None = None, tag: str = ""
    ) -> Wheel:
        """A release that need not be pinned. Of its builds, the one most `like` that pin."""
        own, settings = self._own_index(like), self._indexes.settings
        question = [own and public_url(own), like and like.kind_of_build, tag]
        places = [*map(public_url, settings.urls), *self._indexes.local_files(target.name)]
        folder = cache.cache_root() / "builds" / target.name / str(Version(version))
        note, asked = folder / sha256(repr(question).encode())[:16], sha256(repr(places).encode())
        data = cache.read_note(note)
        known = msgspec.json.decode(data, type=_KnownRelease) if data else None
        if known is None or known.asked != asked or known.may_change:
            try:
                file, wheel = self._from_index(target, version, like, tag)
            except (SurroundingsError, InputError) as error:
                answered = isinstance(error, InputError) and not settings.no_index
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
        files = self._indexes.only(own := self._own_index(like)).files(name)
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

    def _own_index(self, like: Pin | None) -> str:
        return self._indexes.given_url or (like.index if like else "")

    def _from_index(
        self, target: Target, version: str, like: Pin | None, tag: str
    ) -> tuple[IndexFile, Wheel]:
        wanted, own = Version(version), self._own_index(like)
        files = self._indexes.only(own).files(target.name)
        if own and not self._indexes.given_url and not builds_of(files, wanted):
            own, files = "", self._indexes.only("").files(target.name)  # from nightly to release
        file = choose([f for f in files if f.has(tag)], wanted, like)
        file = file or (choose([f for f in files if f.has(tag)], wanted, None) if tag else None)
        if file is None:
            raise _no_such_build(files, target.name, wanted, tag, like)
        index = partial(self._indexes.only, own)
        digest = file.sha256 or self._indexes.download(file, index()).parent.name
        if file.is_wheel:
            wheel: Wheel = RemoteWheel(file.filename, digest, index=index, progress=self._progress)
        else:
            path = cached_file(file.filename, digest, index, self._progress)
            draft = Pin(target=target.name, version=str(file.version), sha256=digest)
            wheel = self.pinned(self._snapshots.sdist(path, draft, only_target(target)))
        wheel.index = own and public_url(own)
        return file, wheel

    def _file_at(self, address: Address) -> Path:
        if not address.is_url:
            if not (file := Path(address.place)).is_file():
                raise InputError(f"there is no file {file}")
            return file
        index = partial(self._indexes.with_file, address.place)
        if address.sha256:
            return cached_file(address.filename, address.sha256, index, self._progress)
        return self._indexes.download(index().file_at(address.place), index())


def _no_such_build(
    files: list[IndexFile], name: str, version: Version, tag: str, like: Pin | None
) -> InputError:
    if others := [file.filename for file in builds_of(files, version)]:
        wanted = f"is built like the pin {like.label}" if like and not tag else ""
        message = f"no wheel of {name} {version} {wanted or f'has {tag!r} in its name'}"
        hint = f"The index has {', '.join(others)}. Name one by a part of that, as VERSION:PART."
        return InputError(message, hint)
    versions = sorted({file.version for file in files if not file.yanked})
    below = [other for other in versions if public(other) < version]
    near = ", ".join(map(str, below[-2:] + versions[len(below) :][:2]))
    message = f"the index has no wheel of {name} {version}"
    return InputError(message, f"The nearest releases are {near}." if near else "")
