"""Turn unified diffs into patches: one for each commit, or for each file that has no commits."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from patchkit.actions.authoring import folder_for, unpatched
from patchkit.actions.checking import as_written, check_fully
from patchkit.actions.lock import recorded, release_of
from patchkit.capturing.draft import Draft, draft_patch
from patchkit.checks.result import CheckResult, waiver_warnings
from patchkit.checks.static import Finding
from patchkit.diffs.bases import Bases
from patchkit.diffs.fitting import undoes
from patchkit.diffs.naming import names_for, summary_for
from patchkit.diffs.notes import Misfit, Note
from patchkit.diffs.placing import Placed, place
from patchkit.diffs.saved import read_saved
from patchkit.errors import InputError
from patchkit.plan.model import Selection
from patchkit.plan.planner import plan
from patchkit.progress import Progress, silent
from patchkit.spec.load import load_patch_set, writable_root
from patchkit.spec.model import Patch
from patchkit.spec.write import check_name, write_patches
from patchkit.tree.layout import package_path
from patchkit.wheels.store import WheelStore


class DiffState(StrEnum):
    IMPORTED = "imported"
    FITS = "fits"  # but another diff was refused, so nothing was written
    PRESENT = "present"  # the base, with the patches that the diff stands on, has every change
    LEFT_OUT = "left-out"  # it changes nothing that a patch can hold
    REFUSED = "refused"


class ImportedDiff(Struct, frozen=True, kw_only=True):
    origin: str
    name: str
    summary: str
    state: DiffState
    draft: Draft | None = None
    misfits: tuple[Misfit, ...] = ()
    present: tuple[Note, ...] = ()
    left_out: tuple[Note, ...] = ()
    warnings: tuple[Note, ...] = ()


class ImportResult(Struct, frozen=True, kw_only=True):
    target: str
    version: str | None  # of the base
    root: Path  # the folder of patches that is written to
    diffs: tuple[ImportedDiff, ...]
    checks: CheckResult = CheckResult()
    hides_shipped: bool = False  # the shipped patches were the default, and now `root` is
    warnings: tuple[str, ...] = ()

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.checks.failures

    @property
    def ok(self) -> bool:
        """Whether every change is now in a patch, in the base, or listed as left out."""
        states = {diff.state for diff in self.diffs}
        return DiffState.REFUSED not in states and states != {DiffState.LEFT_OUT}

    @property
    def patches(self) -> list[Patch]:
        return [diff.draft.patch for diff in self.diffs if diff.draft]


def import_diffs(
    target: str,
    files: Sequence[str | Path],
    *,
    base: str | Path | None = None,
    patches: Sequence[str | Path] = (),
    file: str | None = None,
    name: str | None = None,
    exclude: Sequence[str] = (),
    reverse: bool = False,
    assume_version: str | None = None,
    checks: bool = True,
    progress: Progress = silent,
) -> ImportResult:
    """Writes every patch or none. Each of `files` is a diff, "-", a series or a folder."""
    if name is not None:
        check_name(name)
    saved = read_saved(files, reverse)
    root, patch_set = (
        writable_root(target, patches),
        load_patch_set(target, patches, missing_ok=True),
    )
    store = WheelStore(progress)
    source = unpatched(opened := store.open(patch_set, base))
    hides_shipped = root not in patch_set.roots and bool(patch_set.patches)
    if hides_shipped:
        patch_set = replace(patch_set, patches=())
    diffs = place(saved.inputs, package_path(patch_set.target), source.paths(), file, exclude)
    blanks = [
        replace(placed.diff.message, summary=summary_for(placed)).onto(
            Patch(name=chosen, folder=folder_for(chosen, target, patches))
        )
        for placed, chosen in zip(diffs, names_for(diffs, name), strict=True)
    ]
    version = assume_version or source.version
    stacks, pairs = Bases(patch_set, source, version), zip(diffs, blanks, strict=True)
    outcomes = tuple(_import(placed, blank, stacks, progress) for placed, blank in pairs)
    result = ImportResult(
        target=patch_set.target.name,
        version=version,
        root=root,
        diffs=outcomes,
        warnings=tuple(saved.warnings),
    )
    if not result.ok and _is_merged(diffs, stacks):
        return replace(result, diffs=tuple(map(_as_present, outcomes)))
    if not result.ok:
        return replace(result, diffs=tuple(map(_as_unwritten, outcomes)))
    if not result.patches:
        return result
    planned = plan(
        stacks.patch_set,
        source,
        selection=Selection(skip_parked=True, assume_version=assume_version),
    )
    if planned.ok:
        planned = as_written(planned, result.patches)
        result = replace(
            result, checks=check_fully(planned, source, patch_set.target, checks=checks)
        )
    written_for = release_of(opened, stacks.patch_set, assume_version, trusted=True)
    locked, warnings = recorded(stacks.patch_set, result.patches, store, [written_for])
    write_patches(locked)
    warnings += waiver_warnings(result.checks)
    return replace(result, warnings=(*saved.warnings, *warnings), hides_shipped=hides_shipped)


def _import(placed: Placed, blank: Patch, stacks: Bases, progress: Progress) -> ImportedDiff:
    stack, fit = stacks.fit(placed.files)
    outcome = ImportedDiff(
        origin=placed.diff.origin,
        name=blank.name,
        summary=blank.summary,
        state=DiffState.REFUSED,
        misfits=tuple(sorted([*placed.refused, *fit.misfits], key=lambda misfit: misfit.row)),
        present=tuple(fit.present),
        left_out=tuple(placed.left_out),
        warnings=(*placed.warnings, *fit.warnings),
    )
    if outcome.misfits:
        return outcome
    if not fit.changed:
        return replace(outcome, state=DiffState.PRESENT if placed.files else DiffState.LEFT_OUT)
    taken = {patch.name for patch in stacks.patch_set.patches}
    if blank.name in taken or blank.folder.exists():
        message = f"the name {blank.name} is taken, so {placed.diff.origin} was not imported"
        raise InputError(message, "Give another with --name. No patch is ever overwritten.")
    draft = draft_patch(blank, stacks.patch_set, stacks.base, fit.changed, stack, progress)
    if clash := stacks.clash(draft.patch, stack):
        path = clash.places[0].file if clash.places else placed.files[0].new
        row = next((part for part in placed.files if part.new == path), placed.files[0]).row
        message = f"The diff fits the base, but not beside the other patches: {clash.message}"
        return replace(outcome, misfits=(Misfit(row=row, path=path, message=message),))
    stacks.add(draft.patch, stack, fit)
    return replace(outcome, state=DiffState.IMPORTED, draft=draft)


def _is_merged(diffs: Sequence[Placed], stacks: Bases) -> bool:
    """A later commit may rewrite an earlier one's lines, which on its own then looks lost."""
    files = [part for placed in diffs for part in placed.files]
    is_series = len(files) > 1 and not any(placed.refused for placed in diffs)
    return is_series and undoes(files, stacks.base)


def _as_present(diff: ImportedDiff) -> ImportedDiff:
    if diff.state is DiffState.LEFT_OUT:
        return diff
    return replace(diff, state=DiffState.PRESENT, draft=None, misfits=())


def _as_unwritten(diff: ImportedDiff) -> ImportedDiff:
    return replace(diff, state=DiffState.FITS, draft=None) if diff.draft else diff
