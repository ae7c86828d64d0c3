"""Subtracts one list of findings from another."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable

from patchkit.checks.meaning.code import Patched
from patchkit.checks.static.finding import Finding

Check = Callable[[Patched], Iterable[Finding]]

# Code and messages change between releases, so they only choose among findings of one subject.
_KEYS: tuple[Callable[[Finding], Hashable], ...] = (
    lambda finding: (finding.file, finding.code, finding.message),
    lambda finding: finding.message,
    lambda finding: finding.code,
    lambda finding: None,
)


def surplus(found: Iterable[Finding], known: Iterable[Finding]) -> list[Finding]:
    """Those of `found` that are left when each of `known` has cancelled the one most like it."""
    left, unused = list(found), list(known)
    for key in _KEYS:
        left, unused = _unmatched(left, unused, key), _unmatched(unused, left, key)
    return left


def beyond_pin(check: Check, release: Patched, pin: Patched | None) -> list[Finding]:
    """What the check finds on the release and not on the pin, which is read only if need be."""
    found = release.found_by(check)
    return surplus(found, pin.found_by(check)) if found and pin else found


def _unmatched(
    findings: list[Finding], others: list[Finding], key: Callable[[Finding], Hashable]
) -> list[Finding]:
    def identity(finding: Finding) -> Hashable:
        return finding.check, finding.subject, finding.is_warning, key(finding)

    counts, left = Counter(map(identity, others)), []
    for finding in findings:
        counts[identity(finding)] -= 1
        if counts[identity(finding)] < 0:
            left.append(finding)
    return left
