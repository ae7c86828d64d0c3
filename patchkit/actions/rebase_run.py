"""One pass of a rebase: carry, and write the specs or hand the conflicts to a person."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from patchkit.actions.carrying import Run, blockers, waiting_for, with_entries
from patchkit.actions.checking import Baseline, as_written, check_fully
from patchkit.actions.lock import release_of
from patchkit.actions.rebase_result import RebasedPatch, RebaseResult, RebaseState
from patchkit.capturing.revise import Files
from patchkit.checks.result import waiver_warnings
from patchkit.edits.workspace import Workspace
from patchkit.plan.model import Selection
from patchkit.plan.planner import plan
from patchkit.plan.selection import known_version
from patchkit.progress import Progress
from patchkit.rebasing.offers import offers, resolved
from patchkit.rebasing.patch import Carrier
from patchkit.rebasing.work import Job, WorkTree, with_row
from patchkit.spec.lock import nearest_pin, pins_of
from patchkit.spec.write import write_patches


class RebaseRun(Run):
    def __init__(
        self, target: str, job: Job, work: WorkTree, progress: Progress, is_fresh: bool
    ) -> None:
        super().__init__(target, job, progress)
        self._work, self._is_fresh = work, is_fresh
        self._carriers: list[Carrier] = []  # Their files spare the later steps a second parse.

    def finish(self, dry_run: bool, checks: bool) -> RebaseResult:
        if not self._is_fresh:
            self._work.refuse_strays()
        results = self.carry_all()
        pin = nearest_pin(self.patch_set, str(self.release)) if self.release else None
        result = RebaseResult(
            target=self.patch_set.target.name,
            base_version=self.base.version,
            version=self.new.version,
            patches=tuple(results),
            work_tree=self._work.folder,
            to=self.job.to if known_version(self.job.to) else None,
            is_pinned=pin is not None and known_version(pin.version) == self.release,
        )
        if waiting := {r.old.name: r.unresolved for r in results if r.unresolved}:
            if not dry_run:
                self._work.offer(self.job, waiting)
            return result
        is_needed = any(e.steps is not None or not e.writes for r in results for e in r.entries)
        results = self.rewrite(results, pins_of(self.patch_set) if is_needed else ())
        patch_set, (old, new) = self.patch_set_of(results), self.opened
        releases = [
            replace(release_of(old, patch_set, trusted=True), keeps_records=True),
            release_of(new, patch_set, self.job.assume_version, rebased=True),
        ]
        results, warnings = self.with_contexts(results, releases, with_pins=True)
        patch_set = self.patch_set_of(results)
        planned = plan(patch_set, self.new, None, Selection(skip_parked=True))
        result = replace(result, patches=tuple(results), plan=planned, warnings=tuple(warnings))
        if not planned.ok:
            return result
        base = Baseline(self.patch_set, self.base)
        planned = as_written(planned, (r.new for r in results if r.spec_texts))
        checked = check_fully(planned, self.new, self.patch_set.target, base, checks=checks)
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
        self._carriers.append(carrier := Carrier(patch := result.old, base, new, self._follower))
        entries = carrier.entries()
        marked = list(offers(carrier, entries, self.new.version or "upstream"))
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
