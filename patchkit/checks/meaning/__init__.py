"""Checks of meaning: does the patched code still work, and is it still the code that runs?

Most checks find what the patches add to one release. What they add to a new release, less what they
add to the pin, is what the upgrade broke.
"""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from patchkit.checks.meaning.comparing.doubts import doubt
from patchkit.checks.meaning.comparing.history import what_upstream_did
from patchkit.checks.meaning.comparing.successors import successor
from patchkit.checks.meaning.comparing.surplus import Check, beyond_pin, inherited, surplus
from patchkit.checks.meaning.reading.code import Patched
from patchkit.checks.meaning.rules.attributes import check_attributes, check_their_attributes
from patchkit.checks.meaning.rules.bypass import check_bypassed
from patchkit.checks.meaning.rules.calls import check_our_calls, check_their_calls
from patchkit.checks.meaning.rules.cycles import check_cycles
from patchkit.checks.meaning.rules.diagnostics import check_type_unions, check_types
from patchkit.checks.meaning.rules.duplicates import check_duplicates
from patchkit.checks.meaning.rules.hidden import check_hidden
from patchkit.checks.meaning.rules.overrides import check_lost_bases, check_overrides
from patchkit.checks.meaning.rules.subclasses import check_subclasses
from patchkit.checks.meaning.rules.typing_only import check_typing_only
from patchkit.checks.meaning.rules.unreachable import check_unreachable
from patchkit.checks.static.blame import placed
from patchkit.checks.static.finding import Finding
from patchkit.checks.static.portable.names import deep_stack
from patchkit.plan.selection import known_version

__all__ = ["Patched", "check_meaning", "explain_static"]

CHECKS: tuple[Check, ...] = (
    check_types,
    check_their_attributes,
    check_their_calls,
    check_overrides,
    check_subclasses,
    check_hidden,
    check_cycles,
    check_typing_only,
    check_unreachable,
    check_duplicates,
)
"""These look at one release. A new check is a module of `rules`, and its function here."""

COMPARISONS: tuple[Callable[[Patched, Patched], Iterable[Finding]], ...] = (
    check_attributes,
    check_type_unions,
    check_our_calls,
    check_lost_bases,
    check_bypassed,
)
"""These have something to say only of a release beside a pin."""


@deep_stack()
def check_meaning(
    release: Patched, pin: Patched | None = None, *, bypass: bool = True
) -> tuple[Finding, ...]:
    """What the upgrade from `pin` breaks; without one, warnings of what the patches add."""
    comparisons = [check for check in COMPARISONS if bypass or check is not check_bypassed]
    found = [each for check in CHECKS for each in beyond_pin(check, release, pin)]
    found += (each for check in comparisons if pin for each in check(release, pin))
    findings: dict[tuple[str, int, str], Finding] = {}
    for each in sorted(found, key=lambda each: (each.file, each.line, each.is_warning)):
        finding = placed(
            release.after.quoted(each), release.plan, release.after.files.read(each.file)
        )
        # Two checks may see one fault.
        first = findings.setdefault(place := (each.file, each.line, each.subject), finding)
        owners = tuple(dict.fromkeys(first.owners + finding.owners))
        findings[place] = replace(first, owners=owners, upstream=first.upstream or finding.upstream)
    if pin is None:
        return tuple(replace(finding, is_warning=True) for finding in findings.values())
    return tuple(_weighed(_explained(f, release, pin), release, pin) for f in findings.values())


@deep_stack()
def explain_static(
    found: Sequence[Finding], on_pin: Sequence[Finding], release: Patched, pin: Patched
) -> list[Finding]:
    """Static findings, with what upstream did. They fail even where the pin has them too."""
    new = surplus(found, on_pin)
    return [
        _explained(each, release, pin) if each in new else replace(each, upstream=inherited(pin))
        for each in found
    ]


def _explained(finding: Finding, release: Patched, pin: Patched) -> Finding:
    if finding.upstream == inherited(pin):
        return finding
    old, new = known_version(pin.version), known_version(release.version)
    name, module = successor(finding, release, pin)
    return replace(
        finding,
        upstream=finding.upstream or what_upstream_did(finding, release, pin),
        new_in=str(new) if old and new and old < new else "",
        renamed_to=name,
        moved_to=module,
    )


def _weighed(finding: Finding, release: Patched, pin: Patched) -> Finding:
    """Make it a warning unless the upgrade is to blame."""
    if finding.is_warning:
        return finding
    on_pin = {patch.name for patch in pin.plan.specs}
    # Blame is a guess where the line is upstream's, and a guess must not excuse a fault.
    is_certain = not on_pin or release.wrote_line(finding.file, finding.line)
    # A parked patch is off the pin for a fault, and this may be that fault.
    if finding.patch and finding.patch not in (*on_pin, *pin.parked) and is_certain:
        hint = f"The patch does not apply to {pin.version}, so this may be no new fault."
        return replace(finding, is_warning=True, hint=hint)
    if reason := doubt(finding, release, pin):
        return replace(finding, is_warning=True, hint=reason)
    return finding
