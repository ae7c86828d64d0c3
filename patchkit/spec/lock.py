"""patchkit.lock: the upstream wheels that a folder of patches is proven on."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from packaging.utils import parse_wheel_filename
from packaging.version import InvalidVersion, Version

from patchkit.compat import tomllib
from patchkit.errors import InputError, SurroundingsError
from patchkit.limits import MAX_SPEC_BYTES, MAX_WHEEL_BYTES
from patchkit.spec.journal import commit, recover
from patchkit.spec.model import PatchSet

LOCK_NAME = "patchkit.lock"
LOCK_FORMAT = 1

Sha256 = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
WheelName = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_.+!-]+\.whl\Z", max_length=255)]


class Pin(Struct, frozen=True, kw_only=True, rename="kebab", forbid_unknown_fields=True):
    """One wheel, fixed by hash. It has no URL, so any index that holds the file will do."""

    target: str
    version: str
    wheel: WheelName
    size: Annotated[int, Meta(gt=0, le=MAX_WHEEL_BYTES)]
    sha256: Sha256
    record_sha256: Sha256  # vouches for single members, where the whole wheel is not read


class _Lock(Struct, forbid_unknown_fields=True):
    format: int
    pin: tuple[Pin, ...] = ()


def pins_of(patch_set: PatchSet) -> tuple[Pin, ...]:
    """The target's pins, oldest first. Of two locks that pin one version, the first counts."""
    pins = {
        Version(pin.version): pin
        for root in reversed(patch_set.roots)
        for pin in read_lock(root)
        if pin.target == patch_set.target.name
    }
    return tuple(pins[version] for version in sorted(pins))


def find_pin(patch_set: PatchSet, version: str | None = None) -> Pin:
    """The pin of that version, or else the newest."""
    name, pins = patch_set.target.name, pins_of(patch_set)
    wanted = [pin for pin in pins if version is None or is_version(pin, version)]
    if wanted:
        return wanted[-1]
    hint = f"Run `patchkit pin {name}=={version or 'VERSION'}`."
    if not pins:
        raise InputError(f"{name} has no pin", hint)
    pinned = ", ".join(pin.version for pin in pins)
    raise InputError(f"{name} is pinned at {pinned}, not at {version}", hint)


def nearest_pin(patch_set: PatchSet, version: str) -> Pin | None:
    """The newest pin at or below that version."""
    below = [pin for pin in pins_of(patch_set) if Version(pin.version) <= Version(version)]
    return below[-1] if below else None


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
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        hint = "Restore it from version control, or delete it and run `patchkit pin` again."
        raise InputError(f"{path} is damaged: {error}", hint) from error
    return pins


def _check(pins: Iterable[Pin]) -> None:
    seen = set()
    for pin in pins:
        release = parse_wheel_filename(pin.wheel)[:2]
        if release != (pin.target, Version(pin.version)):
            raise ValueError(f"{pin.wheel} is not a wheel of {pin.target!r} {pin.version}")
        if release in seen:
            raise ValueError(f"{pin.target} {pin.version} is pinned twice")
        seen.add(release)


def lock_bytes(pins: Iterable[Pin]) -> bytes:
    import tomlkit

    ordered = sorted(pins, key=lambda pin: (pin.target, Version(pin.version)))
    table = {"format": LOCK_FORMAT, "pin": msgspec.to_builtins(ordered)}
    return b"# Written by `patchkit pin`.\n" + tomlkit.dumps(table).encode()


def write_lock(root: Path, pins: Iterable[Pin]) -> None:
    commit(root, {root / LOCK_NAME: lock_bytes(pins)})
