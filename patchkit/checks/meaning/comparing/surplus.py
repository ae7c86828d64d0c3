"""Subtracts one list of findings from another."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable

from msgspec.structs import replace

from patchkit.checks.meaning.reading.code import Patched
from patchkit.checks.static.finding import Finding

Check = Callable[[Patched], Iterable[Finding]]

# A fault is still the same if its line was reworded or moved to another file, but not both.
_KEYS: tuple[Callable[[Finding], Hashable], ...] = (
    lambda finding: (finding.file, finding.code, finding.message),
    lambda finding: (finding.file, finding.message),
    lambda finding: finding.code,
    lambda finding: finding.file,
)


def surplus(found: Iterable[Finding], known: Iterable[Finding]) -> list[Finding]:
    """Those of `found` that are left when each of `known` has cancelled the one most like it."""
    left, unused = list(found), list(known)
    for key in _KEYS:
        left, unused = _unmatched(left, unused, key), _unmatched(unused, left, key)
    return left


def beyond_pin(check: Check, release: Patched, pin: Patched | None) -> list[Finding]:
    """What the check finds on the release. A fault that the pin has too is only a warning."""
    found = list(map(release.after.quoted, release.once(check)))
    if not found or pin is None:
        return found
    new = surplus(found, map(pin.after.quoted, pin.once(check)))
    old = (each for each in found if each not in new and not each.is_warning)
    return [*new, *(replace(each, upstream=inherited(pin), is_warning=True) for each in old)]


def inherited(pin: Patched) -> str:
    """What stands for upstream's part in a finding that the upgrade did not bring about."""
    return f"Nothing new: the patched {pin.version} has this too"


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
