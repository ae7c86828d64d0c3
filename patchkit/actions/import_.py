"""Turn unified diffs into patches: one for each commit, or for each file that has no commits."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from patchkit.actions.authoring import folder_for, unpatched
from patchkit.actions.checking import as_written, check_fully
from patchkit.actions.import_result import DiffState, ImportedDiff, ImportResult
from patchkit.actions.lock import recorded, release_of
from patchkit.actions.rebase import anchored_roots
from patchkit.capturing.draft import draft_patch
from patchkit.capturing.revise import Files
from patchkit.checks.result import waiver_warnings
from patchkit.diffs.bases import Bases, PatchNames
from patchkit.diffs.build_paths import BuildFiles
from patchkit.diffs.fitting import undoes
from patchkit.diffs.merged import MergedDiff
from patchkit.diffs.naming import names_for, summary_for
from patchkit.diffs.notes import Misfit, Remedy
from patchkit.diffs.placing import Placed, place
from patchkit.diffs.saved import read_saved
from patchkit.errors import InputError
from patchkit.plan.model import Selection
from patchkit.plan.planner import plan
from patchkit.progress import Progress, silent
from patchkit.rebasing.import_tree import ImportJob, ImportTree, Stop, digest_of
from patchkit.source import Source
from patchkit.spec.layout import normalise_target
from patchkit.spec.load import load_patch_set, writable_root
from patchkit.spec.model import Patch
from patchkit.spec.write import check_name, write_patches
from patchkit.tree.folder import Tree
from patchkit.tree.layout import package_path
from patchkit.wheels.store import Lookup, WheelStore
from patchkit.wheels.wheel import Wheel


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
    merge: bool = False,
    assume_version: str | None = None,
    checks: bool = True,
    progress: Progress = silent,
) -> ImportResult:
    """Writes every patch or none. Each of `files` is a diff, "-", a series or a folder.

    With `merge`, stale hunks are merged, and those that cannot be are left in a work tree.
    """
    job = ImportJob(
        saved=read_saved(files, reverse),
        file=file,
        name=name,
        exclude=tuple(exclude),
        assume_version=assume_version,
        merge=merge,
    )
    return _ImportRun(target, job, base, patches, progress).finish(checks)


def continue_import(
    target: str,
    *,
    patches: Sequence[str | Path] = (),
    name: str | None = None,
    exclude: Sequence[str] = (),
    checks: bool = True,
    progress: Progress = silent,
) -> ImportResult:
    """Take the work tree for the result of the diff that had conflicts, and go on."""
    job = _tree(target, patches).job()
    job = replace(job, name=name or job.name, exclude=(*job.exclude, *exclude))
    return _ImportRun(target, job, job.base, job.patches, progress).finish(checks)


def abort_import(target: str, *, patches: Sequence[str | Path] = ()) -> Path:
    """Remove the work tree. No patch was written."""
    tree = _tree(target, patches)
    tree.require_import()
    tree.remove()
    return tree.folder


def _tree(target: str, patches: Sequence[str | Path]) -> ImportTree:
    return ImportTree(writable_root(target, patches), normalise_target(target))


class _ImportRun:
    def __init__(
        self,
        target: str,
        job: ImportJob,
        base: str | Path | None,
        patches: Sequence[str | Path],
        progress: Progress,
    ) -> None:
        if job.name is not None:
            check_name(job.name)
        self._tree, self._roots, self._progress = _tree(target, patches), patches, progress
        patch_set, self._store = (
            load_patch_set(target, patches, missing_ok=True),
            WheelStore(progress, Lookup(assume_version=job.assume_version)),
        )
        self._opened = self._store.open(patch_set, base)
        self._hides_shipped = self._tree.root not in patch_set.roots and bool(patch_set.patches)
        if self._hides_shipped:
            patch_set = replace(patch_set, patches=())
        self._source, self._target = unpatched(self._opened), patch_set.target
        self._version = job.assume_version or self._source.version
        self._bases = Bases(patch_set, self._source, self._version)
        self._job = self._tree.resolved(job, self._wheel()) if job.resolutions else job
        self._stop: Stop | None = None

    def finish(self, checks: bool) -> ImportResult:
        job, package = self._job, package_path(self._target)
        known, build = self._source.paths(), _build_files(self._opened)
        diffs = place(job.saved.inputs, package, known, job.file, job.exclude, build)
        blanks = list(map(self._blank, diffs, names_for(diffs, job.name)))
        outcomes = tuple(map(self._import, range(len(diffs)), diffs, blanks))
        result = ImportResult(
            target=self._target.name,
            version=self._version,
            root=self._tree.root,
            diffs=outcomes,
            warnings=tuple(job.saved.warnings),
        )
        is_exact = result.ok and not any(outcome.merged for outcome in outcomes)
        if not is_exact and not job.resolutions and _is_upstream(diffs, self._bases):
            return replace(result, diffs=tuple(map(_as_present, outcomes)))
        if result.ok:
            return self._written(result, checks)
        result = replace(result, diffs=tuple(map(_as_unwritten, outcomes)))
        is_resolvable = all(misfit.remedy for each in outcomes for misfit in each.misfits)
        return self._offered(result, self._stop) if self._stop and is_resolvable else result

    def _blank(self, placed: Placed, name: str) -> Patch:
        patch = Patch(name=name, folder=folder_for(name, self._target.name, self._roots))
        return replace(placed.diff.message, summary=summary_for(placed)).onto(patch)

    def _import(self, index: int, placed: Placed, blank: Patch) -> ImportedDiff:
        outcome = ImportedDiff(
            origin=placed.diff.origin,
            name=blank.name,
            summary=blank.summary,
            state=DiffState.REFUSED,
            misfits=tuple(placed.refused),
            left_out=tuple(placed.left_out),
            warnings=tuple(placed.warnings),
        )
        if self._stop:
            return outcome if placed.refused else replace(outcome, state=DiffState.WAITING)
        stack, fit = self._bases.fit(placed.files)
        merge = MergedDiff(placed.files, fit, self._bases.under(stack))
        resolved = self._resolution(index, stack)
        accepted = {Remedy.MERGE} if self._job.merge else set()
        accepted |= {Remedy.RESOLVE} if resolved is not None else set()
        misfits = [*placed.refused, *(m for m in merge.misfits if m.remedy not in accepted)]
        outcome = replace(
            outcome,
            misfits=tuple(sorted(misfits, key=lambda misfit: misfit.row)),
            merged=tuple(misfit for misfit in merge.misfits if misfit.remedy in accepted),
            present=tuple(fit.present),
            warnings=(*placed.warnings, *fit.warnings),
        )
        if misfits and self._job.merge:
            below = self._bases.files_of(stack)
            self._stop = Stop(
                index=index,
                name=blank.name,
                below=below,
                merged=merge.changed,
                clashes=merge.clashes,
            )
        if misfits:
            return outcome
        changed = merge.changed if resolved is None else resolved
        if not changed:
            return replace(outcome, state=DiffState.PRESENT if placed.files else DiffState.LEFT_OUT)
        return self._drafted(outcome, placed, blank, stack, changed)

    def _resolution(self, index: int, stack: PatchNames) -> Files | None:
        """What a person made of the diff, on top of the patches that it stands on."""
        if (resolution := self._job.resolutions.get(index)) is None:
            return None
        below, source = self._bases.files_of(stack), self._bases.under(stack)
        if digest_of(below) != resolution.below:
            raise InputError(
                "the patches that the diff stands on have changed since its conflicts were shown",
                f"Undo that; or copy your work out of {self._tree.folder}, and use --abort.",
            )
        files = {path: self._source.read(path) for path in below} | resolution.files
        return {path: data for path, data in files.items() if data != source.read(path)}

    def _drafted(
        self, outcome: ImportedDiff, placed: Placed, blank: Patch, stack: PatchNames, changed: Files
    ) -> ImportedDiff:
        bases = self._bases
        if (
            any(patch.name == blank.name for patch in bases.patch_set.patches)
            or blank.folder.exists()
        ):
            message = f"the name {blank.name} is taken, so {placed.diff.origin} was not imported"
            raise InputError(message, "Give another with --name. No patch is ever overwritten.")
        draft = draft_patch(blank, bases.patch_set, bases.base, changed, stack, self._progress)
        if clash := bases.clash(draft.patch, stack):
            path = clash.places[0].file if clash.places else placed.files[0].new
            row = next((part for part in placed.files if part.new == path), placed.files[0]).row
            message = f"The diff fits the base, but not beside the other patches: {clash.message}"
            return replace(outcome, misfits=(Misfit(row=row, path=path, message=message),))
        bases.add(draft.patch, stack, changed)
        return replace(outcome, state=DiffState.IMPORTED, draft=draft)

    def _written(self, result: ImportResult, checks: bool) -> ImportResult:
        patch_set, assumed, locked = self._bases.patch_set, self._job.assume_version, list[Patch]()
        if result.patches:
            selection = Selection(skip_parked=True, assume_version=assumed)
            if (planned := plan(patch_set, self._source, selection=selection)).ok:
                planned = as_written(planned, result.patches)
                checked = check_fully(planned, self._source, self._target, checks=checks)
                result = replace(result, checks=checked)
            written_for = release_of(self._opened, patch_set, assumed, trusted=True)
            locked, warnings = recorded(patch_set, result.patches, self._store, [written_for])
            warnings = [*result.warnings, *warnings, *waiver_warnings(result.checks)]
            result = replace(result, warnings=tuple(warnings), hides_shipped=self._hides_shipped)
        is_resumed = bool(self._job.resolutions)
        write_patches(locked, {self._tree.root: self._tree.ending()} if is_resumed else {})
        if is_resumed:
            self._tree.remove()
        return result

    def _offered(self, result: ImportResult, stop: Stop) -> ImportResult:
        wheel = self._wheel()
        base = wheel.address
        job = replace(self._job, base=base, patches=anchored_roots(self._roots))
        markers, warnings = self._tree.offer(job, stop, wheel, self._progress)
        return replace(
            result,
            work_tree=self._tree.folder,
            markers=tuple(markers),
            warnings=(*result.warnings, *warnings),
        )

    def _wheel(self) -> Wheel:
        if not isinstance(self._opened, Wheel):
            raise InputError(
                "there are conflicts to resolve, and a work tree cannot be made from a folder",
                "Give --base a version or a wheel. Without --merge, the conflicts are shown.",
            )
        return self._opened


def _build_files(base: Source) -> BuildFiles | None:
    assert isinstance(base, Wheel | Tree)
    return BuildFiles(base.subdirectory, set(base.build_paths())) if base.is_checkout else None


def _is_upstream(diffs: Sequence[Placed], bases: Bases) -> bool:
    """A later commit may rewrite an earlier one's lines, which on its own then looks lost."""
    files = [part for placed in diffs for part in placed.files]
    is_series = len(files) > 1 and not any(placed.refused for placed in diffs)
    return is_series and undoes(files, bases.base)


def _as_present(diff: ImportedDiff) -> ImportedDiff:
    if diff.state is DiffState.LEFT_OUT:
        return diff
    return replace(diff, state=DiffState.PRESENT, draft=None, misfits=(), merged=())


def _as_unwritten(diff: ImportedDiff) -> ImportedDiff:
    return replace(diff, state=DiffState.FITS, draft=None) if diff.draft else diff
