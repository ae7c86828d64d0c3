"""`verify` proves the patches on every pin: plan, check, probe."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from patchkit.actions.assessment import Assessment, Fit, ReleaseResult
from patchkit.actions.builds import build_differences, build_of, other_machine, pins_for
from patchkit.actions.candidate import CandidateRelease, ProbeSettings
from patchkit.actions.held_tree import PathArgument, hold_tree
from patchkit.actions.idle_edits import idle_warnings
from patchkit.actions.installed import compare_tree
from patchkit.actions.targets import target_names
from patchkit.checks.probes.prove import contract_files
from patchkit.errors import InputError, RefusalError
from patchkit.plan.selection import bound_state, is_for, known_version
from patchkit.progress import Progress, silent
from patchkit.spec.layout import CONTRACTS
from patchkit.spec.load import list_targets, load_patch_set
from patchkit.spec.lock import Pin, find_pin, pins_named, pins_of
from patchkit.spec.model import PatchSet
from patchkit.tree.folder import Tree
from patchkit.wheels.store import WheelStore
from patchkit.wheels.wheel import Wheel


def verify(
    target: str | Sequence[str] | None = None,
    *,
    tree: PathArgument | None = None,
    python: PathArgument | None = None,
    pin: str | None = None,
    patches: Sequence[str | Path] = (),
    only: Sequence[str] = (),
    assume_version: str | None = None,
    checks: bool = True,
    probes: ProbeSettings | None = ProbeSettings(),  # noqa: B008
    progress: Progress = silent,
) -> Assessment:
    """With `tree` or `python`, also prove that this tree is its pin plus the patches."""
    patch_sets = _patch_sets(target, patches, pin, only)
    store = WheelStore(progress)
    checked: list[tuple[CandidateRelease, ReleaseResult]] = []
    if tree is None and python is None:
        if assume_version:
            raise InputError("a pin knows its version", "Use --assume-version only with a tree.")
        for patch_set in patch_sets:
            for each in _pins(patch_set, pin, only):
                candidate = CandidateRelease(patch_set, store.pinned(each), only)
                checked.append((candidate, candidate.checked(checks=checks)))
    else:
        if len(patch_sets) > 1:
            raise InputError("a tree holds one target", "Say which with --target.")
        [patch_set] = patch_sets
        with hold_tree(patch_set.target, tree, python, writing=False, progress=progress) as held:
            wheel = store.pinned(_pin_of(held.tree, patch_set, pin or assume_version, store))
            candidate = CandidateRelease(patch_set, wheel, only)
            result = candidate.checked(checks=checks)
            if result.plan.ok:
                installed = compare_tree(held.tree, wheel, result.plan, progress)
                result = replace(result, installed=installed)
            checked.append((candidate, result))
    return Assessment(
        command="verify",
        releases=tuple(_probed(*pair, probes, store, progress) for pair in checked),
        patch_folders=tuple(dict.fromkeys(root for each in patch_sets for root in each.roots)),
        traffic=store.traffic,
        build_differences=tuple(build_differences([candidate for candidate, _ in checked])),
        idle_edits=tuple(
            warning
            for patch_set in patch_sets
            for warning in _idle_edits(patch_set, [candidate for candidate, _ in checked])
        ),
    )


def _idle_edits(patch_set: PatchSet, candidates: Sequence[CandidateRelease]) -> Iterator[str]:
    """A patch is judged only if this run has read every pin that it is for."""
    own = [candidate for candidate in candidates if candidate.patch_set is patch_set]
    planned = {patch.name for candidate in own for patch in candidate.plan.specs}
    read = {each.release.sha256 for each in own if isinstance(each.release, Wheel)}
    unread = [pin for pin in pins_of(patch_set) if pin.sha256 not in read]
    patches = [
        patch
        for patch in patch_set.patches
        if patch.name in planned and not any(is_for(patch, pin.version) for pin in unread)
    ]
    return idle_warnings(patch_set, patches, [candidate.source for candidate in own])


def _probed(
    candidate: CandidateRelease,
    result: ReleaseResult,
    probes: ProbeSettings | None,
    store: WheelStore,
    progress: Progress,
) -> ReleaseResult:
    if probes is None or not result.plan.ok or result.findings:
        why = "--no-probes" if probes is None else "the pin cannot be patched"
        return replace(result, unchecked=(*result.unchecked, f"probes and contracts ({why})"))
    return candidate.probed(
        result, lambda patch: patch.fit != Fit.FIXED_UPSTREAM, probes, store, progress
    )


def _patch_sets(
    target: str | Sequence[str] | None,
    patches: Sequence[str | Path],
    pin: str | None,
    only: Sequence[str],
) -> list[PatchSet]:
    """Without a target: every one that has the pin and the patches asked for."""
    if names := [target] if isinstance(target, str) else target:
        return [load_patch_set(name, patches) for name in target_names(names, patches)]
    every = [load_patch_set(name, patches) for name in list_targets(patches)]
    wanted = [
        each
        for each in every
        if set(only) <= {CONTRACTS, *(patch.name for patch in each.patches)}
        and (CONTRACTS not in only or contract_files(each))
        and (pin is None or pins_named(pins_of(each), pin))
    ]
    if not wanted:
        what = "no target has that pin and those patches" if every else "there are no patches"
        raise InputError(what, "Name one with --target, or its folder with --patches.")
    return wanted


def _pins(patch_set: PatchSet, version: str | None, only: Sequence[str]) -> Sequence[Pin]:
    """The builds asked for, or else each that has something to prove."""
    find_pin(patch_set, version)  # there must be one
    if version is not None:
        return pins_named(pins_of(patch_set), version)
    named = [patch for patch in patch_set.patches if patch.name in only]
    pins = pins_of(patch_set)
    live = [pin for pin in pins if any(bound_state(each, pin.version) is None for each in named)]
    return live if live and CONTRACTS not in only else pins


def _pin_of(tree: Tree, patch_set: PatchSet, version: str | None, store: WheelStore) -> Pin:
    name, pins = patch_set.target.name, pins_of(patch_set)
    if version is not None:
        return build_of(tree, _pins(patch_set, version, ()), store)
    if tree.version is None or known_version(tree.version) is None:
        raise InputError(f"the version of {tree.location} is unknown", "Name its pin with --pin.")
    if matching := pins_for(tree, pins, tree.version):
        if machine := other_machine(tree, pin := build_of(tree, matching, store)):
            raise RefusalError(
                f"{tree.location} is the {machine} build of {tree.version}, which is not pinned",
                f"Run `patchkit pin {name}=={tree.version} --tag {machine}`.",
            )
        return pin
    find_pin(patch_set)  # having no pin at all is a fault of the lock, and not of the tree
    pinned = ", ".join(pin.label for pin in pins)
    raise RefusalError(
        f"{tree.location} is {name} {tree.version}, which is not pinned (the lock has {pinned})",
        f"Run `patchkit pin {name}=={tree.version}`, or name a pin to compare with in --pin.",
    )
