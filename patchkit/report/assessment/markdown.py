"""An assessment as GitHub's Markdown, for a pull request or a step summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from patchkit.actions.assessment import Assessment
from patchkit.report.assessment.items import items_of, title_of
from patchkit.report.assessment.overview import conclusion, milestone_sentences, stretches, table_of
from patchkit.report.remark import Level
from patchkit.report.text import safe

_SIGNS = dict(zip(Level, ("", "✅ ", "⚠️ ", "❓ ", "❌ "), strict=True))
# GitHub finds mentions, references and emoji after it has dropped the backslashes, but not in code.
_LIVE = r"(?<![^\W_])(?:@\w[\w/-]*|[Gg][Hh]-\d+|:(?:[a-z][\w+-]*|[+-]1):)|#\d+"
_SPECIAL = re.compile(rf"(?P<live>(?:{_LIVE})(?:[@#:]*[\w/+-])*)|[\\`*_\[\]<>|&~#$@!]|:(?! )", re.A)


def markdown_report(assessment: Assessment) -> str:
    return "\n".join(markdown_blocks(assessment))


def markdown_blocks(assessment: Assessment) -> Iterator[str]:
    """The report in whole blocks, most important first, so it can be cut between any two."""
    sentence, level = conclusion(assessment)
    yield f"## patchkit {assessment.command}\n\n{_SIGNS[level]}**{escaped(sentence)}**\n"
    for warning in assessment.warnings:
        yield f"{_SIGNS[Level.NOTICE]}**Warning:** {escaped(warning)}\n"
    if overview := table_of(assessment):
        yield table(
            ["", *map(escaped, overview.headings)],
            (
                [escaped(name), *(_status(*cell) for cell in row)]
                for name, row in overview.rows.items()
            ),
        )
        if sentences := milestone_sentences(assessment):
            yield "Of these releases:\n" + "".join(f"- {escaped(each)}\n" for each in sentences)
    for release, notes in stretches(assessment):
        items = items_of(release)
        base = f", against the pin {release.base}" if release.base else ""
        yield f"### {escaped(title_of(release) + base)}\n"
        yield table(
            ["", "result", "evidence"],
            (
                [escaped(e.name), _status(e.status, e.level), "<br>".join(map(escaped, e.evidence))]
                for e in items
            ),
        )
        yield "".join(f"- **{escaped(label)}:** {escaped(text)}\n" for label, text in notes)
        remarks = [remark for item in items for remark in item.remarks]
        yield from (fenced(each.text) for each in sorted(remarks, key=lambda remark: -remark.level))


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    every = [headings, ["---"] * len(headings), *rows]
    return "".join(f"| {' | '.join(row)} |\n" for row in every)


def _status(status: str, level: Level) -> str:
    return _SIGNS[level] + status


def escaped(text: str) -> str:
    """Text that starts no markup, table cell, mention, reference or emoji."""
    return _SPECIAL.sub(
        lambda found: f"`{found[0]}`" if found["live"] else f"\\{found[0]}", safe(text.strip())
    )


def fenced(text: str) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}text\n{text}\n{fence}\n"
