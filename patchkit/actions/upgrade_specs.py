"""The specs that an upgrade would write, once nothing is in conflict, and their checks."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from patchkit.actions.carrying import Run
from patchkit.actions.checking import Baseline
from patchkit.actions.gate import MergedGate
from patchkit.actions.lock import release_of
from patchkit.actions.rebase_result import RebasedPatch, RebaseState
from patchkit.actions.upgrade_carrying import Carried
from patchkit.actions.upgrade_pins import PinMove
from patchkit.edits.workspace import Workspace
from patchkit.errors import RefusalError
from patchkit.placement.context import Context, encode_context, read_context
from patchkit.plan.model import Plan, Problem, Selection
from patchkit.plan.planner import plan
from patchkit.rebasing.forms import TwoPinsError
from patchkit.source import MemorySource
from patchkit.spec.context import ContextState, context_state
from patchkit.spec.model import Patch
from patchkit.spec.write import spec_text
from patchkit.tree.metadata import upstream_version

_FEWER_PINS = (
    "Continue with --drop-pin, drop other pins with `patchkit pin --drop`, or park the patch."
)


class NewSpecs(Struct, frozen=True):
    patches: tuple[RebasedPatch, ...]
    warnings: tuple[str, ...]
    gate: MergedGate


def new_specs(
    run: Run, carried: Carried, pins: PinMove, baseline: Baseline, checks: bool
) -> NewSpecs | Problem:
    """Specs that give the work tree on the new release, and the pins that stay what they got."""
    try:
        results = run.rewrite(carried.patches, pins.staying)
    except RefusalError as error:
        return Problem(
            error.message, _FEWER_PINS if isinstance(error, TwoPinsError) else error.hint
        )
    results, warnings = _recorded(run, results, pins)
    patch_set = replace(run.patch_set, patches=tuple(map(_with_old_lines, results)))
    for pin in (pin for pin in pins.staying if pin.sha256 != pins.wheel.sha256):
        was, now = (
            plan(specs, run.store.pinned(pin), None, Selection(skip_parked=True))
            for specs in (run.patch_set, patch_set)
        )
        if was.ok and not now.ok:
            return Problem(f"the new specs would no longer fit the pin {pin.label}", _FEWER_PINS)
    gate = MergedGate(patch_set, pins.wheel, baseline, checks=checks)
    if path := _first_difference(gate.checked.plan, carried.merged):
        message = f"the new specs would not give {path} as the work tree has it"
        return Problem(message, "Change it, or park its patch.")
    return NewSpecs(tuple(results), tuple(warnings), gate)


def _recorded(
    run: Run, results: Sequence[RebasedPatch], pins: PinMove
) -> tuple[list[RebasedPatch], list[str]]:
    """Record the new release and the pins that stay, and forget the one that goes."""
    results = [
        replace(r, new=_without_base(r.new, r.old, pins.dropped.label))
        if pins.dropped and run.is_recorded(r)
        else r
        for r in results
    ]
    patch_set = run.patch_set_of(results)
    releases = [
        release_of(run.store.pinned(pin), patch_set, trusted=pin.sha256 == pins.base.sha256)
        for pin in pins.staying
    ]
    has_moved = pins.base.sha256 != pins.wheel.sha256
    releases.append(release_of(pins.wheel, patch_set, trusted=True, rebased=has_moved))
    results, warnings = run.with_contexts(results, releases, with_pins=False)
    return [
        replace(r, spec_texts=(spec_text(r.old), spec_text(r.new)))
        if r.verdict is RebaseState.PARKED and r.new != r.old
        else r
        for r in results
    ], warnings


def _without_base(new: Patch, old: Patch, version: str) -> Patch:
    """The new patch, with a context that is current or stale as before but lacks this release."""
    context, name = read_context(old), upstream_version(version)
    bases = tuple(base for base in context.bases if base.name not in (name, version))
    records = tuple(record for record in context.records if record.base not in (name, version))
    described = old if context_state(old) is ContextState.CURRENT else replace(old, edits=())
    return replace(
        new, context=encode_context(described, Context(bases, records)) if bases else None
    )


def _with_old_lines(result: RebasedPatch) -> Patch:
    """The new patch, whose findings point into the spec that is still on disk."""
    lines = {edit: result.old.line_of(index) for index, edit in enumerate(result.old.edits)}
    for entry in (entry for entry in result.entries if entry.indexes):
        lines |= dict.fromkeys(entry.steps or (), result.old.line_of(entry.indexes[0]))
    return replace(result.new, edit_lines=tuple(lines.get(edit, 1) for edit in result.new.edits))


def _first_difference(planned: Plan, merged: Workspace) -> str | None:
    """A file that an acceptable plan would not leave as it was merged."""
    patched = MemorySource(planned.patched_files, merged.source)
    paths = sorted({*planned.patched_files, *merged.files}) if planned.ok else []
    return next((path for path in paths if patched.read(path) != merged.file(path).data), None)
