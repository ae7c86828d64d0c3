"""The statements of the new release that stand for the base's, so that ours can replace them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, takewhile
from typing import NamedTuple

from patchkit.rebasing.markers import compile_fault
from patchkit.rebasing.segments import Segments, alike_pairs, squeezed
from patchkit.source import is_python
from patchkit.syntax.layout import shifted_rows
from patchkit.syntax.outline import Statement
from patchkit.syntax.runs import ALIKE, gaps_between, likeness, rows_of, terms


class Change(NamedTuple):
    """A run of the base's segments, and the run that ours has in its place."""

    old: range
    new: range


class Counterpart(NamedTuple):
    change: Change  # as far as it had to grow
    theirs: range
    base: str  # these two have upstream's indentation
    ours: str


class Comparison:
    """One scope of the base, and what has become of it. `changes` are all of ours in its file."""

    def __init__(
        self,
        sides: tuple[Segments, Segments, Segments],
        changes: Sequence[Change],
        scopes: tuple[str, str],
    ) -> None:
        self._base, self._ours, self._theirs = sides
        self._changes, self._is_module = changes, not all(scopes)
        self._old, self._new = self._base.span(scopes[0]), self._theirs.span(scopes[1])

    def counterpart(self, change: Change, is_orphan: bool) -> Counterpart:
        """As narrow as it can be. An orphan has lost its own scope, so no place is right for it."""
        if namesake := self._namesake(change):
            return self._as_found(change, namesake, self._theirs.indent(namesake))
        if is_orphan and not self._core(change):
            return self._as_found(change, range(place := self._place(change), place), None)
        for part in self._parts_like(change) if self._made_whole(change) != change else ():
            if self.compiles([(self._theirs.rows(part.theirs), part.ours)]):
                return part
        while True:
            change = self._made_whole(change)
            core = self._with_wrappers(change, self._theirs.whole(self._core(change)))
            taken = [i for i, j in self._telling.items() if j in core and i not in change.old]
            if not (taken := taken or ([] if core else self._lost_header(change))):
                break
            change = self._grown(change, cover(change.old, range(min(taken), max(taken) + 1)))
        run = self._with_neighbours(change, core)
        return self._as_found(change, run, self._indent_for(change, run))

    def compiles(self, rows: Sequence[tuple[range, str]]) -> bool:
        """Whether their scope does with these rows replaced. If it does not as it is, who knows."""
        return not self._can_compile or self._compiles(rows)

    @cached_property
    def _can_compile(self) -> bool:
        return is_python(self._theirs.file.path) and self._compiles([])

    def _compiles(self, replaced: Sequence[tuple[range, str]]) -> bool:
        rows, first = rows_of(self._theirs.text(self._new)), self._theirs.row(self._new.start)
        for run, text in reversed(replaced):
            rows[run.start - first : run.stop - first] = [text]
        text = "".join(row.removesuffix("\n") + "\n" for row in rows)
        return not compile_fault("if 1:\n" * bool(self._theirs.indent(self._new)) + text)

    @cached_property
    def _heads(self) -> dict[int, int]:
        """The scope's two headers are a pair, however much has changed in them."""
        old, new = (
            next((index for index in side.below(span.start) if side.code[index].name), -1)
            for side, span in ((self._base, self._old), (self._theirs, self._new))
        )
        return {old: new} if not self._is_module and old in self._old and new in self._new else {}

    @cached_property
    def _pairs(self) -> dict[int, int]:
        pairs = dict(self._heads)
        parts = gaps_between(list(pairs.items()), self._old, self._new)
        for old, new in parts:
            found = alike_pairs(self._base.texts(old), self._theirs.texts(new))
            pairs |= {old[i]: new[j] for i, j in found}
        return pairs

    @cached_property
    def _telling(self) -> dict[int, int]:
        """Any `else:` is like any other, and so counts only beside its old neighbour."""
        pairs = self._pairs
        return {
            i: j
            for i, j in pairs.items()
            if terms(self._base.items[i].text)
            or j - 1 == pairs.get(i - 1)
            or j + 1 == pairs.get(i + 1)
        }

    def _gap(self, old: range) -> tuple[range, bool, bool]:
        """Theirs between the nearest pairs around a run, and whether each end is in dispute."""
        pairs = self._pairs | {
            self._old.start - 1: self._new.start - 1,
            self._old.stop: self._new.stop,
        }
        above = max((i for i in pairs if i < old.start), default=min(pairs))
        below = min((i for i in pairs if i >= old.stop), default=max(pairs))
        return (
            range(pairs[above] + 1, pairs[below]),
            above == old.start - 1 and not (old and old[0] in pairs),
            below == old.stop and not (old and old[-1] in pairs),
        )

    def _core(self, change: Change) -> range:
        """The run of their statements that are versions of the base's or of ours."""
        gap, mine = self._gap(change.old)[0], self._ours.texts(change.new)
        written = {squeezed(text) for text in mine if terms(text)}
        found = [self._pairs[i] for i in change.old if i in self._telling]
        found += (j for j in gap if squeezed(self._theirs.items[j].text) in written)
        if not found and (wanted := terms("".join(mine))):
            alike = (j for j in gap if likeness(wanted, terms(self._theirs.items[j].text)) > ALIKE)
            found = [*alike][:1]
        return range(min(found), max(found) + 1) if found else range(0)

    def _place(self, change: Change) -> int:
        """Where a change stands of which they have nothing: beside the neighbour that is left."""
        gap, has_start, has_stop = self._gap(change.old)
        place = gap.stop if has_stop and not has_start else gap.start
        for index in self._theirs.above(place):
            if self._theirs.code[index].keyword != "@":
                break
            place = index
        return place

    def _parts_like(self, change: Change) -> Iterator[Counterpart]:
        """For part of a statement, such as a header or a clause: their parts of the same shape."""
        has_base = bool(self._base.statements(change.old))
        shape = self._base.shape(change.old) if has_base else self._ours.shape(change.new)
        (gap, has_start, has_stop), core = self._gap(change.old), self._core(change)
        place = self._place(change)
        core = core or range(place, place)
        wide = range(gap.start if has_start else core.start, gap.stop if has_stop else core.stop)
        for run in (wide, core):
            if not self._theirs.statements(run):
                # Only an addition, or a clause with its block, can stand where they have nothing.
                if (not has_base or shape == (0, 0, False)) and not self._lost_header(change):
                    yield self._as_found(change, run, self._expected_indent(change))
            elif self._theirs.shape(run) == shape:
                yield self._as_found(change, run, self._theirs.indent(run))

    def _made_whole(self, change: Change) -> Change:
        while True:
            old, new = self._base.whole(change.old), self._ours.whole(change.new)
            start = min(old.start, change.old.start - (new.start < change.new.start))
            stop = max(old.stop, change.old.stop + (new.stop > change.new.stop))
            grown = self._grown(change, range(max(start, 0), min(stop, len(self._base))))
            if grown == change:
                return change
            change = grown

    def _grown(self, change: Change, old: range) -> Change:
        """The change with more of the base, and with our other changes that reach into that."""
        if (old.start, old.stop) == (change.old.start, change.old.stop):
            return change
        met = [c for c in self._changes if c.old.start < old.stop and old.start < c.old.stop]
        first = min([change, *met], key=lambda c: (c.old.start, c.new.start))
        last = max([change, *met], key=lambda c: (c.old.stop, c.new.stop))
        old = cover(old, range(first.old.start, last.old.stop))
        start = old.start + first.new.start - first.old.start
        return Change(old, range(start, old.stop + last.new.stop - last.old.stop))

    def _lost_header(self, change: Change) -> list[int]:
        """That of its block, if they have nothing of it. Without it, ours would always run."""
        header = self._header(change)
        if header is None or header not in self._old:
            return []
        block = self._base.whole(range(header, header + 1))
        is_kept = header in self._heads or any(index in self._telling for index in block)
        return [] if is_kept else [header]

    def _with_wrappers(self, change: Change, run: range) -> range:
        """With each new header that has nothing else under it, or only what is new too."""
        theirs, paired = self._theirs, {*self._telling.values(), *self._heads.values()}
        while inside := theirs.statements(run):
            header = theirs.header(run.start, inside[0].depth)
            if header is None or header not in self._new:
                break
            wider = theirs.whole(range(header, run.stop))
            if any(j in paired and j not in run for j in wider):
                break
            is_alone = header == next(theirs.above(run.start)) and not any(
                theirs.code[j].depth >= inside[0].depth for j in islice(theirs.below(run.stop), 1)
            )
            if not is_alone and any(index in self._telling for index in change.old):
                break
            run = wider
        return run

    def _with_neighbours(self, change: Change, core: range) -> range:
        """With the new statements of the same block that touch it, as their order is unknown."""
        theirs, (gap, has_start, has_stop) = self._theirs, self._gap(change.old)
        may_define = any(each.name for each in self._own(change))
        indent = theirs.indent(core) if theirs.statements(core) else self._expected_indent(change)
        start, stop = (core.start, core.stop) if core else (self._place(change),) * 2

        def is_deeper(index: int) -> bool:
            return indent is not None and len(theirs.code[index].indent) > len(indent)

        def neighbour(index: int) -> range:
            run = theirs.whole(range(index, index + 1)) if index in gap else range(0)
            is_new = bool(run) and run[0] in gap and run[-1] in gap
            is_level = indent is None or theirs.indent(run) in (None, indent)
            defines = any(each.name and each.indent == indent for each in theirs.statements(run))
            return run if is_new and is_level and (may_define or not defines) else range(0)

        if has_start and not core:  # What they add to the block above is not in the way.
            for index in takewhile(lambda j: j in gap and is_deeper(j), theirs.below(start)):
                start = stop = index + 1
        while has_stop and (core or has_start) and (run := neighbour(stop)):
            start, stop = min(start, run.start), run.stop
        while has_start and core and start - 1 in gap:
            level = (index for index in theirs.above(start) if not is_deeper(index))
            if not (run := neighbour(next(level, -1) if start - 1 in theirs.code else start - 1)):
                break
            start = run.start
        return range(start, stop)

    def _namesake(self, change: Change) -> range:
        """Their own new definition of the one that we add, wherever in the block it is."""
        own, theirs = self._own(change), self._theirs
        heads = [each for each in own if each.depth == own[0].depth and each.keyword != "@"]
        if self._base.statements(change.old) or len(heads) != 1 or not heads[0].name:
            return range(0)
        wanted, paired = (heads[0].name, self._expected_indent(change)), self._pairs.values()
        found = [j for j in self._new if (s := theirs.code.get(j)) and (s.name, s.indent) == wanted]
        is_new = len(found) == 1 and found[0] not in paired
        return theirs.whole(range(found[0], found[0] + 1)) if is_new else range(0)

    def _own(self, change: Change) -> list[Statement]:
        return self._base.statements(change.old) or self._ours.statements(change.new)

    def _header(self, change: Change) -> int | None:
        depth = min((each.depth for each in self._own(change)), default=0)
        return self._base.header(change.old.start, depth)

    def _own_indent(self, change: Change) -> str | None:
        return min((each.indent for each in self._own(change)), key=len, default=None)

    def _expected_indent(self, change: Change) -> str | None:
        """That of the block which the change is in, as they have it."""
        code, header = self._theirs.code, self._header(change)
        if header is not None and header in self._telling and (j := self._pairs[header]) in code:
            body = next((code[index] for index in self._theirs.below(j + 1)), None)
            if body and body.depth > code[j].depth:
                return body.indent
        return self._own_indent(change)

    def _indent_for(self, change: Change, run: range) -> str | None:
        if (indent := self._theirs.indent(run)) is not None:
            return indent
        if (expected := self._expected_indent(change)) is None:
            return None
        possible = self._theirs.indents_at(run.start)
        return min(possible, key=lambda each: abs(len(each) - len(expected)))

    def _as_found(self, change: Change, run: range, indent: str | None) -> Counterpart:
        base, ours = self._base.text(change.old), self._ours.text(change.new)
        if (own := self._own_indent(change)) is not None and indent is not None:
            # Ours may reach into a block further out than the base's statements are.
            mine = self._ours.indent(change.new)
            if mine is not None and (outward := len(own) - len(mine)) > 0:
                own, indent = own[:-outward], indent[:-outward]
            base, ours = (shifted_rows(text, own, indent) for text in (base, ours))
        return Counterpart(change, run, base, ours)


def cover(a: range, b: range) -> range:
    return range(min(a.start, b.start), max(a.stop, b.stop))
