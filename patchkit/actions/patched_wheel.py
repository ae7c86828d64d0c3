"""Planning and checking patches on a wheel, which `vendor` and `export` both begin with."""

from msgspec import Struct

from patchkit.checks.result import CheckResult, waiver_warnings
from patchkit.checks.static import Finding
from patchkit.checks.waivers import check_statically
from patchkit.plan.model import Plan, Selection
from patchkit.plan.planner import plan
from patchkit.spec.model import PatchSet
from patchkit.wheels.wheel import Wheel


class CheckedPlan(Struct, frozen=True):
    plan: Plan
    checks: CheckResult = CheckResult()

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.checks.failures

    @property
    def warnings(self) -> list[str]:
        return self.plan.context_warnings + waiver_warnings(self.checks)

    @property
    def ok(self) -> bool:
        return self.plan.ok and not self.findings


def checked_plan(
    patch_set: PatchSet, wheel: Wheel, selection: Selection, checks: bool
) -> CheckedPlan:
    planned = plan(patch_set, wheel, None, selection)
    if not planned.ok:
        return CheckedPlan(planned)
    return CheckedPlan(planned, check_statically(planned, wheel, patch_set.target, checks=checks))
