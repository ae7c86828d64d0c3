"""An assessment for GitHub Actions: annotations on the specs' own lines, and a step summary."""

from collections.abc import Iterator
from pathlib import Path

from patchkit.actions.assessment import Assessment
from patchkit.report.assessment.items import items_of, title_of
from patchkit.report.assessment.markdown import markdown_blocks
from patchkit.report.remark import Level, Remark
from patchkit.report.text import safe

# GitHub drops whatever is past these, without a word or with the whole summary.
MOST_ANNOTATIONS = 10  # of each kind, in one step
MOST_MESSAGE_CHARACTERS = 4096
MOST_SUMMARY_BYTES = 2**20

_KINDS = {"error": (Level.BAD, Level.UNKNOWN), "warning": (Level.NOTICE,)}
_CUT = "\n*The rest is too long for a step summary: use --markdown or --verbose.*\n"


def annotations(assessment: Assessment, workspace: Path) -> Iterator[str]:
    """Workflow commands. `workspace` is the checkout that their paths start at."""
    # What recurs on later releases is said once, for the first.
    firsts: dict[object, tuple[str, Remark]] = {}
    for release in assessment.releases:
        for remark in (remark for item in items_of(release) for remark in item.remarks):
            firsts.setdefault(remark.identity, (title_of(release), remark))
    for kind, levels in _KINDS.items():
        found = [pair for pair in firsts.values() if pair[1].level in levels]
        shown = found if len(found) <= MOST_ANNOTATIONS else found[: MOST_ANNOTATIONS - 1]
        yield from (_annotation(kind, title, remark, workspace) for title, remark in shown)
        if more := len(found) - len(shown):
            yield f"::{kind} title=patchkit::{more} more are in the step's summary."


def step_summary(assessment: Assessment, room: int = MOST_SUMMARY_BYTES) -> bytes:
    """As much of the Markdown report as fits into `room` bytes."""
    summary = bytearray()
    for block in markdown_blocks(assessment):
        data = f"{block}\n".encode()
        if len(summary) + len(data) + len(_CUT) > room:
            return bytes(summary + _CUT.encode()) if summary else b""
        summary += data
    return bytes(summary)


def _annotation(kind: str, release: str, remark: Remark, workspace: Path) -> str:
    title, _, message = remark.text.partition("\n")
    properties = {"title": f"{safe(release)}: {title}"[:255]}
    if remark.file and (file := remark.file.resolve()).is_relative_to(workspace.resolve()):
        path = file.relative_to(workspace.resolve()).as_posix()
        properties = {"file": path, "line": str(max(remark.line, 1)), **properties}
    if len(message := message or title) > MOST_MESSAGE_CHARACTERS:
        message = message[: MOST_MESSAGE_CHARACTERS - 3] + "..."
    listed = ",".join(f"{key}={_property(value)}" for key, value in properties.items())
    return f"::{kind} {listed}::{_data(message)}"


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
