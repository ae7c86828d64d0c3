"""What an edit does to the base: all that the rules need to know of it, as hashes."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from patchkit.placement.alignment import Score, align
from patchkit.placement.excerpt import Excerpt
from patchkit.placement.hashes import (
    ROOT,
    Hashes,
    Sort,
    census,
    hash_file,
    name_mark,
    pair_mark,
    word_census,
    word_marks,
)
from patchkit.placement.parts import Parts, changed_parts
from patchkit.syntax.document import Document
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.members import imports_of
from patchkit.syntax.runs import Pairs, common_ends, equal_pairs, gaps_between

Copies = Mapping[str, int]
"""Marks of some code, each with how many copies of it in the file are other code."""


class Change(Struct, frozen=True, omit_defaults=True):
    """A run of the base, and the run that we have in its place."""

    old: range
    new: range
    parts: Parts | None = None  # if it is one statement that stays one
    removed: Copies = {}  # the code that it takes out
    above: Copies = {}  # the neighbour, together with the old statement if there is one
    below: Copies = {}
    body: Copies = {}  # the statements of a definition that it deletes
    words: Copies = {}  # if it deletes a row or a part of a statement: the rarest word of that
    siblings: Copies = {}  # if it changes an import: the names that were in it
    binds: tuple[str, ...] = ()  # the variables that it introduces
    sets: tuple[str, ...] = ()  # those of the base that it sets for other code to read
    parents: tuple[str, ...] = ()  # the rows that its rows are indented under


def counted_now(change: Change) -> Change:
    """With plain numbers, which need no file any more. Raises `UnreadableError`."""
    fields = ("removed", "above", "below", "body")
    return replace(change, **{name: dict(getattr(change, name)) for name in fields})


class Difference(Struct, frozen=True):
    base: Hashes
    ours: Hashes
    changes: tuple[Change, ...]
    written: frozenset[str] = frozenset()  # the keys of what later edits write in the file

    def reversed(self) -> "Difference":
        return Difference(self.ours, self.base, (), self.written)

    def block(self, change: Change) -> int:
        """The header of the block that holds it."""
        return self.base.block_above(change.old.start, self.depth(change))

    def depth(self, change: Change) -> int:
        """Of its outermost statements."""
        items = (*(self.base[i] for i in change.old), *(self.ours[j] for j in change.new))
        return min(item.depth for item in items)

    def neighbours(self, change: Change) -> tuple[int | None, int | None]:
        """The statements above and below it in its block. None is the block's edge."""
        base, start, stop = self.base, change.old.start, change.old.stop
        firsts = (*base[start : start + 1], *(self.ours[j] for j in change.new[:1]))
        depth = max(item.depth for item in firsts)
        above = base.block_above(start, depth + 1)
        has_above = above != ROOT and base[above].depth == depth
        has_below = stop < len(base) and base[stop].depth >= self.depth(change)
        return above if has_above else None, stop if has_below else None


class _Counts(Mapping[str, int]):
    """Counted only when asked, as that takes the hashes of the whole file.

    `own` is how many of the copies are the code itself.
    """

    def __init__(self, marks: Iterable[str], document: Document, is_code: bool, own: int) -> None:
        self._marks, self._own = dict.fromkeys(marks), own
        self._census = partial(census, document, is_code)

    def __getitem__(self, mark: str) -> int:
        if mark not in self._marks:
            raise KeyError(mark)
        return max(self._census()[mark] - self._own, 0)

    def __iter__(self) -> Iterator[str]:
        return iter(self._marks)

    def __len__(self) -> int:
        return len(self._marks)


def difference_of(
    base: Excerpt, ours: Excerpt, first: Document, last: Document, similarity: Score | None = None
) -> Difference:
    """Copies are counted in `first` and `last`, the file before and after the whole patch."""
    plain = Difference(base.hashes, ours.hashes, changes_between(base, ours, similarity))

    def others(mark: str) -> Copies:
        return _Counts([mark], first, base.is_code, 1)

    def left(marks: Iterable[str]) -> Copies:
        return _Counts(marks, last, base.is_code, 0) or {}

    def counted(change: Change) -> Change:
        old, (above, below) = base.hashes, plain.neighbours(change)
        variables = _variables_set(base, ours, change)
        inner = [old[i].head for i in whole_units(old, change.old) or change.old]
        return replace(
            change,
            removed=left(_removed(base, change)),
            above={} if above is None else others(pair_mark(old[above].key, *inner[:1])),
            below={} if below is None else others(pair_mark(*inner[-1:], old[below].key)),
            body=left(_body(base, change)),
            words=_rarest_word(base, ours, change, last),
            siblings={
                name_mark(n.binds): 0
                for i in change.old
                if change.parts and old[i].sort is Sort.IMPORT
                for n in imports_of(base.statement(i))
            },
            binds=tuple(name for name in variables if name not in base.words),
            sets=tuple(n for n in variables if n in base.words and not _reads(ours, change, n)),
            parents=base.parents(change.old.start) if change.old else (),
        )

    return replace(plain, changes=tuple(map(counted, plain.changes)))


def whole_units(hashes: Hashes, run: range) -> list[int]:
    """The outermost units that lie in the run with all of their blocks."""
    whole = [i for i in run if hashes.end(i) <= run.stop and hashes[i].sort is not Sort.DECORATOR]
    inner = set(whole)
    return [i for i in whole if hashes.parent(i) not in inner]


def kept_pairs(base: Excerpt, ours: Excerpt, similarity: Score | None = None) -> Pairs:
    """The statements that we keep, changed or not, in their order."""
    old, new = base.hashes, ours.hashes
    head, tail = common_ends(old, new)
    focus = range(head, len(old) - tail + 1)
    aligned = sorted(align(old, new, similarity=similarity, focus=focus).items())[1:]
    rising = equal_pairs([j for _, j in aligned], sorted(j for _, j in aligned))
    pairs = [aligned[index] for index, _ in rising]
    # A header that comes or goes within a block leaves the statements below it as they are.
    for a, b in list(gaps_between(pairs, range(len(old)), range(len(new)))):
        pairs += (
            (a[i], b[j]) for i, j in equal_pairs(old[a.start : a.stop], new[b.start : b.stop])
        )
    pairs.sort()
    for a, b in list(gaps_between(pairs, range(len(old)), range(len(new)))):
        if len(a) == len(b) == 1 and old[a[0]].depth == new[b[0]].depth:
            pairs.append((a[0], b[0]))
    return sorted(pairs)


def changes_between(
    base: Excerpt, ours: Excerpt, similarity: Score | None = None
) -> tuple[Change, ...]:
    """Without their counts of copies. In code, comments and layout are no change."""
    pairs = kept_pairs(base, ours, similarity)
    gaps = gaps_between(pairs, range(len(base.hashes)), range(len(ours.hashes)))
    changes = [Change(old, new) for old, new in gaps]
    for i, j in pairs:
        if base.is_code and (was := base.statement(i)).code != (now := ours.statement(j)).code:
            if tree_of(was).key != tree_of(now).key:
                changes.append(Change(range(i, i + 1), range(j, j + 1), changed_parts(was, now)))
        elif base.hashes[i].key != ours.hashes[j].key:
            changes.append(Change(range(i, i + 1), range(j, j + 1)))
    return tuple(sorted(changes, key=lambda change: (change.old.start, change.new.start)))


def _removed(base: Excerpt, change: Change) -> Iterator[str]:
    """The marks of a statement that it changes, or of all that it deletes."""
    if change.parts is not None:
        yield base.hashes[change.old.start].key
    for item in () if change.new else base.hashes[change.old.start : change.old.stop][-1:]:
        yield from [item.key] * (item.sort is Sort.DECORATOR)
    for index in () if change.new else whole_units(base.hashes, change.old):
        if base.hashes[index].sort not in (Sort.TRIVIAL, Sort.IMPORT):
            yield from hash_file(base.document, base.is_code).marks(base.indexes[index])


def _body(base: Excerpt, change: Change) -> Iterator[str]:
    for index in () if change.new else whole_units(base.hashes, change.old):
        if base.hashes[index].sort is Sort.DEFINITION:
            hashes, first = hash_file(base.document, True), base.indexes[index]
            inside = hashes[first + 1 : hashes.end(first)]
            yield from (item.key for item in inside if item.sort is not Sort.TRIVIAL)


def _rarest_word(base: Excerpt, ours: Excerpt, change: Change, last: Document) -> Copies:
    """Empty unless the change only takes words out. Statements and imports have better marks."""
    if base.is_code and (change.parts is None or base.hashes[change.old.start].sort is Sort.IMPORT):
        return {}
    was, now = (
        word_marks("\n".join(map(side.text, run)), base.is_code)
        for side, run in ((base, change.old), (ours, change.new))
    )
    if not now < was:
        return {}
    counts = word_census(last, base.is_code)
    count, mark = min((counts[mark], mark) for mark in was - now)
    return {mark: count}


def _variables_set(base: Excerpt, ours: Excerpt, change: Change) -> list[str]:
    """Those that its new statements set and do not read."""
    if not (base.is_code and base.scope and ours.hashes.units(ROOT)) or change.parts is not None:
        return []
    own = set(ours.hashes.own(ours.hashes.units(ROOT)[0])).intersection(change.new)
    set_here = (
        name
        for j in own
        for name in ours.binds(j, with_plain=True)
        if ours.hashes[j].sort is not Sort.DEFINITION and word_marks(ours.text(j), True)[name] == 1
    )
    return sorted(set(set_here))


def _reads(ours: Excerpt, change: Change, name: str) -> bool:
    mentions = sum(word_marks(ours.text(j), True)[name] for j in change.new)
    return mentions > sum(ours.binds(j, with_plain=True).count(name) for j in change.new)
