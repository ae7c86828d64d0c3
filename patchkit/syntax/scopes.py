"""Finding classes and functions by their dotted paths, and what belongs to each."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from operator import attrgetter

from msgspec import Struct

from patchkit.compat import regex
from patchkit.syntax.document import Document, remembered
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.lexer import Span, UnreadableError, masked
from patchkit.syntax.outline import CLAUSES, Statement

SEGMENT = re.compile(r"(?P<name>[^\W\d]\w*)(?:@(?P<decorator>\w+)|#(?P<position>[1-9]\d{0,5}))?")
_NAME = attrgetter("name")


class Scope(Struct, frozen=True):
    """Statements `first:stop` of a document. The module has no header, and its body starts at 0."""

    first: int  # the first decorator, or the header
    body: int
    stop: int

    @property
    def is_module(self) -> bool:
        return self.body == 0


def module_scope(document: Document) -> Scope:
    return Scope(0, 0, len(document.statements))


def block_end(statements: Sequence[Statement], index: int) -> int:
    """The statement after the one at `index` and everything indented below it."""
    depth = statements[index].block.depth
    for stop in range(index + 1, len(statements)):
        if statements[stop].block.depth <= depth:
            return stop
    return len(statements)


def _next_within(document: Document, start: int, depth: int) -> int:
    """The first statement from `start` on that is no deeper than `depth`."""
    stop = len(document.depths)
    for each in range(depth, -1, -1):
        if (found := document.depths.find(each, start, stop)) >= 0:
            stop = found
    return stop


def statement_end(statements: Sequence[Statement], index: int) -> int:
    """The statement after the statement that starts at `index`, with its decorators and clauses."""
    while statements[index].keyword == "@" and index + 1 < len(statements):
        index += 1
    depth, stop = statements[index].depth, block_end(statements, index)
    while (
        stop < len(statements)
        and statements[stop].depth == depth
        and statements[stop].keyword in CLAUSES
    ):
        stop = block_end(statements, stop)
    return stop


def statement_start(statements: Sequence[Statement], index: int, depth: int) -> int:
    """The first statement of the statement at `depth` that holds the statement at `index`."""
    while index and (
        statements[index].depth > depth
        or statements[index].keyword in CLAUSES
        or statements[index - 1].keyword == "@"
    ):
        index -= 1
    return index


def own_statements(
    document: Document, scope: Scope, words: Collection[str] = ()
) -> Iterator[tuple[int, bool]]:
    """The scope's statements, each with whether it is the head of a definition within the scope.

    Only those whose code holds all of `words`. A search of the text skips the others.
    """
    statements, starts, index = document.statements, document.starts, scope.first
    while index < scope.stop:
        statement = statements[index]
        if lacking := [word for word in words if word not in statement.code]:
            found = document.text.find(lacking[0], starts[index + 1], starts[scope.stop])
            index = bisect_right(starts, found) - 1 if found >= 0 else scope.stop
        elif index < scope.body:
            yield index, False
            index += 1
        elif depth := _nested_depth(statement, statements[scope.body]):
            index = _next_within(document, index, depth - 1)
        else:
            yield index, bool(statement.name) or statement.keyword == "@"
            index += 1


def _nested_depth(statement: Statement, first: Statement) -> int:
    """That of the body of the definition that holds it, in the block of `first`. 0 if none does."""
    block, top, found = statement.block, first.block.depth, 0
    while block.parent and block.depth > top:
        found = block.depth if block.opener in ("def", "class") else found
        block = block.parent
    return found


@remembered
def scope_at(document: Document, header: int) -> Scope:
    stop = _next_within(document, header + 1, document.depths[header])
    return Scope(first_decorator(document.statements, header), header + 1, stop)


def first_decorator(statements: Sequence[Statement], index: int) -> int:
    """The statement itself, if it has none."""
    while index and statements[index - 1].keyword == "@":
        index -= 1
    return index


def _headers(document: Document, scope: Scope) -> Sequence[int]:
    own = own_statements(document, scope)
    return [index for index, nested in own if nested and document.statements[index].name]


def _headers_named(document: Document, scope: Scope, name: str) -> Iterator[int]:
    statements, names, index = document.statements, document.column(_NAME), scope.body - 1
    with suppress(ValueError):
        while True:
            index = names.index(name, index + 1, scope.stop)
            if not _nested_depth(statements[index], statements[scope.body]):
                yield index


def decorators(statements: Sequence[Statement]) -> list[str]:
    """The last name of each decorator that leads these statements: `setter` for `@value.setter`."""
    names = []
    for statement in statements:
        if statement.keyword != "@":
            break
        names.append(re.split(r"[@.]", masked(statement.code).partition("(")[0])[-1].strip())
    return names


@remembered
def find_scopes(document: Document, path: str) -> list[Scope]:
    """Every definition that the path names, in source order."""
    statements, scopes = document.statements, [module_scope(document)]
    for segment in path.split(".") if path else ():
        parts = SEGMENT.fullmatch(segment)
        if not parts:
            return []
        headers = (i for scope in scopes for i in _headers_named(document, scope, parts["name"]))
        scopes = [scope_at(document, index) for index in headers]
        if wanted := parts["decorator"]:
            scopes = [s for s in scopes if wanted in decorators(statements[s.first : s.body])]
        if parts["position"]:
            scopes = scopes[int(parts["position"]) - 1 :][:1]
    return scopes


def surroundings(document: Document, path: str) -> list[Sequence[Statement]]:
    """All that an edit in this scope can see: its statements, and the one on either side."""
    return [
        document.statements[max(s.first - 1, 0) : s.stop + 1] for s in find_scopes(document, path)
    ]


def enclosing_scopes(document: Document, index: int) -> list[tuple[str, Scope]]:
    """The scopes that hold a statement, innermost first, each with its dotted path."""
    statements, headers = document.statements, []
    while statements[index].keyword == "@" and index + 1 < len(statements):
        index += 1
    for depth in range(statements[index].depth, -1, -1):
        index = document.depths.rfind(depth, 0, index + 1)
        headers += [index] * bool(statements[index].name)
    names = [statements[header].name for header in reversed(headers)]
    found = [
        (".".join(names[: len(names) - outward]), scope_at(document, header))
        for outward, header in enumerate(headers)
    ]
    return [*found, ("", module_scope(document))]


def all_scopes(document: Document) -> dict[str, Scope]:
    """Every scope under the shortest path that names it alone, outermost first."""
    return dict(_scopes_from(document, module_scope(document)))


@remembered
def _scopes_from(document: Document, module: Scope) -> Sequence[tuple[str, Scope]]:
    statements, queue = document.statements, [("", module)]
    for path, scope in queue:
        namesakes: dict[str, list[Scope]] = {}
        for index in _headers(document, scope):
            namesakes.setdefault(statements[index].name, []).append(scope_at(document, index))
        for name, group in namesakes.items():
            marks = [decorators(statements[member.first : member.body]) for member in group]
            uses = Counter(mark for own in marks for mark in set(own))
            for position, member in enumerate(group):
                own = [d for d in marks[position] if uses[d] == 1]
                chooser = f"@{own[0]}" if own and own[0].isidentifier() else f"#{position + 1}"
                segment = name + (chooser if len(group) > 1 else "")
                queue.append((f"{path}.{segment}" if path else segment, member))
    return queue


def scope_span(document: Document, scope: Scope) -> Span:
    """The scope's text, with the comments that are indented as its last statements."""
    if scope.is_module:
        return 0, len(document.text)
    head = document.statements[scope.first]
    inside = trailing_comments(document.gap_above(scope.stop), head.indent)
    return document.starts[scope.first] + len(head.lead), document.starts[scope.stop] + len(inside)


def trailing_comments(gap: str, indent: str) -> str:
    """The start of a gap that is indented past `indent`, and so belongs to the block above."""
    found = regex.match(rf"(?:(?:[ \t]*+\n)*+{indent}[ \t]+#.*\n)*", gap)
    return found[0] if found else ""


def meaning(statements: Sequence[Statement]) -> str:
    """Equal for two runs of statements that differ only in layout and comments."""
    return "\n".join(
        f"{statement.depth - statements[0].depth}{tree_of(statement).key}"
        for statement in statements
    )


def same_code(one: Document, other: Document) -> bool:
    """Whether they differ only in layout and comments."""
    try:
        return len(one.statements) == len(other.statements) and all(
            a.depth == b.depth and (a.code == b.code or tree_of(a).key == tree_of(b).key)
            for a, b in zip(one.statements, other.statements, strict=True)
        )
    except UnreadableError:
        return False


def scope_meaning(data: bytes, path: str) -> str | None:
    try:
        document = Document.decode(data)
        found = [
            meaning(document.statements[s.first : s.stop]) for s in find_scopes(document, path)
        ]
    except UnreadableError:
        return None
    return "\n".join(found) if found else None
