"""From files as they should be to a whole patch, proven to give them."""

from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from patchkit.capturing.file import Fallback
from patchkit.capturing.revise import Files, files_of, revise, with_linked_files
from patchkit.edits.workspace import Workspace
from patchkit.errors import RefusalError
from patchkit.plan.model import Plan
from patchkit.plan.planner import plan
from patchkit.plan.selection import all_required
from patchkit.progress import Progress, silent
from patchkit.source import MemorySource, Source
from patchkit.spec.model import Edit, Either, Patch, PatchSet, Step
from patchkit.spec.write import in_spec_order


class Draft(Struct, frozen=True):
    patch: Patch
    fallbacks: tuple[Fallback, ...]
    proof: Plan  # of the patch, with those that it was made on top of
    dropped: tuple[Edit, ...] = ()  # of the edits that it had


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
    start = laid_over(base, others, below)
    wanted = with_linked_files(wanted, [[edit] for edit in patch.edits], Workspace(start))
    revision = revise(patch.edits, start, wanted, progress)
    dropped = [edit for index, edit in enumerate(patch.edits) if index not in revision.kept]
    fresh = _among_other_forms(revision.steps, patch.edits, dropped, Workspace(start))
    edits = in_spec_order([*(patch.edits[index] for index in revision.kept), *fresh])
    if not edits:
        raise RefusalError(
            f"{patch.name} would change nothing",
            f"Delete {patch.folder} if it is no longer needed." if patch.edits else "",
        )
    patch = replace(patch, edits=edits)
    patch = replace(patch, requires=_requirements(patch, others, below, base, wanted))
    proof = plan_of(base, others, [*below, patch])
    if wrong := first_difference(proof, base, wanted):
        raise RefusalError(f"no edits were found that give {wrong} exactly", "Please report this.")
    return Draft(patch, revision.fallbacks, proof, tuple(dropped))


def _among_other_forms(
    steps: Sequence[Step], edits: Sequence[Edit], dropped: Sequence[Edit], start: Workspace
) -> list[Edit]:
    """Of a dropped edit, only the form for this release gives way to the steps in its scopes."""
    fresh: list[Edit] = list(steps)
    for edit in edits if any(isinstance(edit, Either) for edit in dropped) else ():
        start.keep(attempt := start.attempt(edit))
        places = {(step.file, step.scope) for step in attempt.steps}
        successors = [s for s in steps if s in fresh and (s.file, s.scope) in places]
        if isinstance(edit, Either) and edit in dropped and successors:
            forms = list(edit.forms)
            forms[attempt.form] = tuple(successors)
            fresh[fresh.index(successors[0])] = Either(tuple(forms), edit.releases)
            fresh = [other for other in fresh if other not in successors]
    return fresh


def plan_of(base: Source, patch_set: PatchSet, patches: Iterable[Patch]) -> Plan:
    """Just these patches, whatever their bounds, and whatever else they require."""
    chosen = {patch.name: patch for patch in patches}
    unbound = (
        replace(
            p,
            since=None,
            fixed_in=None,
            parked_at=None,
            requires=tuple(n for n in p.requires if n in chosen),
        )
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


def first_difference(planned: Plan, base: Source, wanted: Files) -> str | None:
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
        return alone.ok and not first_difference(together, base, goal)

    if not shared or suffices(patch.requires):
        return patch.requires
    extra = [p.name for p in below if files_of(p.edits) & shared and p.name not in patch.requires]
    for name in list(extra):
        if suffices([*patch.requires, *(other for other in extra if other != name)]):
            extra.remove(name)
    return (*patch.requires, *extra)
