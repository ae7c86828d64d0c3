"""Planning and checking patches on a wheel, which `vendor` and `export` both begin with."""

import re
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from patchkit.checks.result import CheckResult, waiver_warnings
from patchkit.checks.static import Finding
from patchkit.checks.waivers import check_statically
from patchkit.plan.model import Plan, Selection
from patchkit.plan.planner import plan
from patchkit.spec.builds import tags_of
from patchkit.spec.model import PatchSet
from patchkit.tree.interpreter import OWN, find_interpreter
from patchkit.wheels.wheel import Wheel

_MINORS = range(8, 30)


class CheckedPlan(Struct, frozen=True):
    plan: Plan
    checks: CheckResult = CheckResult()
    doubts: tuple[str, ...] = ()

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.checks.failures

    @property
    def warnings(self) -> list[str]:
        return [*self.plan.context_warnings, *waiver_warnings(self.checks), *self.doubts]

    @property
    def ok(self) -> bool:
        return self.plan.ok and not self.findings


def checked_plan(
    patch_set: PatchSet, wheel: Wheel, selection: Selection, checks: bool
) -> CheckedPlan:
    planned = plan(patch_set, wheel, None, selection)
    if not planned.ok:
        return CheckedPlan(planned)
    version, doubts = _python_of(wheel), list[str]()
    if (python := find_interpreter(version)) is None:
        python = replace(OWN, version=min(version, OWN.version))
        name = "python{}.{}".format(*version)
        doubts.append(f"this pin is for {name}, which is not on PATH: {OWN.name} judged its syntax")
    checked = check_statically(planned, wheel, patch_set.target, checks=checks, python=python)
    return CheckedPlan(planned, checked, tuple(doubts))


def _python_of(wheel: Wheel) -> tuple[int, int]:
    """Of the Pythons that can install it, the nearest to patchkit's own."""
    built_for = (re.fullmatch(r"cp3(\d+)\w*", tag.abi) for tag in tags_of(wheel.filename))
    minors = [int(found[1]) for found in built_for if found]
    with suppress(InvalidSpecifier):
        allowed = SpecifierSet(",".join(wheel.headers("Requires-Python")))
        minors = minors or [n for n in _MINORS if any(f"3.{n}.{m}" in allowed for m in (0, 99))]
    return 3, min(minors or _MINORS, key=lambda minor: abs(minor - OWN.version[1]))
