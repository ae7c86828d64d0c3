"""Which patches a release gets, and in what order."""

from collections.abc import Collection, Iterable, Mapping

from packaging.version import Version

from patchkit.errors import InputError
from patchkit.plan.model import PatchState, Selection
from patchkit.spec.model import Patch, PatchSet
from patchkit.spec.releases import releases_of
from patchkit.spec.toml import suggestion


def known_version(version: str | None) -> Version | None:
    """None for a missing version, and for what a build without its git tags calls itself."""
    try:
        parsed = Version(Version(version or "").public)
    except ValueError:
        return None
    untagged = parsed.is_devrelease and parsed.release in ((0, 1), (0, 0, 1))
    return None if untagged or not any(parsed.release) else parsed


def bound_state(patch: Patch, version: str | None) -> PatchState | None:
    """Why the patch is not for this release, or None if it is."""
    if not (patch.since or patch.fixed_in or patch.parked_at or any(map(releases_of, patch.edits))):
        return None
    if (release := known_version(version)) is None:
        found = f"is {version}, which names no release" if version else "cannot be found"
        raise InputError(
            f"{patch.name} is only for some releases, and the target's version {found}",
            "Say which release this is, or is based on, with --assume-version.",
        )
    if patch.fixed_in and release >= Version(patch.fixed_in):
        return PatchState.FIXED_UPSTREAM
    if patch.since and release < _first_build(Version(patch.since)):
        return PatchState.TOO_EARLY
    if patch.parked_at and release > Version(patch.parked_at):
        return PatchState.PARKED
    return None


def _first_build(version: Version) -> Version:
    return Version(version.public if version.is_devrelease else f"{version.public}.dev0")


def is_for(patch: Patch, version: str | None) -> bool:
    """Whether its bounds let the release in. They let in one of unknown version."""
    return known_version(version) is None or bound_state(patch, version) is None


def left_out(
    patch_set: PatchSet, version: str | None, selection: Selection
) -> dict[str, tuple[PatchState, str]]:
    """The patches that are not to be applied, each with the reason."""
    if selection.assume_version and not known_version(selection.assume_version):
        message = f"{selection.assume_version!r} is not the version of a release"
        raise InputError(message, "Give --assume-version one such as 0.24.0.")
    names = tuple(patch.name for patch in patch_set.patches)
    for name in (*selection.only, *selection.skip):
        if name not in names:
            raise InputError(
                f"{patch_set.target.name} has no patch named {name!r}", suggestion(name, names)
            )
    result: dict[str, tuple[PatchState, str]] = {}
    for patch in patch_set.patches:
        unwanted = patch.name in selection.skip or (
            selection.only and patch.name not in selection.only
        )
        state = None if unwanted and not known_version(version) else bound_state(patch, version)
        if state is PatchState.FIXED_UPSTREAM:
            result[patch.name] = state, f"fixed upstream in {patch.fixed_in}"
        elif state is PatchState.TOO_EARLY:
            result[patch.name] = state, f"for {patch.since} and later"
        elif state is PatchState.PARKED:
            state = PatchState.SKIPPED if patch.name in selection.skip else state
            result[patch.name] = state, f"parked at {patch.parked_at}: {patch.parked}"
        elif unwanted:
            flag = "--skip" if patch.name in selection.skip else "--only"
            result[patch.name] = PatchState.SKIPPED, f"left out by {flag}"
    return result


def in_order(patches: Iterable[Patch]) -> list[Patch]:
    """By name, with each patch after those that it requires."""
    waiting = {patch.name: patch for patch in sorted(patches, key=lambda patch: patch.name)}
    ordered = []
    while waiting:
        ready = next((p for p in waiting.values() if not waiting.keys() & p.requires), None)
        if ready is None:
            message = f"`requires` goes round in a circle: {' -> '.join(_circle(waiting))}"
            raise InputError(message, "Take one requirement out, or merge the patches.")
        ordered.append(waiting.pop(ready.name))
    return ordered


def _circle(waiting: Mapping[str, Patch]) -> list[str]:
    """Each of these patches waits for another, so following them comes back to one."""
    trail = [min(waiting)]
    while trail[-1] not in trail[:-1]:
        trail.append(min(waiting.keys() & waiting[trail[-1]].requires))
    return trail[trail.index(trail[-1]) :]


def all_required(name: str, patches: Mapping[str, Patch]) -> Collection[str]:
    """What the patch requires, directly or through others."""
    found: set[str] = set()
    queue = list(patches[name].requires)
    while queue:
        if (required := queue.pop()) not in found and required in patches:
            found.add(required)
            queue += patches[required].requires
    return found
