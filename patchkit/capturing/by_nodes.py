"""Proposals that quote an expression, or a few arguments or elements, of one statement.

An anchor holds every variable on the rows that change, since those are what its author was
looking at. A smaller one would go on matching after upstream had changed the meaning of the row.
It gives that up only where it would have to quote other rows too.
"""

import re
from collections.abc import Iterator, Sequence

from patchkit.capturing.shift import (
    BARE,
    WEAK,
    Proposal,
    Shift,
    as_written,
    dedented,
    is_weak,
    row_start,
    size,
)
from patchkit.placement.parts import variables_on_changed_rows
from patchkit.spec.model import Replace
from patchkit.syntax.fragment import Reading, read_fragment
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.lexer import Span, UnreadableError, balanced
from patchkit.syntax.nodes import Node, NodeKind, Role, paths_to_change
from patchkit.syntax.roles import spelled_as
from patchkit.syntax.runs import common_ends

_REACH = 4  # how many neighbours on each side may be quoted
_ROW_END = re.compile(r"[ \t]*,?(?:[ \t]*#.*)?(?=\n)")


def propose(shift: Shift) -> Iterator[Proposal]:
    if len(shift.old_range) != 1 or len(shift.new_range) != 1:
        return
    was, now = (side.statements[shift.change.first] for side in (shift.old, shift.new))
    old, new, code = tree_of(was), tree_of(now), was.code
    variables = variables_on_changed_rows(was, now)
    needed = [node.span for node in variables]
    # One letter can come to stand for anything.
    terse = [node.span for node in variables if len(node.label) == 1]
    for path in paths_to_change(old, new):
        a, b = old.at(path), new.at(path)
        if a.role is b.role is Role.EXPRESSION:
            holder = old.at(path[:-1])
            if holder.kind is NodeKind.KEYWORD and "\n" not in code[holder.start : a.end]:
                continue  # With its keyword, a value is told from the same value elsewhere.
            has_other_rows = "\n" in code[holder.start : a.start] + code[a.end : holder.end]
            if _covers(a.span, terse if has_other_rows else needed):
                yield from _proposal(shift, a.span, b.span, wanted=3)
        elif a.role is b.role is Role.LIST:
            if a.kind is NodeKind.POSITIONS and len(a.children) != len(b.children):
                continue  # Only the whole tuple shows which positions its author counted on.
            # On one row, the whole call says more than some of its arguments, and is hardly longer.
            is_tall = "\n" in code[old.at(path[:-1]).start : a.end]
            for spans in _runs(a.children, b.children):
                if _covers(spans[0], needed):
                    yield from _proposal(shift, *spans, wanted=2 if is_tall else 3, is_run=True)


def _covers(span: Span, others: Sequence[Span]) -> bool:
    return all(span[0] <= start and end <= span[1] for start, end in others)


def _runs(old: Sequence[Node], new: Sequence[Node]) -> Iterator[tuple[Span, Span]]:
    head, tail = common_ends([node.key for node in old], [node.key for node in new])
    for first in range(head, max(head - _REACH, -1), -1):
        for rest in range(tail, max(tail - _REACH, -1), -1):
            a, b = old[first : len(old) - rest], new[first : len(new) - rest]
            if a and b:
                yield (a[0].start, a[-1].end), (b[0].start, b[-1].end)


def _proposal(
    shift: Shift, old_span: Span, new_span: Span, wanted: int, is_run: bool = False
) -> Iterator[Proposal]:
    """Quote the spans, and whatever commas, parentheses and comments change beside them."""
    index, old, new = shift.change.first, shift.old, shift.new
    (origin, old_end), (new_origin, new_end) = old.code_span(index), new.code_span(index)
    old_code, new_code = old.statements[index].code, new.statements[index].code
    if (
        shift.same_start < origin
        or origin != new_origin
        or len(old.text) - shift.same_end > old_end
    ):
        return
    old_span, new_span = balanced(old_code, old_span), balanced(new_code, new_span)
    start = min(old_span[0], new_span[0], shift.same_start - origin)
    same_end = shift.same_end - (len(new.text) - new_end)
    rest = min(len(old_code) - old_span[1], len(new_code) - new_span[1], same_end)
    row = old.text[row_start(old.text, origin + start) : origin + start]
    if is_run and not row.strip() and (found := _ROW_END.match(old_code, len(old_code) - rest)):
        rest -= len(found[0])
    indent = row[: len(row) - len(row.lstrip())]
    texts = [indent + code[start : len(code) - rest] for code in (old_code, new_code)]
    try:
        before, after = as_written(dedented(texts, indent))
        if is_run and Reading.STATEMENTS in (spelled_as(read_fragment(t)) for t in (before, after)):
            return
        cost = size(before) + WEAK * (is_weak(before, wanted) or is_weak(after, wanted))
    except UnreadableError:
        return
    is_called = new_code[new_span[1] :].lstrip().startswith("(")
    cost += BARE * (after.strip().isidentifier() and not is_called)
    step = Replace(file=shift.path, scope=shift.scopes(index)[0][0], before=before, after=after)
    yield Proposal(cost, (step,), origin + old_span[0])
