"""Telling a tree's new changes from those of the patches that it has already."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from patchkit.capturing.draft import Draft, draft_patch, first_difference, laid_over, plan_of
from patchkit.capturing.revise import Files
from patchkit.edits.file import File
from patchkit.edits.workspace import Workspace
from patchkit.errors import RefusalError
from patchkit.merging.excerpts import merge
from patchkit.merging.rows import is_clean, merged
from patchkit.placement.excerpt import Excerpt
from patchkit.plan.receipt import Receipt
from patchkit.plan.selection import all_required
from patchkit.plan.unwind import live_receipt, unwind
from patchkit.progress import Progress
from patchkit.source import Source, is_python
from patchkit.spec.model import Patch, PatchSet


def patches_in(
    tree: Source, receipt: Receipt | None, candidates: Sequence[Patch], known: Collection[str]
) -> list[Patch]:
    """The candidates that were applied to the tree, and recorded patches that are not `known`."""
    receipt = live_receipt(receipt, tree)
    unwound, workspace = unwind(receipt, tree), Workspace(tree)
    records = receipt.patches if receipt else ()
    recorded = {r.name: r.as_patch() for r in records if unwound.holds(r.name)}
    found = {name: patch for name, patch in recorded.items() if name not in known}
    for patch in candidates:
        # An edit that conflicts may have been edited further. One that is pending was not made.
        attempts = [workspace.attempt(edit) for edit in patch.edits]
        was = recorded.get(patch.name)
        if not any(attempt.is_pending for attempt in attempts) or (
            was and was.edits == patch.edits
        ):
            found[patch.name] = patch
        elif was:
            raise RefusalError(
                f"the tree has an older form of {patch.name}",
                "Run `patchkit apply` on the tree first. It keeps your edits.",
            )
    by_name = {patch.name: patch for patch in candidates} | found
    required = {name for patch in found for name in all_required(patch, by_name)}
    return [patch for name, patch in by_name.items() if name in found or name in required]


def draft_among(
    patch: Patch, applied: PatchSet, base: Source, edited: Files, progress: Progress
) -> Draft:
    """The patch lies on the other patches of the tree, but under those that require it."""
    known = {p.name: p for p in (*applied.patches, patch)}
    below = tuple(p for p in applied.patches if patch.name not in all_required(p.name, known))
    others, names = replace(applied, patches=below), [p.name for p in below]
    if below == applied.patches:
        return draft_patch(patch, others, base, edited, names, progress)
    with_them, without = (laid_over(base, applied, [*ps, patch]) for ps in (applied.patches, below))
    draft = draft_patch(
        patch, others, base, _below_dependants(edited, with_them, without), names, progress
    )
    if path := first_difference(
        plan_of(base, applied, [*applied.patches, draft.patch]), base, edited
    ):
        raise RefusalError(
            f"the change to {path} only comes out right after a patch that requires {patch.name}",
            "Capture it into that patch, or under a new name.",
        )
    return draft


def _below_dependants(edited: Files, with_them: Source, without: Source) -> Files:
    """The edited files as they would be without the patches that lie on top."""
    result = dict(edited)
    for path, data in edited.items():
        sides = [File(path, side) for side in (with_them.read(path), data, without.read(path))]
        if sides[0].data == sides[2].data:
            continue
        base, ours, theirs = (Excerpt.of(side.document, "", is_python(path)) for side in sides)
        pieces = merge(base, ours, theirs)
        if not (all(side.exists for side in sides) and is_clean(pieces)):
            raise RefusalError(
                f"the change to {path} is in the code of a patch that requires this one",
                "Capture it into that patch, or under a new name.",
            )
        result[path] = merged(theirs.document, pieces).encode()
    return result
