"""Keeping a report short: what is shown when there is not room for all of it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

import click

from patchkit.report.remark import Remark, tally
from patchkit.report.text import Prose, count, faint, prose, wrapped

_WIDTH = 80  # lines are counted as a terminal this narrow would wrap them
_MOST_CHARACTERS = 1000  # of one line
_MOST_BRIEF_LINES = 20
_LAST_LINES = 3  # of a remark that is cut: its logs and its hint


def height(lines: Iterable[str]) -> int:
    return sum(1 for _ in wrapped(lines, _WIDTH))


def clipped(line: str, most: int = _MOST_CHARACTERS) -> str:
    """Take the middle out of a line that is too long. What to do tends to stand at its end."""
    if len(plain := click.unstyle(line)) <= most:
        return line
    short = Prose(f"{plain[: most * 3 // 4]} ... {plain[-most // 4 :]}")
    short.hang = getattr(line, "hang", 2)
    return short


def cut(lines: Sequence[str], room: int, *, last: int = 0) -> list[str]:
    """As many of the first lines as fit, with a count of the rest, and then the `last` ones."""
    lines = list(map(clipped, lines))
    if height(lines) <= room:
        return lines
    end = lines[-last:] if last and height(lines[-last:]) <= room // 2 else []
    heights = accumulate(height([line]) for line in lines[: len(lines) - len(end)])
    kept = sum(total < room - height(end) for total in heights)
    more = count(len(lines) - kept - len(end), "more line")
    return [*lines[:kept], faint(f"  ... and {more}, which --verbose shows"), *end]


def shortened(remarks: Sequence[Remark], room: int) -> dict[int, list[str]]:
    """The lines of the remarks that get room, by their index, with a blank line allowed for each.

    The worst get it first, in brief. What is left goes to showing them in full.
    """
    order = _by_importance(remarks)
    shown: dict[int, list[str]] = {}

    def show(index: int, lines: Sequence[str]) -> bool:
        nonlocal room
        lines = list(map(clipped, lines))
        cost = height(lines) - (height(shown[index]) if index in shown else -1)
        if fits := cost <= room:
            shown[index], room = lines, room - cost
        return fits

    kinds = set()
    for index in (index for index in order if not remarks[index].is_minor):
        remark = remarks[index]
        # The first of a kind comes with its advice, which holds for the others too.
        is_whole = remark.kind not in kinds and height(remark.lines) <= _MOST_BRIEF_LINES
        kinds.add(remark.kind)
        brief = cut(remark.brief or remark.lines, _MOST_BRIEF_LINES, last=_LAST_LINES)
        if not ((is_whole and show(index, remark.lines)) or show(index, brief)):
            break
    else:
        for index in order:
            show(index, remarks[index].lines)
    return dict(sorted(shown.items(), key=lambda pair: (-remarks[pair[0]].level, pair[0])))


def unshown_lines(remarks: Sequence[Remark], shown: Mapping[int, object]) -> list[str]:
    rest = tally(remark for index, remark in enumerate(remarks) if index not in shown)
    return prose(f"{rest}, which --verbose shows", faint("not shown: ")) if rest else []


def _by_importance(remarks: Sequence[Remark]) -> list[int]:
    """Kinds and specs take turns, and repeats come last, so that no fault crowds out another."""
    seen = Counter[object]()

    def earlier(*key: object) -> int:
        seen[key] += 1
        return seen[key] - 1

    ranks = []
    for remark in remarks:
        repeats = earlier("about", remark.about) if remark.about else 0
        ranks.append((repeats, earlier("spec", remark.kind, remark.file, repeats)))
    turns = {
        i: earlier("kind", remarks[i].kind)
        for i in sorted(range(len(ranks)), key=ranks.__getitem__)
    }
    return sorted(turns, key=lambda i: (remarks[i].is_minor, -remarks[i].level, turns[i]))
