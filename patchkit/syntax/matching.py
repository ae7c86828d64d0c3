"""Finding a fragment in a scope."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from patchkit.syntax.document import Document
from patchkit.syntax.fragment import Fragment, Reading
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.nodes import Node, Path, Role
from patchkit.syntax.outline import CLAUSES, Line
from patchkit.syntax.scopes import Scope, own_lines


class Match(Struct, frozen=True):
    """Lines `first:stop`, or children `first:stop` of the node at `path` within `line`."""

    reading: Reading
    start: int
    end: int
    line: int
    first: int
    stop: int
    path: Path = ()


def find(
    document: Document, scopes: Sequence[Scope], fragment: Fragment, readings: Sequence[Reading]
) -> list[Match]:
    """Every match in source order. Where two readings meet in one place, the earlier one counts."""
    if fragment.is_empty:
        return []
    matches: list[Match] = []
    for scope in scopes:
        for index, nested in own_lines(document, scope):
            code = document.lines[index].code
            if not all(word in code for word in fragment.words):
                continue
            here: list[Match] = []
            for reading in readings:
                found: list[Match] = []
                if reading is Reading.LINES:
                    found += _lines_at(document, index, scope.stop, fragment)
                elif not nested:
                    found += _within_line(document, index, fragment.nodes[reading], reading)
                here += [m for m in found if not any(_overlap(m, other) for other in here)]
            matches += sorted(here, key=lambda match: match.start)
    return matches


def _overlap(a: Match, b: Match) -> bool:
    return a.start < b.end and b.start < a.end


def _lines_at(document: Document, first: int, limit: int, fragment: Fragment) -> Iterator[Match]:
    lines, stop = document.lines, first + len(fragment.lines)
    if stop > limit:
        return
    base = lines[first].depth
    wanted = zip(fragment.lines, fragment.nodes[Reading.LINES], strict=True)
    for line, (model, tree) in zip(lines[first:stop], wanted, strict=True):
        if (line.depth - base, line.keyword) != (model.depth, model.keyword):
            return
        if line.code != model.code and tree_of(line).key != tree.key:
            return
    if fragment.is_open or stop == len(lines) or _ends_before(lines[stop], base, fragment):
        start, end = document.code_span(first)[0], document.code_span(stop - 1)[1]
        yield Match(Reading.LINES, start, end, first, first, stop)


def _ends_before(following: Line, base: int, fragment: Fragment) -> bool:
    """Whether the file's statement ends where the fragment's does."""
    if following.depth == base and following.keyword in CLAUSES:
        return all(line.keyword in CLAUSES for line in fragment.lines if line.depth == 0)
    return following.depth <= base


def _within_line(
    document: Document, index: int, wanted: Sequence[Node], reading: Reading
) -> Iterator[Match]:
    offset, keys = document.code_span(index)[0], [node.key for node in wanted]
    for path, parent in tree_of(document.lines[index]).holding("".join(keys)):
        if reading is Reading.ITEMS and parent.role is not Role.LIST:
            continue
        children = parent.children
        for first, child in enumerate(children):
            stop = first + len(keys)
            if child.key != keys[0] or [node.key for node in children[first:stop]] != keys:
                continue
            if reading is Reading.ITEMS or child.role is Role.EXPRESSION:
                start, end = offset + child.start, offset + children[stop - 1].end
                yield Match(reading, start, end, index, first, stop, path)


def parent_of(document: Document, match: Match) -> Node:
    """The node whose children a match within a line covers."""
    return tree_of(document.lines[match.line]).at(match.path)


def touches_edges(document: Document, match: Match) -> tuple[bool, bool]:
    """Whether the match is at the start, and at the end, of its block or list."""
    if match.reading is not Reading.LINES:
        return match.first == 0, match.stop == len(parent_of(document, match).children)
    lines, head = document.lines, document.lines[match.first]
    above = lines[match.first - 1] if match.first else None
    below = lines[match.stop] if match.stop < len(lines) else None
    return above is None or above.depth < head.depth, below is None or below.depth < head.depth
