"""An assessment as GitHub's Markdown, for a pull request or a step summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from patchkit.actions.assessment import Assessment
from patchkit.report.assessment.items import items_of, title_of
from patchkit.report.assessment.overview import conclusion, milestone_sentences, stretches, table_of
from patchkit.report.remark import Level, Remark
from patchkit.report.text import safe

_SIGNS = dict(zip(Level, ("", "✅ ", "⚠️ ", "❓ ", "❌ "), strict=True))


def markdown_report(assessment: Assessment) -> str:
    return "\n".join(markdown_blocks(assessment))


def markdown_blocks(assessment: Assessment) -> Iterator[str]:
    """The report in whole blocks, most important first, so it can be cut between any two."""
    sentence, level = conclusion(assessment)
    yield f"## patchkit {assessment.command}\n\n{_SIGNS[level]}**{_text(sentence)}**\n"
    for warning in assessment.warnings:
        yield f"{_SIGNS[Level.NOTICE]}**Warning:** {_text(warning)}\n"
    if table := table_of(assessment):
        yield _table(
            ["", *map(_text, table.headings)],
            ([_text(name), *(_status(*cell) for cell in row)] for name, row in table.rows.items()),
        )
        if sentences := milestone_sentences(assessment):
            yield "Of these releases:\n" + "".join(f"- {_text(each)}\n" for each in sentences)
    for release, notes in stretches(assessment):
        items = items_of(release)
        base = f", against the pin {release.base}" if release.base else ""
        yield f"### {_text(title_of(release) + base)}\n"
        yield _table(
            ["", "result", "evidence"],
            (
                [_text(e.name), _status(e.status, e.level), "<br>".join(map(_text, e.evidence))]
                for e in items
            ),
        )
        yield "".join(f"- **{_text(label)}:** {_text(text)}\n" for label, text in notes)
        remarks = [remark for item in items for remark in item.remarks]
        yield from map(_fenced, sorted(remarks, key=lambda remark: -remark.level))


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    every = [headings, ["---"] * len(headings), *rows]
    return "".join(f"| {' | '.join(row)} |\n" for row in every)


def _status(status: str, level: Level) -> str:
    return _SIGNS[level] + status


def _text(text: str) -> str:
    """Escape what could start markup, a table cell, a mention or an emoji."""
    return re.sub(r"[\\`*_\[\]<>|&~#$@!]|:(?! )", r"\\\g<0>", safe(text.strip()))


def _fenced(remark: Remark) -> str:
    longest = max(map(len, re.findall("`+", remark.text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}text\n{remark.text}\n{fence}\n"
