"""`revert` takes out what the receipts record. It needs no specs."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from patchkit.actions.held_tree import HeldTree, PathArgument, as_path, hold_trees, write
from patchkit.actions.targets import target_names
from patchkit.actions.tree_result import Outcome, TreeResult, refuse_unless_writable
from patchkit.errors import InputError, NotFoundError, PatchkitError, os_errors
from patchkit.plan.model import Plan
from patchkit.plan.receipt import layers_of
from patchkit.plan.revert import plan_revert
from patchkit.progress import Progress, silent
from patchkit.spec.load import default_target, load_target
from patchkit.spec.toml import suggestion
from patchkit.tree.folder import Tree
from patchkit.tree.locate import find_tree, patched_trees


def revert(
    target: str,
    *,
    tree: PathArgument | None = None,
    python: PathArgument | None = None,
    patches: Sequence[str | Path] = (),
    layer: str | None = None,
    keep_edits: bool = False,
    dry_run: bool = False,
    progress: Progress = silent,
) -> TreeResult:
    """Restore the original files, or raise `TreeRefusalError` and write nothing.

    `keep_edits` takes the patches out of files that were edited since, and leaves those edits in.
    `layer` takes out only that one, which must be the top one.
    """
    [result] = revert_all(
        [target],
        tree=tree,
        python=python,
        patches=patches,
        layer=layer,
        keep_edits=keep_edits,
        dry_run=dry_run,
        progress=progress,
    )
    return result


def revert_all(
    targets: Sequence[str] | None = None,
    *,
    tree: PathArgument | None = None,
    python: PathArgument | None = None,
    patches: Sequence[str | Path] = (),
    layer: str | None = None,
    keep_edits: bool = False,
    dry_run: bool = False,
    progress: Progress = silent,
) -> tuple[TreeResult, ...]:
    """`revert` for all of these targets or none. The default is every one that has a receipt."""
    with os_errors():
        found = _find(targets, patches, as_path(tree), as_path(python))
        with hold_trees(
            [each for each, _ in found], writing=not dry_run, progress=progress
        ) as all_held:
            for held, (_, warning) in zip(all_held, found, strict=True):
                _go_by_receipt(held, warning)
            results = [_survey(held, layer, keep_edits) for held in all_held]
            refuse_unless_writable(results)
            _require_layer(layer, all_held)
            if not dry_run:
                pairs = zip(all_held, results, strict=True)
                write([(held, r.plan) for held, r in pairs if r.outcome == Outcome.PENDING])
                results = [result.as_written() for result in results]
    return tuple(
        replace(result, warnings=tuple(held.warnings))
        for held, result in zip(all_held, results, strict=True)
    )


def _find(
    targets: Sequence[str] | None,
    patches: Sequence[str | Path],
    tree: Path | None,
    python: Path | None,
) -> list[tuple[Tree, str]]:
    """Each tree, with a warning if its target.toml could not be read."""
    found: dict[str, tuple[Tree, str]] = {}
    for name in target_names(targets, patches):
        with suppress(*([NotFoundError] if targets is None else [])):
            found[name] = _find_one(name, patches, tree, python)
    if targets is None:
        receipts = {each.on_disk(each.receipt_path) for each, _ in found.values()}
        for each in patched_trees(tree, python):
            if each.on_disk(each.receipt_path) not in receipts:
                found[str(each.on_disk(each.receipt_path))] = each, ""
    if not found:
        hint = "Activate the environment that was patched, or pass --python EXE or --tree DIR."
        raise InputError("no target was found, and no receipt", hint)
    return list(found.values())


def _find_one(
    name: str, patches: Sequence[str | Path], tree: Path | None, python: Path | None
) -> tuple[Tree, str]:
    target, warning = default_target(name), ""
    try:
        target = load_target(name, patches)
    except PatchkitError as error:
        warning = f"went by the receipt alone: {error.message}"
    try:
        found = find_tree(target, tree, python)
    except NotFoundError:
        if by_receipt := _by_receipt(name, tree, python):
            return by_receipt, warning
        raise
    if warning and found.receipt_bytes() is None:  # The settings may have led elsewhere.
        found = _by_receipt(name, tree, python) or found
    return found, warning


def _by_receipt(name: str, tree: Path | None, python: Path | None) -> Tree | None:
    return next((each for each in patched_trees(tree, python) if each.target.name == name), None)


def _go_by_receipt(held: HeldTree, warning: str) -> None:
    """Without the settings that say where a checkout keeps its version, the receipt knows it."""
    tree = held.tree
    held.warnings += filter(None, [warning])
    if not tree.dist_info and (warning or not tree.version) and (receipt := tree.read_receipt()):
        tree.version = receipt.version


def _survey(held: HeldTree, layer: str | None, keep_edits: bool) -> TreeResult:
    if interrupted := held.interruption():
        return interrupted
    tree, receipt = held.tree, held.tree.read_receipt()
    if receipt is None or layer not in (None, *(each.name for each in layers_of(receipt))):
        plan = Plan(target=tree.target.name, version=tree.version, patches=())
        outcome = Outcome.UNCHANGED
    else:
        plan = plan_revert(receipt, tree, keep_edits, layer)
        outcome = Outcome.PENDING if plan.ok else Outcome.REFUSED
    warnings = tuple(held.warnings)
    return TreeResult(outcome=outcome, location=tree.location, plan=plan, warnings=warnings)


def _require_layer(layer: str | None, all_held: Sequence[HeldTree]) -> None:
    if layer is not None:
        names = {each.name for held in all_held for each in layers_of(held.tree.read_receipt())}
        if layer not in names:
            hint = suggestion(layer, tuple(sorted(names - {""})))
            hint += " Without --layer, every patch is taken out."
            raise InputError(f"there is no layer named {layer!r}", hint.lstrip())
