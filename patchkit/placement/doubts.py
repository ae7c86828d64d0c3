"""What speaks against a change whose place has been found. Each raises `MisplacedError`."""

from collections.abc import Iterable, Iterator
from itertools import takewhile

from patchkit.placement.comparison import Comparison, MisplacedError, scope_of
from patchkit.placement.difference import Change, whole_units
from patchkit.placement.hashes import ROOT, Sort, hash_file, word_marks
from patchkit.syntax.runs import ALIKE

_NAMED = (Sort.ASSIGNMENT, Sort.DEFINITION)


def refuse_doubles(seen: Comparison, change: Change, place: range) -> None:
    """Raise if upstream has added code that does what ours does, or that takes one of our names."""
    taken = set(change.binds).intersection(_variables(seen)) if change.binds else ()
    if not all(_stays_in_loops(seen, name, place.start) for name in taken):
        raise MisplacedError("upstream now has a variable of a name that it introduces")
    if not all(name in seen.theirs.words for name in change.sets):
        raise MisplacedError("upstream no longer has a variable that it sets")
    is_new_code = change.parts is None or seen.is_changed(change, place)
    if is_new_code and not _is_repeated(seen, change):
        for _ in (*_copies(seen, change, place), *_like_neighbours(seen, change, place)):
            raise MisplacedError("upstream has added code like ours, and both would run")


def _variables(seen: Comparison) -> Iterator[str]:
    """Those that their scope has as parameters, or sets in other ways than `name = value`."""
    new = seen.theirs.hashes
    for header in new.units(ROOT):
        for j in (header, *(j for j in new.own(header) if new[j].sort is not Sort.DEFINITION)):
            if new[j].key not in seen.difference.written:
                yield from seen.theirs.binds(j, with_plain=False)


def _stays_in_loops(seen: Comparison, name: str, stop: int) -> bool:
    """Whether only loops over that variable have it, and all of those end above `stop`."""
    theirs, new, index = seen.theirs, seen.theirs.hashes, 0
    while index < len(new):
        keyword = theirs.statement(index).keyword
        if keyword in ("for", "while") and index < stop <= new.end(index):
            stop = index  # What is in a loop around the place runs after it too.
        if (
            keyword == "for"
            and new.end(index) <= stop
            and name in theirs.binds(index, with_plain=True)
        ):
            index = new.end(index)
        elif name in word_marks(theirs.text(index), True):
            return False
        else:
            index += 1
    return True


def _is_repeated(seen: Comparison, change: Change) -> bool:
    """Whether upstream has replaced another copy of our old code, perhaps as we do this one."""
    base, new = seen.difference.base, seen.theirs.hashes
    keys = (base[i].key for i in whole_units(base, change.old))
    counts = [[sum(item.key == key for item in side) for side in (base, new)] for key in keys]
    return bool(counts) and all(was > now > 0 for was, now in counts)


def _copies(seen: Comparison, change: Change, place: range) -> Iterator[int]:
    """Their new statements that equal one of ours, or set one of our new names in its block.

    One that they have changed until it equals ours counts too.
    """
    base, ours, new = seen.difference.base, seen.difference.ours, seen.theirs.hashes
    had = {base[i].head for i in base.own(scope_of(base, seen.difference.block(change)))}
    shift = seen.depth_there(change) - seen.difference.depth(change)
    changed = {j for i, j in seen.pairs.items() if i != ROOT and base[i].key != new[j].key}
    for unit in whole_units(ours, change.new):
        if ours[unit].sort in (Sort.TRIVIAL, Sort.CLAUSE):
            continue
        block = new.block_above(place.start, ours[unit].depth + shift)
        is_fresh = ours[unit].head not in had
        copy = ours.digest(unit) if seen.theirs.is_code or is_fresh else None
        name = ours[unit].head if ours[unit].sort in _NAMED and is_fresh else None
        own = list(new.own(scope_of(new, block)))
        added = set(seen.added(own))
        for j in (j for j in own if j in added or (j in changed and j not in place)):
            # Code in another branch does not run together with ours.
            is_near = block in new.ancestors(j) or new.parent(j) in new.ancestors(block)
            is_namesake = new.parent(j) == block and new[j].head == name
            if is_namesake or (is_near and new.digest(j) == copy):
                yield j


def _like_neighbours(seen: Comparison, change: Change, place: range) -> Iterator[int]:
    """Their new statements that start like one of ours, and stand at the same place.

    That is right beside an insertion, among the same decorators, or as a header around it.
    """
    base, ours, new = seen.difference.base, seen.difference.ours, seen.theirs.hashes
    added, had = set(seen.all_added()), {item.head for item in base}
    old = set(seen.pairs.values())
    mine = [ours[j] for j in change.new if seen.theirs.is_code]
    decorators = {item.head for item in mine if item.sort is Sort.DECORATOR}
    fresh = {item.head for item in mine if item.sort in (Sort.ASSIGNMENT, Sort.OTHER)} - had
    for side in (range(place.start - 1, -1, -1), range(place.stop, len(new))):
        beside = takewhile(lambda j: j not in old, () if change.old else side)
        yield from (j for j in beside if j in added and new[j].head in fresh)
        stack = takewhile(lambda j: new[j].sort is Sort.DECORATOR, side)
        yield from (j for j in stack if j in added and new[j].head in decorators)
    around = new.ancestors(new.block_above(place.start, seen.depth_there(change)))
    headers = {item.key for item in mine if item.sort is Sort.HEADER}
    yield from (
        j for j in around if j in range(len(new)) and new[j].key in headers - {i.key for i in base}
    )


def refuse_moved_neighbour(seen: Comparison, change: Change) -> None:
    """Raise if an insertion's neighbour has left the scope, as when that was cut in two."""
    sides = zip(seen.difference.neighbours(change), (change.above, change.below), strict=True)
    if any(
        i is not None and i not in seen.pairs and seen.is_elsewhere(marks) for i, marks in sides
    ):
        raise MisplacedError("upstream has moved the code that it stood beside")


def refuse_copy_under_other_header(seen: Comparison, change: Change, place: range) -> None:
    """Raise if a header above the change is new, and so is a copy of its statement.

    Upstream may have made two blocks of one. If a neighbour stays, only a copy in the scope counts.
    """
    base, new = seen.difference.base, seen.theirs.hashes
    around = takewhile(
        lambda i: i != ROOT and base[i].sort is not Sort.DEFINITION,
        base.ancestors(seen.difference.block(change)),
    )
    has_copy = False
    if not seen.is_anchored(change, place):
        has_copy = seen.is_elsewhere(change.removed, dict.fromkeys(change.removed, 1))
    elif any(i in seen.pairs and base[i].key != new[seen.pairs[i]].key for i in around):
        keys = {base[i].key for i in change.old if base[i].sort not in (Sort.TRIVIAL, Sort.CLAUSE)}
        has_copy = bool(keys) and keys <= {new[j].key for j in seen.all_added()}
    if has_copy:
        raise MisplacedError("it is under another header, and upstream has a copy of it too")


def refuse_other_module(seen: Comparison, change: Change) -> None:
    """Raise if we add a name to an import whose other names now come from another module."""
    if seen.is_elsewhere(change.siblings):
        module = seen.difference.base[change.old.start].head
        if all(item.head != module for item in seen.theirs.hashes):
            raise MisplacedError("upstream now imports the names beside it from another module")


def refuse_other_parent(seen: Comparison, change: Change, place: range) -> None:
    """Raise if a row is indented under another row than it was, and that one is still there."""
    now = seen.theirs.parents(place.start) if change.parents and place else None
    if now is not None and any(key not in now and seen.theirs.count(key) for key in change.parents):
        raise MisplacedError("that row is under another heading than the base's")


def refuse_survivors(seen: Comparison, change: Change) -> None:
    """Raise if what the change takes out is elsewhere in their file."""
    if seen.is_elsewhere(change.words) or (not change.new and seen.is_elsewhere(change.removed)):
        raise MisplacedError("the code that it deletes has only moved")


def refuse_successors(seen: Comparison, change: Change, sees_renames: bool) -> None:
    """Raise if a field or a definition that it deletes may live on, under another name."""
    base, new, (above, below) = seen.difference.base, seen.theirs.hashes, seen.edges(change)
    sorts = {base[i].sort for i in change.old if base[i].sort in _NAMED}
    for j in seen.added(new.units(seen.pairs.get(seen.difference.block(change), ROOT))):
        if new[j].sort is Sort.DEFINITION:
            is_suspect = not sees_renames and seen.is_elsewhere(change.body)
        else:
            is_suspect = new.start(j) == above or new.end(j) == below
        if is_suspect and new[j].sort in sorts:
            raise MisplacedError("upstream may only have renamed what it removes")


def refuse_wrapper(seen: Comparison, change: Change) -> None:
    """Raise for a function's header if most of its body is now in another function."""
    base, index = seen.difference.base, change.old.start
    if base[index].sort is Sort.DEFINITION:
        body = [i for i in base.own(index) if base[i].sort is not Sort.TRIVIAL]
        if sum(1 for _ in _moved_out(seen, body)) > ALIKE * len(body):
            raise MisplacedError("upstream has moved its body to another function")


def refuse_taken_name(seen: Comparison, change: Change, place: range) -> None:
    """Raise if we rename a definition, and upstream has a new one of that name beside it."""
    base, ours, new = seen.difference.base, seen.difference.ours, seen.theirs.hashes
    names = {ours[j].head for j in change.new if ours[j].sort is Sort.DEFINITION}
    names -= {item.head for item in base}
    siblings = (j for j in new.units(new.parent(place.start)) if j not in place)
    if names and any(new[j].head in names for j in siblings):
        raise MisplacedError("upstream has added a definition of the name that it introduces")


def refuse_split(seen: Comparison, change: Change) -> None:
    """Raise if code of its block has gone to another scope, and a copy of its own is new too."""
    base, block = seen.difference.base, seen.difference.block(change)
    common = Sort.TRIVIAL, Sort.CLAUSE, Sort.IMPORT
    others = (i for i in base.units(block) if base[i].sort not in common)
    if any(True for _ in _moved_out(seen, others)) and seen.is_elsewhere(
        change.removed, dict.fromkeys(change.removed, 1)
    ):
        raise MisplacedError("upstream has moved part of its scope, and has a copy of it too")


def refuse_fork(seen: Comparison, change: Change, place: range) -> None:
    """Raise if its code has a new copy, in a function that has more of the base's than this one."""
    base, theirs = seen.difference.base, seen.theirs
    if not (theirs.is_code and theirs.scope):
        return
    body = {item.key for item in base[1:] if item.sort not in (Sort.TRIVIAL, Sort.CLAUSE)}
    kept = body.intersection(item.key for item in theirs.hashes)
    if kept == body:
        return
    neighbours = seen.difference.neighbours(change)
    near = place or [j for i, j in seen.pairs.items() if i in neighbours]
    if not any(map(theirs.may_have_copy, near)):
        return
    around = (change.removed, change.above, change.below)
    if not any(seen.is_elsewhere(marks, dict.fromkeys(marks, 1)) for marks in around):
        return
    file, own = hash_file(theirs.document, True), {base[i].key for i in change.old}
    for header in (j for j, item in enumerate(file) if item.sort is Sort.DEFINITION):
        keys = set() if header in theirs.span else {file[j].key for j in file.own(header)}
        if own <= keys and len(body & keys) > len(kept):
            name = theirs.document.statements[header].name
            raise MisplacedError(f"`{name}` has its code too, and is more like what it changes")


def _moved_out(seen: Comparison, indexes: Iterable[int]) -> Iterator[int]:
    """Those of the base's statements that their file has, but not in this scope."""
    base, here = seen.difference.base, {item.key for item in seen.theirs.hashes}
    gone = (i for i in indexes if i not in seen.pairs and base[i].key not in here)
    return (i for i in gone if seen.theirs.count(base[i].key))


def refuse_changed_repeat(seen: Comparison, change: Change) -> None:
    """Raise if a deletion could as well be of its neighbours, and upstream has changed those.

    From `a; b; a` to `a`, nothing says which `a` the author meant to keep.
    """
    base, new = seen.difference.base, seen.theirs.hashes
    if change.new or not (units := whole_units(base, change.old)):
        return
    siblings = [i for i in base.units(base.parent(units[0])) if i not in units]
    above, below = [i for i in siblings if i < units[0]], [i for i in siblings if i > units[0]]
    for side, deleted in ((above[::-1], units[::-1]), (below, units)):
        for i, own in zip(side, deleted, strict=False):
            if base.digest(i) != base.digest(own):
                break
            is_kept = i in seen.pairs and new.digest(seen.pairs[i]) == base.digest(i)
            if not is_kept and base[i].sort is not Sort.TRIVIAL:
                raise MisplacedError("upstream has changed one of two copies, and it deletes one")


def refuse_other_opener(seen: Comparison, change: Change) -> None:
    """Raise if we add a clause to a statement whose header has changed, perhaps to a loop."""
    base, ours = seen.difference.base, seen.difference.ours
    above = seen.difference.neighbours(change)[0]
    is_clause = any(ours[j].sort is Sort.CLAUSE for j in change.new[:1]) and change.parts is None
    if not is_clause or above is None or above not in seen.pairs:
        return
    if base[above].key != seen.theirs.hashes[seen.pairs[above]].key:
        raise MisplacedError("upstream has changed the header that it adds a clause to")
