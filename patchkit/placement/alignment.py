"""Which statement of one version is which statement of another, block by block.

A pair counts only if it is found from the top and from the bottom alike. So of two equally good
answers, neither is given.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

from patchkit.placement.hashes import HEADERS, ROOT, Hashes, Sort
from patchkit.syntax.runs import ALIKE, Pairs, best_pairs, equal_pairs, gaps_between, likeness

Score = Callable[[int, int], float]
"""How alike two units are. 0 forbids the pair."""


def align(
    old: Hashes,
    new: Hashes,
    blocks: tuple[int, int] = (ROOT, ROOT),
    similarity: Score | None = None,
    focus: range | None = None,
) -> dict[int, int]:
    """The new index of each old statement in these two blocks that has one.

    `similarity` can only add pairs. Definitions that lie outside `focus` are not entered.
    """
    pairs, queue = dict([blocks]), [blocks]
    for i, j in queue:
        found = _in_order(old, new, range(old.start(i), i), range(new.start(j), j), similarity)
        is_far = focus is not None and not (i < focus.stop and focus.start <= old.end(i))
        if not (is_far and i != ROOT and old[i].sort is Sort.DEFINITION):
            inside = range(i + 1, old.end(i)), range(j + 1, new.end(j))
            if old[i + 1 : old.end(i)] == new[j + 1 : new.end(j)]:
                pairs.update(zip(*inside, strict=True))
            else:
                found += _in_block(old, new, old.units(i), new.units(j), similarity)
        pairs.update(found)
        queue += ((a, b) for a, b in found if old[a].sort in (*HEADERS, Sort.DEFINITION))
    return pairs


def _in_block(
    old: Hashes, new: Hashes, a: Sequence[int], b: Sequence[int], similarity: Score | None
) -> Pairs:
    pairs = dict(_in_order(old, new, a, b, similarity))
    for i in a:
        if old[i].sort is Sort.DEFINITION:
            pairs.pop(i, None)
        elif i in pairs and _has_left(old, new, i, pairs[i]):
            del pairs[i]
        elif i in pairs and old[i].sort is new[pairs[i]].sort is Sort.CLAUSE:
            theirs = _clauses_above(new, pairs[i])
            if not any(pairs.get(above) in theirs for above in _clauses_above(old, i)):
                del pairs[i]  # the `else` of another `if`
    return [*pairs.items(), *_by_name(old, new, a, b)]


def _has_left(old: Hashes, new: Hashes, i: int, j: int) -> bool:
    """Whether two blocks have only their header in common, and the old one's code is elsewhere."""
    body = [old[k] for k in old.own(i) if old[k].sort is not Sort.TRIVIAL]
    if not body or {item.head for item in body} & {new[k].head for k in new.own(j)}:
        return False
    was, now = (Counter(item.key for item in hashes) for hashes in (old, new))
    return any(now[item.key] >= was[item.key] for item in body)


def _clauses_above(hashes: Hashes, index: int) -> list[int]:
    return [each for each in hashes.branches(index) if each < index]


def _by_name(old: Hashes, new: Hashes, a: Sequence[int], b: Sequence[int]) -> Pairs:
    """Definitions may stand in any order. Those of one name are told apart by their decorators."""
    pairs: dict[int, int] = {}
    for with_decorators in (True, False):
        groups: dict[str, tuple[list[int], list[int]]] = {}
        for side, (hashes, units, taken) in enumerate(
            ((old, a, {*pairs}), (new, b, {*pairs.values()}))
        ):
            for i in (i for i in units if hashes[i].sort is Sort.DEFINITION and i not in taken):
                first = hashes.start(i) if with_decorators else i
                name = "".join(item.head for item in hashes[first : i + 1])
                groups.setdefault(name, ([], []))[side].append(i)
        for was, now in groups.values():
            pairs.update(zip(was, now, strict=True) if len(was) == len(now) else ())
    return list(pairs.items())


def _in_order(
    old: Hashes, new: Hashes, a: Sequence[int], b: Sequence[int], similarity: Score | None
) -> Pairs:
    """Equal units first, then between them those of one head or body, then similar ones."""
    if not a or not b:
        return []
    repeated = {
        key
        for hashes, units in ((old, a), (new, b))
        for key, count in Counter(hashes[i].key for i in units).items()
        if count > 1
    }

    def identity(hashes: Hashes, index: int) -> str:
        item = hashes[index]
        if item.sort is Sort.DEFINITION:
            return item.head
        return hashes.digest(index) if item.key in repeated else item.key

    was, now = [identity(old, i) for i in a], [identity(new, j) for j in b]
    backward = {(len(a) - 1 - i, len(b) - 1 - j) for i, j in equal_pairs(was[::-1], now[::-1])}
    pairs = sorted((a[i], b[j]) for i, j in backward.intersection(equal_pairs(was, now)))
    for stage in (None, _unless_named(old, new, a, b, similarity)) if similarity else (None,):
        places = (
            [(a.index(i), b.index(j)) for i, j in pairs]
            if len(pairs) < min(len(a), len(b))
            else None
        )
        for x, y in (
            gaps_between(places, range(len(a)), range(len(b))) if places is not None else ()
        ):
            left, right = a[x.start : x.stop], b[y.start : y.stop]
            score = cache(stage or _by_hashes(old, new, left, right))
            pairs += {*best_pairs(left, right, score)} & {
                *best_pairs(left[::-1], right[::-1], score)
            }
        pairs.sort()
    return pairs


def _unless_named(
    old: Hashes, new: Hashes, a: Sequence[int], b: Sequence[int], score: Score
) -> Score:
    """A statement has not taken another head while the block still has one with its own."""
    was, now = Counter(old[i].head for i in a), Counter(new[j].head for j in b)
    return lambda i, j: (
        0 if old[i].head != new[j].head and was[old[i].head] <= now[old[i].head] else score(i, j)
    )


def _by_hashes(old: Hashes, new: Hashes, a: Sequence[int], b: Sequence[int]) -> Score:
    heads = Counter([*(old[i].head for i in a), *(new[j].head for j in b)])

    @cache
    def body(is_new: bool, index: int) -> Counter[str]:
        hashes = new if is_new else old
        return Counter(mark for i in hashes.own(index) for mark in (hashes[i].head, hashes[i].key))

    def score(i: int, j: int) -> float:
        was, now = old[i], new[j]
        if was.sort in HEADERS and now.sort in HEADERS:
            shared = likeness(body(False, i), body(True, j))
            if was.key == now.key:
                return 1 + shared
            # That both only `continue` or `return` does not make one a version of the other.
            is_telling = any(old[k].sort is not Sort.TRIVIAL for k in old.own(i))
            return shared * (shared >= ALIKE and is_telling)
        return 2 if was.key == now.key else float(was.head == now.head and heads[was.head] == 2)

    return score
