"""Merging hunks that do not fit, three ways: their old lines are all there is of the base.

As in `git merge`, a change is made only where its lines and the line on either side are untouched.
git knows that place from the base. Here it must stand out: no other place may be as like the hunk.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct

from patchkit.diffs.image import Image, loose
from patchkit.diffs.model import Hunk
from patchkit.syntax.runs import ALIKE, common_ends, likeness, similar_pairs, terms

_CONTEXT = 3  # lines on either side that a place is judged by, as many as diffs have
_LEAST_EVIDENCE = 2  # of those and of the changed lines, not counting blanks and brackets
_DEFINITION = re.compile(rb"\s*(?:class|def|async def) ")


class Change(Struct, frozen=True):
    """A run of a hunk's old lines, and the run of its new lines that takes their place."""

    old: range
    new: range


class Outcome(Struct, frozen=True):
    """What becomes of some of the file's rows."""

    rows: range
    ours: list[bytes]
    base: list[bytes] | None = None  # for a clash, which leaves the rows as they are


def merge_hunk(hunk: Hunk, lines: Sequence[bytes], window: range, trust: bool) -> list[Outcome]:
    """In order. `window` lies between the hunks that are placed. With no `trust`, all clashes."""
    keys, window = list(map(loose, lines)), _under_heading(hunk.heading, lines, window)
    old, new = hunk.old, hunk.new
    placed: list[tuple[Change, Outcome | None]] = []
    end = window.start
    for change in _changes(hunk):
        found = _merged(change, hunk, keys, window) if trust else None
        found = found if found and found.rows.start >= end else None
        end = found.rows.stop + 1 if found else end
        placed.append((change, found))
    outcomes: list[Outcome] = []
    runs = [list(run) for _, run in groupby(placed, lambda each: each[1] is None)]
    for index, run in enumerate(runs):
        if run[0][1] is not None:
            outcomes += (outcome for _, outcome in run if outcome)
            continue
        first, last = run[0][0], run[-1][0]
        above = runs[index - 1][-1][0].old.stop if index else 0
        below, following = runs[index + 1][0] if index + 1 < len(runs) else (None, None)
        around = range(above, below.old.start if below else len(old))
        start = outcomes[-1].rows.stop if outcomes else window.start
        free = range(start, following.rows.start if following else window.stop)
        whole = Change(range(first.old.start, last.old.stop), range(first.new.start, last.new.stop))
        outcomes.append(_clash(whole, old, new, around, lines, free, hunk.new_start))
    return outcomes


def _trimmed(rows: range, ours: list[bytes], base: list[bytes], lines: Sequence[bytes]) -> Outcome:
    """A clash, less the lines at its ends that all three sides have."""
    sides = ours, list(lines[rows.start : rows.stop])
    head = min(common_ends(side, base)[0] for side in sides)
    tail = min(common_ends(side[head:][::-1], base[head:][::-1])[0] for side in sides)
    ours, base = (side[head : len(side) - tail] for side in (ours, base))
    return Outcome(range(rows.start + head, rows.stop - tail), ours, base)


def _changes(hunk: Hunk) -> Iterator[Change]:
    i = j = 0
    for is_context, run in groupby(hunk.lines, lambda line: line.startswith(b" ")):
        signs = [line[:1] for line in run]
        old, new = (
            range(i, i + len(signs) - signs.count(b"+")),
            range(j, j + len(signs) - signs.count(b"-")),
        )
        i, j = old.stop, new.stop
        if not is_context:
            yield Change(old, new)


def _under_heading(heading: bytes, lines: Sequence[bytes], window: range) -> range:
    """The window, from the definition that the hunk's `@@` line names to where that ends."""
    rows = [n for n, line in enumerate(lines) if line.lstrip().startswith(heading)]
    if not _DEFINITION.match(heading) or len(rows) != 1:
        return window
    indent = _indent(lines[rows[0]])
    peers = (n for n in range(rows[0] + 1, len(lines)) if _DEFINITION.match(lines[n]))
    end = next((n for n in peers if _indent(lines[n]) <= indent), len(lines))
    start = min(max(rows[0], window.start), window.stop)
    return range(start, max(start, min(end, window.stop)))


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def _merged(change: Change, hunk: Hunk, keys: Sequence[bytes], window: range) -> Outcome | None:
    added = hunk.new[change.new.start : change.new.stop]
    below = hunk.old[change.old.stop :]
    first, following = (next(filter(bytes.strip, lines), b"") for lines in (added, below))
    ends_block = not change.old and _indent(first) > _indent(following)
    if (row := _sure_place(hunk.old, change.old, keys, window, ends_block)) is not None:
        return Outcome(range(row, row + len(change.old)), added)
    # Lines that are gone may only have moved, so a deletion never counts as made.
    row = _sure_place(hunk.new, change.new, keys, window) if any(map(_is_telling, added)) else None
    return None if row is None else Outcome(range(row, row + len(added)), added)


def _sure_place(
    side: Sequence[bytes],
    run: range,
    keys: Sequence[bytes],
    window: range,
    ends_block: bool = False,
) -> int | None:
    """The row at which the file has that run of one side of the hunk, beyond doubt.

    What `ends_block` belongs to the code above, so the code below does not show its place.
    """

    def matches(index: int, row: int) -> bool:
        at = row + index - run.start
        if not 0 <= index < len(side):  # A diff ends its context only at an end of the file.
            return not 0 <= at < len(keys)
        return 0 <= at < len(keys) and keys[at] == loose(side[index])

    def scores(part: range) -> list[int]:
        telling = [index for index in part if 0 <= index < len(side) and _is_telling(side[index])]
        return [sum(matches(index, row) for index in telling) for row in rows]

    rows = range(window.start, window.stop + 1)
    parts = range(run.start - _CONTEXT, run.start), run, range(run.stop, run.stop + _CONTEXT)
    each = [scores(part) for part in parts]
    totals = [sum(column) for column in zip(*each, strict=True)]
    best = totals.index(most := max(totals))
    is_intact = all(matches(index, rows[best]) for index in range(run.start - 1, run.stop + 1))
    # If either context is better elsewhere, the code may have changed there, and this be a copy.
    is_alone = totals.count(most) == 1 and all(part[best] == max(part) for part in each)
    is_sure = is_intact and is_alone and most >= _LEAST_EVIDENCE
    is_sure &= not ends_block or each[0][best] > 0
    # The same lines under another name may be a copy of the function.
    headers = [i for i in range(run.start) if _DEFINITION.match(side[i])]
    for index in headers[-1:]:
        above = (line for line in reversed(keys[: rows[best]]) if _DEFINITION.match(line))
        is_sure &= _name(next(above, b"")) == _name(side[index])
    return rows[best] if is_sure and rows[best] + len(run) <= window.stop else None


def _name(header: bytes) -> list[bytes]:
    return re.findall(rb"(?:def|class)\s*(\w+)", header)[:1]


def _is_telling(line: bytes) -> bool:
    return re.search(rb"\w", line) is not None


def _clash(
    change: Change,
    old: list[bytes],
    new: list[bytes],
    around: range,
    lines: Sequence[bytes],
    free: range,
    meant: int,
) -> Outcome:
    """The file's rows between the nearest context that it has, or none if it has nothing alike."""
    wanted, meant = old[around.start : around.stop], meant + around.start
    near = Image(b"".join(lines)).nearest(wanted, meant, free)
    centre = min(max(meant if near is None else near, free.start), free.stop)
    rows = range(max(centre - len(wanted), free.start), min(centre + 2 * len(wanted), free.stop))
    pairs = _alike(old, around, lines, rows if near is not None else range(0))
    above = [(i, row) for i, row in pairs if i < change.old.start][-1:]
    below = [(i, row) for i, row in pairs if i >= change.old.stop][:1]
    inner = [row for i, row in pairs if i in change.old]
    starts = [*(row + 1 for _, row in above), *inner, *(row for _, row in below), centre]
    stop = below[0][1] if below else inner[-1] + 1 if inner else starts[0]
    shown = change.old if pairs else around  # Then only its context says where it belongs.
    lead = old[above[0][0] + 1 if above else shown.start : change.old.start]
    tail = old[change.old.stop : below[0][0] if below else shown.stop]
    base, ours = (
        [*lead, *side[run.start : run.stop], *tail]
        for side, run in ((old, change.old), (new, change.new))
    )
    return _trimmed(range(starts[0], stop), ours, base, lines)


def _alike(
    old: Sequence[bytes], around: range, lines: Sequence[bytes], rows: range
) -> list[tuple[int, int]]:
    """Lines of the hunk with their rows: equal ones, and similar ones in step with those."""
    a, b = [i for i in around if _is_telling(old[i])], [n for n in rows if _is_telling(lines[n])]
    left, right = [old[i].strip() for i in a], [lines[n].strip() for n in b]

    def score(i: int, j: int) -> float:
        alike = likeness(*(terms(text.decode(errors="replace")) for text in (left[i], right[j])))
        return alike if alike > ALIKE else 0

    pairs = similar_pairs(left, right, score)
    steps = {j - i for i, j in pairs if left[i] == right[j]}
    return [(a[i], b[j]) for i, j in pairs if j - i in steps]
