"""Proposals that quote exact rows: for comments, long strings and files that are not Python."""

import re
from collections.abc import Iterator
from itertools import islice

from patchkit.capturing.shift import WEAK, Proposal, Shift, row_end, row_start
from patchkit.source import is_python
from patchkit.spec.model import ReplaceText
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.runs import common_ends, rows_of
from patchkit.syntax.scopes import scope_span

_REACH = 4  # how many rows on each side may be quoted, not counting blank ones


def propose(shift: Shift) -> Iterator[Proposal]:
    old, new, change = shift.old.text, shift.new.text, shift.change
    start = row_start(old, change.new.start)
    rest = len(old) - row_end(old, change.new.start + len(change.old))
    rows = [rows_of(text[start : len(text) - rest]) for text in (old, new)]
    head, tail = common_ends(*rows)
    start += len("".join(rows[0][:head]))
    end = len(old) - rest - len("".join(rows[0][len(rows[0]) - tail :]))
    for low in islice(_starts(old, start), _REACH + 1):
        for high in islice(_ends(old, end), _REACH + 1):
            before, after = old[low:high], new[low : len(new) - len(old) + high]
            if not before.strip() or not after.strip():
                continue
            scope = _scope(shift, low, high)
            cost = len("".join(before.split())) + WEAK * (len(re.findall(r"\w+", before)) < 2)
            forms = [(before, after)]
            if before.count("\n") == after.count("\n") == 1:
                forms.insert(0, (before.strip(), after.strip()))
            for extra, (before, after) in enumerate(forms):
                step = ReplaceText(file=shift.path, scope=scope, before=before, after=after)
                yield Proposal(cost + extra, (step,), low)


def _starts(text: str, offset: int) -> Iterator[int]:
    yield offset
    while offset:
        end, offset = offset, row_start(text, offset - 1)
        if text[offset:end].strip():
            yield offset


def _ends(text: str, offset: int) -> Iterator[int]:
    yield offset
    while offset < len(text):
        start, offset = offset, row_end(text, offset + 1)
        if text[start:offset].strip():
            yield offset


def _scope(shift: Shift, start: int, end: int) -> str:
    try:
        is_code = is_python(shift.path) and shift.old.statements and shift.new.statements
    except UnreadableError:
        return ""
    for path, scope in shift.scopes(max(shift.old.index_at(start), 0)) if is_code else ():
        low, high = scope_span(shift.old, scope)
        if low <= start and end <= high:
            return path
    return ""
