"""Where each change of the edits in conflict is, in the base and in the new release."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from textwrap import indent
from typing import NamedTuple

from msgspec import Struct

from patchkit.edits.file import File
from patchkit.edits.workspace import Taken, Workspace
from patchkit.merging.release import Address
from patchkit.rebasing.counterparts import Change, Comparison, Counterpart, cover
from patchkit.rebasing.entries import Entry, Fate
from patchkit.rebasing.patch import Carrier
from patchkit.rebasing.segments import Segments, segments_of
from patchkit.spec.model import Step
from patchkit.syntax.runs import equal_pairs, gaps_between


class Region(Struct, frozen=True, kw_only=True):
    """Whole statements of all three versions. Base and ours have upstream's indentation."""

    indexes: tuple[int, ...]  # of the edits
    origin: Address  # in the base
    home: Address  # what has become of that, or else of the nearest scope around it
    lost: Address | None  # the outermost scope or the file around it that is gone
    old: Segments  # the base's file, with the edits that were carried
    run: range  # of its segments
    rows: range  # of upstream's file, with all that has merged
    base: str
    ours: str
    theirs: str
    may_vanish: bool  # one side has no such file
    comparison: Comparison


class _Made(NamedTuple):
    """A step of an edit in conflict."""

    edit: int
    taken: Taken  # in its turn
    alone: File | None  # what its edit makes of the base without the others in conflict


def regions_of(carrier: Carrier, entries: Sequence[Entry], merged: Workspace) -> list[Region]:
    """The edits that were carried count as made on all three sides, so only the rest shows."""
    stuck = [index for entry in entries if entry.fate is Fate.CONFLICT for index in entry.indexes]
    if not stuck:
        return []
    edits, base, ours = carrier.patch.edits, carrier.base.copy(), carrier.base.copy()
    base.make([edit for index, edit in enumerate(edits) if index not in stuck], carrier.guide)
    ours.make(edits, carrier.guide)
    alone = {index: base.attempt(edits[index], carrier.guide) for index in stuck}
    steps = [(index, step) for index in stuck for step in carrier.on_base[index].steps]
    files = {
        path: _FileRegions(carrier, base.file(path), ours.file(path), merged)
        for path in dict.fromkeys(step.file for _, step in steps)
    }
    found: list[Region] = []
    for path, file in files.items():
        trail = ((index, taken) for index in stuck for taken in carrier.on_base[index].trail)
        own = [_Made(i, t, alone[i].files.get(path)) for i, t in trail if t.step.file == path]
        found += file.regions(own)
    shown = {index for region in found for index in region.indexes}
    return found + [files[step.file].idle(i, step) for i, step in steps if i not in shown]


class _FileRegions:
    def __init__(self, carrier: Carrier, base: File, ours: File, merged: Workspace) -> None:
        self._follower, self._merged = carrier.follower, merged
        self._base, self._ours = segments_of(base), segments_of(ours)
        self._changes = list(_changes(self._base, self._ours))
        self._span, self._comparison = cache(self._base.span), cache(self._compare)

    def regions(self, steps: Sequence[_Made]) -> Iterator[Region]:
        makers = self._makers(steps)
        found: list[tuple[Counterpart, str]] = []
        for change in self._changes:
            if found and _overlap(found[-1][0].change, change):
                continue
            while True:
                scopes = (s for m in _within(change, makers) for s in _outwards(m.taken.step.scope))
                known = filter(self._base.has, scopes)  # and not made by an edit in conflict
                around = (scope for scope in known if _holds(self._span(scope), change.old))
                was, _, lost = self._followed(scope := max(around, key=len, default=""))
                counterpart = self._comparison(was.scope).counterpart(change, lost is not None)
                change = counterpart.change
                if found and _overlap(found[-1][0].change, change):
                    change = Change(*map(cover, found.pop()[0].change, change))
                elif _holds(self._span(scope), change.old):  # Else it has outgrown that scope.
                    break
            found.append((counterpart, scope))
        for counterpart, scope in found:
            indexes = {made.edit for made in _within(counterpart.change, makers)}
            yield self._region(tuple(sorted(indexes)), scope, counterpart)

    def idle(self, index: int, step: Step) -> Region:
        """For a step that the base has already: its code, at the end of its scope."""
        span, comparison = (
            self._span(step.scope),
            self._comparison(self._followed(step.scope)[0].scope),
        )
        counterpart = comparison.counterpart(Change(range(span.stop, span.stop), range(0)), True)
        indents = sorted({each.indent for each in self._base.statements(span)}, key=len)
        code = getattr(step, "after", getattr(step, "code", ""))
        code = indent(code, indents[1] if step.scope and indents[1:] else "")
        return self._region((index,), step.scope, counterpart._replace(ours=code))

    def _makers(self, steps: Sequence[_Made]) -> dict[Change, list[_Made]]:
        """The steps behind each change. Their text tells, and among equal texts their place."""
        texts = {change: _texts(self._base, self._ours, change) for change in self._changes}
        makers: dict[Change, list[_Made]] = {change: [] for change in self._changes}
        for made in (made for made in steps if made.taken.before is not made.taken.after):
            before, after = segments_of(made.taken.before), segments_of(made.taken.after)
            scope = self._span(made.taken.step.scope)
            in_scope = near = [change for change in texts if _touch(change.old, scope)]
            if made.alone:  # An edit that builds on another changes nothing alone.
                reach = [change.old for change in _changes(self._base, segments_of(made.alone))]
                near = [change for change in texts if any(_touch(change.old, r) for r in reach)]
            for own in (_texts(before, after, change) for change in _changes(before, after)):
                # Beside other changes its rows may be paired in another way, and so be shared out.
                whole = [change for change in texts if own <= texts[change]]
                partial = [change for change in texts if own & texts[change]]
                whole_near, partial_near = ([c for c in cs if c in near] for cs in (whole, partial))
                for change in whole_near or whole or partial_near or partial or near or in_scope:
                    makers[change].append(made)
        return {change: own or list(steps) for change, own in makers.items()}

    def _followed(self, scope: str) -> tuple[Address, Address, Address | None]:
        """The nearest scope that upstream still has, where it is now, and what is lost within."""
        was, lost, follow = Address(self._base.file.path, scope), None, self._follower.follow
        while was.scope and not follow(was):
            was, lost = was.outer, was
        now = (self._base.file.exists and follow(was)) or Address(was.file)
        return was, now, lost if self._merged.file(now.file).exists else was

    def _compare(self, scope: str) -> Comparison:
        was, now, _ = self._followed(scope)
        sides = self._base, self._ours, segments_of(self._merged.file(now.file))
        return Comparison(sides, self._changes, (was.scope, now.scope))

    def _region(self, indexes: tuple[int, ...], scope: str, found: Counterpart) -> Region:
        was, now, lost = self._followed(scope)
        theirs = segments_of(file := self._merged.file(now.file))
        return Region(
            indexes=indexes,
            origin=Address(was.file, scope),
            home=now,
            lost=lost,
            old=self._base,
            run=found.change.old,
            rows=theirs.rows(found.theirs),
            base=found.base,
            ours=found.ours,
            theirs=theirs.text(found.theirs),
            may_vanish=not (file.exists and self._ours.file.exists),
            comparison=self._comparison(was.scope),
        )


def _changes(old: Segments, new: Segments) -> Iterator[Change]:
    a, b = range(len(old)), range(len(new))
    return (Change(*gap) for gap in gaps_between(equal_pairs(old.texts(a), new.texts(b)), a, b))


def _outwards(scope: str) -> Iterator[str]:
    while scope:
        yield scope
        scope = scope.rpartition(".")[0]


def _texts(old: Segments, new: Segments, change: Change) -> set[tuple[bool, str]]:
    """What a change takes out and puts in."""
    sides = enumerate((old.texts(change.old), new.texts(change.new)))
    return {(bool(is_new), text.strip()) for is_new, texts in sides for text in texts}


def _within(change: Change, makers: Mapping[Change, Sequence[_Made]]) -> Iterator[_Made]:
    return (made for other in makers if _overlap(change, other) for made in makers[other])


def _overlap(a: Change, b: Change) -> bool:
    return any(max(x.start, y.start) < min(x.stop, y.stop) for x, y in zip(a, b, strict=True))


def _touch(a: range, b: range) -> bool:
    return a.start <= b.stop and b.start <= a.stop


def _holds(outer: range, inner: range) -> bool:
    return outer.start <= inner.start and inner.stop <= outer.stop
