"""Checks of meaning: does the patched code still work, and is it still the code that runs?

Each check finds what the patches add to one release. What they add to a new release, less what they
add to the pin, is what the upgrade broke.
"""

from collections import Counter
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from patchkit.checks.meaning.code import Patched
from patchkit.checks.meaning.hidden import check_hidden
from patchkit.checks.static.blame import with_cause
from patchkit.checks.static.finding import Finding

__all__ = ["Patched", "check_meaning"]

CHECKS: tuple[Callable[[Patched], Iterable[Finding]], ...] = (check_hidden,)
"""A new check is a module beside this one, and its function in this list."""


def check_meaning(release: Patched, pin: Patched | None = None) -> tuple[Finding, ...]:
    """What the upgrade from `pin` breaks; without one, warnings of what the patches add."""
    findings: list[Finding] = []
    for check in CHECKS:
        found = list(check(release))
        if pin is None:
            findings += (replace(finding, is_warning=True) for finding in found)
        elif found:
            findings += _without(found, check(pin))
    findings.sort(key=lambda finding: (finding.file, finding.line))
    return tuple(with_cause(_with_code(finding, release), release.plan) for finding in findings)


def _without(found: list[Finding], known: Iterable[Finding]) -> Iterable[Finding]:
    counts = Counter((finding.check, finding.subject) for finding in known)
    for finding in found:
        counts[finding.check, finding.subject] -= 1
        if counts[finding.check, finding.subject] < 0:
            yield finding


def _with_code(finding: Finding, release: Patched) -> Finding:
    line = release.after.files.lines(finding.file)[finding.line - 1 : finding.line]
    return replace(finding, code=b"".join(line).decode(errors="replace").strip())
