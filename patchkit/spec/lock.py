"""patchkit.lock: the upstream builds that a folder of patches is proven on."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace
from packaging.utils import parse_wheel_filename
from packaging.version import InvalidVersion, Version

from patchkit.compat import tomllib
from patchkit.errors import InputError, SurroundingsError
from patchkit.limits import MAX_SPEC_BYTES, MAX_WHEEL_BYTES
from patchkit.source import is_safe_path
from patchkit.spec.builds import (
    device_of,
    family_of,
    platform_of,
    processors_of,
    public,
    tags_of,
    variant_of,
)
from patchkit.spec.journal import commit, recover
from patchkit.spec.layout import LOCK_NAME
from patchkit.spec.model import PatchSet

LOCK_FORMAT = 1

Sha256 = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
WheelName = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_.+!-]+\.whl\Z", max_length=255)]


FileName = Annotated[str, Meta(pattern=r"\A[^/\\\0]*\Z", max_length=255)]
_Url = Annotated[str, Meta(pattern=r"\A((https?|file|ssh|git)://\S.*)?\Z")]


class Pin(
    Struct,
    frozen=True,
    kw_only=True,
    rename="kebab",
    forbid_unknown_fields=True,
    omit_defaults=True,
):
    """One build, fixed by hash: a `wheel`, an `sdist`, a `git` commit, a `folder` or a `checkout`.

    A file with no `url` or `index` may come from any index that holds it.
    """

    target: Annotated[str, Meta(pattern=r"\A[a-z0-9-]+\Z")]
    version: str
    build: Annotated[str, Meta(pattern=r"\A[\w.-]*\Z")] = ""  # if the version was pinned already
    wheel: WheelName = ""
    sdist: FileName = ""
    git: _Url = ""
    commit: Annotated[str, Meta(pattern=r"\A([0-9a-f]{40})?\Z")] = ""
    folder: str = ""  # In the file, this and `checkout` start at the lock's own folder.
    checkout: str = ""
    url: _Url = ""
    index: _Url = ""
    subdirectory: str = ""  # that holds the package
    package: str = ""  # its path from there; only a wheel does without
    size: Annotated[int, Meta(gt=0, le=MAX_WHEEL_BYTES)] | None = None
    sha256: Sha256  # of the file, or where there is none, of the list of files
    record_sha256: Sha256 | None = None  # vouches for single members of a file

    @property
    def label(self) -> str:
        """Its name in options, reports and contexts."""
        return f"{self.version}:{self.build}" if self.build else self.version

    @property
    def is_source(self) -> bool:
        return bool(self.sdist or self.git or self.checkout)

    @property
    def title(self) -> str:
        place = self.folder or self.checkout
        return self.wheel or self.sdist or place or f"commit {self.commit[:9]} of {self.git}"

    @property
    def address(self) -> str:
        """How a command line names it, unless its version does."""
        below = f"subdirectory={self.subdirectory}" if self.subdirectory else ""
        if self.git:
            return f"git+{self.git}@{self.commit}#{below}".rstrip("#")
        if self.url:
            return f"{self.url}#sha256={self.sha256}&{below}".rstrip("&")
        return self.folder or self.checkout

    @property
    def platform(self) -> str:
        """Of the pins of one version, each has its own."""
        if self.wheel or self.sdist:
            return platform_of(self.wheel or self.sdist)
        return "git" if self.git else f"folder-{self.sha256[:8]}"

    @property
    def kind_of_build(self) -> tuple[str, str]:
        """What its counterpart in another release has too."""
        platform = self.platform.split("-")[0] if self.package else self.platform
        return variant_of(self.version), platform

    @property
    def hardware(self) -> tuple[str, str]:
        """Its device and its processor. A build for one never stands in for that of another."""
        return device_of(self.version), min(processors_of(tags_of(self.wheel)), default="x86_64")

    def replaces(self, other: "Pin") -> bool:
        """Whether it is the same build, perhaps made anew."""
        place = self.folder or self.checkout
        same = self.platform == other.platform or place == (other.folder or other.checkout or None)
        return self.target == other.target and is_version(self, other.version) and same


class _Lock(Struct, forbid_unknown_fields=True):
    format: int
    pin: tuple[Pin, ...] = ()


def pins_of(patch_set: PatchSet) -> tuple[Pin, ...]:
    """The target's pins, oldest first. Of two locks that pin one build, the first counts."""
    pins = {
        (Version(pin.version), pin.build): pin
        for root in reversed(patch_set.roots)
        for pin in read_lock(root)
        if pin.target == patch_set.target.name
    }
    return tuple(pins[key] for key in sorted(pins))


def pins_named(pins: Sequence[Pin], which: str, *, exactly: bool = False) -> list[Pin]:
    """Those that `VERSION`, `VERSION:TEXT` or `TEXT` names. The text is part of a build's name.

    Unless `exactly`, a version that is not pinned itself stands for its builds, such as `+rocm`.
    """
    version, colon, text = which.partition(":")
    try:
        release = Version(version)
    except InvalidVersion:
        release, text = None, which
    having = [pin for pin in pins if text in f"{pin.label} {pin.platform} {pin.title}"]
    if release is None:
        return having
    same = [pin for pin in having if Version(pin.version) == release]
    labelled = [pin for pin in having if public(pin.version) == release and (colon or not exactly)]
    return [pin for pin in same if text and pin.build == text] or same or labelled


def find_pin(patch_set: PatchSet, version: str | None = None) -> Pin:
    """The pin of that name, or else the newest. Of one version, the build that was pinned first."""
    name, pins = patch_set.target.name, pins_of(patch_set)
    wanted = pins if version is None else pins_named(pins, version)
    if wanted:
        return next(pin for pin in wanted if is_version(pin, wanted[-1].version))
    hint = f"Run `patchkit pin {name}=={version or 'VERSION'}`."
    if not pins:
        raise InputError(f"{name} has no pin", hint)
    pinned = ", ".join(pin.label for pin in pins)
    raise InputError(f"{name} is pinned at {pinned}, not at {version}", hint)


def model_pins(pins: Sequence[Pin], version: str | None = None) -> list[Pin]:
    """The builds of the newest release at or below that version, or else of the oldest."""
    if not (releases := sorted({public(pin.version) for pin in pins})):
        return []
    below = [each for each in releases if version is None or each <= public(version)]
    release = below[-1] if below else releases[0]
    return [pin for pin in pins if public(pin.version) == release]


def counterpart_models(pins: Sequence[Pin], version: str) -> list[Pin]:
    """`model_pins` for each hardware, since one may lag behind. Those of the newest come first."""
    kinds = dict.fromkeys(pin.hardware for pin in (*model_pins(pins, version), *pins))
    groups = ([pin for pin in pins if pin.hardware == kind] for kind in kinds)
    return [pin for group in groups for pin in model_pins(group, version)]


def most_alike(pins: Sequence[Pin], build: Pin) -> Pin:
    """The pin that is most nearly the same build."""
    if len(pins) == 1:
        return pins[0]
    python, _, machine = build.platform.partition("-")

    def likeness(pin: Pin) -> tuple[object, ...]:
        return (
            pin.sha256 == build.sha256,
            pin.hardware == build.hardware,
            pin.kind_of_build == build.kind_of_build,
            pin.is_source == build.is_source,
            family_of(pin.version) == family_of(build.version),
            pin.platform.endswith(f"-{machine}"),
            pin.platform.startswith(f"{python}-"),
            Version(pin.version) if pin.git else Version("0"),
        )

    return max(pins, key=likeness)


def nearest_pin(patch_set: PatchSet, version: str) -> Pin | None:
    """The newest pin at or below that version."""
    pins = model_pins(pins_of(patch_set), version)
    return pins[0] if pins and public(pins[0].version) <= public(version) else None


def with_pin(pins: Sequence[Pin], new: Pin) -> tuple[list[Pin], Pin]:
    """The pins with this one in place of the same build; and it, under a label of its own."""
    replaced = [pin for pin in pins if new.replaces(pin)]
    others = [pin for pin in pins if pin not in replaced]
    is_taken = any(pin.target == new.target and is_version(pin, new.version) for pin in others)
    build = replaced[0].build if replaced else new.platform if is_taken else ""
    new = replace(new, build=build)
    return [*others, new], new


def is_version(pin: Pin, version: str) -> bool:
    try:
        return Version(pin.version) == Version(version)
    except InvalidVersion:
        return False


def read_lock(root: Path) -> tuple[Pin, ...]:
    """Every pin in a folder of patches, which need not have a lock."""
    recover(root)
    path = root / LOCK_NAME
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SPEC_BYTES + 1)
    except FileNotFoundError:
        return ()
    except OSError as error:
        raise SurroundingsError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > MAX_SPEC_BYTES:
        raise InputError(f"{path} is larger than {MAX_SPEC_BYTES >> 20} MiB")
    try:
        table = tomllib.loads(data.decode("utf-8-sig"))
        if isinstance(found := table.get("format"), int) and found != LOCK_FORMAT:
            raise InputError(f"{path} has lock format {found}", "Upgrade patchkit.")
        pins = msgspec.convert(table, _Lock).pin
        _check(pins)
        pins = tuple(_moved(pin, lambda place: (root.resolve() / place).resolve()) for pin in pins)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        hint = "Restore it from version control, or delete it and run `patchkit pin` again."
        raise InputError(f"{path} is damaged: {error}", hint) from error
    return pins


def _check(pins: Iterable[Pin]) -> None:
    seen = set()
    for pin in pins:
        name, release = f"{pin.target} {pin.label}", (pin.target, Version(pin.version))
        if sum(map(bool, (pin.wheel, pin.sdist, pin.git, pin.folder, pin.checkout))) != 1:
            raise ValueError(f"{name} needs one of `wheel`, `sdist`, `git`, `folder`, `checkout`")
        if pin.wheel and parse_wheel_filename(pin.wheel)[:2] != release:
            raise ValueError(f"{pin.wheel} is not a wheel of {pin.target!r} {pin.version}")
        needed = {
            "size": pin.size or not (pin.wheel or pin.sdist),
            "record-sha256": pin.record_sha256 or not (pin.wheel or pin.sdist),
            "commit": pin.commit or not pin.git,
            "package": pin.wheel or is_safe_path(pin.package),
            "subdirectory": not pin.subdirectory or is_safe_path(pin.subdirectory),
        }
        if lacking := [key for key, is_sound in needed.items() if not is_sound]:
            raise ValueError(f"{name} lacks a valid `{lacking[0]}`")
        if (*release, pin.build) in seen:
            raise ValueError(f"{name} is pinned twice")
        seen.add((*release, pin.build))


def _moved(pin: Pin, move: Callable[[str], object]) -> Pin:
    places = {"folder": pin.folder, "checkout": pin.checkout}
    return replace(pin, **{key: str(move(place)) for key, place in places.items() if place})


def lock_bytes(root: Path, pins: Iterable[Pin]) -> bytes:
    import tomlkit

    pins = (_moved(pin, lambda place: os.path.relpath(place, root.resolve())) for pin in pins)
    ordered = sorted(pins, key=lambda pin: (pin.target, Version(pin.version), pin.build))
    table = {"format": LOCK_FORMAT, "pin": msgspec.to_builtins(ordered)}
    return b"# Written by `patchkit pin`.\n" + tomlkit.dumps(table).encode()


def write_lock(root: Path, pins: Iterable[Pin]) -> None:
    commit(root, {root / LOCK_NAME: lock_bytes(root, pins)})
