"""The plan that takes every recorded patch out of a tree."""

from collections.abc import Sequence

from msgspec.structs import replace

from patchkit.plan.layers import layer_title
from patchkit.plan.model import PatchResult, PatchState, Plan, PlannedFile, Problem
from patchkit.plan.receipt import Layer, Receipt, layers_of, stacked
from patchkit.plan.unwind import live_receipt, rewritten, unwind
from patchkit.source import MemorySource, Source, sha256
from patchkit.spec.model import Patch


def plan_revert(
    receipt: Receipt, source: Source, keep_edits: bool = False, only_layer: str | None = None
) -> Plan:
    """Undo the layers from the top down, or only the top one.

    What upstream had already is left alone, and so is everything if the receipt is void.
    """
    layers = list(layers_of(live_receipt(receipt, source)))
    plan = Plan(target=receipt.target, version=source.version, patches=())
    if layers and only_layer not in (None, layers[-1].name):
        message = f"{layer_title(layers[-1].name)} lies on top of layer {only_layer}"
        hint = "Take that one out first, or leave out --layer to take out every layer."
        return replace(plan, problems=(Problem(message, hint),))
    restored: dict[str, bytes | None] = {}
    for _ in range(len(layers)) if only_layer is None else layers[-1:]:
        layer = layers.pop()
        undone = _plan_layer(layer, layers, MemorySource(dict(restored), source), keep_edits)
        restored |= {file.path: file.patched for file in undone.files}
        problems = tuple(dict.fromkeys(plan.problems + undone.problems))
        plan = replace(plan, patches=plan.patches + undone.patches, problems=problems)
    files = (PlannedFile(p, data, source.read(p), data) for p, data in sorted(restored.items()))
    return replace(plan, files=tuple(files), receipt=stacked(layers))


def _plan_layer(layer: Layer, below: Sequence[Layer], source: Source, keep_edits: bool) -> Plan:
    receipt = layer.receipt
    unwound = unwind(receipt, source)
    patches = [
        PatchResult(patch=Patch(name=patch.name), state=PatchState.PRUNED, layer=layer.name)
        for patch in receipt.patches
        if unwound.holds(patch.name)
    ]
    files, problems, tangled = [], [], rewritten(receipt, unwound)
    for path, current in sorted(unwound.current.items()):
        if path in unwound.drifted and _is_from_before(path, current, below):
            continue
        files.append(PlannedFile(path, unwound.original[path], current, unwound.original[path]))
        record = receipt.files[path]
        if path in unwound.drifted and record.original_sha256 != record.patched_sha256:
            problems += _obstacles(files[-1], receipt, tangled.get(path, ()), keep_edits)
    return Plan(
        target=receipt.target,
        version=source.version,
        patches=tuple(patches),
        problems=tuple(problems),
        files=tuple(files),
    )


def _is_from_before(path: str, data: bytes | None, layers: Sequence[Layer]) -> bool:
    """Whether the file is as one of these layers found it, as it is after a reinstall."""
    records = (layer.receipt.files.get(path) for layer in layers)
    found = None if data is None else sha256(data)
    return any(record and record.original_sha256 == found for record in records)


def _obstacles(
    file: PlannedFile, receipt: Receipt, tangled: Sequence[str], keep_edits: bool
) -> list[Problem]:
    from patchkit.plan.replan import lost_comments

    if tangled:
        code = f"the code that {tangled[0]} wrote in {file.path}"
        message = f"{code} was edited, and reverting would lose that"
        return [Problem(message, "Undo that edit, or reinstall the package.")]
    if file.current != file.patched and not keep_edits:
        message = f"{file.path} was edited after it was patched, and restoring it would lose that"
        return [Problem(message, "Add --keep-edits to take out only the patches.")]
    return list(lost_comments(file, receipt))
