"""From files as they should be to a whole patch, proven to give them."""

from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from patchkit.author.capture.file import Fallback
from patchkit.author.revise import Files, files_of, revise
from patchkit.errors import RefusalError
from patchkit.plan.model import Plan
from patchkit.plan.planner import plan
from patchkit.plan.selection import all_required
from patchkit.progress import Progress, silent
from patchkit.source import MemorySource, Source
from patchkit.spec.model import Patch, PatchSet
from patchkit.spec.write import in_spec_order


class Draft(Struct, frozen=True):
    patch: Patch
    fallbacks: tuple[Fallback, ...]
    proof: Plan  # of the patch, with those that it was made on top of


def draft_patch(
    patch: Patch,
    others: PatchSet,
    base: Source,
    wanted: Files,
    on_top_of: Collection[str] = (),
    progress: Progress = silent,
) -> Draft:
    """`wanted` is each changed file, with this patch and those of `on_top_of` applied to `base`.

    Of the edits that `patch` has already, those that still serve are kept.
    """
    below = [other for other in others.patches if other.name in on_top_of]
    revision = revise(patch.edits, laid_over(base, others, below), wanted, progress)
    edits = in_spec_order([*(patch.edits[index] for index in revision.kept), *revision.steps])
    if not edits:
        raise RefusalError(
            f"{patch.name} would change nothing",
            f"Delete {patch.folder} if it is no longer needed." if patch.edits else "",
        )
    patch = replace(patch, edits=edits)
    patch = replace(patch, requires=_requirements(patch, others, below, base, wanted))
    proof = plan_of(base, others, [*below, patch])
    if wrong := _first_difference(proof, base, wanted):
        raise RefusalError(f"no edits were found that give {wrong} exactly", "Please report this.")
    return Draft(patch, revision.fallbacks, proof)


def plan_of(base: Source, patch_set: PatchSet, patches: Iterable[Patch]) -> Plan:
    """Just these patches, whatever their bounds, and whatever else they require."""
    chosen = {patch.name: patch for patch in patches}
    unbound = (
        replace(p, since=None, fixed_in=None, requires=tuple(n for n in p.requires if n in chosen))
        for p in chosen.values()
    )
    return plan(replace(patch_set, patches=tuple(unbound)), base)


def laid_over(base: Source, patch_set: PatchSet, patches: Sequence[Patch]) -> Source:
    """The base with patches that have to fit it."""
    if not patches:
        return base
    planned = plan_of(base, patch_set, patches)
    for result in planned.patches:
        for edit in result.edits:
            if edit.conflict:
                place = f"{result.patch.spec_path}:{result.patch.line_of(edit.index)}"
                raise RefusalError(
                    f"{place} does not fit the base: {edit.conflict.message}",
                    "Give --base the release that the patches were written for.",
                )
    return MemorySource(planned.patched_files, base)


def _first_difference(planned: Plan, base: Source, wanted: Files) -> str | None:
    for edit in (edit for result in planned.patches for edit in result.edits if edit.conflict):
        return edit.steps[0].file
    result = MemorySource(planned.patched_files, base)
    return next((path for path, data in wanted.items() if result.read(path) != data), None)


def _requirements(
    patch: Patch, patch_set: PatchSet, below: Sequence[Patch], base: Source, wanted: Files
) -> tuple[str, ...]:
    """The fewest patches that this one needs: to fit on its own, and to fit among the rest."""
    shared = files_of(patch.edits) & {path for other in below for path in files_of(other.edits)}
    known = {other.name: other for other in below}

    def suffices(names: Sequence[str]) -> bool:
        edits = tuple(edit for edit in patch.edits if files_of([edit]) & shared)
        trial = replace(patch, edits=edits, requires=tuple(names))
        needed = all_required(patch.name, {**known, patch.name: trial})
        alone = plan_of(base, patch_set, [*(known[name] for name in needed), trial])
        together = plan_of(base, patch_set, [*below, trial])
        goal = {path: wanted[path] for path in shared if path in wanted}
        return alone.ok and not _first_difference(together, base, goal)

    if not shared or suffices(patch.requires):
        return patch.requires
    extra = [p.name for p in below if files_of(p.edits) & shared and p.name not in patch.requires]
    for name in list(extra):
        if suffices([*patch.requires, *(other for other in extra if other != name)]):
            extra.remove(name)
    return (*patch.requires, *extra)
