"""Putting an expression or a run of items in place of another, within one statement.

Several texts are tried, from the plainest on. The first one that parses to exactly the intended
tree is taken, which settles precedence, commas and line breaks with one rule.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from patchkit.syntax.document import Splice
from patchkit.syntax.fragment import Fragment, Reading
from patchkit.syntax.grammar import parse_expression, parse_statement, tree_of
from patchkit.syntax.layout import shifted, unit_change
from patchkit.syntax.lexer import (
    Span,
    UnreadableError,
    balanced,
    comments,
    masked,
    with_parentheses,
)
from patchkit.syntax.matching import Match
from patchkit.syntax.nodes import Node, NodeKind, Role, paths_to_change
from patchkit.syntax.outline import Statement
from patchkit.syntax.runs import common_ends

_REST_OF_ROW = re.compile(r"[ \t]*(,?)[ \t]*\n")


class _Siblings(Struct, frozen=True):
    """Children `first:stop` of `siblings`, whose offsets point into `code`."""

    code: str
    siblings: Sequence[Node]
    first: int
    stop: int

    @property
    def nodes(self) -> Sequence[Node]:
        return self.siblings[self.first : self.stop]

    def outer(self, index: int) -> Span:
        """One sibling with its own parentheses."""
        node = self.siblings[index]
        spans = with_parentheses(self.code, (max(node.start, 0), min(node.end, len(self.code))))
        return spans[-1 if len(self.siblings) > 1 else 0]

    @property
    def span(self) -> Span:
        return self.outer(self.first)[0], self.outer(self.stop - 1)[1]

    def has_own_rows(self, first: int, stop: int) -> bool:
        mask, start, end = masked(self.code), self.outer(first)[0], self.outer(stop - 1)[1]
        return not mask[:start].rpartition("\n")[2].strip() and bool(_REST_OF_ROW.match(mask, end))

    def trimmed(self, head: int, tail: int) -> "_Siblings":
        return _Siblings(self.code, self.siblings, self.first + head, self.stop - tail)


def splice_nodes(
    statement: Statement, match: Match, before: Fragment, after: Fragment, unit: str
) -> Splice | None:
    """A splice into `statement.code`, or None if `after` cannot stand there."""
    code, tree = statement.code, tree_of(statement)
    nodes = after.nodes[match.reading]
    if any(_misplaces_tuple(statement, match, node) for node in nodes):
        return None
    theirs = _Siblings(code, tree.at(match.path).children, match.first, match.stop)
    wanted = tree.key_with(match.path, match.first, match.stop, nodes)
    indent = _row_indent(statement, theirs.nodes[0].start)
    old, new = (
        shifted(f.text.strip(), f.indent, indent, unit_change(None, unit)) for f in (before, after)
    )

    def candidates() -> Iterator[Splice]:
        is_list = match.reading is Reading.ITEMS
        if not (is_list and _disturbs_rows(theirs, before, after)):
            yield from _verbatim(theirs, old, new)
        if is_list:
            yield from _item_splices(statement, theirs, _Siblings(after.text, nodes, 0, len(nodes)))
        else:
            bare = new[: len(masked(new).rstrip())]
            yield from _replacements(code, theirs.nodes[0].span, bare)

    splices = (s for s in candidates() if _gives(statement, s, wanted, after.newer))
    if (splice := next(splices, None)) is None:
        return None
    result = Statement(
        "", statement.indent, splice.applied(code), "", statement.block, statement.keyword
    )
    if splice.text != new or code[splice.start : splice.end] != old:
        return _narrowed(statement, result, keep=comments(new)) or splice
    return splice


def _misplaces_tuple(statement: Statement, match: Match, node: Node) -> bool:
    """Whether `node` would be a tuple where its author wrote several items.

    A `with` item is never a tuple. A bare `a, b` is one only where it needs no parentheses, and
    those that the file happens to have do not count: `if (a, b):` is always true.
    """
    if node.kind is not NodeKind.TUPLE:
        return False
    tree = tree_of(statement)
    parent = tree.at(match.path)
    is_item = len(match.path) == 1 or (parent.label == "as" and match.first == 0)
    if statement.keyword == "with" and is_item:
        return True
    if node.start >= 0:  # A bare tuple starts at the parenthesis of its template.
        return False
    start, end = with_parentheses(statement.code, parent.children[match.first].span)[-1]
    bare = Splice(start, end, " _, _ " if start else "_, _ ")
    sample = parse_expression("_, _")
    assert sample is not None
    wanted = tree.key_with(match.path, match.first, match.stop, [sample])
    return not _gives(statement, bare, wanted, False)


def narrowed(theirs: Statement, old: Statement, new: Statement) -> str | None:
    """`theirs.code` changed only where its syntax differs from `new`, if that is one place."""
    added = [comment for comment in comments(new.code) if comment not in comments(old.code)]
    splice = _narrowed(theirs, new, keep=added)
    return splice.applied(theirs.code) if splice else None


def _narrowed(theirs: Statement, new: Statement, keep: Sequence[str]) -> Splice | None:
    old_root, new_root = tree_of(theirs), tree_of(new)
    if old_root.key == new_root.key:
        return Splice(0, 0, "")
    for path in reversed(paths_to_change(old_root, new_root)):
        a, b = old_root.at(path), new_root.at(path)
        if a.role is Role.LIST and a.children:
            old_run = _Siblings(theirs.code, a.children, 0, len(a.children))
            new_run = _Siblings(new.code, b.children, 0, len(b.children))
            splices = _item_splices(theirs, old_run, new_run, source=new)
        elif a.role is Role.EXPRESSION:
            text = _text_for(theirs, a.start, new.code, balanced(new.code, b.span), new)
            splices = _replacements(theirs.code, a.span, text)
        else:
            continue
        for splice in splices:
            result = splice.applied(theirs.code)
            if _gives(theirs, splice, new_root.key, False) and all(c in result for c in keep):
                return splice
    return None


def _gives(statement: Statement, splice: Splice, key: str, newer: bool) -> bool:
    newer = newer or parse_statement(statement.code, statement.keyword) is None
    try:
        tree = parse_statement(splice.applied(statement.code), statement.keyword, newer)
    except UnreadableError:
        return False
    return tree is not None and tree.key == key


def _row_indent(statement: Statement | None, offset: int, code: str = "") -> str:
    """The indent of the row that holds `offset` of the statement's code, or of a fragment's."""
    _, newline, row = (statement.code if statement else code)[:offset].rpartition("\n")
    if statement and not newline:
        return statement.block.indent
    return row[: len(row) - len(row.lstrip(" \t"))]


def _text_for(
    statement: Statement, offset: int, code: str, span: Span, source: Statement | None
) -> str:
    """A span of other code, indented for `offset` of the statement."""
    own = _row_indent(source, span[0], code)
    return shifted(code[span[0] : span[1]], own, _row_indent(statement, offset))


def _verbatim(theirs: _Siblings, old: str, new: str) -> Iterator[Splice]:
    """Where the file spells the code as `before` does, it will spell it as `after` does."""
    start, end = theirs.nodes[0].start, theirs.nodes[-1].end
    found = theirs.code.find(old, max(end - len(old), 0), start + len(old))
    if found >= 0 and new:
        yield Splice(found, found + len(old), new)


def _disturbs_rows(theirs: _Siblings, before: Fragment, after: Fragment) -> bool:
    """Whether `after` as written would crowd a one-item row, or take that row's comment."""
    if len(after.nodes[Reading.ITEMS]) < 2 or not theirs.has_own_rows(theirs.first, theirs.stop):
        return False
    comment = "#" in theirs.code[theirs.span[1] :].partition("\n")[0]
    crowds = "\n" not in after.text.strip() and theirs.stop - theirs.first == 1
    return crowds or (comment and not comments(before.text))


def _replacements(code: str, span: Span, text: str) -> Iterator[Splice]:
    for start, end in with_parentheses(code, span):
        for form in (text, f"({text})", f"{text},"):
            yield Splice(start, end, form)


def _item_splices(
    statement: Statement, theirs: _Siblings, new: _Siblings, source: Statement | None = None
) -> Iterator[Splice]:
    """Change only the items that differ. Failing that, write the whole run again."""
    old_keys, new_keys = ([node.key for node in run.nodes] for run in (theirs, new))
    head, tail = common_ends(old_keys, new_keys)
    old, wanted = theirs.trimmed(head, tail), new.trimmed(head, tail)
    if not wanted.nodes:
        yield from _deletions(old)
    elif not old.nodes:
        yield from _insertions(statement, old, wanted, source)
    for a, b in ((old, wanted), (theirs, new)):
        if a.nodes and b.nodes:
            text = _text_for(statement, a.span[0], b.code, b.span, source)
            yield from _replacements(statement.code, a.span, text)


def _deletions(old: _Siblings) -> Iterator[Splice]:
    code, (start, end) = old.code, old.span
    if old.has_own_rows(old.first, old.stop):
        yield Splice(code.rfind("\n", 0, start) + 1, code.index("\n", end) + 1, "")
    if old.stop < len(old.siblings):
        span = start, old.outer(old.stop)[0]
    else:
        span = (old.outer(old.first - 1)[1] if old.first else start), end
    yield Splice(*span, "")
    yield Splice(*span, ",")  # the last element of a tuple but one
    if comma := re.compile(r"\s*,").match(masked(code), end):
        yield Splice(start, comma.end(), "")


def _insertions(
    statement: Statement, at: _Siblings, new: _Siblings, source: Statement | None
) -> Iterator[Splice]:
    code, neighbour = statement.code, max(at.first - 1, 0)
    start, end = at.outer(neighbour)
    if at.has_own_rows(neighbour, neighbour + 1):
        spans = map(new.outer, range(new.first, new.stop))
        rows = "".join(
            _row_indent(statement, start)
            + _text_for(statement, start, new.code, span, source)
            + f",{_comment_after(new.code, span[1])}\n"
            for span in spans
        )
        row_start, row_end = code.rfind("\n", 0, start) + 1, code.index("\n", end) + 1
        if not at.first:
            yield Splice(row_start, row_start, rows)
        else:
            yield Splice(row_end, row_end, rows)
            yield Splice(end, row_end, f",{code[end:row_end]}{rows}")
    text = ", ".join(
        _text_for(statement, start, new.code, new.outer(index), source)
        for index in range(new.first, new.stop)
    )
    for left, right in with_parentheses(code, (start, end)):
        yield Splice(right, right, f", {text}") if at.first else Splice(left, left, f"{text}, ")


def _comment_after(code: str, offset: int) -> str:
    found = re.compile(r"[ \t]*,?([ \t]*#.*)").match(code, offset)
    return found[1] if found else ""
