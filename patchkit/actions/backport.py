"""Take code from a later release onto the pin, with all that it needs, as a patch."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from patchkit.actions.authoring import folder_for
from patchkit.actions.backport_probe import Search, Searcher, probe_folder_files, staged
from patchkit.actions.candidate import CandidateRelease, ProbeSettings
from patchkit.actions.lock import recorded, release_of
from patchkit.backporting.by_diff import SortedDiff, diff_pieces, refuse_lost_changes, sort_diff
from patchkit.backporting.by_name import named_pieces
from patchkit.backporting.growing import Grower, Growth
from patchkit.backporting.releases import Files, Releases
from patchkit.backporting.requirements import NewImports, new_imports
from patchkit.backporting.values import unread_fields
from patchkit.capturing.draft import Draft, draft_patch, plan_of
from patchkit.checks.probes.environment import environment_python
from patchkit.checks.probes.requirements import probe_requirements
from patchkit.checks.probes.runner import Bench
from patchkit.checks.waivers import check_statically
from patchkit.diffs.placing import place
from patchkit.diffs.saved import read_saved
from patchkit.errors import InputError, RefusalError
from patchkit.plan.selection import is_for, known_version
from patchkit.progress import Progress, silent
from patchkit.spec.load import load_patch_set
from patchkit.spec.lock import find_pin, pins_of
from patchkit.spec.model import Patch, PatchSet
from patchkit.spec.write import write_new_patch
from patchkit.tree.folder import Tree
from patchkit.tree.layout import package_path
from patchkit.wheels.store import WheelStore
from patchkit.wheels.wheel import Wheel

DEFAULT_MAX_LINES = 2000
DEFAULT_BUDGET = 3600.0


class BackportResult(Struct, frozen=True, kw_only=True):
    target: str
    base_version: str | None
    later_version: str | None
    growth: Growth
    max_lines: int
    applied: tuple[str, ...] = ()  # the files in which the diff fits as it is
    search: Search | None = None
    draft: Draft | None = None  # None if nothing is written
    is_pinned: bool = False
    warnings: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return self.draft is not None


def backport(
    name: str,
    target: str,
    definitions: Sequence[str] = (),
    *,
    later: str | Path,
    diff: str | Path | None = None,
    probe: str | Path | None = None,
    base: str | Path | None = None,
    patches: Sequence[str | Path] = (),
    summary: str | None = None,
    max_lines: int = DEFAULT_MAX_LINES,
    budget: float = DEFAULT_BUDGET,
    probes: ProbeSettings | None = None,
    checks: bool = True,
    progress: Progress = silent,
) -> BackportResult:
    """Write the patch `name` from one of `definitions`, `diff` and `probe`.

    A backport that grows past `max_lines`, or fails a check, is returned and not written.
    """
    if bool(definitions) + (diff is not None) + (probe is not None) != 1:
        hint = "Name files or definitions, or give --diff, or give --probe."
        raise InputError("say what to take in exactly one way", hint)
    job = _Job(name, target, later, base, patches, progress)
    sorted_diff, warnings = job.read_diff(diff) if diff else (SortedDiff({}, {}), [])
    releases = Releases(job.patch_set.target, job.old.source, job.new.source, sorted_diff.applied)
    grower, search = Grower(releases, max_lines, checks=checks), None
    beside = probe_folder_files(Path(probe)) if probe else {}
    if probe:
        growth, search = job.search(grower, beside, probes or ProbeSettings(), budget)
    else:
        wanted = named_pieces(definitions, releases) | diff_pieces(sorted_diff, releases)
        growth = grower.grow(wanted, progress)
    result = BackportResult(
        target=job.patch_set.target.name,
        base_version=releases.base.version,
        later_version=releases.later.version,
        growth=growth,
        max_lines=max_lines,
        applied=tuple(sorted_diff.applied),
        search=search,
    )
    if not growth.ok:
        return result
    if not growth.files:
        raise RefusalError("the base has all of this already", "There is nothing to backport.")
    for piece in releases.missing_from(growth.files, growth.pieces):
        raise RefusalError(f"{piece} cannot be taken on its own", "Name its whole file.")
    refuse_lost_changes(sorted_diff, growth.pieces, releases)
    warnings += unread_fields([each.piece for each in growth.taken], releases)
    imports = job.new_imports(growth.files, releases)
    doubt = job.doubt_about_fixed_in(sorted_diff)
    patch = job.described(summary, imports.needs, is_upstream=not doubt)
    warnings += [f"the patch has no `fixed-in`: {doubt}"] if doubt else []
    draft, unrecorded = job.write(
        replace(patch, waivers=growth.waivers), growth.files, beside, checks=checks
    )
    pinned = [known_version(pin.version) for pin in pins_of(job.own)]
    return replace(
        result,
        draft=draft,
        is_pinned=known_version(result.base_version) in pinned,
        warnings=(*warnings, *imports.warnings, *unrecorded),
    )


class _Job:
    """The two releases and the folder of patches of one backport."""

    def __init__(
        self,
        name: str,
        target: str,
        later: str | Path,
        base: str | Path | None,
        patches: Sequence[str | Path],
        progress: Progress,
    ) -> None:
        self._blank = Patch(name=name, folder=folder_for(name, target, patches))
        self.patch_set = found = load_patch_set(target, patches, missing_ok=True)
        # Without --patches, the first patch of one's own takes the place of the shipped ones.
        is_in_use = self._blank.folder.parents[1] in found.roots
        self.own = found if is_in_use else PatchSet(found.target, ())
        if self._blank.folder.exists() or any(each.name == name for each in self.own.patches):
            hint = "Choose another name. No patch is ever overwritten."
            raise InputError(f"the name {name} is taken", hint)
        self._store, self._progress = WheelStore(progress), progress
        self.new = self._open(later)
        self.old = self._open(base or self._pin_below(self.new.source.version))
        self._versions = old, new = [known_version(r.source.version) for r in (self.old, self.new)]
        if old and new and new <= old:
            hint = "Give --from a later release, or --base an earlier one."
            raise InputError(f"{found.target.name} {new} is not later than the base, {old}", hint)

    def _open(self, which: str | Path) -> CandidateRelease:
        release = self._store.open(self.patch_set, which)
        assert isinstance(release, Wheel | Tree)
        return CandidateRelease(replace(self.own, patches=()), release)

    def _pin_below(self, version: str | None) -> str:
        """The newest pin that is older than this release."""
        later, newest = known_version(version), find_pin(self.patch_set)
        pins = ((known_version(pin.version), pin) for pin in pins_of(self.patch_set))
        return [newest, *(pin for known, pin in pins if known and later and known < later)][
            -1
        ].label

    def read_diff(self, file: str | Path) -> tuple[SortedDiff, list[str]]:
        """The diff, and a warning for each of its files that is left out."""
        saved = read_saved([file])
        old, new = self.old.source, self.new.source
        known = {*old.paths(), *new.paths()}
        placed = place(saved.inputs, package_path(self.patch_set.target), known)
        for misfit in (misfit for each in placed for misfit in each.refused):
            message = f"the diff changes {misfit.path}, and a backport has only the package's text"
            raise RefusalError(message, "Use `patchkit import`, or take that file out of the diff.")
        notes = [f"{n.path} is left out: {n.message}" for each in placed for n in each.left_out]
        notes += (f"{n.path}: {n.message}" for each in placed for n in each.warnings)
        parts = [part for each in placed for part in each.files]
        return sort_diff(parts, old, new), [*saved.warnings, *notes]

    def new_imports(self, files: Files, releases: Releases) -> NewImports:
        required, required_later = (each.requires_dist or () for each in (self.old, self.new))
        return new_imports(files, releases, required, required_later)

    def search(
        self, grower: Grower, files: Mapping[str, bytes], settings: ProbeSettings, budget: float
    ) -> tuple[Growth, Search]:
        old, new = (r.bench(settings, self._store, self._progress) for r in (self.old, self.new))

        def bench_for(patched: Files) -> Bench:
            """With the environment that `verify` will build, which may hold the patch's needs."""
            if settings.python:
                return old
            patch = replace(self._blank, needs=self.new_imports(patched, grower.releases).needs)
            patch_set = replace(self.own, patches=(*self.own.patches, patch))
            wanted = probe_requirements(patch_set, old.version, self.old.requires_dist or ())
            return replace(old, python=environment_python(wanted, old.cache, self._progress))

        with staged(self._blank, files) as patch:
            text = next(iter(files.values())).decode(errors="replace")
            return Searcher(patch, grower, bench_for, budget, self._progress).search(new, text)

    def doubt_about_fixed_in(self, diff: SortedDiff) -> str:
        """A `fixed-in` that is untrue makes `apply` leave the patch out, so it needs a release."""
        version = self._versions[1]
        if isinstance(self.new.release, Tree) or version is None or version.is_devrelease:
            return "a folder or a development build does not show which release has the code"
        lacking = ", ".join(diff.not_upstream)
        return lacking and f"the later {lacking} does not show the diff"

    def described(self, summary: str | None, needs: tuple[str, ...], *, is_upstream: bool) -> Patch:
        old, new = self._versions
        default = self._blank.name.replace("-", " ").capitalize() + (f", from {new}" if new else "")
        return replace(
            self._blank,
            summary=summary or default,
            since=str(old) if old else None,
            fixed_in=str(new) if old and is_upstream else None,
            needs=needs,
        )

    def write(
        self, patch: Patch, files: Files, beside: Mapping[str, bytes], *, checks: bool
    ) -> tuple[Draft, list[str]]:
        draft = draft_patch(patch, self.own, self.old.source, files, progress=self._progress)
        self._refuse_clash(draft.patch, checks=checks)
        patch_set = replace(self.own, patches=(draft.patch,))
        written_for = release_of(self.old.release, patch_set, trusted=True)
        locked, warnings = recorded(self.own, [draft.patch], self._store, [written_for])
        write_new_patch(locked[0], beside)
        if self.patch_set.patches and not self.own.roots:
            warnings.append(
                "./patches now holds this target, so it is used in place of the shipped patches "
                "and pins; to use both, pass `--patches patches --patches shipped`"
            )
        return draft, warnings

    def _refuse_clash(self, patch: Patch, *, checks: bool) -> None:
        """`apply` must still take the folder, if it did without this patch."""
        source, target = self.old.source, self.patch_set.target
        others = [each for each in self.own.patches if is_for(each, source.version)]

        def faults(patches: Sequence[Patch]) -> list[str]:
            planned = plan_of(source, self.own, patches)
            if planned.ok:
                failures = check_statically(planned, source, target, checks=checks).failures
                return [f"{each.file}: {each.message}" for each in failures]
            conflicts = ((r.patch.name, e.conflict) for r in planned.patches for e in r.edits)
            found = [f"{name}: {conflict.message}" for name, conflict in conflicts if conflict]
            return found + [problem.message for problem in planned.problems]

        found = faults([*others, patch]) if others else []
        known = faults(others) if found else []
        if new := [fault for fault in found if fault not in known]:
            raise RefusalError(
                f"the backport fits the base, but not beside the other patches: {new[0]}",
                "Write it to another folder with --patches, or remove the patch that it replaces.",
            )
