"""One pass of an upgrade: take in the work tree, carry, gate, and write everything or nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from patchkit.actions.assessment import Assessment
from patchkit.actions.candidate import ProbeSettings
from patchkit.actions.checking import Baseline
from patchkit.actions.upgrade_carrying import Carried, UpgradeCarrying
from patchkit.actions.upgrade_choices import Choices
from patchkit.actions.upgrade_pins import PinMove
from patchkit.actions.upgrade_result import UpgradeConflict, UpgradeResult
from patchkit.actions.upgrade_specs import NewSpecs, new_specs
from patchkit.capturing.revise import Files
from patchkit.checks.static import Finding
from patchkit.errors import InputError, RefusalError
from patchkit.plan.model import Problem
from patchkit.plan.selection import known_version
from patchkit.progress import Progress
from patchkit.rebasing.layers import Layer, stacked
from patchkit.rebasing.markers import Dispute
from patchkit.rebasing.owners import Claims
from patchkit.rebasing.release_tree import ReleaseTree, UpgradeState
from patchkit.rebasing.renames import Rename, with_renames
from patchkit.rebasing.resolving import absorbed, with_both_sides
from patchkit.spec.load import load_patch_set
from patchkit.spec.lock import pins_of
from patchkit.spec.write import write_patches
from patchkit.wheels.wheel import Wheel


class _Outcome(Struct, frozen=True):
    carried: Carried
    specs: NewSpecs | Problem | None  # None while there are conflicts
    renames: tuple[Rename, ...] = ()

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.specs.gate.checked.findings if isinstance(self.specs, NewSpecs) else ()


class UpgradeRun:
    def __init__(
        self, target: str, state: UpgradeState, tree: ReleaseTree, progress: Progress
    ) -> None:
        patch_set = load_patch_set(target, state.job.patches)
        if tree.root.resolve() not in [root.resolve() for root in patch_set.roots]:
            hint = f"Upgrade patchkit, or start your own with `patchkit pin {target}==VERSION`."
            raise InputError("the shipped patches cannot be changed", hint)
        if not (state.job.base or pins_of(patch_set)):
            hint = f"Run `patchkit pin {target}==VERSION` for the release that the specs fit."
            raise InputError(f"{target} has no pin to upgrade from", hint)
        self._run = run = UpgradeCarrying(target, state.job, tree.folder, progress)
        base, wheel = run.opened
        assert isinstance(base, Wheel) and isinstance(wheel, Wheel)
        if known_version(run.new.version) is None:
            hint = "Say which release it is, or is based on, with --assume-version."
            raise InputError(f"{wheel.title} is not a release that can be pinned", hint)
        if state.wheel_sha256 not in ("", wheel.sha256):
            hint = f"Put it back; or copy your work out of {tree.folder}, and use --abort."
            raise InputError(f"{wheel.title} has changed since the upgrade began", hint)
        self._wheel, self._tree, self._progress = wheel, tree, progress
        self._is_fresh, job = not state.wheel_sha256, replace(run.job, base=base.label)
        self._state = replace(state, job=job, wheel_sha256=wheel.sha256)
        self._pins = PinMove.of(run.patch_set, tree.root, base, wheel, state.keep_pin)
        self._baseline = Baseline(run.patch_set, base)
        self._parked, self._given_up = dict(state.parked), dict[str, set[int] | None]()

    def has_work(self) -> bool:
        try:
            return self._state.has_work or bool(self._tree.changed_files(self._wheel, self._state))
        except RefusalError:
            return True

    def finish(
        self, choices: Choices, checks: bool, probes: ProbeSettings | None, dry_run: bool
    ) -> UpgradeResult:
        self._given_up = choices.given_up(self._run.patch_set)
        self._parked |= choices.parked(self._run.patch_set)
        for name in self._given_up:
            self._parked.pop(name, None)
        changed = {} if self._is_fresh else self._tree.changed_files(self._wheel, self._state)
        outcome = self._with_renames(self._tried(self._taken_in(changed, choices), checks), checks)
        result = self._result(outcome, probes)
        if dry_run:
            return result
        if result.ok:
            return self._written(result)
        disputes, has_chosen = (
            outcome.carried.disputes,
            choices.theirs or choices.both or choices.park,
        )
        state = replace(
            self._state,
            layers=outcome.carried.layers,
            disputes=tuple(disputes),
            parked=self._parked,
            in_trouble=frozenset(
                [d.patch for d in disputes] or _blamed(result.gate) or self._state.in_trouble
            ),
            renames=result.renames,
            has_work=self._state.has_work or (not self._is_fresh and bool(changed or has_chosen)),
        )
        warnings = self._tree.save(self._wheel, self._state, state, changed, self._progress)
        return replace(result, work_tree=self._tree.folder, warnings=(*result.warnings, *warnings))

    def _taken_in(self, changed: Files, choices: Choices) -> Sequence[Layer]:
        """The layers with what a person has done since the last pass."""

        def is_given_up(dispute: Dispute) -> bool:
            indexes = self._given_up.get(dispute.patch, set())
            is_whole = indexes is None or dispute.patch in self._parked
            return is_whole or set(dispute.indexes) <= (indexes or set())

        state, release = self._state, self._run.new
        if chosen := choices.kept_both(self._run.patch_set, state.disputes):
            merged = stacked(release, state.layers)[-1]
            changed = with_both_sides(merged, state.disputes, chosen, changed)
        claims = Claims(choices.owners([layer.name for layer in state.layers]), state.in_trouble)
        for path in claims.into.keys() - {"", *changed}:
            hint = "Give its path from the top of the work tree, such as vllm/envs.py."
            raise InputError(f"--into names {path}, which has not changed", hint)
        if not changed:
            return state.layers
        return absorbed(release, state.layers, state.disputes, changed, claims, is_given_up)

    def _tried(self, layers: Sequence[Layer], checks: bool) -> _Outcome:
        carried = self._run.carried(layers, self._parked, self._given_up)
        if carried.disputes:
            return _Outcome(carried, None)
        return _Outcome(carried, new_specs(self._run, carried, self._pins, self._baseline, checks))

    def _with_renames(self, first: _Outcome, checks: bool) -> _Outcome:
        """Follow upstream's renames, if that ends their findings and brings no other.

        One may hide the next, as a function's hides that of its keyword.
        """
        outcome, mended = first, Counter[tuple[str, str]]()
        try:
            while findings := [f for f in outcome.findings if _fault(f) not in mended]:
                layers, done = with_renames(self._run.new, outcome.carried.layers, findings)
                if not done:
                    break
                mended.update(map(_fault, done))
                renames = (*outcome.renames, *done.values())
                outcome = replace(self._tried(layers, checks), renames=renames)
        except RefusalError:  # No edits give that code, or the patch is not ours to change.
            return first
        before, after = (Counter(map(_fault, each.findings)) for each in (first, outcome))
        return (
            outcome if isinstance(outcome.specs, NewSpecs) and after <= before - mended else first
        )

    def _result(self, outcome: _Outcome, probes: ProbeSettings | None) -> UpgradeResult:
        run, carried, specs = self._run, outcome.carried, outcome.specs
        renames = sorted({*self._state.renames, *outcome.renames})
        result = UpgradeResult(
            target=run.patch_set.target.name,
            base_version=run.base.version or "",
            version=run.new.version or "",
            address=self._wheel.address,
            index=self._wheel.index,
            patches=carried.patches,
            conflicts=tuple(_conflicts(carried)),
            renames=tuple(each for each in renames if each.is_in(carried.layers)),
        )
        if not isinstance(specs, NewSpecs):
            return replace(result, problem=specs)
        return replace(
            result,
            patches=specs.patches,
            gate=specs.gate.probed(probes, run.store, self._progress),
            added_pin=self._wheel.label if self._pins.adds_pin else None,
            dropped_pin=self._pins.dropped and self._pins.dropped.label,
            warnings=(*specs.warnings, *self._pins.warnings),
        )

    def _written(self, result: UpgradeResult) -> UpgradeResult:
        lock = self._pins.lock_changes(self._run.store)
        changed = [r.new for r in result.patches if r.new != r.old]
        write_patches(changed, {self._tree.root: {**lock, **self._tree.ending()}})
        self._tree.remove()
        return replace(result, written=bool(changed or lock))


def _conflicts(carried: Carried) -> Iterator[UpgradeConflict]:
    entries = {
        (p.name, i): entry for p in carried.layers for entry in p.entries for i in entry.indexes
    }
    growth: dict[str, int] = {}  # by the markers above
    for dispute in sorted(carried.disputes, key=lambda each: (each.path, each.start, each.end)):
        first = dispute.start + growth.get(dispute.path, 0) + 1
        size = dispute.marked("").count("\n")
        growth[dispute.path] = first - 1 + size - dispute.end
        reason = entries[dispute.patch, dispute.indexes[0]].reason
        yield UpgradeConflict(
            dispute, range(first, first + size), reason, carried.disputes[dispute]
        )


def _fault(finding: Finding) -> tuple[str, str]:
    """What a finding is about, whatever line it is on now."""
    return finding.file, finding.subject


def _blamed(gate: Assessment | None) -> list[str]:
    return [each.name for each in gate.milestones if each.breaks] if gate else []
