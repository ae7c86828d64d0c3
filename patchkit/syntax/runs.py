"""What two sequences share."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from keyword import iskeyword

Opcode = tuple[str, int, int, int, int]
Pairs = list[tuple[int, int]]
"""Indexes into the old and the new sequence, both rising."""

ALIKE = 0.5
"""Two pieces of code are versions of one if they share more than they differ in."""

_TERM = re.compile(r"[A-Z]+(?![a-z])|[^\W_][^\W_A-Z]*")
_MAX_CELLS = 40_000  # Comparing everything with everything is quadratic.
_EXACT_UP_TO = 300  # Past this, items that repeat often are ignored, as they cost cubic time.


def common_start(old: Sequence[object], new: Sequence[object]) -> int:
    start, stop = 0, min(len(old), len(new))
    for step in (4096, 64):  # Comparing slices is far quicker than a loop over a whole file.
        while start + step <= stop and old[start : start + step] == new[start : start + step]:
            start += step
    return next((index for index in range(start, stop) if old[index] != new[index]), stop)


def common_ends(old: Sequence[object], new: Sequence[object]) -> tuple[int, int]:
    """How many items are equal at the start, and how many of the rest at the end."""
    head = common_start(old, new)
    return head, common_start(old[head:][::-1], new[head:][::-1])


def opcodes(old: Sequence[str], new: Sequence[str]) -> Sequence[Opcode]:
    return SequenceMatcher(None, old, new, autojunk=len(new) > _EXACT_UP_TO).get_opcodes()


def equal_pairs(old: Sequence[Hashable], new: Sequence[Hashable]) -> Pairs:
    """A patience diff: items that occur once on each side are trusted first."""
    pairs: Pairs = []
    gaps = [(range(len(old)), range(len(new)))]
    while gaps:
        a, b = gaps.pop()
        head, tail = common_ends(old[a.start : a.stop], new[b.start : b.stop])
        pairs += [*zip(a[:head], b, strict=False), *zip(a[::-1][:tail], b[::-1], strict=False)]
        a, b = a[head : len(a) - tail], b[head : len(b) - tail]
        if not a or not b:
            continue
        left, right = old[a.start : a.stop], new[b.start : b.stop]
        if unique := _unique_pairs(left, right):
            found = [(a[i], b[j]) for i, j in unique]
            pairs += found
            gaps += gaps_between(found, a, b)
        elif len(a) * len(b) <= _MAX_CELLS:
            blocks = SequenceMatcher(None, left, right, autojunk=False).get_matching_blocks()
            pairs += [(a[i + k], b[j + k]) for i, j, size in blocks for k in range(size)]
    return sorted(pairs)


def _unique_pairs(old: Sequence[Hashable], new: Sequence[Hashable]) -> Pairs:
    """The longest rising chain of items that each side has once."""
    in_old, in_new = Counter(old), Counter(new)
    places = {item: j for j, item in enumerate(new) if in_new[item] == 1 == in_old[item]}
    ends: list[int] = []
    before: dict[int, int] = {}
    origins = {places[item]: i for i, item in enumerate(old) if item in places}
    for j in origins:
        length = bisect_left(ends, j)
        before[j] = ends[length - 1] if length else -1
        ends[length : length + 1] = [j]
    chain, j = [], ends[-1] if ends else -1
    while j >= 0:
        chain.append((origins[j], j))
        j = before[j]
    return chain[::-1]


def gaps_between(pairs: Pairs, old: range, new: range) -> Iterator[tuple[range, range]]:
    """The runs that the pairs leave out. One of the two may be empty."""
    i, j = old.start, new.start
    for next_i, next_j in (*pairs, (old.stop, new.stop)):
        if i < next_i or j < next_j:
            yield range(i, next_i), range(j, next_j)
        i, j = next_i + 1, next_j + 1


def similar_pairs(
    old: Sequence[Hashable], new: Sequence[Hashable], score: Callable[[int, int], float]
) -> Pairs:
    """Equal items, and between them the best pairs."""
    pairs = equal_pairs(old, new)
    for a, b in list(gaps_between(pairs, range(len(old)), range(len(new)))):
        pairs += best_pairs(a, b, score)
    return sorted(pairs)


def best_pairs(old: Sequence[int], new: Sequence[int], score: Callable[[int, int], float]) -> Pairs:
    """The pairs of these indexes with the highest total score. 0 forbids a pair."""
    if len(old) * len(new) > _MAX_CELLS:
        return []
    best: list[tuple[float, Pairs]] = [(0, [])] * (len(new) + 1)
    for i in old:
        row = best[:1]
        for column, j in enumerate(new):
            choice = max(row[-1], best[column + 1], key=lambda option: option[0])
            gain = score(i, j)
            if gain and best[column][0] + gain > choice[0]:
                choice = best[column][0] + gain, [*best[column][1], (i, j)]
            row.append(choice)
        best = row
    return best[-1][1]


def terms(text: str) -> Counter[str]:
    """The parts of the names and literals, so that `max_len` is half like `max_size`."""
    return Counter(term for term in _TERM.findall(text) if not iskeyword(term))


def likeness(a: Counter[str], b: Counter[str]) -> float:
    """The share of their items that the two have in common, from 0 to 1."""
    total = a.total() + b.total()
    return 2 * (a & b).total() / total if total else 1


def rows_of(text: str) -> list[str]:
    """Split at `\\n` alone: a form feed does not end a row."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)
