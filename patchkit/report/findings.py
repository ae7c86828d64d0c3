"""The findings of the checks, as remarks and as the end of an authoring command's report."""

from pathlib import Path

from patchkit.checks.result import CheckResult
from patchkit.checks.static import Finding
from patchkit.checks.waivers import STATIC_CHECKS
from patchkit.report.plan_text import finding_lines, waived_lines
from patchkit.report.remark import Level, Remark
from patchkit.report.room import shortened, unshown_lines
from patchkit.report.text import spaced, warning_lines

_MOST_LINES = 40


def finding_remark(finding: Finding) -> Remark:
    level, kind = (Level.NOTICE, "warning") if finding.is_warning else (Level.BAD, "failed check")
    if finding.waived_because:
        level, kind = Level.GOOD, "waived finding"
    return Remark(
        level,
        finding_lines(finding),
        Path(finding.spec_file) if finding.spec_file else None,
        finding.spec_line,
        kind=kind,
        brief=finding_lines(finding, brief=True),
        about=(finding.check, finding.file, finding.subject),
    )


def check_lines(checks: CheckResult, *, verbose: bool) -> list[str]:
    """For the commands that write specs, which no finding stops."""
    remarks = list(map(finding_remark, (*checks.failures, *checks.warnings)))
    if verbose:
        remarks += map(finding_remark, checks.waived)
        blocks = [list(remark.lines) for remark in remarks]
    else:
        shown = shortened(remarks, _MOST_LINES)
        rest = unshown_lines(remarks, shown) + waived_lines(checks.waived, "--verbose")
        blocks = [*shown.values(), rest]
    if checks.failures:
        is_static = any(f.check in STATIC_CHECKS or not f.can_be_waived for f in checks.failures)
        who = "`apply`" if is_static else "`gate`"
        blocks.append(warning_lines(f"{who} refuses a patch that fails these checks"))
    return spaced(*blocks)
