"""One pass of an upgrade: take in the work tree, carry, gate, and write everything or nothing."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace
from packaging.version import Version

from patchkit.actions.assessment import Assessment
from patchkit.actions.candidate import ProbeSettings
from patchkit.actions.checking import Baseline
from patchkit.actions.gate import gate_merged
from patchkit.actions.lock import recorded, release_of
from patchkit.actions.rebase_result import RebasedPatch, RebaseState
from patchkit.actions.rebase_run import Run, blockers, waiting_for, with_entries
from patchkit.actions.upgrade_choices import Choices
from patchkit.actions.upgrade_result import UpgradeConflict, UpgradeResult
from patchkit.capturing.revise import Files
from patchkit.edits.guide import Guide
from patchkit.edits.workspace import Workspace
from patchkit.errors import InputError, RefusalError
from patchkit.merging.follow import Follower
from patchkit.placement.context import Context, encode_context, read_context
from patchkit.plan.model import Plan, Problem, Selection
from patchkit.plan.planner import plan
from patchkit.plan.selection import all_required, in_order, is_for, known_version
from patchkit.progress import Progress
from patchkit.rebasing.disputes import Dispute, disputes_of
from patchkit.rebasing.entries import Entry, Fate
from patchkit.rebasing.forms import TwoPinsError, needed_edits
from patchkit.rebasing.layers import Layer, given_up, stacked, without
from patchkit.rebasing.owners import Claims
from patchkit.rebasing.patch import Carrier
from patchkit.rebasing.release_tree import ReleaseTree, UpgradeState
from patchkit.rebasing.resolving import absorbed
from patchkit.source import MemorySource
from patchkit.spec.context import ContextState, context_state
from patchkit.spec.load import load_patch_set
from patchkit.spec.lock import LOCK_NAME, Pin, is_version, lock_bytes, pins_of, read_lock
from patchkit.spec.model import Edit, Patch
from patchkit.spec.write import spec_text, write_patches
from patchkit.tree.metadata import upstream_version
from patchkit.wheels.wheel import LocalWheel, Wheel

_FEWER_PINS = (
    "Continue with --drop-pin, drop other pins with `patchkit pin --drop`, or park the patch."
)


class UpgradeRun(Run):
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
        super().__init__(target, state.job, progress)
        base, wheel = self._opened
        if not isinstance(wheel, Wheel) or self._release is None:
            hint = "Give --to a version or a wheel. `patchkit rebase --tree` takes a folder."
            raise InputError(f"{state.job.to} is not a release that can be pinned", hint)
        if state.wheel_sha256 not in ("", wheel.sha256):
            hint = f"Put it back; or copy your work out of {tree.folder}, and use --abort."
            raise InputError(f"{wheel.filename} has changed since the upgrade began", hint)
        assert isinstance(base, Wheel)
        self._wheel, self._base_wheel, self._tree, self._progress = wheel, base, tree, progress
        self._is_fresh, self._base_pin = not state.wheel_sha256, base.filename.split("-")[1]
        job = replace(self._job, base=self._base_pin)
        self._state = replace(state, job=job, wheel_sha256=wheel.sha256)
        self._layers = {layer.name: layer for layer in state.layers}
        self._parked, self._given_up = dict(state.parked), dict[str, set[int] | None]()
        self._stuck: list[tuple[Carrier, Sequence[Entry]]] = []

    def has_work(self) -> bool:
        try:
            return self._state.has_work or bool(self._tree.changed_files(self._wheel, self._state))
        except RefusalError:
            return True

    def finish(
        self, choices: Choices, checks: bool, probes: ProbeSettings | None, dry_run: bool
    ) -> UpgradeResult:
        self._given_up = choices.given_up(self._set)
        self._parked |= choices.parked(self._set)
        for name in self._given_up:
            self._parked.pop(name, None)
        changed = {} if self._is_fresh else self._tree.changed_files(self._wheel, self._state)
        self._take_in(changed, choices)
        results = self._carry_all()
        layers = [Layer(r.old.name, r.old.edits, r.entries) for r in results if r.entries]
        merged = stacked(self._new, layers)[-1]
        disputes = self._disputes(merged)
        result = UpgradeResult(
            target=self._set.target.name,
            base_version=self._base.version or "",
            version=self._new.version or "",
            patches=tuple(results),
            conflicts=tuple(_conflicts(disputes, layers)),
        )
        if not disputes:
            result = self._gated(result, merged, checks, probes)
        if dry_run:
            return result
        if result.ok:
            return self._written(result)
        state = replace(
            self._state,
            layers=tuple(layers),
            disputes=tuple(disputes),
            parked=self._parked,
            in_trouble=frozenset(
                [d.patch for d in disputes] or _blamed(result.gate) or self._state.in_trouble
            ),
            has_work=self._state.has_work
            or (not self._is_fresh and bool(changed or choices.theirs or choices.park)),
        )
        warnings = self._tree.save(self._wheel, self._state, state, changed, self._progress)
        return replace(result, work_tree=self._tree.folder, warnings=(*result.warnings, *warnings))

    def _take_in(self, changed: Files, choices: Choices) -> None:
        def is_given_up(dispute: Dispute) -> bool:
            indexes = self._given_up.get(dispute.patch, set())
            is_whole = indexes is None or dispute.patch in self._parked
            return is_whole or set(dispute.indexes) <= (indexes or set())

        state = self._state
        claims = Claims(choices.owners(list(self._layers)), state.in_trouble)
        for path in claims.into.keys() - {"", *changed}:
            hint = "Give its path from the top of the work tree, such as vllm/envs.py."
            raise InputError(f"--into names {path}, which has not changed", hint)
        if changed:
            layers = absorbed(self._new, state.layers, state.disputes, changed, claims, is_given_up)
            self._layers = {layer.name: layer for layer in layers}

    def _as_tried(self, patch: Patch) -> Patch:
        """A patch that was parked before gets another try, unless it is parked again."""
        awake = replace(patch, parked="", parked_at=None)
        if patch.name not in self._parked or not is_for(awake, self._new.version):
            return awake if self._owns(patch) else patch
        self._require_own(patch)
        base = patch.parked_at or str(known_version(self._base.version))
        if Version(base) >= (self._release or Version(base)):
            hint = "A patch can be parked only in an upgrade to a later release."
            raise InputError(f"{patch.name} is for {base}, and cannot be left behind", hint)
        return replace(patch, parked=self._parked[patch.name], parked_at=base)

    def _carry(
        self,
        result: RebasedPatch,
        base: Workspace,
        new: Workspace,
        earlier: Sequence[RebasedPatch],
        required: Collection[str],
    ) -> tuple[RebasedPatch, Workspace]:
        patch, indexes = result.old, self._given_up.get(result.old.name, set())
        if indexes is None:
            return with_entries(result, given_up(patch)), new
        layer = self._saved_layer(patch)
        if layer is None and (found := blockers(earlier, required)):
            if indexes:
                hint = f"Resolve {found[0]} first, or give --theirs the whole patch."
                raise InputError(f"{patch.name} waits for {found[0]}", hint)
            return waiting_for(found[0], result), new
        follower = self._follower
        if patch.parked_at:
            base = self._own_base(patch)
            follower = Follower(base.source, self._new)
        carrier = Carrier(patch, base, new, follower)
        try:
            layer = layer or Layer(patch.name, patch.edits, tuple(carrier.entries()))
        except RefusalError as error:
            hint = f"Correct the spec, or leave it behind with --park {patch.name}."
            raise RefusalError(error.message, hint) from error
        layer = without(layer, indexes, new)
        if any(entry.fate is Fate.CONFLICT for entry in layer.entries):
            self._stuck.append((carrier, layer.entries))
        return with_entries(result, layer.entries), layer.over(new)

    def _saved_layer(self, patch: Patch) -> Layer | None:
        layer = self._layers.get(patch.name)
        if layer is None or layer.edits == patch.edits:
            return layer
        if layer.has_work:
            raise InputError(
                f"the edits of {patch.spec_path} have changed since you resolved some of them",
                f"Undo that, and make the change in {self._tree.folder} instead.",
            )
        return None

    def _own_base(self, patch: Patch, below: Patch | None = None) -> Workspace:
        """The release that a parked patch still fits, as it or one that it requires finds that."""
        by_name = {other.name: other for other in self._set.patches}
        base = Workspace(self._store.open(self._set, patch.parked_at))
        for other in in_order(by_name[name] for name in all_required(patch.name, by_name)):
            if below and other.name == below.name:
                break
            base.make(other.edits if is_for(other, patch.parked_at) else (), Guide.of(other))
        return base

    def _disputes(self, merged: Workspace) -> list[Dispute]:
        """Those of every patch, but for one that disputes the same rows as an earlier patch."""
        shown: list[Dispute] = []
        for carrier, entries in self._stuck:
            own = disputes_of(carrier, entries, merged)
            hidden = [d for d in own if any(map(d.overlaps, shown))]
            while more := [
                d
                for d in own
                if d not in hidden and any(set(d.indexes) & set(h.indexes) for h in hidden)
            ]:
                hidden += more
            shown += (dispute for dispute in own if dispute not in hidden)
        return shown

    def _edits(self, result: RebasedPatch, pins: Mapping[str, Workspace]) -> Sequence[Edit]:
        """A parked patch is tried again on its own base, which what it requires must still fit."""
        patch, by_name = result.old, {other.name: other for other in self._set.patches}
        if not self._owns(patch):
            return patch.edits
        pins = dict(pins)
        for other in map(self._as_tried, self._set.patches):
            if other.parked_at and patch.name in all_required(other.name, by_name):
                pins.setdefault(other.parked_at, self._own_base(other, patch))
        edits = super()._edits(result, pins)
        return (
            needed_edits(edits, pins.values(), self._starts[patch.name], Guide.of(patch)) or edits
        )

    @cached_property
    def _dropped(self) -> Pin | None:
        """The pin that the upgrade starts from, if it goes. Another folder's lock is not ours."""
        own = (pin for pin in read_lock(self._tree.root) if pin.target == self._set.target.name)
        pin = next((pin for pin in own if is_version(pin, self._base_pin)), None)
        return None if self._state.keep_pin or not pin or pin.wheel == self._wheel.filename else pin

    def _gated(
        self, result: UpgradeResult, merged: Workspace, checks: bool, probes: ProbeSettings | None
    ) -> UpgradeResult:
        pins = [pin for pin in pins_of(self._set) if pin != self._dropped]
        try:
            results = self._rewrite(result.patches, pins)
        except RefusalError as error:
            hint = _FEWER_PINS if isinstance(error, TwoPinsError) else error.hint
            return replace(result, problem=Problem(error.message, hint))
        results, warnings = self._with_contexts(results, pins)
        patch_set = replace(self._set, patches=tuple(_with_old_lines(r) for r in results))
        for pin in (pin for pin in pins if pin.wheel != self._wheel.filename):
            was, now = (
                plan(specs, self._store.pinned(pin), None, Selection(skip_parked=True))
                for specs in (self._set, patch_set)
            )
            if was.ok and not now.ok:
                message = f"the new specs would no longer fit the pin {pin.version}"
                return replace(result, problem=Problem(message, _FEWER_PINS))
        baseline = Baseline(self._set, self._base_wheel)
        gate = gate_merged(
            patch_set,
            self._wheel,
            baseline,
            self._store,
            checks=checks,
            probes=probes,
            progress=self._progress,
        )
        is_new = all(pin.wheel != self._wheel.filename for pin in pins)
        result = replace(
            result,
            patches=tuple(results),
            added_pin=result.version if is_new else None,
            dropped_pin=self._dropped and self._dropped.version,
            warnings=tuple(warnings),
        )
        if path := _first_difference(gate.releases[0].plan, merged):
            message = f"the new specs would not give {path} as the work tree has it"
            return replace(result, problem=Problem(message, "Change it, or park its patch."))
        return replace(result, gate=gate)

    def _with_contexts(
        self, results: Sequence[RebasedPatch], pins: Sequence[Pin]
    ) -> tuple[list[RebasedPatch], list[str]]:
        """Record the new release and the pins that stay, and forget the one that goes."""
        own = [
            _without_base(r.new, r.old, self._dropped.version) if self._dropped else r.new
            for r in results
            if r.entries and self._owns(r.old) and is_for(r.new, self._new.version)
        ]
        patch_set = replace(self._set, patches=tuple(r.new for r in results), roots=())
        releases = [
            release_of(self._store.pinned(pin), patch_set, trusted=is_version(pin, self._base_pin))
            for pin in pins
        ]
        has_moved = self._wheel.sha256 != self._base_wheel.sha256
        releases.append(release_of(self._wheel, patch_set, trusted=True, rebased=has_moved))
        patches, warnings = recorded(patch_set, own, self._store, releases)
        by_name = {patch.name: patch for patch in patches}
        results = [replace(r, new=by_name.get(r.new.name, r.new)) for r in results]
        return [
            replace(r, spec_texts=(spec_text(r.old), spec_text(r.new)))
            if r.verdict is RebaseState.PARKED and r.new != r.old
            else r
            for r in results
        ], warnings

    def _written(self, result: UpgradeResult) -> UpgradeResult:
        root, added = self._tree.root, [self._wheel.proven_pin()] if result.added_pin else []
        if added and isinstance(self._wheel, LocalWheel):
            self._store.keep(self._wheel)
        replaced = {(pin.target, Version(pin.version)) for pin in added}
        old = read_lock(root)
        kept = [
            p for p in old if p != self._dropped and (p.target, Version(p.version)) not in replaced
        ]
        lock = {root / LOCK_NAME: lock_bytes([*kept, *added])} if added or self._dropped else {}
        changed = [r.new for r in result.patches if r.new != r.old]
        write_patches(changed, {root: {**lock, **self._tree.ending()}})
        self._tree.remove()
        return replace(result, written=bool(changed or lock))


def _conflicts(disputes: Sequence[Dispute], layers: Sequence[Layer]) -> Iterator[UpgradeConflict]:
    entries = {(layer.name, i): e for layer in layers for e in layer.entries for i in e.indexes}
    growth: dict[str, int] = {}  # by the markers above
    for dispute in sorted(disputes, key=lambda each: (each.path, each.start, each.end)):
        first, size = (
            dispute.start + growth.get(dispute.path, 0) + 1,
            dispute.marked("").count("\n"),
        )
        growth[dispute.path] = first - 1 + size - dispute.end
        reason = entries[dispute.patch, dispute.indexes[0]].reason
        yield UpgradeConflict(dispute, range(first, first + size), reason)


def _blamed(gate: Assessment | None) -> list[str]:
    return [each.name for each in gate.milestones if each.breaks] if gate else []


def _without_base(new: Patch, old: Patch, version: str) -> Patch:
    """The new patch, with a context that is current or stale as before but lacks this release."""
    context, name = read_context(old), upstream_version(version)
    bases = tuple(base for base in context.bases if base.name not in (name, version))
    records = tuple(record for record in context.records if record.base not in (name, version))
    described = old if context_state(old) is ContextState.CURRENT else replace(old, edits=())
    return replace(
        new, context=encode_context(described, Context(bases, records)) if bases else None
    )


def _with_old_lines(result: RebasedPatch) -> Patch:
    """The new patch, whose findings point into the spec that is still on disk."""
    lines = {edit: result.old.line_of(index) for index, edit in enumerate(result.old.edits)}
    for entry in (entry for entry in result.entries if entry.indexes):
        lines |= dict.fromkeys(entry.steps or (), result.old.line_of(entry.indexes[0]))
    return replace(result.new, edit_lines=tuple(lines.get(edit, 1) for edit in result.new.edits))


def _first_difference(planned: Plan, merged: Workspace) -> str | None:
    """A file that an acceptable plan would not leave as it was merged."""
    patched = MemorySource(planned.patched_files, merged.source)
    paths = sorted({*planned.patched_files, *merged.files}) if planned.ok else []
    return next((path for path in paths if patched.read(path) != merged.file(path).data), None)
