"""Add a wheel to the lock, or take one out."""

import json
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from packaging.version import InvalidVersion, Version

from patchkit.actions.authoring import is_own
from patchkit.actions.lock import recorded, release_of
from patchkit.errors import InputError
from patchkit.progress import Progress, silent
from patchkit.spec.load import (
    SHIPPED,
    load_patch_set,
    normalise_target,
    target_folder,
    writable_root,
)
from patchkit.spec.lock import LOCK_NAME, Pin, is_version, read_lock, write_lock
from patchkit.spec.model import Patch
from patchkit.spec.write import write_patches
from patchkit.wheels.cache import disk_errors
from patchkit.wheels.store import WheelStore
from patchkit.wheels.wheel import LocalWheel, Wheel


class PinResult(Struct, frozen=True, kw_only=True):
    lock: Path
    added: Pin | None = None
    removed: Pin | None = None  # the same as `added` where that was pinned already
    pins: tuple[Pin, ...]  # all that the target now has in this lock
    has_patches: bool = True
    warnings: tuple[str, ...] = ()


def pin(
    release: str, *, patches: Sequence[str | Path] = (), tag: str = "", progress: Progress = silent
) -> PinResult:
    """`release` is `NAME==VERSION`, `NAME` for the latest, or the path of a wheel."""
    store = WheelStore(progress)
    local = LocalWheel(Path(release)) if release.endswith(".whl") else None
    name, version = (local.name, None) if local else _parse(release)
    root = writable_root(name, patches)
    known = [pin for pin in read_lock(root) if pin.target == name]
    wheel: Wheel | None = local
    if wheel is None:
        version = version or store.latest(name)
        models = [pin for pin in known if is_version(pin, version)] or known
        wheel = store.from_index(name, version, like=models[-1].wheel if models else None, tag=tag)
    added = wheel.proven_pin()
    if local:
        store.keep(local)
    warnings = [] if target_folder(root, name) else _start_target(root, wheel)
    locked, doubts = _with_release(name, patches, store, wheel)
    result = _update(root, name, added.version, added, warnings + doubts)
    write_patches(locked)
    return result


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
    name, version = _parse(release)
    root = writable_root(name, patches)
    known = [pin for pin in read_lock(root) if pin.target == name]
    matching = [pin for pin in known if version is None or is_version(pin, version)]
    if len(matching) != 1:
        problem = f"{len(matching)} pins" if matching else "no pin"
        choices = " or ".join(f"{name}=={pin.version}" for pin in known)
        hint = f"Name {choices}." if known else ""
        raise InputError(f"{root / LOCK_NAME} has {problem} of {release}", hint)
    return _update(root, name, matching[0].version, None, [])


def _update(
    root: Path, name: str, version: str, added: Pin | None, warnings: list[str]
) -> PinResult:
    pins = read_lock(root)  # again: a download takes long enough for another run to finish
    removed = next((pin for pin in pins if pin.target == name and is_version(pin, version)), None)
    if added != removed:
        write_lock(root, [pin for pin in (*pins, added) if pin and pin != removed])
    folder = target_folder(root, name)
    return PinResult(
        lock=root / LOCK_NAME,
        added=added,
        removed=removed,
        pins=tuple(pin for pin in read_lock(root) if pin.target == name),
        has_patches=folder is not None and any(folder.glob("*/patch.toml")),
        warnings=tuple(warnings),
    )


def _parse(release: str) -> tuple[str, str | None]:
    name, equals, version = (part.strip() for part in release.partition("=="))
    try:
        exact = str(Version(version)) if equals and version != "latest" else None
        return normalise_target(name), exact
    except (InvalidVersion, InputError):
        hint = "Give NAME==VERSION, NAME alone for the latest release, or a wheel file."
        raise InputError(f"{release!r} does not name one release", hint) from None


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
