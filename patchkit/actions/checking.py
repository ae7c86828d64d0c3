"""Every check of a plan, for the commands that have time for the checks of meaning."""

from collections.abc import Iterable
from functools import cache

from msgspec.structs import replace

from patchkit.checks.meaning import Patched, check_meaning, explain_static
from patchkit.checks.probes.stacks import Stacks, with_requirements
from patchkit.checks.result import CheckResult
from patchkit.checks.static import Finding, check_plan
from patchkit.checks.waivers import STATIC_CHECKS, check_statically, with_waivers
from patchkit.errors import RefusalError
from patchkit.plan.model import Plan
from patchkit.plan.planner import plan
from patchkit.source import Source
from patchkit.spec.model import Patch, PatchSet, Target
from patchkit.spec.write import with_lines

_COMPARING_CHECKS = ("bypass",)  # which find nothing without a pin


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
            parked = {patch.name for patch in self._patch_set.patches if patch.parked}
            self._last = names, Patched(self._fitting(names), self.source, package, parked)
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
    if not (checks and planned.changes):
        return check_statically(planned, source, target, checks=checks)
    static = check_plan(planned, source, target)
    release = Patched(planned, source, target.import_name)
    pin = base.patched_like(planned) if base else None
    findings = list(static)
    if static and base and pin:
        findings = explain_static(static, check_plan(pin.plan, base.source, target), release, pin)
    findings += _beside(static, check_meaning(release, pin))
    # The waiver of a finding that the pin has too is still in use: `verify` needs it.
    unsubtracted = cache(lambda: _beside(static, check_meaning(release)) if pin else [])
    idle = () if pin else _COMPARING_CHECKS
    return with_waivers(findings, planned, lambda check: check not in idle, unsubtracted)


def _beside(static: Iterable[Finding], meaning: Iterable[Finding]) -> list[Finding]:
    """The findings of meaning that repeat no static one.

    None keeps the name of a static check, or `apply` would take its waiver for unused.
    """
    known = set(map(_fault, static))
    new = (finding for finding in meaning if _fault(finding) not in known)
    return [replace(each, check="types") if each.check in STATIC_CHECKS else each for each in new]


def _fault(finding: Finding) -> tuple[str, int, str]:
    return finding.file, finding.line, finding.subject.rpartition(".")[2]


def as_written(planned: Plan, patches: Iterable[Patch]) -> Plan:
    """The plan with the lines that these specs will have, for findings to point to."""
    written = {patch.name: with_lines(patch) for patch in patches}
    results = (replace(r, patch=written.get(r.patch.name, r.patch)) for r in planned.patches)
    return replace(planned, patches=tuple(results))
