"""What there is to say about all the releases together."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct

from patchkit.actions.assessment import Assessment, Fit, ReleaseResult
from patchkit.checks.probes.model import Verdict
from patchkit.report.assessment.items import items_of, notes_of, title_of
from patchkit.report.remark import Level

Cell = tuple[str, Level]
_BLANK = ("-", Level.LEFT_OUT)


class ResultTable(Struct, frozen=True):
    """Patches against releases. Neighbouring releases that fare alike share a column."""

    headings: list[str]
    rows: dict[str, list[Cell]]


def table_of(assessment: Assessment) -> ResultTable | None:
    if assessment.command != "gate" or len(assessment.releases) < 2:
        return None
    headings, columns = [], []
    for column, group in groupby(assessment.releases, _column):
        headings.append(_span(list(group)))
        columns.append(column)
    names = dict.fromkeys(name for column in columns for name in column)
    return ResultTable(
        headings, {name: [each.get(name, _BLANK) for each in columns] for name in names}
    )


def _column(release: ReleaseResult) -> dict[str, Cell]:
    return {item.name: (item.status, item.level) for item in items_of(release)}


def _span(releases: Sequence[ReleaseResult]) -> str:
    first, *rest = (release.label for release in releases)
    return f"{first}..{rest[-1]}" if rest else first


def stretches(assessment: Assessment) -> Iterator[tuple[ReleaseResult, list[tuple[str, str]]]]:
    """The releases to show in full, with their notes. One stands for the next that fare alike."""
    for _, group in groupby(assessment.releases, _outline):
        first, *rest = group
        notes = notes_of(first)
        if rest:
            notes.append(("the same result", ", ".join(release.label for release in rest)))
            if added := sorted({*rest[-1].new_requirements} - {*first.new_requirements}):
                notes.append((f"more requirements by {rest[-1].label}", ", ".join(added)))
        yield first, notes


def _outline(release: ReleaseResult) -> object:
    """All that is said of an upgrade but the details, which differ in every release."""
    if not release.is_upgrade:
        return release
    items = [
        (
            item.name,
            item.status,
            item.evidence,
            [(remark.lines[0], remark.about) for remark in item.remarks],
        )
        for item in items_of(release)
    ]
    return release.base, release.unchecked, items


def milestone_sentences(assessment: Assessment) -> list[str]:
    sentences = []
    for each in assessment.milestones:
        events = [f"first breaks on {each.breaks}"] * bool(each.breaks)
        events += [f"is first absorbed by {each.absorbed}"] * bool(each.absorbed)
        sentences.append(f"{each.name} {' and '.join(events)}.")
    return sentences


def conclusion(assessment: Assessment) -> tuple[str, Level]:
    releases, code = assessment.releases, assessment.exit_code
    if assessment.command == "gate":
        groups = groupby(releases, lambda release: release.exit_code)
        spans = [_span(list(group)) for found, group in groups if found == code]
        listed = f"{releases[0].plan.target} {', '.join(spans)}"
    else:
        listed = ", ".join(title_of(release) for release in releases if release.exit_code == code)
    if code == 1:
        return f"Failed: {listed}.", Level.BAD
    if code:
        return f"Undecided, because something could not run: {listed}.", Level.UNKNOWN
    gaps = any(release.unchecked or _has_unproven_patch(release) for release in releases)
    return f"Passed{', as far as checked' * gaps}: {listed}.", Level.GOOD


def _has_unproven_patch(release: ReleaseResult) -> bool:
    return any(
        patch.verdict == Verdict.NO_PROBE or patch.fit in (Fit.SKIPPED, Fit.PARKED)
        for patch in release.patches
    )
