"""What the checks of one plan come to."""

from collections.abc import Sequence

from msgspec import Struct

from patchkit.checks.static.finding import Finding


class CheckResult(Struct, frozen=True, kw_only=True):
    failures: tuple[Finding, ...] = ()
    warnings: tuple[Finding, ...] = ()


def sort_out(findings: Sequence[Finding]) -> CheckResult:
    return CheckResult(
        failures=tuple(finding for finding in findings if not finding.is_warning),
        warnings=tuple(finding for finding in findings if finding.is_warning),
    )
