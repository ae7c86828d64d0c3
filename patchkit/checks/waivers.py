"""Waivers: a spec may excuse a finding of its own patch."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from patchkit.checks.result import CheckResult, WaiverUse
from patchkit.checks.static import check_plan
from patchkit.checks.static.finding import Finding
from patchkit.plan.model import PatchState, Plan
from patchkit.source import Source
from patchkit.spec.model import Patch, Target, Waiver
from patchkit.spec.releases import includes
from patchkit.tree.interpreter import Interpreter

STATIC_CHECKS = ("names", "imports")  # that can be waived


def check_statically(
    plan: Plan, source: Source, target: Target, *, checks: bool, python: Interpreter | None = None
) -> CheckResult:
    """Run the static checks, or without `checks`, only compile."""
    findings = check_plan(plan, source, target, compile_only=not checks, python=python)
    return with_waivers(findings, plan, lambda check: checks and check in STATIC_CHECKS)


def with_waivers(
    findings: Sequence[Finding],
    plan: Plan,
    has_run: Callable[[str], bool],
    unreported: Callable[[], Iterable[Finding]] = tuple,
) -> CheckResult:
    """Sort the findings into those that fail, that warn, and that a waiver covers.

    `unreported` gives what was found and left out. A waiver of one of those is still in use.
    """
    patches = [
        each.patch
        for each in plan.patches
        if each.state in (PatchState.PENDING, PatchState.APPLIED)
    ]
    waivers = [
        (patch, index, waiver)
        for patch in patches
        for index, waiver in enumerate(patch.waivers)
        if includes(waiver.releases, plan.version)
    ]
    marked = []
    for finding in findings:
        reasons = (waiver.reason for patch, _, waiver in waivers if _covers(patch, waiver, finding))
        marked.append(replace(finding, waived_because=next(reasons, "")))
    # A file that does not compile hides its other faults.
    compiles = all(finding.check != "compile" for finding in findings)
    uses = [
        WaiverUse(
            f"{patch.spec_path}:{patch.line_of_waiver(index)}",
            f"`{waiver.name}` in {waiver.file} ({waiver.check})",
            any(_covers(patch, waiver, finding) for finding in findings)
            or any(_covers(patch, waiver, finding) for finding in unreported()),
            tuple(dict.fromkeys(each.scope for each in findings if _covers(patch, waiver, each))),
        )
        for patch, index, waiver in waivers
        if compiles and has_run(waiver.check)
    ]
    standing = [finding for finding in marked if not finding.waived_because]
    return CheckResult(
        failures=tuple(finding for finding in standing if not finding.is_warning),
        warnings=tuple(finding for finding in standing if finding.is_warning),
        waived=tuple(finding for finding in marked if finding.waived_because),
        waivers=tuple(uses),
    )


def _covers(patch: Patch, waiver: Waiver, finding: Finding) -> bool:
    """A finding that names no patch may be any patch's."""
    same = (waiver.check, waiver.file, waiver.name) == (
        finding.check,
        finding.file,
        finding.subject,
    )
    is_in_scope = waiver.scope in (None, finding.scope)
    return same and is_in_scope and finding.patch in ("", patch.name) and finding.can_be_waived
