"""Moving code to another indentation without changing any string."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from patchkit.syntax.document import Document
from patchkit.syntax.lexer import masked
from patchkit.syntax.outline import Line

DEFAULT_UNIT = "    "
_ROW_START = re.compile(r"\n([ \t]*)")


def shifted(text: str, old: str, new: str, units: tuple[str, str] | None = None) -> str:
    """`text` with its rows after the first moved from indent `old` to `new`.

    `units` gives one level of indentation in the text's style and in the wanted one.
    """
    if "\n" not in text or (old == new and not units):
        return text
    mask = masked(text)

    def move(row: re.Match[str]) -> str:
        blank = text[row.end() : row.end() + 1] in ("", "\n")
        if blank or mask[row.start()] != "\n" or not row[1].startswith(old):
            return row[0]
        rest = row[1].removeprefix(old)
        return "\n" + new + (rest.replace(*units) if units else rest)

    return _ROW_START.sub(move, text)


def shifted_rows(text: str, old: str, new: str, units: tuple[str, str] | None = None) -> str:
    """As `shifted`, for text that starts at the start of a row."""
    return shifted("\n" + text, old, new, units)[1:]


def moved(line: Line, indent: str, units: tuple[str, str] | None = None) -> Line:
    old = line.block.indent
    return replace(
        line,
        lead=shifted_rows(line.lead, old, indent, units),
        indent=indent,
        code=shifted(line.code, old, indent, units),
        block=replace(line.block, indent=indent),
    )


def _step(line: Line) -> str:
    parent = line.block.parent
    return line.block.indent[len(parent.indent) :] if parent else ""


def unit_of(*groups: Sequence[Line]) -> str | None:
    """One level of indentation, as the first indented line among these has it."""
    return next((step for lines in groups for line in lines if (step := _step(line))), None)


def unit_near(document: Document, index: int) -> str:
    lines = document.lines
    return unit_of(lines[index : index + 2], lines) or DEFAULT_UNIT


def unit_change(own: str | None, wanted: str) -> tuple[str, str] | None:
    if own is None:  # Only continuation rows are at stake, and only tabs make those look wrong.
        return (DEFAULT_UNIT, wanted) if wanted == "\t" else None
    return None if own == wanted else (own, wanted)


def placed(lines: Sequence[Line], indent: str, unit: str) -> list[Line]:
    """A fragment's lines as they stand at `indent` in a file that indents by `unit`."""
    units = unit_change(unit_of(lines), unit)
    result = []
    for line in lines:
        own = line.block.indent[len(lines[0].indent) :]
        result.append(
            moved(line, indent + (unit * line.depth if units or line.inline else own), units)
        )
    return result


def rendered(lines: Sequence[Line]) -> str:
    """The lines as whole rows, however each was separated from its old neighbours."""
    pieces: list[str] = []
    for index, line in enumerate(lines):
        fresh_row = not index or pieces[-1].endswith("\n")
        joins_next = index + 1 < len(lines) and lines[index + 1].inline
        tail = line.tail if line.ends_row or joins_next else line.tail.rstrip(" ;") + "\n"
        pieces.append((line.lead + line.indent if fresh_row else "") + line.code + tail)
    return "".join(pieces)


def attached_comments(gap: str) -> str:
    """The comments that end a gap, and so describe the line below it."""
    rows = gap.splitlines(keepends=True)
    count = next((i for i, row in enumerate(reversed(rows)) if not row.strip()), len(rows))
    return "".join(rows[len(rows) - count :])


def quoted(lines: Sequence[Line]) -> str:
    """Lines of a file as the text of a fragment, without the gap above them."""
    return rendered([replace(lines[0], lead=""), *lines[1:]]) if lines else ""
