"""Finding a fragment in a scope."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from msgspec import Struct

from patchkit.limits import MAX_COMPARISONS, MAX_MATCHES
from patchkit.syntax.document import Document
from patchkit.syntax.fragment import Fragment, Reading
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.lexer import LimitError
from patchkit.syntax.nodes import Node, Path, Role
from patchkit.syntax.outline import CLAUSES, Statement
from patchkit.syntax.scopes import Scope, own_statements

Found = TypeVar("Found")


class Match(Struct, frozen=True):
    """Statements `first:stop`, or those children of the node at `path` in statement `index`."""

    reading: Reading
    start: int
    end: int
    index: int
    first: int
    stop: int
    path: Path = ()


class Effort:
    """Repetitive code times a repetitive fragment would take quadratic time."""

    def __init__(self) -> None:
        self._left = MAX_COMPARISONS

    def spend(self, comparisons: int) -> None:
        self._left -= comparisons
        if self._left < 0:
            raise LimitError(f"the search takes more than {MAX_COMPARISONS:,} comparisons")


def limited(matches: Iterable[Found]) -> list[Found]:
    found = list(islice(matches, MAX_MATCHES + 1))
    if len(found) > MAX_MATCHES:
        raise LimitError(f"a fragment matches more than {MAX_MATCHES:,} times")
    return found


def find(
    document: Document, scopes: Sequence[Scope], fragment: Fragment, readings: Sequence[Reading]
) -> list[Match]:
    """Every match in source order. Where two readings meet in one place, the earlier one counts."""
    return [] if fragment.is_empty else limited(_matches(document, scopes, fragment, readings))


def _matches(
    document: Document, scopes: Sequence[Scope], fragment: Fragment, readings: Sequence[Reading]
) -> Iterator[Match]:
    effort = Effort()
    for scope in scopes:
        for index, nested in own_statements(document, scope, fragment.words):
            here: list[Match] = []
            for reading in readings:
                found: list[Match] = []
                if reading is Reading.STATEMENTS:
                    found += _statements_at(document, index, scope.stop, fragment, effort)
                elif not nested:
                    found += limited(_within_statement(document, index, fragment, reading, effort))
                here += [m for m in found if not any(_overlap(m, other) for other in here)]
            yield from sorted(here, key=lambda match: match.start)


def _overlap(a: Match, b: Match) -> bool:
    return a.start < b.end and b.start < a.end


def _statements_at(
    document: Document, first: int, limit: int, fragment: Fragment, effort: Effort
) -> Iterator[Match]:
    statements, stop = document.statements, first + len(fragment.statements)
    if stop > limit:
        return
    base = statements[first].depth
    wanted = zip(fragment.statements, fragment.nodes[Reading.STATEMENTS], strict=True)
    for index, (model, tree) in enumerate(wanted, first):
        effort.spend(1)
        statement = statements[index]
        if (statement.depth - base, statement.keyword) != (model.depth, model.keyword):
            return
        if statement.code != model.code and tree_of(statement).key != tree.key:
            return
    if (
        fragment.is_open
        or stop == len(statements)
        or _ends_before(statements[stop], base, fragment)
    ):
        start, end = document.code_span(first)[0], document.code_span(stop - 1)[1]
        yield Match(Reading.STATEMENTS, start, end, first, first, stop)


def _ends_before(following: Statement, base: int, fragment: Fragment) -> bool:
    """Whether the file's statement ends where the fragment's does."""
    if following.depth == base and following.keyword in CLAUSES:
        return all(
            statement.keyword in CLAUSES
            for statement in fragment.statements
            if statement.depth == 0
        )
    return following.depth <= base


def _within_statement(
    document: Document, index: int, fragment: Fragment, reading: Reading, effort: Effort
) -> Iterator[Match]:
    offset, keys = document.code_span(index)[0], fragment.keys(reading)
    for path, parent in tree_of(document.statements[index]).holding("".join(keys)):
        if reading is Reading.ITEMS and parent.role is not Role.LIST:
            continue
        children = parent.children
        for first, child in enumerate(children):
            stop = first + len(keys)
            if child.key != keys[0]:
                continue
            effort.spend(len(keys))
            if [node.key for node in children[first:stop]] != keys:
                continue
            if reading is Reading.ITEMS or child.role is Role.EXPRESSION:
                start, end = offset + child.start, offset + children[stop - 1].end
                yield Match(reading, start, end, index, first, stop, path)


def parent_of(document: Document, match: Match) -> Node:
    """The node whose children a match within a statement covers."""
    return tree_of(document.statements[match.index]).at(match.path)


def touches_edges(document: Document, match: Match) -> tuple[bool, bool]:
    """Whether the match is at the start, and at the end, of its block or list."""
    if match.reading is not Reading.STATEMENTS:
        return match.first == 0, match.stop == len(parent_of(document, match).children)
    statements, head = document.statements, document.statements[match.first]
    above = statements[match.first - 1] if match.first else None
    below = statements[match.stop] if match.stop < len(statements) else None
    return above is None or above.depth < head.depth, below is None or below.depth < head.depth
