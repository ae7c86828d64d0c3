"""Carrying every patch in an upgrade, from where the last pass and a person have left it."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace
from packaging.version import Version

from patchkit.actions.carrying import Run, blockers, waiting_for, with_entries
from patchkit.actions.rebase_result import RebasedPatch
from patchkit.edits.guide import Guide
from patchkit.edits.workspace import Workspace
from patchkit.errors import InputError, RefusalError
from patchkit.merging.follow import Follower
from patchkit.plan.selection import all_required, in_order, is_for, known_version
from patchkit.progress import Progress
from patchkit.rebasing.advice import Advice, advice_on
from patchkit.rebasing.disputes import disputes_in
from patchkit.rebasing.entries import Entry, Fate
from patchkit.rebasing.forms import needed_edits
from patchkit.rebasing.layers import Layer, given_up, stacked, without, without_outlived
from patchkit.rebasing.markers import Dispute, linked
from patchkit.rebasing.patch import Carrier
from patchkit.rebasing.regions import regions_of
from patchkit.rebasing.work import Job
from patchkit.source import Source
from patchkit.spec.lock import pins_of
from patchkit.spec.model import Edit, Patch


class Carried(Struct, frozen=True):
    patches: tuple[RebasedPatch, ...]
    layers: tuple[Layer, ...]
    merged: Workspace  # the new release with all of the layers
    disputes: dict[Dispute, Advice]


class UpgradeCarrying(Run):
    def __init__(self, target: str, job: Job, work_tree: Path, progress: Progress) -> None:
        super().__init__(target, job, progress)
        self._work_tree = work_tree
        self._layers: Mapping[str, Layer] = {}
        self._parked: Mapping[str, str] = {}
        self._given_up: Mapping[str, set[int] | None] = {}
        self._stuck: list[tuple[Carrier, Sequence[Entry]]] = []

    def _open(self, job: Job) -> Source:
        """A folder is packed, since it is to be pinned."""
        return self.store.open_wheel(self.patch_set, job.to)

    def carried(
        self,
        layers: Sequence[Layer],
        parked: Mapping[str, str],
        given_up: Mapping[str, set[int] | None],
    ) -> Carried:
        """A patch that has a layer goes on from that, and any other from its spec."""
        self._layers, self._stuck = {layer.name: layer for layer in layers}, []
        self._parked, self._given_up = parked, given_up
        results = tuple(self.carry_all())
        layers = tuple(Layer(r.old.name, r.old.edits, r.entries) for r in results if r.entries)
        merged = stacked(self.new, layers)[-1]
        return Carried(results, layers, merged, self._disputes(merged))

    def is_recorded(self, result: RebasedPatch) -> bool:
        return super().is_recorded(result) and is_for(result.new, self.new.version)

    def _disputes(self, merged: Workspace) -> dict[Dispute, Advice]:
        """Those of every patch, but for one that disputes the same rows as an earlier patch."""
        shown: dict[Dispute, Advice] = {}
        for carrier, entries in self._stuck:
            own = disputes_in(carrier.patch.name, regions_of(carrier, entries, merged), merged)
            covered = (dispute for dispute in own if any(map(dispute.overlaps, shown)))
            hidden = {other for dispute in covered for other in linked(dispute, list(own))}
            shown |= advice_on({d: own[d] for d in own if d not in hidden}, carrier)
        return shown

    def _as_tried(self, patch: Patch) -> Patch:
        """A patch that was parked before gets another try, unless it is parked again."""
        awake = replace(patch, parked="", parked_at=None)
        if patch.name not in self._parked or not is_for(awake, self.new.version):
            return awake if self.owns(patch) else patch
        self._require_own(patch)
        base = patch.parked_at or str(known_version(self.base.version))
        if Version(base) >= (known_version(self.new.version) or Version(base)):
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
            follower = Follower(base.source, self.new)
        carrier = Carrier(patch, base, new, follower)
        try:
            layer = layer or Layer(patch.name, patch.edits, tuple(carrier.entries()))
        except RefusalError as error:
            hint = f"Correct the spec, or leave it behind with --park {patch.name}."
            raise RefusalError(error.message, hint) from error
        layer = without(layer, indexes, new)
        if any(entry.fate is Fate.CONFLICT for entry in layer.entries):
            pins = (pin for pin in pins_of(self.patch_set) if is_for(patch, pin.version))
            layer = without_outlived(layer, [base.source, *map(self.store.pinned, pins)])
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
                f"Undo that, and make the change in {self._work_tree} instead.",
            )
        return None

    def _own_base(self, patch: Patch, below: Patch | None = None) -> Workspace:
        """The release that a parked patch still fits, as it or one that it requires finds that."""
        by_name = {other.name: other for other in self.patch_set.patches}
        base = Workspace(self.store.open(self.patch_set, patch.parked_at))
        for other in in_order(by_name[name] for name in all_required(patch.name, by_name)):
            if below and other.name == below.name:
                break
            base.make(other.edits if is_for(other, patch.parked_at) else (), Guide.of(other))
        return base

    def _edits(self, result: RebasedPatch, pins: Mapping[str, Workspace]) -> Sequence[Edit]:
        """A parked patch is tried again on its own base, which what it requires must still fit."""
        patch, by_name = result.old, {other.name: other for other in self.patch_set.patches}
        if not self.owns(patch):
            return patch.edits
        pins = dict(pins)
        for other in map(self._as_tried, self.patch_set.patches):
            if other.parked_at and patch.name in all_required(other.name, by_name):
                pins.setdefault(other.parked_at, self._own_base(other, patch))
        edits = super()._edits(result, pins)
        return (
            needed_edits(edits, pins.values(), self._starts[patch.name], Guide.of(patch)) or edits
        )
