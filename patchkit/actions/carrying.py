"""The pass over every patch that `rebase` and `upgrade` share. `--continue` makes it again."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace
from packaging.version import Version

from patchkit.actions.authoring import is_own, unpatched
from patchkit.actions.lock import recorded
from patchkit.actions.rebase_result import RebasedPatch, RebaseState
from patchkit.capturing.revise import files_of
from patchkit.edits.guide import Guide
from patchkit.edits.workspace import Workspace
from patchkit.errors import InputError, RefusalError
from patchkit.merging.follow import Follower
from patchkit.plan.model import PatchState, Selection
from patchkit.plan.selection import all_required, in_order, is_for, known_version, left_out
from patchkit.plan.stack import validate_patch
from patchkit.progress import Progress
from patchkit.rebasing.contexts import Release
from patchkit.rebasing.entries import Entry, Fate
from patchkit.rebasing.forms import edits_for
from patchkit.rebasing.work import Job
from patchkit.source import MemorySource, Source
from patchkit.spec.builds import public
from patchkit.spec.load import load_patch_set
from patchkit.spec.lock import Pin, model_pins, most_alike, pins_of
from patchkit.spec.model import Edit, Patch, PatchSet
from patchkit.spec.write import in_spec_order, spec_text
from patchkit.wheels.address import public_url, read_address
from patchkit.wheels.store import Lookup, WheelStore
from patchkit.wheels.wheel import Wheel

_BY_A_PERSON = (Fate.CONFLICT, Fate.RESOLVED)


class Run(ABC):
    """What `rebase` and `upgrade` share: the two releases, the order, and the new specs."""

    def __init__(self, target: str, job: Job, progress: Progress) -> None:
        lookup = Lookup(index_url=job.index_url, pre=job.pre, assume_version=job.assume_version)
        self.patch_set, self.store = (
            load_patch_set(target, job.patches),
            WheelStore(progress, lookup),
        )
        new = self._open(job)
        self.new: Source = MemorySource({}, unpatched(new), job.assume_version)
        self._version = known_version(self.new.version)
        # A checkout keeps the version of the last release long after its code has moved on.
        is_release = new.is_release if isinstance(new, Wheel) else job.assume_version
        self.release = self._version if is_release else None
        base = self._base(job, new)
        self.job = replace(
            job,
            to=_lasting(job.to, new),
            base=_lasting(job.base, base),
            index_url=job.index_url and public_url(job.index_url),
        )
        self.base, self.opened = unpatched(base), (base, new)
        self._follower = Follower(self.base, self.new)
        self._starts: dict[str, Workspace] = {}  # the new release, as each patch finds it

    def _open(self, job: Job) -> Source:
        return self.store.open(self.patch_set, Path(job.tree) if job.tree else job.to)

    def _base(self, job: Job, new: Source) -> Source:
        """By default the pin below the new release, even once that has been pinned too."""
        pins = pins_of(self.patch_set)
        if same := [pin for pin in pins if job.base == pin.label]:
            return self.store.pinned(same[0])
        if job.base:
            return self.store.open(self.patch_set, job.base)
        if not pins:
            name = self.patch_set.target.name
            raise InputError(f"{name} has no pin", "Give --base the release that the specs fit.")
        build = new.known_pin() if isinstance(new, Wheel) else None
        version = self._version
        below = [pin for pin in pins if version is None or public(pin.version) <= version]
        below = model_pins([pin for pin in below if not self._is_replaced(pin, build)])
        below = below or model_pins(pins, str(version) if version else None)
        return self.store.pinned(most_alike(below, build) if build else below[0])

    def _is_replaced(self, pin: Pin, build: Pin | None) -> bool:
        """Whether the pin is the new release, or a build of it that cannot be its base."""
        if build and pin.sha256 == build.sha256:
            return True
        return known_version(pin.version) == self.release and not (build and build.address)

    def carry_all(self) -> list[RebasedPatch]:
        patches = tuple(map(self._as_tried, self.patch_set.patches))
        selection = Selection(assume_version=self.job.assume_version)
        excluded = left_out(replace(self.patch_set, patches=patches), self.new.version, selection)
        by_name = {patch.name: patch for patch in self.patch_set.patches}
        paths = files_of([edit for patch in self.patch_set.patches for edit in patch.edits])
        for source in (self.base, self.new):
            source.prefetch(paths)
        base, new, results = Workspace(self.base), Workspace(self.new), list[RebasedPatch]()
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
            if is_for(result.old, self.base.version):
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
        if not self.owns(patch):
            raise RefusalError(
                f"{patch.name} does not fit as it is, and is one of the shipped patches",
                f"Upgrade patchkit, or copy {patch.folder} among your own patches.",
            )

    def owns(self, patch: Patch) -> bool:
        return is_own(patch, self.job.patches)

    def rewrite(self, results: Sequence[RebasedPatch], pins: Sequence[Pin]) -> list[RebasedPatch]:
        """The specs that fit the new release, and give these pins what they got."""
        others = {
            pin.label: Workspace(self.store.pinned(pin)) for pin in pins if not self._is_new(pin)
        }
        rewritten = []
        for result in results:
            own = {n: pin for n, pin in others.items() if is_for(result.old, pin.source.version)}
            rewritten.append(self._rewrite_patch(result, own) if result.entries else result)
            guide = Guide.of(result.old)
            others |= {v: pin.after(result.old.edits, guide) or pin for v, pin in own.items()}
        return rewritten

    def _is_new(self, pin: Pin) -> bool:
        new = self.opened[1]
        if isinstance(new, Wheel):
            return new.known_pin().replaces(pin)
        return Version(pin.version) == self.release

    def with_contexts(
        self, results: Sequence[RebasedPatch], releases: Sequence[Release], *, with_pins: bool
    ) -> tuple[list[RebasedPatch], list[str]]:
        """Record these releases, so that `apply` takes what has been settled; and warn."""
        patch_set = replace(
            self.patch_set_of(results), roots=self.patch_set.roots if with_pins else ()
        )
        own = [result.new for result in results if self.is_recorded(result)]
        patches, warnings = recorded(patch_set, own, self.store, releases)
        by_name = {patch.name: patch for patch in patches}
        return [replace(r, new=by_name.get(r.new.name, r.new)) for r in results], warnings

    def is_recorded(self, result: RebasedPatch) -> bool:
        return bool(result.entries) and self.owns(result.old)

    def patch_set_of(self, results: Sequence[RebasedPatch]) -> PatchSet:
        return replace(self.patch_set, patches=tuple(result.new for result in results))

    def _edits(self, result: RebasedPatch, pins: Mapping[str, Workspace]) -> Sequence[Edit]:
        start = self._starts[result.old.name]
        return edits_for(result.old, result.entries, pins, start, self.release)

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
        release, was = self.release, known_version(self.base.version)
        if release is None or release.is_prerelease or (was and was >= release):
            return None
        later = (
            p for p in pins.values() if (known_version(p.source.version) or release) >= release
        )
        is_undone = any(pin.attempt(edit).is_pending for pin in later for edit in patch.edits)
        return str(release) if self.owns(patch) and not is_undone else None


def _lasting(which: str | None, opened: Source) -> str | None:
    """As it is saved: with no login, and with no branch or `latest`, which may move."""
    if not (which and isinstance(opened, Wheel)):
        return which
    if (address := read_address(which)).is_url:
        return opened.address
    return f"{opened.version}:{address.build}".rstrip(":") if address.place == "latest" else which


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
