"""An assessment for people at a terminal, or reading a log."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from patchkit.actions.assessment import Assessment, ReleaseResult
from patchkit.plan.selection import known_version
from patchkit.report.assessment.items import Item, items_of, spec_to_edit, title_of
from patchkit.report.assessment.overview import (
    ResultTable,
    conclusion,
    milestone_sentences,
    stretches,
    table_of,
)
from patchkit.report.plan_text import waived_lines
from patchkit.report.remark import Level, Remark, tally
from patchkit.report.room import clipped, cut, height, shortened, unshown_lines
from patchkit.report.text import (
    command_line,
    faint,
    next_lines,
    notable,
    prose,
    short_path,
    spaced,
    strong,
    warning_lines,
)
from patchkit.report.tree import folder_names
from patchkit.wheels.address import is_release

MOST_LINES = 90  # which leaves the lines of progress some room below 100
_ASIDE_LINES, _ASIDE_CHARACTERS = 7, 300  # of a list of notes or warnings, and of one of them
_URGENT_LINES = 24  # that failures and warnings keep, however many patches there are
_JOINING_LINES = 5  # the blank ones around the body, and its count of what is not shown
_TABLE_WIDTH = 80


def assessment_lines(
    assessment: Assessment,
    flags: Sequence[str] = (),
    *,
    verbose: bool = False,
    advises: bool = True,
) -> list[str]:
    """The report, shortened if it is long. `flags` are repeated in the commands it suggests."""
    top = prose(folder_names(assessment.patch_folders), faint("patches: "))
    sections = [_Section(release, notes) for release, notes in stretches(assessment)]
    table = table_of(assessment)
    milestones = _milestone_lines(assessment) if table else []
    waived = [finding for section in sections for finding in section.release.checks.waived]
    warnings = warning_lines(*assessment.warnings)
    counted = [] if verbose else waived_lines(waived, "--verbose")
    sentence, level = conclusion(assessment)
    advice = list(_advice_lines(assessment) if advises else _retirement_lines(assessment))
    commands = next_lines(_next_commands(assessment, flags) if advises else ())

    whole = spaced(
        top,
        *(section.whole(verbose) for section in sections),
        list(_table_lines(table))[1:] if table else [],
        milestones,
        counted + warnings,
        [level.style(sentence), *advice, *commands],
    )
    if verbose or (len(whole) <= MOST_LINES and height(whole) <= MOST_LINES):
        return whole

    top = cut(top, _ASIDE_LINES)
    end = spaced(
        cut(milestones, _ASIDE_LINES),
        counted + cut([clipped(line, _ASIDE_CHARACTERS) for line in warnings], _ASIDE_LINES),
        [level.style(sentence), *cut(advice, _ASIDE_LINES), *commands],
    )
    room = MOST_LINES - height(spaced(top, end)) - _JOINING_LINES
    return spaced(top, _short_body(sections, table, room), end)


class _Section:
    """One release, which may stand for the next ones too."""

    def __init__(self, release: ReleaseResult, notes: Sequence[tuple[str, str]]) -> None:
        self.release, self.items = release, items_of(release)
        self.remarks = [remark for item in self.items for remark in item.remarks]
        self.notes = [row for label, text in notes for row in prose(text, f"  {notable(label)}: ")]
        base = f", against the pin {release.base}" if release.base else ""
        folder = f" in {short_path(release.origin)}" if isinstance(release.origin, Path) else ""
        self.title = strong(title_of(release)) + faint(folder + base)

    def whole(self, with_waived: bool) -> list[str]:
        lines = [self.title]
        for item in self.items:
            lines.append(_item_line(item))
            lines += (line for text in item.evidence for line in prose(text, "    "))
        remarks = (each for each in self.remarks if with_waived or each.level > Level.GOOD)
        worst_first = sorted(remarks, key=lambda remark: -remark.level)
        return spaced(lines + self.notes, *(list(remark.lines) for remark in worst_first))

    def summary(self, room: int) -> list[str]:
        """A line for each item. If they are too many, for the worst, and a count of the rest."""
        notes = cut([clipped(note, _ASIDE_CHARACTERS) for note in self.notes], _ASIDE_LINES)
        room -= 1 + height(notes)
        worst = sorted(range(len(self.items)), key=lambda index: -self.items[index].level)
        kept = len(worst) if len(worst) <= room else max(room - 1, 0)
        lines = [self.title]
        for item in (self.items[index] for index in sorted(worst[:kept])):
            lines.append(
                _item_line(item) + (faint(f" ({tally(item.remarks)})") if item.remarks else "")
            )
        if rest := [self.items[index].status for index in worst[kept:]]:
            lines.append(faint(f"  ... and {len(rest)} more: {_counted(rest)}"))
        return lines + notes


def _item_line(item: Item) -> str:
    return f"  {strong(item.name)}: {item.level.style(item.status)}"


def _counted(statuses: Iterable[str]) -> str:
    return "; ".join(f"{status} ({number})" for status, number in Counter(statuses).items())


def _short_body(sections: Sequence[_Section], table: ResultTable | None, room: int) -> list[str]:
    # What recurs on later releases is said once, for the first.
    firsts: dict[object, _Section] = {}
    remarks = []
    for section in sections:
        for remark in (remark for remark in section.remarks if remark.level > Level.GOOD):
            if firsts.setdefault(remark.identity, section) is section:
                remarks.append(_on(remark, section.release) if len(sections) > 1 else remark)
    urgent = [remark for remark in remarks if not remark.is_minor]
    reserved = sum(height(lines) + 1 for lines in shortened(urgent, _URGENT_LINES).values())
    if table:
        summary = _range_lines(sections, table, room - reserved)
    else:
        share = (room - reserved + 1) // len(sections) - 1
        summary = cut(spaced(*(section.summary(share) for section in sections)), room - reserved)
    shown = shortened(remarks, room - height(summary))
    return spaced(summary, *shown.values(), unshown_lines(remarks, shown))


def _on(remark: Remark, release: ReleaseResult) -> Remark:
    """Name the release in the remark's title."""

    def titled(lines: Sequence[str]) -> list[str]:
        return [lines[0] + faint(f" ({title_of(release)})"), *lines[1:]] if lines else []

    return replace(remark, lines=titled(remark.lines), brief=titled(remark.brief))


def _range_lines(sections: Sequence[_Section], table: ResultTable, room: int) -> list[str]:
    """The table, or if that is too long, a line of counts for each of its columns."""
    gaps = dict.fromkeys(what for section in sections for what in section.release.unchecked)
    notes = [line for what in gaps for line in prose(what, f"{notable('not checked')}: ")]
    lines = list(_table_lines(table))[1:]
    if len(lines) > (room := room - height(notes)):
        lines = []
        for column, heading in enumerate(table.headings):
            cells = sorted((row[column] for row in table.rows.values()), key=lambda cell: -cell[1])
            lines.append(f"{strong(heading)}: {_counted(status for status, _ in cells)}")
    return cut(lines, room) + notes


def _milestone_lines(assessment: Assessment) -> list[str]:
    lines = [line for each in milestone_sentences(assessment) for line in prose(each, "  ")]
    return ["Of these releases:", *lines] if lines else []


def _table_lines(table: ResultTable) -> Iterator[str]:
    """Lay out the table. Columns that do not fit go on in another table below."""
    names = max(map(len, table.rows), default=0)
    widths = [
        max([len(heading), *(len(row[column][0]) for row in table.rows.values())])
        for column, heading in enumerate(table.headings)
    ]
    parts: list[list[int]] = [[]]
    for column in range(len(widths)):
        if parts[-1] and names + sum(widths[c] + 2 for c in [*parts[-1], column]) > _TABLE_WIDTH:
            parts.append([])
        parts[-1].append(column)
    for part in parts:
        widths[part[-1]] = 0
        yield ""
        yield "  ".join([" " * names, *(strong(table.headings[c].ljust(widths[c])) for c in part)])
        for name, row in table.rows.items():
            cells = (row[c][1].style(row[c][0].ljust(widths[c])) for c in part)
            yield "  ".join([strong(name.ljust(names)), *cells])


def _retirement_lines(assessment: Assessment) -> Iterator[str]:
    """Suggest a `fixed-in` for each patch: the first release from which none needs it."""
    lines: dict[Path, str] = {}
    for release in assessment.releases:
        for patch in release.patches:
            if line := release.fixed_in_line(patch):
                lines.setdefault(patch.result.patch.spec_path, line)
            elif not patch.absorbed:
                lines.pop(patch.result.patch.spec_path, None)
    for spec, line in lines.items():
        yield from prose(f"Set `{line}` in {spec_to_edit(spec)}.", "  ")


def _advice_lines(assessment: Assessment) -> Iterator[str]:
    """What to do by hand, before the next commands."""
    if failed := next((each for each in assessment.releases if each.findings), None):
        where = "code in the upgrade's work tree" if _can_upgrade_to(failed) else "spec"
        yield from prose(f"Where a check fails, correct the {where}, or waive the finding.", "  ")
    yield from _retirement_lines(assessment)
    if (ready := _ready_to_pin(assessment)) and not any(patch.proof for patch in ready.patches):
        yield from prose("No probe has run. If you have any, run them before you pin.", "  ")


def _ready_to_pin(assessment: Assessment) -> ReleaseResult | None:
    """The newest release that passes, unless it is pinned already."""
    releases = assessment.releases
    ready = [r for r in releases if r.is_upgrade and not r.exit_code and isinstance(r.origin, str)]
    return ready[-1] if ready and ready[-1].label != ready[-1].base else None


def _has_conflict(release: ReleaseResult) -> bool:
    return any(patch.fit.is_conflict and not patch.absorbed for patch in release.patches)


def _can_upgrade_to(release: ReleaseResult) -> bool:
    """`upgrade` goes from a pin to a later wheel."""
    pin, version = known_version(release.base), known_version(release.plan.version)
    is_later = pin and version and (pin < version or (pin == version and not release.is_release))
    return isinstance(release.origin, str) and bool(is_later)


def _next_commands(assessment: Assessment, flags: Sequence[str]) -> Iterator[str]:
    """Suggest how to mend the oldest release that needs it, and a pin of the newest ready one."""
    broken = (each for each in assessment.releases if each.findings or _has_conflict(each))
    if release := next(broken, None):
        target, to = ("--target", release.plan.target), ("--to", release.address)
        if _can_upgrade_to(release):
            yield command_line("upgrade", *target, *to, *_index_flags(release), *flags)
        elif _has_conflict(release):
            in_folder = isinstance(release.origin, Path)
            where = ("--tree", release.origin) if in_folder else (*to, *_index_flags(release))
            yield command_line("rebase", *target, *where, *flags)
        else:
            # An edit that is corrected by hand needs its context written again.
            yield command_line("lock", *target, *flags)
            if not release.is_upgrade:
                yield command_line("verify", *target, *flags)
    if ready := _ready_to_pin(assessment):
        joint = "==" if is_release(ready.address) else " @ "
        name = ready.plan.target + joint + ready.address
        yield command_line("pin", name, *_index_flags(ready), *flags)


def _index_flags(release: ReleaseResult) -> tuple[str, ...]:
    return ("--index-url", release.index) if release.index else ()
