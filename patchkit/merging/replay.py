"""Making upstream's change to the base and to ours as well, where it is apart from our own.

Both sides then differ from the new base in other statements, and the merge is tried again.
"""

import re
from collections import Counter
from collections.abc import Iterator
from keyword import iskeyword
from typing import NamedTuple

from patchkit.merging.places import Finder
from patchkit.placement.difference import Change
from patchkit.placement.excerpt import Excerpt
from patchkit.placement.hashes import Sort
from patchkit.syntax.document import Splice
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.layout import moved
from patchkit.syntax.lexer import masked, words
from patchkit.syntax.members import bound_names
from patchkit.syntax.nodes import NodeKind
from patchkit.syntax.runs import ALIKE, likeness, terms

_CALLEE = re.compile(r"(\w+)\(")


class _Rewrite(NamedTuple):
    """New code for one statement of the base, and for its version in ours."""

    i: int
    base: str
    j: int
    ours: str


def replayed(finder: Finder) -> tuple[Excerpt, Excerpt] | None:
    """The new base and the new ours, if there is anything to replay."""
    rewrites = [
        rewrite
        for change in finder.difference.changes
        for rewrite in (_rewrapped if change.parts is None else _named_result)(finder, change)
    ]
    if not rewrites:
        return None
    return (
        _rewritten(finder.base, {each.i: each.base for each in rewrites}),
        _rewritten(finder.ours, {each.j: each.ours for each in rewrites}),
    )


def _rewrapped(finder: Finder, change: Change) -> Iterator[_Rewrite]:
    """A statement that we only put in another block takes their version."""
    base, ours, theirs = finder.base, finder.ours, finder.theirs
    kept = _kept(finder, change)
    for i, j in kept.items():
        was = base.hashes[i]
        # It is still where the base had it, or they have put it where we do.
        here, there = finder.lenient.pairs.get(i), finder.presences[-1].pairs.get(j)
        k = here if there is None else there
        if k is None or theirs.hashes[k].key == was.key or theirs.hashes[k].head != was.head:
            continue
        has_copy = theirs.count(was.key) >= base.count(was.key)
        is_safe = there is not None or (
            _is_apart(finder, change, kept, i, k) and not _was_split(finder, i, k)
        )
        if is_safe and not has_copy:
            now = theirs.statement(k)
            codes = (
                moved(now, s.block.indent).code for s in (base.statement(i), ours.statement(j))
            )
            yield _Rewrite(i, next(codes), j, next(codes))


def _kept(finder: Finder, change: Change) -> dict[int, int]:
    """The simple statements that the change has once on each side, if they keep their order."""
    old, new = (
        {index: side.hashes[index] for index in run}
        for side, run in ((finder.base, change.old), (finder.ours, change.new))
    )
    was, now = (Counter(item.key for item in side.values()) for side in (old, new))
    places = {item.key: j for j, item in new.items() if was[item.key] == 1 == now[item.key]}
    kept = {
        i: j
        for i, item in old.items()
        if item.sort in (Sort.ASSIGNMENT, Sort.OTHER)
        and (j := places.get(item.key)) is not None
        and tree_of(finder.base.statement(i)).key == tree_of(finder.ours.statement(j)).key
    }
    return kept if list(kept.values()) == sorted(kept.values()) else {}


def _is_apart(finder: Finder, change: Change, kept: dict[int, int], i: int, k: int) -> bool:
    """Whether the rest of our change has no name that they changed, and no version of the code."""
    base, ours = finder.base, finder.ours
    changed = set(words(base.text(i))).symmetric_difference(words(finder.theirs.text(k)))
    changed = {word for word in changed if word != "self" and not iskeyword(word)}
    rest = [(base, index) for index in change.old if index not in kept]
    rest += [(ours, index) for index in change.new if index not in kept.values()]
    return not any(
        changed.intersection(words(side.text(index)))
        or side.hashes[index].head == base.hashes[i].head
        or (
            not side.statement(index).is_header
            and likeness(terms(side.text(index)), terms(base.text(i))) > ALIKE
        )
        for side, index in rest
    )


def _was_split(finder: Finder, i: int, k: int) -> bool:
    """Whether part of what the statement did may be elsewhere now, and so outside our block."""
    base, theirs = finder.base, finder.theirs
    was, now = set(words(base.text(i))), set(words(theirs.text(k)))
    if not set(_CALLEE.findall(masked(base.text(i)))) <= now:
        return True
    known = {item.key for item in base.hashes}
    new = (j for j, item in enumerate(theirs.hashes) if j != k and item.key not in known)
    return any(
        (was - now).intersection(words(theirs.text(j)))
        or (now - was).intersection(bound_names(theirs.statement(j)))
        for j in new
        if theirs.hashes[j].sort is not Sort.DEFINITION
    )


def _named_result(finder: Finder, change: Change) -> Iterator[_Rewrite]:
    """`return f(...)`, whose arguments we change, is now `x = f(...)` and later `return x`."""
    (i,), (j,), theirs = change.old, change.new, finder.theirs
    was, mine = finder.base.statement(i), finder.ours.statement(j)
    if (k := finder.lenient.pairs.get(i)) is None or was.inline or mine.inline:
        return
    trees = [tree_of(each) for each in (was, mine, theirs.statement(k))]
    if any(tree.label != ":Return value" for tree in trees):
        return
    old, new, now = (tree.children[0] for tree in trees)
    is_call = old.kind is new.kind is NodeKind.CALL and old.children[0].key == new.children[0].key
    if not is_call or now.kind is not NodeKind.VARIABLE:
        return
    name = now.label
    is_new = not any(name in words(finder.ours.text(n)) for n in range(len(finder.ours.hashes)))
    if is_new:
        texts = (f"{name} = {s.code[6:].lstrip()}\n{s.indent}return {name}" for s in (was, mine))
        yield _Rewrite(i, next(texts), j, next(texts))


def _rewritten(side: Excerpt, codes: dict[int, str]) -> Excerpt:
    document = side.document
    for index in sorted(codes, reverse=True):
        document = document.spliced(Splice(*document.code_span(side.indexes[index]), codes[index]))
    return side.after(document)
