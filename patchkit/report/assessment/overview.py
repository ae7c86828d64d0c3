"""What there is to say about all the releases together."""

from itertools import groupby

from msgspec import Struct

from patchkit.actions.assessment import Assessment, Fit, ReleaseResult
from patchkit.checks.probes.model import Verdict
from patchkit.report.assessment.entries import Level, entries_of, title_of

Cell = tuple[str, Level]
_BLANK = ("-", Level.LEFT_OUT)


class Table(Struct, frozen=True):
    """Patches against releases. Neighbouring releases that fare alike share a column."""

    headings: list[str]
    rows: dict[str, list[Cell]]


def table_of(assessment: Assessment) -> Table | None:
    if assessment.command != "gate" or len(assessment.releases) < 2:
        return None
    headings, columns = [], []
    for column, group in groupby(assessment.releases, _column):
        first, *rest = (release.label for release in group)
        headings.append(f"{first}..{rest[-1]}" if rest else first)
        columns.append(column)
    names = dict.fromkeys(name for column in columns for name in column)
    return Table(headings, {name: [each.get(name, _BLANK) for each in columns] for name in names})


def _column(release: ReleaseResult) -> dict[str, Cell]:
    return {entry.name: (entry.status, entry.level) for entry in entries_of(release)}


def milestone_sentences(assessment: Assessment) -> list[str]:
    sentences = []
    for each in assessment.milestones:
        events = [f"first breaks on {each.breaks}"] * bool(each.breaks)
        events += [f"is first absorbed by {each.absorbed}"] * bool(each.absorbed)
        sentences.append(f"{each.name} {' and '.join(events)}.")
    return sentences


def conclusion(assessment: Assessment) -> tuple[str, Level]:
    releases, code = assessment.releases, assessment.exit_code
    named = [title_of(release) for release in releases if release.exit_code == code]
    listed = ", ".join(named) if len(named) < 5 else f"{len(named)} of {len(releases)} releases"
    if code == 1:
        return f"Failed: {listed}.", Level.BAD
    if code:
        return f"Undecided, because something could not run: {listed}.", Level.UNKNOWN
    gaps = any(release.unchecked or _has_unproven_patch(release) for release in releases)
    return f"Passed{', as far as checked' * gaps}: {listed}.", Level.GOOD


def _has_unproven_patch(release: ReleaseResult) -> bool:
    return any(
        patch.verdict == Verdict.NO_PROBE or patch.fit == Fit.SKIPPED for patch in release.patches
    )
