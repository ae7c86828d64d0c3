"""Planning and checking patches on a wheel, which `vendor` and `export` both begin with."""

from msgspec import Struct

from patchkit.checks.static import Finding, check_plan
from patchkit.plan.model import Plan, Selection
from patchkit.plan.planner import plan
from patchkit.spec.model import PatchSet
from patchkit.wheels.wheel import Wheel


class CheckedPlan(Struct, frozen=True):
    plan: Plan
    findings: tuple[Finding, ...] = ()

    @property
    def ok(self) -> bool:
        return self.plan.ok and not self.findings


def checked_plan(
    patch_set: PatchSet, wheel: Wheel, selection: Selection, checks: bool
) -> CheckedPlan:
    planned = plan(patch_set, wheel, None, selection)
    if not planned.ok:
        return CheckedPlan(planned)
    findings = check_plan(planned, wheel, patch_set.target, compile_only=not checks)
    return CheckedPlan(planned, findings)
