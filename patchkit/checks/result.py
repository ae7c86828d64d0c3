"""What the checks of one plan come to."""

from msgspec import Struct

from patchkit.checks.static.finding import Finding


class WaiverUse(Struct, frozen=True):
    """A waiver whose check has run."""

    place: str  # in its spec
    subject: str  # what it waives, in words
    matched: bool
    scopes: tuple[str, ...] = ()  # of the findings that it covers


class CheckResult(Struct, frozen=True, kw_only=True):
    failures: tuple[Finding, ...] = ()
    warnings: tuple[Finding, ...] = ()
    waived: tuple[Finding, ...] = ()
    waivers: tuple[WaiverUse, ...] = ()


def waiver_warnings(*results: CheckResult) -> list[str]:
    """Warn of each waiver that matches in none of these, or in several scopes of one."""
    uses = [use for result in results for use in result.waivers]
    matched = {(use.place, use.subject) for use in uses if use.matched}
    unused = (
        f"{use.place}: the waiver of {use.subject} matches no finding. "
        "Delete it, or if it is for other releases, name them in its `releases`."
        for use in uses
        if (use.place, use.subject) not in matched
    )
    wide = (
        f"{use.place}: the waiver of {use.subject} covers findings in several scopes: "
        f"{', '.join(scope or 'the top level' for scope in use.scopes)}. "
        "Give each its own waiver, with `scope`."
        for use in uses
        if len(use.scopes) > 1
    )
    return list(dict.fromkeys([*unused, *wide]))
