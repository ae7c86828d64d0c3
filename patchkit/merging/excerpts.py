"""Merging what we did to a scope, or to a whole file, into their version of it."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from patchkit.merging.comments import with_comments
from patchkit.merging.logs import without_new_logs
from patchkit.merging.places import Finder, Spot, similarity_of
from patchkit.merging.replay import with_their_names, with_their_versions
from patchkit.merging.rows import Clash, Piece, is_clean, merged
from patchkit.merging.statement import merge_statement
from patchkit.placement.alignment import Score
from patchkit.placement.comparison import ChangedError, MisplacedError
from patchkit.placement.difference import Change, Difference, difference_of, kept_pairs
from patchkit.placement.doubts import refuse_survivors
from patchkit.placement.excerpt import Excerpt
from patchkit.placement.hashes import ROOT
from patchkit.syntax.document import Document, Splice
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.layout import moved, rendered, unit_change, unit_near, unit_of
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.outline import Statement
from patchkit.syntax.runs import common_ends
from patchkit.syntax.splice_statements import (
    merged_gap,
    own_indent,
    unfolded,
    whole_rows,
)

_CLAUSE_FOLLOWS = {
    "elif": ("if", "elif"),
    "else": ("if", "elif", "for", "while", "except"),
    "except": ("try", "except"),
    "finally": ("try", "except", "else"),
}


def merge(
    base: Excerpt,
    ours: Excerpt,
    theirs: Excerpt,
    difference: Difference | None = None,
    helpers: Sequence[Excerpt] = (),
) -> list[Piece]:
    """What to do to their file, in order. With no clash among them, the result is well formed."""
    difference = difference or difference_of(base, ours, base.document, ours.document)
    first = _Merge(difference, base, ours, theirs, helpers)
    pieces = first.pieces()
    if theirs.is_code and not is_clean(pieces):
        pieces = next(filter(is_clean, _second_tries(first, pieces)), pieces)
    if theirs.is_code and (opened := _unfolded_at_clashes(theirs.document, pieces)):
        now, *others = (dataclasses.replace(each, document=opened) for each in (theirs, *helpers))
        if is_clean(again := _Merge(difference, base, ours, now, others).pieces()):
            pieces = [_splice_between(theirs.document.text, merged(opened, again).text)]
    if not theirs.is_code or not is_clean(pieces):
        return pieces
    if _is_well_formed(merged(theirs.document, pieces), theirs.document):
        return pieces
    error = MisplacedError("together, the two changes are not valid Python")
    return [Clash(piece.start, piece.end, error) for piece in pieces]


def _second_tries(first: "_Merge", pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """With what we rework paired by likeness, with theirs replayed, or without their new logs."""
    binds = tuple(name for change in first.difference.changes for name in change.binds)
    sets = tuple(name for change in first.difference.changes for name in change.sets)

    def again(base: Excerpt, ours: Excerpt, similarity: Score | None = None) -> _Merge:
        found = difference_of(base, ours, base.document, ours.document, similarity)
        changes = tuple(replace(change, binds=binds, sets=sets) for change in found.changes)
        found = replace(found, changes=changes, written=first.difference.written)
        return _Merge(found, base, ours, first.theirs, first.helpers)

    if all(isinstance(piece.error, ChangedError) for piece in pieces if isinstance(piece, Clash)):
        yield again(first.base, first.ours, similarity_of(first.base, first.ours)).pieces()
    last = first
    for replay in (with_their_names, with_their_versions):
        if sides := replay(last):
            last = again(*sides)
            yield last.pieces()
    quiet = without_new_logs(first)
    if quiet and not _Merge(first.difference, first.base, first.ours, quiet, ()).pieces():
        yield []


class _Merge(Finder):
    """Makes each change where it has been found."""

    @cached_property
    def _kept(self) -> dict[int, int]:
        return dict(kept_pairs(self.base, self.ours))

    def pieces(self) -> list[Piece]:
        pieces: list[Piece] = []
        moves: dict[int, tuple[Excerpt, int]] = {}
        for change in self.difference.changes:
            try:
                if where := self.find(change):
                    pieces += self._made(change, where)
                    theirs = where.placement.theirs
                    moves |= {i: (theirs, j) for i, j in where.placement.pairs.items()}
            except MisplacedError as error:
                pieces.append(self._clash(change, error))
        if not is_clean(pieces):
            return pieces
        return _apart([*pieces, *(self._comments(moves) if self.base.is_code else ())])

    def _made(self, change: Change, found: Spot) -> Iterator[Piece]:
        theirs, place = found.placement.theirs, found.place
        if not theirs.is_code:
            rows = "".join(map(self.ours.text, change.new))
            splice = Splice(theirs.offset(place.start), theirs.offset(place.stop), rows)
            yield whole_rows(theirs.document, splice) if not place else splice
        elif change.parts is not None:
            base, ours = (
                self.base.statement(change.old.start),
                self.ours.statement(change.new.start),
            )
            pieces = merge_statement(base, ours, theirs.document, theirs.indexes[place.start])
            if not pieces:
                refuse_survivors(found.placement, change)
            yield from pieces
        else:
            block = found.placement.pairs.get(self.difference.block(change), ROOT)
            yield self._replaced(
                change,
                theirs,
                place,
                self._indented(change.new, self.difference.depth(change), theirs, block),
            )

    def _indented(self, run: range, depth: int, theirs: Excerpt, block: int) -> list[Statement]:
        """Our statements as they stand in that block of theirs. `depth` is that of ours."""
        if not run:
            return []
        document, first = theirs.document, theirs.span.start + block + 1
        unit = unit_near(document, first)
        indent = (
            own_indent(document.statements[first], unit) if first < len(document.statements) else ""
        )
        statements = [self.ours.statement(j) for j in run]
        units = unit_change(unit_of(statements), unit)
        levels = (self.ours.hashes[j].depth - depth for j in run)
        placed = [
            moved(s, indent + unit * level, units)
            for s, level in zip(statements, levels, strict=True)
        ]
        return [replace(s, inline=False) for s in placed] if placed[0].inline else placed

    def _replaced(
        self, change: Change, theirs: Excerpt, place: range, new: list[Statement]
    ) -> Splice:
        document, statements = theirs.document, theirs.document.statements
        first, stop = theirs.span.start + place.start, theirs.span.start + place.stop
        if new and place:  # The comments above may have changed on both sides.
            old, now = (
                moved(s, new[0].indent)
                for s in (self.base.statement(change.old.start), statements[first])
            )
            new[0] = replace(new[0], lead=merged_gap(now.lead, old.lead, new[0].lead))
        follows_inline = (
            first
            and new
            and statements[first - 1].inline
            and len(new[0].indent) > len(statements[first - 1].block.indent)
        )
        if follows_inline or any(statement.inline for statement in statements[first : stop + 1]):
            return unfolded(document, first, stop, new, unit_near(document, first))
        start, end, text = document.starts[first], document.starts[stop], rendered(new)
        if new:
            was = self.base.offset(change.old.start), self.base.offset(change.old.stop)
            text = with_comments(
                text, self.base.document.text[slice(*was)], document.text[start:end]
            )
        return whole_rows(document, Splice(start, end, text))

    def _comments(self, moves: dict[int, tuple[Excerpt, int]]) -> Iterator[Splice]:
        """Our changes to comments and layout, where they merge. They are never worth a clash."""
        changed = {
            change.old.start for change in self.difference.changes if change.parts is not None
        }
        for i, j in self._kept.items():
            base, ours = self.base.statement(i), self.ours.statement(j)
            if base.text == ours.text:
                continue
            theirs, k = moves.get(i) or (self.theirs, self.lenient.pairs.get(i, -1))
            if k < 0:
                continue
            now, start = theirs.statement(k), theirs.offset(k)
            base, ours = (moved(statement, now.block.indent) for statement in (base, ours))
            if not now.inline and (lead := merged_gap(now.lead, base.lead, ours.lead)) != now.lead:
                yield Splice(start, start + len(now.lead), lead)
            if i not in changed and (base.code, base.tail) != (ours.code, ours.tail):
                pieces = merge_statement(base, ours, theirs.document, theirs.indexes[k])
                yield from (piece for piece in pieces if isinstance(piece, Splice))
        ends = [
            side.document.gap_above(len(side.document.statements))
            for side in (self.theirs, self.base, self.ours)
        ]
        if not self.base.scope and (gap := merged_gap(*ends)) != ends[0]:
            end = len(self.theirs.document.text)
            yield Splice(end - len(ends[0]), end, gap)

    def _clash(self, change: Change, error: MisplacedError) -> Clash:
        """Their code between the nearest statements that all three versions have."""
        pairs, theirs = self.lenient.pairs, self.theirs
        anchors = [i for i in self._kept if i in pairs and i not in change.old]
        start = pairs[max((i for i in anchors if i < change.old.start), default=ROOT)] + 1
        stop = min((pairs[i] for i in anchors if pairs[i] >= start), default=len(theirs.hashes))
        return Clash(theirs.offset(start), theirs.offset(stop), error)


def _apart(pieces: Iterable[Piece]) -> list[Piece]:
    """The pieces in order. Those that overlap become one clash."""
    result: list[Piece] = []
    for piece in sorted(pieces, key=lambda piece: (piece.start, piece.end)):
        if result and piece.start < result[-1].end:
            last, error = result.pop(), MisplacedError("two changes meet in one place")
            piece = Clash(last.start, max(last.end, piece.end), error)
        result.append(piece)
    return result


def _unfolded_at_clashes(document: Document, pieces: Sequence[Piece]) -> Document | None:
    """The file with a row for each statement of a clash, if two of them share one.

    Changes to two statements of `if a: b(); c()` meet only because each rewrites the row.
    """
    result = document
    for clash in (piece for piece in pieces if isinstance(piece, Clash)):
        for index in range(
            max(document.index_at(clash.start), 0), document.index_at(clash.end) + 1
        ):
            if result.statements[index].inline:
                result = result.spliced(
                    unfolded(result, index, index, [], unit_near(result, index))
                )
    return None if result is document else result


def _splice_between(old: str, new: str) -> Splice:
    head, tail = common_ends(old, new)
    return Splice(head, len(old) - tail, new[head : len(new) - tail])


def _is_well_formed(document: Document, theirs: Document) -> bool:
    known = {statement.code for statement in theirs.statements}
    with suppress(UnreadableError):
        openers: dict[int, str] = {}
        for statement in document.statements:
            if statement.code not in known:
                tree_of(statement)
            above = openers.get(statement.depth, "")
            if above not in _CLAUSE_FOLLOWS.get(statement.keyword, [above]):
                return False
            openers[statement.depth], openers[statement.depth + 1] = statement.keyword, ""
        return not any(statement.keyword for statement in document.statements[-1:])
    return False
