"""Making upstream's change to the base and to ours as well, where it is apart from our own.

Both sides then differ from the new base in other statements, and the merge is tried again.
"""

import re
from collections import Counter
from collections.abc import Iterator
from keyword import iskeyword
from typing import NamedTuple

from msgspec.structs import replace

from patchkit.merging.places import Finder
from patchkit.merging.renamed_imports import renamed, renames
from patchkit.placement.difference import Change
from patchkit.placement.excerpt import Excerpt
from patchkit.placement.hashes import Sort
from patchkit.syntax.document import Splice
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.layout import moved, rendered
from patchkit.syntax.lexer import comments, masked, words
from patchkit.syntax.members import bound_names
from patchkit.syntax.nodes import NodeKind
from patchkit.syntax.runs import ALIKE, likeness, terms

_CALLEE = re.compile(r"(\w+)\(")
_JUMPS = frozenset({"break", "continue", "return", "raise", "yield", "await"})


Sides = tuple[Excerpt, Excerpt]
"""A new base, and a new ours."""


class _Rewrite(NamedTuple):
    """New code for one unit of the base, and for its version in ours."""

    old: range
    base: str
    new: range
    ours: str


def with_their_names(finder: Finder) -> Sides | None:
    """None unless upstream has renamed an import that both use."""
    if not (names := renames(finder.base, finder.ours, finder.theirs)):
        return None

    def rewritten(side: Excerpt) -> Excerpt:
        indexes = (i for i in range(len(side.hashes)) if names.keys() & words(side.text(i)))
        return _rewritten(side, {range(i, i + 1): renamed(side.text(i), names) for i in indexes})

    return rewritten(finder.base), rewritten(finder.ours)


def with_their_versions(finder: Finder) -> Sides | None:
    """None unless upstream has changed code that we only put elsewhere."""
    rewrites: list[_Rewrite] = []
    for new in (each for change in finder.difference.changes for each in _rewrites(finder, change)):
        if all(set(new.old).isdisjoint(r.old) and set(new.new).isdisjoint(r.new) for r in rewrites):
            rewrites.append(new)
    if not rewrites:
        return None
    return (
        _rewritten(finder.base, {each.old: each.base for each in rewrites}),
        _rewritten(finder.ours, {each.new: each.ours for each in rewrites}),
    )


def _rewrites(finder: Finder, change: Change) -> Iterator[_Rewrite]:
    if change.parts is None:
        return _rewrapped(finder, change)
    i, j = change.old.start, change.new.start
    if finder.base.hashes[i].sort is Sort.HEADER:  # A new header around it looks like its change.
        return _rewrapped(finder, Change(_unit(finder.base, i), _unit(finder.ours, j)))
    return _named_result(finder, change)


def _rewrapped(finder: Finder, change: Change) -> Iterator[_Rewrite]:
    """A unit that we only put in another block takes their version."""
    base, ours, theirs = finder.base, finder.ours, finder.theirs
    kept = _kept(finder, change)
    for i, j in kept.items():
        was, old, new = base.hashes[i], _unit(base, i), _unit(ours, j)
        # It is still where the base had it, or they have put it where we do.
        here, there = finder.lenient.pairs.get(i), finder.presences[-1].pairs.get(j)
        k = here if there is None else there
        if k is None or theirs.hashes[k].head != was.head:
            continue
        has_copy = theirs.count(digest := base.hashes.digest(i)) >= base.count(digest)
        is_safe = there is not None or (
            _is_apart(finder, change, kept, i, k) and not _was_split(finder, i, k)
        )
        is_safe = is_safe and not (len(old) > 1 and _reaches_out(finder, i, k))
        if is_safe and not has_copy and theirs.hashes.digest(k) != digest:
            texts = (
                _code(theirs, k, s.block.indent) for s in (base.statement(i), ours.statement(j))
            )
            yield _Rewrite(old, next(texts), new, next(texts))


def _kept(finder: Finder, change: Change) -> dict[int, int]:
    """The outermost units that the change has once on each side, if they keep their order."""
    base, ours = finder.base, finder.ours
    old, new = (
        {i: side.hashes.digest(i) for i in run if side.hashes.end(i) <= run.stop}
        for side, run in ((base, change.old), (ours, change.new))
    )
    was, now = (Counter(side.values()) for side in (old, new))
    places = {digest: j for j, digest in new.items() if was[digest] == 1 == now[digest]}
    kept: dict[int, int] = {}
    for i, digest in old.items():
        is_outermost = kept.keys().isdisjoint(base.hashes.ancestors(i))
        if is_outermost and digest in places and _is_kept(base, i, ours, places[digest]):
            kept[i] = places[digest]
    return kept if list(kept.values()) == sorted(kept.values()) else {}


def _is_kept(base: Excerpt, i: int, ours: Excerpt, j: int) -> bool:
    """Whether it is a simple statement or a block, and ours has the same code and comments."""
    was, mine = (
        [side.statement(n) for n in _unit(side, at)] for side, at in ((base, i), (ours, j))
    )
    if base.hashes[i].sort not in (Sort.ASSIGNMENT, Sort.OTHER, Sort.HEADER):
        return False
    if [tree_of(s).key for s in was] != [tree_of(s).key for s in mine]:
        return False
    return len(was) == 1 or comments(rendered(was)) == comments(rendered(mine))


def _unit(side: Excerpt, index: int) -> range:
    return range(index, side.hashes.end(index))


def _words(side: Excerpt, index: int) -> set[str]:
    return {word for i in _unit(side, index) for word in words(side.text(i))}


def _code(side: Excerpt, index: int, indent: str) -> str:
    """Of a unit at this indentation, without what stands around it on its first and last rows."""
    own = [side.statement(i) for i in _unit(side, index)]
    first, *rest = (moved(s, indent + s.block.indent[len(own[0].block.indent) :]) for s in own)
    rest = [
        replace(s, indent=was.indent) if s.inline else s
        for s, was in zip(rest, own[1:], strict=True)
    ]
    text = first.code + first.tail + "".join(statement.text for statement in rest)
    return text.removesuffix(own[-1].tail)


def _is_apart(finder: Finder, change: Change, kept: dict[int, int], i: int, k: int) -> bool:
    """Whether the rest of our change has no name that they changed, and no version of the code."""
    base, ours = finder.base, finder.ours
    changed = _words(base, i) ^ _words(finder.theirs, k)
    changed = {word for word in changed if word != "self" and not iskeyword(word)}
    rest = [
        (side, index)
        for side, run, units in (
            (base, change.old, set(kept)),
            (ours, change.new, set(kept.values())),
        )
        for index in run
        if units.isdisjoint(side.hashes.ancestors(index))
    ]
    own = [n for n in _unit(base, i) if not base.statement(n).is_header]

    def is_version(side: Excerpt, index: int, n: int) -> bool:
        is_alike = likeness(terms(side.text(index)), terms(base.text(n))) > ALIKE
        return side.hashes[index].head == base.hashes[n].head or (
            is_alike and not side.statement(index).is_header
        )

    return not any(
        changed.intersection(words(side.text(index)))
        or any(is_version(side, index, n) for n in own)
        for side, index in rest
    )


def _was_split(finder: Finder, i: int, k: int) -> bool:
    """Whether part of what the unit did may be elsewhere now, and so outside our block."""
    base, theirs = finder.base, finder.theirs
    was, now, own = _words(base, i), _words(theirs, k), _unit(theirs, k)
    if not {name for n in _unit(base, i) for name in _CALLEE.findall(masked(base.text(n)))} <= now:
        return True
    known = {item.key for item in base.hashes}
    new = (j for j, item in enumerate(theirs.hashes) if j not in own and item.key not in known)
    inside = {name for j in own for name in bound_names(theirs.statement(j))}
    return any(
        (was - now).intersection(words(theirs.text(j)))
        or (now - was - inside).intersection(bound_names(theirs.statement(j)))
        for j in new
        if theirs.hashes[j].sort is not Sort.DEFINITION
    )


def _reaches_out(finder: Finder, i: int, k: int) -> bool:
    """Whether what they did to a block concerns the code around it, from which ours parts it."""
    base, theirs, own = finder.base, finder.theirs, _unit(finder.theirs, k)
    was, now = (_inside_and_outside(*unit) for unit in ((base, i), (theirs, k)))
    has_crossed = (now[0] - was[0]) & (was[1] - now[1]) or (was[0] - now[0]) & (now[1] - was[1])
    jumps = (
        Counter(word for n in _unit(*unit) for word in words(unit[0].text(n)) if word in _JUMPS)
        for unit in ((theirs, k), (base, i))
    )
    if has_crossed or next(jumps) - next(jumps):
        return True
    old = {word for n in range(len(base.hashes)) for word in words(base.text(n))}
    names = {word for word in _words(theirs, k) - old if not iskeyword(word)}
    names.update(name for j in own for name in bound_names(theirs.statement(j)))
    known, around = {item.key for item in base.hashes}, set(theirs.hashes.ancestors(k))
    return any(
        item.key not in known and names.intersection(words(theirs.text(j)))
        for j, item in enumerate(theirs.hashes)
        # What is in another branch above it does not run together with it.
        if j >= own.stop or (j < k and theirs.hashes.parent(j) in around)
    )


def _inside_and_outside(side: Excerpt, index: int) -> tuple[Counter[str], Counter[str]]:
    inside = Counter(side.hashes[n].head for n in _unit(side, index))
    return inside, Counter(item.head for item in side.hashes) - inside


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
        yield _Rewrite(change.old, next(texts), change.new, next(texts))


def _rewritten(side: Excerpt, codes: dict[range, str]) -> Excerpt:
    document = side.document
    for run in sorted(codes, key=min, reverse=True):
        first, last = (document.code_span(side.indexes[i]) for i in (run[0], run[-1]))
        document = document.spliced(Splice(first[0], last[1], codes[run]))
    return side.after(document)
