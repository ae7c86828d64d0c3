"""Patches and a source in, a plan out.

The plan always starts from the original files, which the receipt gives back, and lays every
patch over them. A re-run, a changed spec and a pruned patch are then all the same job.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain

from patchkit.errors import InputError
from patchkit.plan.model import (
    EditResult,
    EditState,
    PatchResult,
    PatchState,
    Plan,
    PlannedFile,
    Problem,
    Selection,
)
from patchkit.plan.receipt import Receipt, RecordedEdit
from patchkit.plan.selection import in_order, left_out
from patchkit.plan.source_builds import with_source_edits_refused
from patchkit.plan.unwind import Unwound, live_receipt, rewritten, unwind
from patchkit.source import Source
from patchkit.spec.model import Patch, PatchSet, steps_of
from patchkit.spec.releases import covers, releases_of
from patchkit.spec.toml import suggestion

_ACCOUNTED_FOR = (
    PatchState.PENDING,
    PatchState.APPLIED,
    PatchState.PRESENT,
    PatchState.FIXED_UPSTREAM,
    PatchState.CONFLICT,  # a refusal already, with a better reason
)
_NOT_GIVEN = (PatchState.SKIPPED, "not among the given patches")


def plan(
    patch_set: PatchSet,
    source: Source,
    receipt: Receipt | None = None,
    selection: Selection = Selection(),  # noqa: B008
    below: Collection[str] = (),
) -> Plan:
    """A conflict is part of the plan. Only a bad spec or a bad selection raises.

    `below` names the patches of lower layers, which the source has and these may require.
    """
    version = selection.assume_version or source.version
    excluded = left_out(patch_set, version, selection)
    given = {patch.name: patch for patch in patch_set.patches}
    wanted = [patch for name, patch in given.items() if name not in excluded]
    receipt = live_receipt(receipt, source)
    paths = {step.file for patch in wanted for edit in patch.edits for step in steps_of(edit)}
    source.prefetch(paths.union(receipt.files if receipt else ()))
    unwound = unwind(receipt, source)

    # A recorded patch that this run does not ask for stays as it is, unless it is pruned.
    recorded = {r.name: r.as_patch() for r in (receipt.patches if receipt else ())}
    left = {name: _NOT_GIVEN for name in recorded if name not in given} | excluded
    dropped = _dropped(receipt, unwound, left) if receipt else {}
    unasked = {n: recorded[n] for n in left if n in dropped or unwound.holds(n)}
    kept = {n: p for n, p in unasked.items() if not (selection.prune and n in dropped)}
    # Ordered as a whole, as a patch may wait for another through one that is left out.
    everything = in_order((unasked | given | kept).values())
    stack = [patch for patch in everything if patch.name in kept or patch.name not in left]

    if receipt and unwound.untouched and _is_recorded(stack, recorded.values(), receipt, version):
        results, files = _from_receipt(stack, receipt, unwound, version)
        problems = list[Problem]()
    else:
        from patchkit.plan.replan import replan

        results, files, problems, receipt = replan(
            patch_set, stack, source, version, receipt, unwound
        )

    results = with_source_edits_refused(results, source, patch_set.target)
    listed: dict[str, PatchResult] = {}
    for name in (patch.name for patch in everything):
        if name in left and not (name in kept and results[name].state is PatchState.CONFLICT):
            state, reason = left[name]
            if name in kept:
                state, reason = PatchState.APPLIED, f"applied earlier; {reason}"
            elif name in unasked:
                state, reason = PatchState.PRUNED, reason + dropped[name]
            patch = given.get(name) or unasked[name]
            results[name] = PatchResult(patch=patch, state=state, reason=reason)
        listed[name] = results[name]
    problems += [_not_pruned(name) for name in dropped if name in kept]
    problems += _unmet_requirements(stack, listed, kept, below)
    parked = [result.patch for result in listed.values() if result.state is PatchState.PARKED]
    problems += () if selection.skip_parked else map(_not_skipped, parked)
    if not parked and not any(result.state in _ACCOUNTED_FOR for result in listed.values()):
        release = f"{patch_set.target.name} {version or ''}".rstrip()
        message = f"no patch is applied, present or fixed upstream for {release}"
        hint = (
            "Write one with `capture`, or check --patches, --only and --skip. "
            "`revert` takes every patch out."
        )
        problems.append(Problem(message, hint))
    return Plan(
        target=patch_set.target.name,
        version=version,
        patches=tuple(listed.values()),
        problems=tuple(problems),
        files=tuple(files),
        receipt=receipt,
    )


def _dropped(
    receipt: Receipt, unwound: Unwound, left: Mapping[str, tuple[PatchState, str]]
) -> dict[str, str]:
    """The patches in the tree that this release no longer gets, each with a remark on pruning."""
    gone = {n for n, why in left.items() if why is _NOT_GIVEN or why[0] is not PatchState.SKIPPED}
    names = [patch.name for patch in receipt.patches if patch.name in gone]
    tangled = set(chain(*rewritten(receipt, unwound).values())) if names else set()
    return {
        name: "; code of it that was changed since stays" if name in tangled else ""
        for name in names
        if name in tangled or unwound.holds(name)
    }


def _is_recorded(
    stack: Sequence[Patch], recorded: Collection[Patch], receipt: Receipt, version: str | None
) -> bool:
    essence = [[(p.name, p.requires, p.edits) for p in group] for group in (stack, recorded)]
    # The earlier run may have assumed another version. Only a change shows that an edit was tried.
    return essence[0] == essence[1] and all(
        covers(record.edit, version) == bool(record.undo)
        for patch in receipt.patches
        for record in patch.edits
        if releases_of(record.edit)
    )


def _from_receipt(
    stack: Sequence[Patch], receipt: Receipt, unwound: Unwound, version: str | None
) -> tuple[dict[str, PatchResult], list[PlannedFile]]:
    """Neither the files nor the specs have changed, so there is nothing to parse."""
    results = {}
    for patch, record in zip(stack, receipt.patches, strict=True):
        edits = tuple(
            EditResult(index=index, state=_recorded_state(edit, version), steps=edit.steps)
            for index, edit in enumerate(record.edits)
        )
        state = PatchState.APPLIED if unwound.holds(patch.name) else PatchState.PRESENT
        results[patch.name] = PatchResult(patch=patch, state=state, edits=edits)
    current = sorted(unwound.current.items())
    return results, [
        PlannedFile(path, unwound.original[path], data, data) for path, data in current
    ]


def _recorded_state(record: RecordedEdit, version: str | None) -> EditState:
    if record.undo:
        return EditState.APPLIED
    return EditState.PRESENT if covers(record.edit, version) else EditState.LEFT_OUT


def _not_skipped(patch: Patch) -> Problem:
    return Problem(
        f"{patch.name} is parked: {patch.parked}",
        f"Go without it by --skip {patch.name}, or try it again with `patchkit upgrade`.",
    )


def _not_pruned(name: str) -> Problem:
    return Problem(
        f"{name} was applied earlier, but these patches do not have it for this release",
        "Pass the folder that holds it with --patches, or take it out with --prune. To keep it, "
        "and put these patches on top, give them a new --layer NAME.",
    )


def _unmet_requirements(
    stack: Sequence[Patch],
    results: Mapping[str, PatchResult],
    kept: Collection[str],
    below: Collection[str],
) -> list[Problem]:
    problems = []
    for patch, name in ((p, name) for p in stack for name in p.requires if name not in below):
        required = results.get(name)
        if required is None and patch.name not in kept:
            message = f"{patch.spec_path}: the required patch {name!r} does not exist"
            near = suggestion(name, tuple(other for other in results if other != patch.name))
            hint = f"{near} If it is elsewhere, add its folder with --patches."
            raise InputError(message, hint.lstrip())
        if required and required.state not in _ACCOUNTED_FOR:
            message = f"{patch.name} requires {name}, which is {required.reason}"
            problems.append(Problem(message, f"Include {name}, or leave out {patch.name} too."))
    return problems
