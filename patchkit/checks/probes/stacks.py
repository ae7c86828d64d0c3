"""The trees that probes run on: a release with some of the patches applied."""

from collections.abc import Iterable

from patchkit.errors import RefusalError
from patchkit.plan.model import PatchState, Plan, Selection
from patchkit.plan.planner import plan
from patchkit.plan.selection import all_required
from patchkit.source import Source
from patchkit.spec.model import PatchSet

FrozenOverlay = frozenset[tuple[str, bytes | None]]


def with_requirements(patch_set: PatchSet, names: Iterable[str]) -> frozenset[str]:
    """These patches, and all that they require, however indirectly."""
    patches = {patch.name: patch for patch in patch_set.patches}
    chosen = frozenset(names)
    return chosen.union(*(all_required(name, patches) for name in chosen if name in patches))


class Stacks:
    def __init__(self, patch_set: PatchSet, source: Source, whole: Plan) -> None:
        self._patch_set = patch_set
        self._source = source
        self._version = whole.version
        states = {result.patch.name: result.state for result in whole.patches}
        usable = (PatchState.PENDING, PatchState.PRESENT, PatchState.FIXED_UPSTREAM)
        self.fitting = frozenset(
            name
            for name in states
            if all(states.get(other) in usable for other in with_requirements(patch_set, [name]))
        )
        self._changing = {name for name in self.fitting if states[name] == PatchState.PENDING}
        self._plans = {self.fitting: whole} if whole.ok else {}

    def plan(self, names: frozenset[str]) -> Plan:
        """The plan for those of the patches that fit, or an empty one."""
        names &= self.fitting
        if not names & self._changing:
            return Plan(target=self._patch_set.target.name, version=self._version, patches=())
        if names not in self._plans:
            selection = Selection(
                only=tuple(sorted(names)), skip_parked=True, assume_version=self._version
            )
            self._plans[names] = plan(self._patch_set, self._source, selection=selection)
        if not self._plans[names].ok:
            raise RefusalError(
                f"{', '.join(sorted(names))} cannot be applied without the other patches",
                "Name the patch that it builds on in `requires`.",
            )
        return self._plans[names]

    def before(self, name: str) -> FrozenOverlay:
        return self._overlay(with_requirements(self._patch_set, [name]) - {name})

    def after(self, name: str) -> FrozenOverlay:
        return self._overlay(with_requirements(self._patch_set, [name]))

    def everything(self) -> FrozenOverlay:
        return self._overlay(self.fitting)

    def _overlay(self, names: frozenset[str]) -> FrozenOverlay:
        return frozenset(self.plan(names).patched_files.items())
