"""Write the context of each patch: what the releases that it fits hold around its edits."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from patchkit.actions.authoring import is_own, unpatched
from patchkit.actions.idle_edits import idle_warnings
from patchkit.capturing.revise import files_of
from patchkit.errors import InputError, PatchkitError, RefusalError, SurroundingsError
from patchkit.placement.context import Base, read_context, step_digest
from patchkit.plan.selection import in_order, is_for, known_version
from patchkit.plan.stack import validate_patch
from patchkit.progress import Progress, silent
from patchkit.rebasing.contexts import Release, Unrecorded, with_context
from patchkit.source import MemorySource, Source, sha256
from patchkit.spec.context import ContextState, context_state, needs_context
from patchkit.spec.load import load_patch_set
from patchkit.spec.lock import pins_of
from patchkit.spec.model import Patch, PatchSet, steps_of
from patchkit.spec.releases import covers
from patchkit.spec.write import write_patches
from patchkit.wheels.store import WheelStore
from patchkit.wheels.wheel import Wheel


class LockedPatch(Struct, frozen=True):
    patch: Patch
    was: ContextState
    bases: tuple[str, ...]


class LockResult(Struct, frozen=True, kw_only=True):
    target: str
    patches: tuple[LockedPatch, ...]
    written: bool
    warnings: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether every context is up to date now."""
        return self.written or all(each.was is ContextState.CURRENT for each in self.patches)


def lock(
    target: str,
    *,
    base: Sequence[str | Path] | str | Path = (),
    patches: Sequence[str | Path] = (),
    check: bool = False,
    progress: Progress = silent,
) -> LockResult:
    """Record every pin, and each release or folder of `base`. With `check`, write nothing."""
    patch_set, store = load_patch_set(target, patches), WheelStore(progress)
    names = [patch.name for patch in patch_set.patches if check or is_own(patch, patches)]
    if patch_set.patches and not names:
        hint = "They come with their context. Add --patches with a folder of your own."
        raise InputError("the shipped patches cannot be changed", hint)
    given = [base] if isinstance(base, str | Path) else base
    extra = [release_of(store.open(patch_set, which), patch_set) for which in given]
    locked, left_out = with_contexts(patch_set, names, store, extra)
    if left_out:
        hint = f"Correct the spec, or run `patchkit rebase --target {target} --to VERSION`."
        raise RefusalError("\n".join(map(str, left_out)), hint)
    old = {patch.name: patch for patch in patch_set.patches}
    locked, warnings = [patch for patch in locked if patch.name in names], list[str]()
    if lacking := [p.name for p in locked if context_state(p) is not ContextState.CURRENT]:
        versions = [
            *(pin.version for pin in pins_of(patch_set)),
            *(r.source.version for r in extra),
        ]
        parts = (_part_without_release(old[name], versions) for name in lacking)
        message = f"no pin is a release for {', '.join(parts)}"
        hint = "Run `patchkit pin NAME==VERSION`, or give --base a release that it fits."
        if extra or pins_of(patch_set):  # A patch that is retired must not hold up the others.
            locked = [patch for patch in locked if patch.name not in lacking]
            warnings.append(f"{message}, so no context can be written. {hint}")
        elif not check:
            raise InputError(message, hint)
    releases = [*map(store.pinned, pins_of(patch_set)), *(release.source for release in extra)]
    warnings += idle_warnings(patch_set, locked, releases)
    results = tuple(_result(old[patch.name], patch) for patch in locked)
    changed = [each.patch for each in results if each.was is not ContextState.CURRENT and not check]
    write_patches(changed)
    return LockResult(
        target=patch_set.target.name,
        patches=results,
        written=bool(changed),
        warnings=tuple(warnings),
    )


def _part_without_release(patch: Patch, versions: Sequence[str | None]) -> str:
    own = [version for version in versions if is_for(patch, version)]
    idle = (n for n, edit in enumerate(patch.edits, 1) if not any(covers(edit, v) for v in own))
    number = next(idle, None) if own else None
    return f"edit {number} of {patch.name}" if number else patch.name


def _result(old: Patch, new: Patch) -> LockedPatch:
    was = ContextState.STALE if old.context and old.context != new.context else context_state(old)
    return LockedPatch(new, was, tuple(base.name for base in read_context(new).bases))


def release_of(
    source: Source,
    patch_set: PatchSet,
    version: str | None = None,
    *,
    trusted: bool = False,
    rebased: bool = False,
) -> Release:
    """A wheel is known by its version. A folder may hold anything, so it is known by its code."""
    original = MemorySource({}, unpatched(source), version)
    if isinstance(source, Wheel):
        name = source.label
    else:
        paths = sorted(files_of([edit for patch in patch_set.patches for edit in patch.edits]))
        name = "folder " + sha256(b"\0".join(original.read(path) or b"" for path in paths))[:8]
    return Release(Base(name, rebased), original, trusted or rebased)


def with_contexts(
    patch_set: PatchSet, names: Collection[str], store: WheelStore, extra: Sequence[Release] = ()
) -> tuple[list[Patch], list[Unrecorded]]:
    """Every patch, of which the named ones have the context for the pins and for `extra`."""
    patches, left_out = {p.name: p for p in in_order(patch_set.patches)}, list[Unrecorded]()
    for patch in [patch for patch in patches.values() if patch.name in names]:
        validate_patch(patch)
        releases = {
            r.base.name: r for r in (*_usual_releases(patch, patch_set, store, extra), *extra)
        }
        own = [release for release in releases.values() if is_for(patch, release.source.version)]
        locked, unrecorded = with_context(patch, patches, own)
        if _is_improvement(locked, patch):
            patches[patch.name] = locked
        left_out += unrecorded
    return list(patches.values()), left_out


def _is_improvement(new: Patch, old: Patch) -> bool:
    """Whether the new context has every edit, and differs from the old in more than layout."""
    context = read_context(new)
    steps = {record.step for record in context.records}
    edits = (edit for edit in new.edits if needs_context(replace(new, edits=(edit,))))
    return all(steps.intersection(map(step_digest, steps_of(edit))) for edit in edits) and (
        context_state(old) is ContextState.STALE or context != read_context(old)
    )


def _usual_releases(
    patch: Patch, patch_set: PatchSet, store: WheelStore, extra: Sequence[Release]
) -> Iterator[Release]:
    """The pins; and if the edits have changed, its other bases, as far as an index has them."""
    pins = pins_of(patch_set)
    is_first = patch.context is None and not any(release.is_trusted for release in extra)
    for pin in pins:
        yield Release(Base(pin.label), store.pinned(pin), is_first)
    for base in read_context(patch).bases if context_state(patch) is ContextState.STALE else ():
        if known_version(base.name) and all(base.name != pin.label for pin in pins):
            with suppress(PatchkitError):
                yield Release(base, store.open(patch_set, base.name))


def recorded(
    patch_set: PatchSet, changed: Sequence[Patch], store: WheelStore, extra: Sequence[Release]
) -> tuple[list[Patch], list[str]]:
    """For commands that write specs: the changed patches with their contexts, and warnings."""
    names = [patch.name for patch in changed]
    every = {patch.name: patch for patch in (*patch_set.patches, *changed)}
    patch_set, warnings = replace(patch_set, patches=tuple(every.values())), list[str]()
    try:
        patches, left_out = with_contexts(patch_set, names, store, extra)
    except SurroundingsError as error:
        patches, left_out = with_contexts(replace(patch_set, roots=()), names, store, extra)
        warnings.append(f"the context lacks the pins, until you run `patchkit lock`: {error}")
    warnings += (f"{each}. Run `patchkit rebase` to that release." for each in left_out)
    every = {patch.name: patch for patch in patches}
    return [every[name] for name in names], warnings
