"""Which piece of one version became which piece of another."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from keyword import iskeyword

from patchkit.syntax.runs import common_ends

Pairs = list[tuple[int, int]]
"""Indexes into the old and the new sequence, both rising."""

_MAX_CELLS = 40_000  # Comparing everything with everything is quadratic.
_TERM = re.compile(r"[A-Z]+(?![a-z])|[^\W_][^\W_A-Z]*")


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
    """Equal items, and between them the pairs with the highest total score. 0 forbids a pair."""
    pairs = equal_pairs(old, new)
    for a, b in list(gaps_between(pairs, range(len(old)), range(len(new)))):
        if len(a) * len(b) <= _MAX_CELLS:
            pairs += _best_pairs(a, b, score)
    return sorted(pairs)


def _best_pairs(old: range, new: range, score: Callable[[int, int], float]) -> Pairs:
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


def is_telling(row: str) -> bool:
    """Unlike a bracket, a keyword or one short name, which could stand anywhere."""
    return terms(row).total() >= 2


def likeness(a: Counter[str], b: Counter[str]) -> float:
    """From 0 to 1."""
    total = a.total() + b.total()
    return 2 * (a & b).total() / total if total else 1


def rows_of(text: str) -> list[str]:
    """Split at `\\n` alone: a form feed does not end a row."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)
