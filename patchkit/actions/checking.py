"""Every check of a plan, for the commands that have time for the checks of meaning."""

from msgspec.structs import replace

from patchkit.checks.meaning import Patched, check_meaning, explained
from patchkit.checks.probes.stacks import Stacks, with_requirements
from patchkit.checks.result import CheckResult, sort_out
from patchkit.checks.static import check_plan
from patchkit.errors import RefusalError
from patchkit.plan.model import Plan
from patchkit.plan.planner import plan
from patchkit.source import Source
from patchkit.spec.model import PatchSet, Target


class Baseline:
    """The release that upgrades start from. It is read once, however many are compared with it."""

    def __init__(self, patch_set: PatchSet, source: Source) -> None:
        self._patch_set, self.source = patch_set, source
        self._last: tuple[frozenset[str], Patched] | None = None

    def patched_like(self, upgrade: Plan) -> Patched:
        """With those of the upgrade's patches that are for this release and fit it."""
        names = with_requirements(self._patch_set, (patch.name for patch in upgrade.specs))
        if self._last is None or self._last[0] != names:
            package = self._patch_set.target.import_name
            self._last = names, Patched(self._fitting(names), self.source, package)
        return self._last[1]

    def _fitting(self, names: frozenset[str]) -> Plan:
        patches = tuple(patch for patch in self._patch_set.patches if patch.name in names)
        chosen = replace(self._patch_set, patches=patches)
        stacks = Stacks(chosen, self.source, plan(chosen, self.source))
        try:
            return stacks.plan(stacks.fitting)
        except RefusalError:
            return stacks.plan(frozenset())


def check_fully(
    planned: Plan, source: Source, target: Target, base: Baseline | None = None, *, checks: bool
) -> CheckResult:
    """Run the static checks and those of meaning, or without `checks`, only compile."""
    findings = list(check_plan(planned, source, target, compile_only=not checks))
    if checks and planned.changes:
        release = Patched(planned, source, target.import_name)
        known = {(each.file, each.line, each.subject) for each in findings}
        pin = base.patched_like(planned) if base else None
        findings = [explained(each, release, pin) if pin else each for each in findings]
        found = check_meaning(release, pin)
        findings += (each for each in found if (each.file, each.line, each.subject) not in known)
    return sort_out(findings)
