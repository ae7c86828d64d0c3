"""Proposals that quote whole statements and headers."""

from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from patchkit.capturing.shift import (
    UNPLACED,
    WEAK,
    Proposal,
    Shift,
    as_written,
    dedented,
    header_text,
    is_weak,
    row_end,
    row_start,
    size,
)
from patchkit.spec.model import Insert, Replace
from patchkit.syntax.members import body_start
from patchkit.syntax.outline import CLAUSES, Statement
from patchkit.syntax.scopes import scope_at

_REACH = 4  # how many statements above, and below, may be quoted to tell a change from a copy


def propose(shift: Shift) -> Iterator[Proposal]:
    yield from _insertions(shift)
    for first in islice(_starts(shift), _REACH + 1):
        for more in islice(_extensions(shift, first), _REACH):
            yield from _replacements(shift, first, more)


def _insertions(shift: Shift) -> Iterator[Proposal]:
    """Code at either end of a function needs no anchor, and of a block only its header."""
    at, old, new = shift.change.first, shift.old, shift.new
    if shift.old_range or not shift.new_range or not at:
        return
    head = new.statements[at]
    if head.keyword in CLAUSES or head.inline:
        return
    end = max(new.starts[shift.new_range.stop], row_end(new.text, len(new.text) - shift.same_end))
    (code,) = as_written(dedented([new.text[new.starts[at] : end]], head.indent))
    if not head.depth:
        if at == len(old.statements):  # A short statement above says more about its place.
            yield Proposal(UNPLACED, (Insert(file=shift.path, code=code, at="end"),))
        return
    header = next(i for i in range(at - 1, -1, -1) if old.statements[i].depth < head.depth)
    block, statement = scope_at(old, header), old.statements[header]
    within = "" if statement.name else header_text(statement)
    step = Insert(
        file=shift.path, scope=shift.scopes(header)[0][0], code=code, at="start", within=within
    )
    cost = size(within) + WEAK * is_weak(within, 1) if within else 0
    if at == body_start(old, block):
        yield Proposal(cost, (step,))
    elif at == block.stop:  # Its header is further from it than the statement above.
        yield Proposal(cost + WEAK * bool(within), (replace(step, at="end"),))


def _starts(shift: Shift) -> Iterator[int]:
    """The statements, from the change upward, at which both fragments can begin."""
    statements, first = shift.old.statements, shift.change.first
    changed = [
        *statements[first : shift.old_range.stop],
        *shift.new.statements[first : shift.new_range.stop],
    ]
    depth = min(statement.depth for statement in changed)
    heads = [side[first : first + 1] for side in (statements, shift.new.statements)]
    if all(head and head[0].depth == depth and not head[0].inline for head in heads):
        yield first
    for index in range(first - 1, -1, -1):
        if statements[index].depth <= depth:
            depth = statements[index].depth
            if not statements[index].inline:
                yield index


def _extensions(shift: Shift, first: int) -> Iterator[int]:
    """How many statements below the change can be quoted, so that both fragments end alike."""
    old, new, depth = shift.old.statements, shift.new.statements, shift.old.statements[first].depth
    for more in range(shift.change.rest + 1):
        old_stop, new_stop = shift.old_range.stop + more, shift.new_range.stop + more
        if more and old[old_stop - 1].depth < depth:
            return
        if old_stop > first and new_stop > first:
            ending = _ending(old, first, old_stop)
            if ending and ending == _ending(new, first, new_stop):
                yield more


def _ending(statements: Sequence[Statement], first: int, stop: int) -> tuple[str, int] | None:
    """How a fragment of these statements ends, or None if no fragment can end there."""
    last, depth = statements[stop - 1], statements[first].depth
    if last.keyword:
        return "header" if last.is_header else "decorator", last.depth
    if stop < len(statements):
        following = statements[stop]
        continues = following.keyword in CLAUSES and statements[first].keyword not in CLAUSES
        if following.inline or following.depth > depth or (following.depth == depth and continues):
            return None
    return "closed", 0


def _replacements(shift: Shift, first: int, more: int) -> Iterator[Proposal]:
    old, new = shift.old, shift.new
    old_stop, new_stop = shift.old_range.stop + more, shift.new_range.stop + more
    rest = min(
        len(old.text) - old.starts[old_stop], len(new.text) - new.starts[new_stop], shift.same_end
    )
    rest = len(old.text) - row_end(old.text, len(old.text) - rest)
    offset = old.code_span(first)[0]
    code = old.text[offset : old.starts[old_stop]]
    cost = size(code) + WEAK * is_weak(code, 2 - bool(shift.old_range))
    if not shift.new_range and first == shift.change.first and _opens_inner_block(shift):
        cost += UNPLACED  # `after` at the start of any other block would pass for the deletion.
    nearest = row_start(old.text, min(offset, new.code_span(first)[0], shift.same_start))
    scope = _scope(shift, first, old_stop, new_stop)
    # Comments in a fragment never affect its match, but they settle which side of one code goes.
    for extra, start in enumerate(dict.fromkeys((nearest, old.starts[first]))):
        before, after = (text[start : len(text) - rest] for text in (old.text, new.text))
        step = Replace(file=shift.path, scope=scope, before=before, after=after)
        yield Proposal(cost + extra, (step,), offset, old.statements[first].indent)


def _opens_inner_block(shift: Shift) -> bool:
    first = shift.change.first
    return first > 0 and (above := shift.old.statements[first - 1]).is_header and not above.name


def _scope(shift: Shift, first: int, old_stop: int, new_stop: int) -> str:
    """The innermost scope that holds the statements, under one name, both before and after."""
    for path, scope in shift.scopes(first)[:-1]:
        head = shift.old.statements[scope.body - 1]
        if first < scope.body:
            sides = shift.old.statements[first:old_stop], shift.new.statements[first:new_stop]
            outermost = [
                [x.name for x in side if x.depth == head.depth and x.keyword != "@"]
                for side in sides
            ]
            if outermost[0] != outermost[1]:
                continue
        if old_stop <= scope.stop:
            return path
    return ""
