"""One pass of a rebase or an upgrade over every patch. `--continue` makes the same pass again."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace
from packaging.version import Version

from patchkit.actions.authoring import is_own, unpatched
from patchkit.actions.checking import Baseline, as_written, check_fully
from patchkit.actions.lock import recorded, release_of
from patchkit.actions.rebase_result import RebasedPatch, RebaseResult, RebaseState
from patchkit.capturing.revise import Files, files_of
from patchkit.checks.result import waiver_warnings
from patchkit.edits.guide import Guide
from patchkit.edits.workspace import Workspace
from patchkit.errors import InputError, RefusalError
from patchkit.merging.follow import Follower
from patchkit.plan.model import PatchState, Selection
from patchkit.plan.planner import plan
from patchkit.plan.selection import all_required, in_order, is_for, known_version, left_out
from patchkit.plan.stack import validate_patch
from patchkit.progress import Progress
from patchkit.rebasing.conflicts import offers, resolved
from patchkit.rebasing.entries import Entry, Fate
from patchkit.rebasing.forms import edits_for
from patchkit.rebasing.patch import Carrier
from patchkit.rebasing.work import Job, WorkTree, with_row
from patchkit.source import MemorySource, Source
from patchkit.spec.load import load_patch_set
from patchkit.spec.lock import Pin, nearest_pin, pins_of
from patchkit.spec.model import Edit, Patch
from patchkit.spec.write import in_spec_order, spec_text, write_patches
from patchkit.wheels.store import WheelStore
from patchkit.wheels.wheel import Wheel

_BY_A_PERSON = (Fate.CONFLICT, Fate.RESOLVED)


class Run(ABC):
    """What `rebase` and `upgrade` share: the two releases, the order, and the new specs."""

    def __init__(self, target: str, job: Job, progress: Progress) -> None:
        self._set, self._store = load_patch_set(target, job.patches), WheelStore(progress)
        new = self._store.open(self._set, Path(job.tree) if job.tree else job.to)
        self._job = replace(job, to=new.version) if job.to == "latest" else job
        self._new: Source = MemorySource({}, unpatched(new), job.assume_version)
        self._version = known_version(self._new.version)
        # A checkout keeps the version of the last release long after its code has moved on.
        self._release = self._version if isinstance(new, Wheel) or job.assume_version else None
        base = self._store.open(self._set, job.base or self._default_base())
        self._base, self._opened = unpatched(base), (base, new)
        self._follower = Follower(self._base, self._new)
        self._starts: dict[str, Workspace] = {}  # the new release, as each patch finds it

    def _default_base(self) -> str | None:
        """The pin below the new release, even once that has been pinned too."""
        pins = [pin.version for pin in pins_of(self._set)]
        if not pins:
            name = self._set.target.name
            raise InputError(f"{name} has no pin", "Give --base the release that the specs fit.")
        if (version := self._version) is None:
            return None
        below = [pin for pin in pins if Version(pin) <= version and Version(pin) != self._release]
        return below[-1] if below else pins[0]

    def _carry_all(self) -> list[RebasedPatch]:
        patches = tuple(map(self._as_tried, self._set.patches))
        selection = Selection(assume_version=self._job.assume_version)
        excluded = left_out(replace(self._set, patches=patches), self._new.version, selection)
        by_name = {patch.name: patch for patch in self._set.patches}
        paths = files_of([edit for patch in self._set.patches for edit in patch.edits])
        for source in (self._base, self._new):
            source.prefetch(paths)
        base, new, results = Workspace(self._base), Workspace(self._new), list[RebasedPatch]()
        for patch in in_order(patches):
            validate_patch(patch)
            result = RebasedPatch(old=by_name[patch.name], new=patch, verdict=RebaseState.UNCHANGED)
            self._starts[patch.name] = new
            if patch.name in excluded:
                state, reason = excluded[patch.name]
                verdict = RebaseState.PARKED if state is PatchState.PARKED else RebaseState.LEFT_OUT
                result = replace(result, verdict=verdict, reason=reason)
            else:
                required = all_required(patch.name, by_name)
                result, new = self._carry(result, base, new, results, required)
            if is_moved(result):
                self._require_own(patch)
            if is_for(result.old, self._base.version):
                base = base.after(patch.edits, Guide.of(patch)) or base
            results.append(result)
        return results

    def _as_tried(self, patch: Patch) -> Patch:
        return patch

    @abstractmethod
    def _carry(
        self,
        result: RebasedPatch,
        base: Workspace,
        new: Workspace,
        earlier: Sequence[RebasedPatch],
        required: Collection[str],
    ) -> tuple[RebasedPatch, Workspace]:
        """What becomes of one patch, and the new release as the next one finds it."""

    def _require_own(self, patch: Patch) -> None:
        if not self._owns(patch):
            raise RefusalError(
                f"{patch.name} does not fit as it is, and is one of the shipped patches",
                f"Upgrade patchkit, or copy {patch.folder} among your own patches.",
            )

    def _owns(self, patch: Patch) -> bool:
        return is_own(patch, self._job.patches)

    def _rewrite(self, results: Sequence[RebasedPatch], pins: Sequence[Pin]) -> list[RebasedPatch]:
        """The specs that fit the new release, and give these pins what they got."""
        others = {
            pin.version: Workspace(self._store.pinned(pin))
            for pin in pins
            if Version(pin.version) != self._release
        }
        rewritten = []
        for result in results:
            own = {version: pin for version, pin in others.items() if is_for(result.old, version)}
            rewritten.append(self._rewrite_patch(result, own) if result.entries else result)
            guide = Guide.of(result.old)
            others |= {v: pin.after(result.old.edits, guide) or pin for v, pin in own.items()}
        return rewritten

    def _edits(self, result: RebasedPatch, pins: Mapping[str, Workspace]) -> Sequence[Edit]:
        start = self._starts[result.old.name]
        return edits_for(result.old, result.entries, pins, start, self._release)

    def _rewrite_patch(self, result: RebasedPatch, pins: dict[str, Workspace]) -> RebasedPatch:
        old, new = result.old, result.new
        is_absorbed = not any(entry.writes for entry in result.entries)
        if is_absorbed and (fixed_in := self._fixed_in(old, pins)):
            new = replace(new, fixed_in=fixed_in)
        elif edits := self._edits(result, pins):
            new = replace(new, edits=in_spec_order(edits))
        else:
            raise RefusalError(
                f"nothing is left of {old.name}, and it is not known which release fixed it",
                f"Delete {old.folder}, or give it a `fixed-in`. Then run this command again.",
            )
        verdict = RebaseState.UNCHANGED if new == old else RebaseState.REBASED
        texts = None if new == old else (spec_text(old), spec_text(new))
        verdict = RebaseState.ABSORBED if is_absorbed else verdict
        return replace(result, new=new, verdict=verdict, spec_texts=texts)

    def _fixed_in(self, patch: Patch, pins: Mapping[str, Workspace]) -> str | None:
        """A development build is no evidence of what its release will have."""
        release, was = self._release, known_version(self._base.version)
        if release is None or release.is_prerelease or (was and was >= release):
            return None
        later = (pin for version, pin in pins.items() if Version(version) > release)
        is_undone = any(pin.attempt(edit).is_pending for pin in later for edit in patch.edits)
        return str(release) if self._owns(patch) and not is_undone else None


class RebaseRun(Run):
    def __init__(
        self, target: str, job: Job, work: WorkTree, progress: Progress, is_fresh: bool
    ) -> None:
        super().__init__(target, job, progress)
        self._work, self._is_fresh = work, is_fresh

    def finish(self, dry_run: bool, checks: bool) -> RebaseResult:
        if not self._is_fresh:
            self._work.refuse_strays()
        results = self._carry_all()
        pin = nearest_pin(self._set, str(self._release)) if self._release else None
        result = RebaseResult(
            target=self._set.target.name,
            base_version=self._base.version,
            version=self._new.version,
            patches=tuple(results),
            work_tree=self._work.folder,
            to=self._job.to if known_version(self._job.to) else None,
            is_pinned=pin is not None and known_version(pin.version) == self._release,
        )
        if waiting := {r.old.name: r.unresolved for r in results if r.unresolved}:
            if not dry_run:
                self._work.offer(self._job, waiting)
            return result
        is_needed = any(e.steps is not None or not e.writes for r in results for e in r.entries)
        results = self._rewrite(results, pins_of(self._set) if is_needed else ())
        results, warnings = self._with_contexts(results)
        patch_set = replace(self._set, patches=tuple(r.new for r in results))
        planned = plan(patch_set, self._new, None, Selection(skip_parked=True))
        result = replace(result, patches=tuple(results), plan=planned, warnings=tuple(warnings))
        if not planned.ok:
            return result
        base = Baseline(self._set, self._base)
        planned = as_written(planned, (r.new for r in results if r.spec_texts))
        checked = check_fully(planned, self._new, self._set.target, base, checks=checks)
        result = replace(result, checks=checked, warnings=(*warnings, *waiver_warnings(checked)))
        changed = [r.new for r in results if r.new != r.old]
        if not dry_run:
            write_patches(changed)
            self._work.remove()
        return replace(result, written=bool(changed) and not dry_run)

    def _carry(
        self,
        result: RebasedPatch,
        base: Workspace,
        new: Workspace,
        earlier: Sequence[RebasedPatch],
        required: Collection[str],
    ) -> tuple[RebasedPatch, Workspace]:
        if found := blockers(earlier, required):
            return waiting_for(found[0], result), new
        carrier = Carrier(patch := result.old, base, new, self._follower)
        entries = carrier.entries()
        marked = list(offers(carrier, entries, (patch.name, self._new.version or "upstream")))
        # Its files would lack the resolutions that the earlier patch has yet to get.
        if found := blockers(earlier, (), {offer.path for offer in marked}):
            return waiting_for(found[0], result), carrier.result(entries)
        files: Files = {}
        unresolved = list(map(with_row, marked))
        if marked and not self._is_fresh:
            files, unresolved = self._work.resolutions(patch.name, marked)
        if unresolved:
            result = replace(result, verdict=RebaseState.CONFLICT, unresolved=tuple(unresolved))
        elif marked:
            entries = resolved(carrier, entries, marked, files)
        return with_entries(result, entries), carrier.result(entries)

    def _with_contexts(self, results: list[RebasedPatch]) -> tuple[list[RebasedPatch], list[str]]:
        """The new release is a base from now on, so that `apply` takes what has been settled."""
        patch_set = replace(self._set, patches=tuple(result.new for result in results))
        own = [result.new for result in results if result.entries and self._owns(result.old)]
        old, new = self._opened
        releases = [
            release_of(old, patch_set, trusted=True),
            release_of(new, patch_set, self._job.assume_version, rebased=True),
        ]
        patches, warnings = recorded(patch_set, own, self._store, releases)
        by_name = {patch.name: patch for patch in patches}
        return [replace(r, new=by_name.get(r.new.name, r.new)) for r in results], warnings


def is_moved(result: RebasedPatch) -> bool:
    return any(e.steps is not None or e.fate in _BY_A_PERSON for e in result.entries)


def with_entries(result: RebasedPatch, entries: Sequence[Entry]) -> RebasedPatch:
    result = replace(result, entries=tuple(entries))
    if any(entry.fate is Fate.CONFLICT for entry in entries):
        return replace(result, verdict=RebaseState.CONFLICT)
    return replace(result, verdict=RebaseState.REBASED) if is_moved(result) else result


def waiting_for(name: str, result: RebasedPatch) -> RebasedPatch:
    return replace(result, verdict=RebaseState.WAITING, reason=f"waits for {name}")


def blockers(
    results: Sequence[RebasedPatch], required: Collection[str], paths: Collection[str] = ()
) -> list[str]:
    stuck = (r for r in results if r.verdict in (RebaseState.CONFLICT, RebaseState.WAITING))
    return [
        r.old.name
        for r in stuck
        if r.old.name in required
        or (files_of(r.old.edits) | {offer.path for offer in r.unresolved}).intersection(paths)
    ]
