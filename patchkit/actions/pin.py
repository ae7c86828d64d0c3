"""Add a base to the lock, or take one out."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from patchkit.actions.authoring import is_own
from patchkit.actions.lock import recorded, release_of
from patchkit.errors import InputError
from patchkit.progress import Progress, silent
from patchkit.spec.layout import LOCK_NAME, is_plain_name, normalise_target
from patchkit.spec.load import SHIPPED, load_patch_set, load_target, target_folder, writable_root
from patchkit.spec.lock import Pin, model_pins, pins_named, read_lock, with_pin, write_lock
from patchkit.spec.model import Patch, Target
from patchkit.spec.write import write_patches
from patchkit.wheels.address import Address, is_release, read_address
from patchkit.wheels.cache import disk_errors
from patchkit.wheels.store import Lookup, WheelStore
from patchkit.wheels.wheel import Wheel

_HINT = "Give NAME==VERSION, NAME alone for the latest release, a wheel, or 'NAME @ PATH_OR_URL'."


class PinResult(Struct, frozen=True, kw_only=True):
    lock: Path
    added: Pin | None = None
    removed: Pin | None = None  # the same as `added` where that was pinned already
    pins: tuple[Pin, ...]  # all that the target now has in this lock
    has_patches: bool = True
    warnings: tuple[str, ...] = ()


def pin(
    release: str,
    *,
    patches: Sequence[str | Path] = (),
    tag: str = "",
    index_url: str = "",
    pre: bool = False,
    assume_version: str | None = None,
    progress: Progress = silent,
) -> PinResult:
    """`release` is `NAME==VERSION`, `NAME` for the latest, or `[NAME @] PATH_OR_URL`."""
    store = WheelStore(
        progress, Lookup(index_url=index_url, pre=pre, assume_version=assume_version)
    )
    address = _parse(release)
    if address.kind != "release" and (tag or index_url or pre):
        message = f"--tag, --index-url and --pre choose on an index, but {address.shown} is on none"
        raise InputError(message, "Leave them out.")
    if assume_version and address.kind in ("release", "wheel"):
        raise InputError("a wheel knows its version", "Leave --assume-version out.")
    wheel = _open(address, tag, patches, store)
    name, proven = wheel.name, wheel.proven_pin()
    root = writable_root(name, patches)
    store.keep(wheel)
    warnings = [] if target_folder(root, name) else _start_target(root, wheel)
    wheel.label = with_pin(read_lock(root), proven)[1].label
    locked, doubts = _with_release(name, patches, store, wheel)
    old = read_lock(root)  # again: all that takes long enough for another run to finish
    new, added = with_pin(old, proven)
    removed = next(filter(added.replaces, old), None)
    if added != removed:
        write_lock(root, new)
    write_patches(locked)
    return _result(root, name, added, removed, warnings + doubts)


def _open(address: Address, tag: str, patches: Sequence[str | Path], store: WheelStore) -> Wheel:
    def target_of(name: str) -> Target:
        if not name:
            hint = "Put the name before it, as in `patchkit pin 'NAME @ ADDRESS'`."
            raise InputError(f"the files of {address.shown} do not say whose they are", hint)
        writable_root(name, patches)  # fails before a long download
        return load_target(name, patches)

    if address.kind != "release":
        return store.at(address, target_of, address.name and normalise_target(address.name))
    target = target_of(address.name)
    known = [p for p in read_lock(writable_root(target.name, patches)) if p.target == target.name]
    known, version = [pin for pin in known if not pin.address], address.place
    if version == "latest":
        version = store.latest(target.name, next(iter(model_pins(known)), None))
    like = next(iter(pins_named(known, version) or model_pins(known)), None)
    return store.from_index(target, version, like=like, tag=tag or address.build)


def _with_release(
    name: str, roots: Sequence[str | Path], store: WheelStore, wheel: Wheel
) -> tuple[list[Patch], list[str]]:
    """The patches whose context changes. A spec that cannot be read does not stop a pin."""
    try:
        patch_set = load_patch_set(name, roots, missing_ok=True)
        own = [patch for patch in patch_set.patches if is_own(patch, roots)]
        locked, warnings = recorded(patch_set, own, store, [release_of(wheel, patch_set)])
    except InputError as error:
        return [], [f"no context was written, so run `patchkit lock` later: {error}"]
    return [patch for patch in locked if patch not in own], warnings


def drop_pin(release: str, *, patches: Sequence[str | Path] = ()) -> PinResult:
    """`release` is `NAME==VERSION`, with `:BUILD` if needed; or `NAME` for its only pin."""
    if (address := _parse(release)).kind != "release":
        raise InputError(f"{address.shown} is not the name of a pin", "Give NAME==VERSION.")
    name, root = address.name, writable_root(address.name, patches)
    known = [pin for pin in read_lock(root) if pin.target == name]
    which = f"{address.place}:{address.build}".rstrip(":")
    matching = known if which == "latest" else pins_named(known, which)
    if len(matching) != 1:
        problem = f"{len(matching)} pins" if matching else "no pin"
        choices = " or ".join(f"{name}=={_unique_name(pin, known)}" for pin in known)
        hint = f"Name {choices}." if known else ""
        raise InputError(f"{root / LOCK_NAME} has {problem} of {release}", hint)
    write_lock(root, [pin for pin in read_lock(root) if pin != matching[0]])
    return _result(root, name, None, matching[0], [])


def _unique_name(pin: Pin, pins: Sequence[Pin]) -> str:
    return pin.label if pins_named(pins, pin.label) == [pin] else f"{pin.version}:{pin.platform}"


def _result(
    root: Path, name: str, added: Pin | None, removed: Pin | None, warnings: list[str]
) -> PinResult:
    folder = target_folder(root, name)
    return PinResult(
        lock=root / LOCK_NAME,
        added=added,
        removed=removed,
        pins=tuple(pin for pin in read_lock(root) if pin.target == name),
        has_patches=folder is not None and any(folder.glob("*/patch.toml")),
        warnings=tuple(warnings),
    )


def _parse(release: str) -> Address:
    """A bare word is a name, even if a folder has it."""
    if re.search(r"[/@]|\.(whl|tar(\.\w+)?|tgz|zip)$|^\.+$", release):
        return read_address(release)
    name, equals, version = (part.strip() for part in release.partition("=="))
    if not is_plain_name(name) or (equals and not is_release(version)):
        raise InputError(f"{release!r} does not name one release", _HINT)
    address = read_address(version or "latest")
    return Address("release", address.place, normalise_target(name), address.build)


def _start_target(root: Path, wheel: Wheel) -> list[str]:
    """Make the target's folder, by which other commands find this lock. Returns warnings."""
    folder = root / wheel.name
    with disk_errors(folder):
        folder.mkdir(parents=True)
    if target_folder(SHIPPED, wheel.name):
        return [
            f"{folder} is new, and holds none of the shipped patches for {wheel.name}. "
            f"To use those with this pin, pass `--patches {root} --patches shipped`."
        ]
    modules = (path.removesuffix(".py") for path in wheel.paths() if path.endswith(".py"))
    packages = {module.partition("/")[0] for module in modules}
    if wheel.name.replace("-", "_") in packages:
        return []
    settings = folder / "target.toml"
    public = [name for name in packages if not name.startswith("_") and name != "tests"]
    if len(public) != 1:
        return [f"The wheel has no package named {wheel.name}. Set `import-name` in {settings}."]
    with disk_errors(settings):
        settings.write_text(f"import-name = {json.dumps(public[0])}\n")
    return []
