"""Putting statements in place of statements.

Each statement has three versions: the file's, the one in `before` and the one in `after`. Whatever
`after` leaves as `before` had it stays as the file has it, comments and layout included.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from patchkit.syntax.document import Document, Splice
from patchkit.syntax.fragment import Fragment
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.layout import (
    attached_comments,
    moved,
    placed,
    rendered,
    shifted_rows,
    unit_near,
)
from patchkit.syntax.outline import Statement
from patchkit.syntax.runs import Opcode, common_ends, opcodes
from patchkit.syntax.splice_nodes import narrowed


def splice_statements(document: Document, first: int, before: Fragment, after: Fragment) -> Splice:
    """Turn the statements from `first` on, which match `before`, into `after`."""
    unit = unit_near(document, first)
    indent = own_indent(document.statements[first], unit)
    old, new = placed(before.statements, indent, unit), placed(after.statements, indent, unit)
    old_gap = shifted_rows(before.end_gap, before.indent, indent)
    new_gap = shifted_rows(after.end_gap, after.indent, indent)
    head, tail = common_ends(*([(x.text, x.inline) for x in side] for side in (old, new)))
    tail *= old_gap == new_gap
    following = old[len(old) - tail] if tail and not head else None
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    first, stop = first + head, first + head + len(old)
    theirs = document.statements[first:stop]

    shares_row = any(statement.inline for statement in document.statements[first : stop + 1])
    if _same_shape(old, new) and (shares_row or any(statement.inline for statement in new)):
        return _swap_code(document, first, old, new)
    if _ends_block_early(new, document.statements[stop : stop + 1], unit):
        new = [replace(statement, inline=False) for statement in new]
    if shares_row or _extends_inline_block(document.statements, first, new):
        return unfolded(document, first, stop, _merged(theirs, old, new), unit)

    start, end = document.starts[first], document.starts[stop]
    if theirs:
        fate = _fate_of_first(old, new)
        takes_comments = (fate == "insert" and first > 0) or (fate == "delete" and head > 0)
        outside = _unquoted(theirs[0].lead, old[0].lead, takes_comments)
        theirs = [replace(theirs[0], lead=theirs[0].lead[len(outside) :]), *theirs[1:]]
        start += len(outside)
    elif following:
        start = end = start + len(_unquoted(document.gap_above(first), following.lead, first > 0))
    text = rendered(_merged(theirs, old, new))
    if old_gap != new_gap:
        gap = document.gap_above(stop)
        quoted = old_gap if gap.startswith(old_gap) else gap
        text += new_gap if quoted == old_gap else merged_gap(gap, old_gap, new_gap)
        end += len(quoted)
    if not new and empties_block(document.statements, first, stop):
        text += theirs[0].indent + "pass\n"
    return whole_rows(document, Splice(start, end, text))


def whole_rows(document: Document, splice: Splice) -> Splice:
    """Keep a file that has no last newline that way."""
    start, end, text = splice
    if end < len(document.text) or document.text[-1:] in ("", "\n"):
        return splice
    if start == end:
        text = "\n" + text
    elif not text:
        start = max(start - 1, 0)
    return Splice(start, end, text.removesuffix("\n"))


def empties_block(statements: Sequence[Statement], first: int, stop: int) -> bool:
    if not first or not statements[first - 1].is_header:
        return False
    return stop == len(statements) or statements[stop].depth <= statements[first - 1].depth


def own_indent(statement: Statement, unit: str) -> str:
    """The indent that the statement would have on a row of its own."""
    parent = statement.block.parent
    return statement.block.indent + (
        unit if parent and parent.indent == statement.block.indent else ""
    )


def _extends_inline_block(
    statements: Sequence[Statement], first: int, new: Sequence[Statement]
) -> bool:
    """Whether the new statements continue a block that shares its header's row: `if x: a()`."""
    above = statements[first - 1] if first else None
    return bool(new and above and above.inline and len(new[0].indent) > len(above.block.indent))


def _ends_block_early(new: Sequence[Statement], below: Sequence[Statement], unit: str) -> bool:
    """Whether the new statements end in a block on its header's row, which the file continues."""
    start = next((statement for statement in reversed(new) if not statement.inline), None)
    if not (below and start and start.is_header and new[-1].inline):
        return False
    return len(own_indent(below[0], unit)) > len(start.indent)


def _same_shape(old: Sequence[Statement], new: Sequence[Statement]) -> bool:
    shapes = [[(x.depth, x.is_header, x.inline, x.lead, x.tail) for x in xs] for xs in (old, new)]
    return shapes[0] == shapes[1]


def _swap_code(
    document: Document, first: int, old: Sequence[Statement], new: Sequence[Statement]
) -> Splice:
    theirs = document.statements[first : first + len(old)]
    text = "".join(
        replace(statement, code=_merged_code(statement, a, b)).text
        for statement, a, b in zip(theirs, old, new, strict=True)
    )
    return Splice(document.starts[first], document.starts[first + len(old)], text)


def unfolded(
    document: Document, first: int, stop: int, new: Sequence[Statement], unit: str
) -> Splice:
    """Replace `first:stop`, and give a row to each statement that shared one with them."""
    statements, low, high = document.statements, first, stop
    only_inserts = first == stop and (low == len(statements) or not statements[low].inline)
    if only_inserts or _extends_inline_block(statements, first, new):
        low -= 1
    while statements[low].inline:
        low -= 1
    while high < len(statements) and statements[high].inline:
        high += 1

    def alone(statement: Statement) -> Statement:
        return replace(statement, indent=own_indent(statement, unit), inline=False)

    if not new and empties_block(statements, first, stop):
        new = [replace(alone(statements[first]), code="pass", keyword="")]
    text = rendered([*map(alone, statements[low:first]), *new, *map(alone, statements[stop:high])])
    return whole_rows(document, Splice(document.starts[low], document.starts[high], text))


def _alignment(old: Sequence[Statement], new: Sequence[Statement]) -> Sequence[Opcode]:
    return opcodes(
        *([tree_of(statement).key for statement in statements] for statements in (old, new))
    )


def _fate_of_first(old: Sequence[Statement], new: Sequence[Statement]) -> str:
    """`insert` if new code comes above the first old statement, `delete` if that line goes."""
    return _alignment(old, new)[0][0]


def _unquoted(gap: str, quoted: str, takes_comments: bool) -> str:
    """The start of the gap above the first statement, which the edit leaves where it is."""
    if quoted and ("\n" + gap).endswith("\n" + quoted):
        return gap.removesuffix(quoted)
    return gap.removesuffix(attached_comments(gap)) if takes_comments or quoted.strip() else gap


def _merged(
    theirs: Sequence[Statement], old: Sequence[Statement], new: Sequence[Statement]
) -> list[Statement]:
    result = list(new)
    for tag, i, i_end, j, j_end in _alignment(old, new):
        if tag in ("insert", "delete"):
            continue
        paired = i_end - i == j_end - j
        pairs = zip(range(i, i_end), range(j, j_end), strict=True) if paired else [(i, j)]
        for source, index in pairs:
            statement = result[index]
            mine, base = (moved(x[source], statement.indent) for x in (theirs, old))
            statement = replace(statement, lead=merged_gap(mine.lead, base.lead, statement.lead))
            if paired:
                keeps_tail = statement.tail == base.tail and statement.ends_row and mine.ends_row
                tail = mine.tail if keeps_tail else statement.tail
                statement = replace(statement, code=_merged_code(mine, base, statement), tail=tail)
            result[index] = statement
    return result


def _merged_code(theirs: Statement, old: Statement, new: Statement) -> str:
    if new.code == old.code:
        return theirs.code
    return new.code if theirs.code == old.code else narrowed(theirs, old, new) or new.code


def merged_gap(theirs: str, old: str, new: str) -> str:
    if old in (new, theirs):
        return theirs if old == new else new
    rows = [gap.splitlines(keepends=True) for gap in (theirs, old, new)]
    have, had, want = ({row.strip() for row in group} for group in rows)
    kept = [row for row in rows[0] if not row.strip() or row.strip() not in had - want]
    added = [row for row in rows[2] if row.strip() and row.strip() not in had | have]
    blank = "\n" if new.startswith("\n") and "" not in had | have else ""
    return "".join([blank, *kept, *added])
