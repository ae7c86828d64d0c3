"""An assessment for people at a terminal, or reading a log."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from patchkit.actions.assessment import Assessment, ReleaseResult
from patchkit.report.assessment.items import items_of, spec_to_edit, title_of
from patchkit.report.assessment.overview import (
    ResultTable,
    conclusion,
    milestone_sentences,
    stretches,
    table_of,
)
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

_TABLE_WIDTH = 80


def assessment_lines(assessment: Assessment, flags: Sequence[str] = ()) -> list[str]:
    """The whole report. `flags` are repeated in the commands that it suggests."""
    lines = prose(folder_names(assessment.patch_folders), faint("patches: "))
    for release, notes in stretches(assessment):
        lines += ["", *_release_lines(release, notes)]
    if table := table_of(assessment):
        lines += _table_lines(table)
        if sentences := milestone_sentences(assessment):
            lines += ["", "Of these releases:"]
            lines += (line for sentence in sentences for line in prose(sentence, "  "))
    sentence, level = conclusion(assessment)
    verdict = [level.style(sentence), *_retirement_lines(assessment)]
    verdict += next_lines(_next_commands(assessment, flags))
    return spaced(lines, warning_lines(*assessment.warnings), verdict)


def _release_lines(release: ReleaseResult, notes: Sequence[tuple[str, str]]) -> Iterator[str]:
    base = f", against the pin {release.base}" if release.base else ""
    folder = f" in {short_path(release.origin)}" if isinstance(release.origin, Path) else ""
    yield strong(title_of(release)) + faint(folder + base)
    items = items_of(release)
    for item in items:
        yield f"  {strong(item.name)}: {item.level.style(item.status)}"
        yield from (line for text in item.evidence for line in prose(text, "    "))
    for label, text in notes:
        yield from prose(text, f"  {notable(label)}: ")
    # The end of a log is what gets read, so the worst comes last.
    remarks = [remark for item in items for remark in item.remarks]
    for remark in sorted(remarks, key=lambda remark: remark.level):
        yield from ("", *remark.lines)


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


def _next_commands(assessment: Assessment, flags: Sequence[str]) -> Iterator[str]:
    """Suggest a rebase to the oldest release that needs one, and a pin of the newest ready one."""
    releases = assessment.releases
    for release in releases:
        if any(patch.fit.is_conflict and not patch.absorbed for patch in release.patches):
            in_folder = isinstance(release.origin, Path)
            where = ("--tree", release.origin) if in_folder else ("--to", release.label)
            yield command_line("rebase", "--target", release.plan.target, *where, *flags)
            break
    ready = [r for r in releases if r.is_upgrade and not r.exit_code and isinstance(r.origin, str)]
    if ready and ready[-1].label != ready[-1].base and any(p.proof for p in ready[-1].patches):
        yield command_line("pin", f"{ready[-1].plan.target}=={ready[-1].label}", *flags)
