"""Moving code to another indentation without changing any string."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from patchkit.syntax.document import Document
from patchkit.syntax.lexer import masked
from patchkit.syntax.outline import Statement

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


def moved(statement: Statement, indent: str, units: tuple[str, str] | None = None) -> Statement:
    old = statement.block.indent
    return replace(
        statement,
        lead=shifted_rows(statement.lead, old, indent, units),
        indent=indent,
        code=shifted(statement.code, old, indent, units),
        block=replace(statement.block, indent=indent),
    )


def _step(statement: Statement) -> str:
    parent = statement.block.parent
    return statement.block.indent[len(parent.indent) :] if parent else ""


def unit_of(*groups: Sequence[Statement]) -> str | None:
    """One level of indentation, as the first indented statement among these has it."""
    return next(
        (step for statements in groups for statement in statements if (step := _step(statement))),
        None,
    )


def unit_near(document: Document, index: int) -> str:
    statements = document.statements
    return unit_of(statements[index : index + 2], statements) or DEFAULT_UNIT


def unit_change(own: str | None, wanted: str) -> tuple[str, str] | None:
    if own is None:  # Only continuation rows are at stake, and only tabs make those look wrong.
        return (DEFAULT_UNIT, wanted) if wanted == "\t" else None
    return None if own == wanted else (own, wanted)


def placed(statements: Sequence[Statement], indent: str, unit: str) -> list[Statement]:
    """A fragment's statements as they stand at `indent` in a file that indents by `unit`."""
    units = unit_change(unit_of(statements), unit)
    result = []
    for statement in statements:
        own = statement.block.indent[len(statements[0].indent) :]
        result.append(
            moved(
                statement,
                indent + (unit * statement.depth if units or statement.inline else own),
                units,
            )
        )
    return result


def rendered(statements: Sequence[Statement]) -> str:
    """The statements as whole rows, however each was separated from its old neighbours."""
    pieces: list[str] = []
    for index, statement in enumerate(statements):
        fresh_row = not index or pieces[-1].endswith("\n")
        joins_next = index + 1 < len(statements) and statements[index + 1].inline
        tail = (
            statement.tail
            if statement.ends_row or joins_next
            else statement.tail.rstrip(" ;") + "\n"
        )
        pieces.append(
            (statement.lead + statement.indent if fresh_row else "") + statement.code + tail
        )
    return "".join(pieces)


def attached_comments(gap: str) -> str:
    """The comments that end a gap, and so describe the statement below it."""
    rows = gap.splitlines(keepends=True)
    count = next((i for i, row in enumerate(reversed(rows)) if not row.strip()), len(rows))
    return "".join(rows[len(rows) - count :])


def quoted(statements: Sequence[Statement]) -> str:
    """Statements of a file as the text of a fragment, without the gap above them."""
    return rendered([replace(statements[0], lead=""), *statements[1:]]) if statements else ""
