"""Planning one layer of patches among others, whose specs are not at hand.

Each layer has a receipt of its own, whose originals are the bytes that the layer below left. So no
other layer is ever planned again: those above are peeled off, and those below are the source.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain

from msgspec.structs import replace

from patchkit.errors import InputError
from patchkit.plan import planner
from patchkit.plan.model import PatchResult, PatchState, Plan, PlannedFile, Problem, Selection
from patchkit.plan.receipt import Layer, Receipt, RecordedPatch, layers_of, stacked
from patchkit.plan.selection import all_required
from patchkit.plan.unwind import live_receipt, unwind
from patchkit.source import MemorySource, Source
from patchkit.spec.model import Edit, Patch, PatchSet, steps_of


def plan_layer(
    patch_set: PatchSet,
    source: Source,
    receipt: Receipt | None,
    selection: Selection,
    name: str | None = None,
) -> Plan:
    """Plan the patches as the layer `name`. A layer that the tree lacks goes on top."""
    layers = layers_of(live_receipt(receipt, source))
    name = _layer_of(patch_set, layers) if name is None else name
    others = [layer for layer in layers if layer.name != name]
    if not others and not name:
        return planner.plan(patch_set, source, receipt, selection)
    place = next((n for n, layer in enumerate(layers) if layer.name == name), len(layers))
    below, above = layers[:place], layers[place + 1 :]
    recorded = layers[place].receipt if place < len(layers) else None

    lost, beneath = _peeled(above, source)
    planned = _plan_own(patch_set, beneath, recorded, selection, others, below)
    base = MemorySource({file.path: file.original for file in planned.files}, beneath)
    lost |= _peeled(below, base)[0]
    problems = [
        *planned.problems,
        *_namesakes(patch_set, others),
        *(_lost(p, layer) for layer in others for p in layer.receipt.patches if p.name in lost),
        *_covered(planned, above),
        *_overwritten(planned, beneath, below, lost),
    ]
    own = [Layer(name, planned.receipt)] if planned.receipt else []
    results = (replace(result, layer=name) for result in planned.patches)
    return replace(
        planned,
        patches=(*_results(below, lost), *results, *_results(above, lost)),
        problems=tuple(problems),
        files=_files(planned, source, below, above),
        receipt=stacked([*below, *own, *above]),
    )


def layer_title(name: str) -> str:
    return f"layer {name}" if name else "the unnamed layer"


def _layer_of(patch_set: PatchSet, layers: Sequence[Layer]) -> str:
    """For a run that names none: the one layer that has these very patches, or the unnamed one."""
    given = {patch.name: patch.edits for patch in patch_set.patches}
    holders = {
        layer.name
        for layer in layers
        for patch in layer.receipt.patches
        if patch.name in given and (not layer.name or given[patch.name] == patch.as_patch().edits)
    }
    return holders.pop() if len(holders) == 1 else ""


def _peeled(layers: Sequence[Layer], source: Source) -> tuple[set[str], Source]:
    """The patches of these layers that are no longer whole, and the source without the layers."""
    lost = set()
    for layer in reversed(layers):
        unwound = unwind(layer.receipt, source)
        for patch in layer.receipt.patches:
            if any(e.undo and (patch.name, e.edit) not in unwound.in_tree for e in patch.edits):
                lost.add(patch.name)
        source = MemorySource(unwound.original, source)
    return lost, source


def _plan_own(
    patch_set: PatchSet,
    source: Source,
    recorded: Receipt | None,
    selection: Selection,
    others: Sequence[Layer],
    below: Sequence[Layer],
) -> Plan:
    """Plan the patches that no other layer has. Those below need no `requires` to come first."""
    homes = {patch.name: layer for layer in others for patch in layer.receipt.patches}
    for name in homes.keys() & {*selection.only, *selection.skip}:
        raise InputError(f"{name} is in {layer_title(homes[name].name)}", _choose(homes[name]))
    own = tuple(patch for patch in patch_set.patches if patch.name not in homes)
    if patch_set.patches and not own and not recorded:
        version = selection.assume_version or source.version
        return Plan(target=patch_set.target.name, version=version, patches=())
    settled = {patch.name for layer in below for patch in layer.receipt.patches}
    return planner.plan(replace(patch_set, patches=own), source, recorded, selection, settled)


def _namesakes(patch_set: PatchSet, others: Sequence[Layer]) -> Iterator[Problem]:
    given = {patch.name: patch.edits for patch in patch_set.patches}
    for layer in others:
        for patch in layer.receipt.patches:
            if patch.name in given and given[patch.name] != patch.as_patch().edits:
                message = f"{layer_title(layer.name)} has a different patch named {patch.name}"
                yield Problem(message, f"Rename this one. {_choose(layer)}")


def _choose(layer: Layer) -> str:
    flag = f"with --layer {layer.name}" if layer.name else "without --layer"
    return f"To change that layer, give its own folder {flag}."


def _lost(patch: RecordedPatch, layer: Layer) -> Problem:
    return Problem(
        f"{patch.name}, of {layer_title(layer.name)}, is no longer whole in the tree",
        "Undo the change to its code, or take the layers out with `revert` and apply each again.",
    )


def _covered(planned: Plan, above: Sequence[Layer]) -> Iterator[Problem]:
    """A layer cannot change what one above it was planned on."""
    pruned = {result.patch.name for result in planned.patches if result.state is PatchState.PRUNED}
    for layer in reversed(above):
        required = pruned.intersection(chain(*(patch.requires for patch in layer.receipt.patches)))
        if used := required or planned.patched_files.keys() & layer.receipt.files.keys():
            command = f"revert --layer {layer.name}" if layer.name else "revert"
            yield Problem(
                f"this would change {min(used)}, and {layer_title(layer.name)} lies on top of it",
                f"Take that layer out with `{command}`, and apply it again after this one.",
            )


def _overwritten(
    planned: Plan, source: Source, below: Sequence[Layer], lost: Collection[str]
) -> Iterator[Problem]:
    """As within a layer, a patch may change another's code only if it requires that patch."""
    changed = planned.patched_files
    known = {p.name: p.as_patch() for layer in below for p in layer.receipt.patches}
    if not planned.ok or not any(changed.keys() & _paths(patch) for patch in known.values()):
        return
    own = {p.name: p.as_patch() for p in (planned.receipt.patches if planned.receipt else ())}
    allowed = {name for patch in own for name in all_required(patch, known | own)}
    result = MemorySource(changed, source)
    undone = {name for name, _ in _found(below, source) - _found(below, result)}
    for name in sorted((_peeled(below, result)[0] | undone) - {*allowed, *lost}):
        near = (patch.name for patch in own.values() if _paths(patch) & _paths(known[name]))
        culprit = " or ".join(near)
        yield Problem(
            f"{culprit} changes the code of {name}, which a lower layer applied",
            f'If it is meant to, add requires = ["{name}"] to {culprit}.',
        )


def _found(layers: Sequence[Layer], source: Source) -> set[tuple[str, Edit]]:
    """The edits that the code had before their layer, and still has. No undo stands for those."""
    from patchkit.edits.workspace import Workspace  # a re-run loads no parser

    found = set()
    for layer in layers:
        workspace = Workspace(MemorySource({}, source, layer.receipt.version))
        for patch in layer.receipt.patches:
            attempts = ((e.edit, workspace.attempt(e.edit)) for e in patch.edits if not e.undo)
            found |= {(patch.name, e) for e, a in attempts if not (a.conflict or a.is_pending)}
    return found


def _paths(patch: Patch) -> set[str]:
    return {step.file for edit in patch.edits for step in steps_of(edit)}


def _results(layers: Sequence[Layer], lost: Collection[str]) -> Iterator[PatchResult]:
    for layer in layers:
        for patch in layer.receipt.patches:
            state = PatchState.APPLIED if any(e.undo for e in patch.edits) else PatchState.PRESENT
            state = PatchState.PENDING if patch.name in lost else state
            yield PatchResult(patch=Patch(name=patch.name), state=state, layer=layer.name)


def _files(
    planned: Plan, source: Source, below: Sequence[Layer], above: Sequence[Layer]
) -> tuple[PlannedFile, ...]:
    """Those of every layer. The checks take what other layers wrote for upstream's code."""

    def as_they_are(layers: Sequence[Layer]) -> dict[str, PlannedFile]:
        found = {path: source.read(path) for layer in layers for path in layer.receipt.files}
        return {path: PlannedFile(path, data, data, data) for path, data in found.items()}

    files = as_they_are(below) | {file.path: file for file in planned.files} | as_they_are(above)
    return tuple(files[path] for path in sorted(files))
