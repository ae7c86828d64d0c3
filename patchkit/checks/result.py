"""What the checks of one plan come to."""

from msgspec import Struct

from patchkit.checks.static.finding import Finding


class WaiverUse(Struct, frozen=True):
    """A waiver whose check has run."""

    place: str  # in its spec
    subject: str  # what it waives, in words
    matched: bool


class CheckResult(Struct, frozen=True, kw_only=True):
    failures: tuple[Finding, ...] = ()
    warnings: tuple[Finding, ...] = ()
    waived: tuple[Finding, ...] = ()
    waivers: tuple[WaiverUse, ...] = ()


def waiver_warnings(*results: CheckResult) -> list[str]:
    """Warn of each waiver that matches in none of these."""
    uses = [use for result in results for use in result.waivers]
    matched = {(use.place, use.subject) for use in uses if use.matched}
    return [
        f"{use.place}: the waiver of {use.subject} matches no finding. "
        "Delete it, unless it is for another release."
        for use in dict.fromkeys(uses)
        if (use.place, use.subject) not in matched
    ]
