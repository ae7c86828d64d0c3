"""Merging one statement that both sides may have changed: by its syntax, and by its rows."""

from collections import Counter

from patchkit.merging.comments import with_comments
from patchkit.merging.identity import refuse_other_part
from patchkit.merging.nodes import merge_nodes
from patchkit.merging.rows import Clash, Piece, is_clean, merge_rows, merged
from patchkit.placement.comparison import ChangedError, MisplacedError
from patchkit.placement.parts import variables_on_changed_rows
from patchkit.syntax.document import Document, Splice
from patchkit.syntax.grammar import parse_statement, tree_of
from patchkit.syntax.layout import moved
from patchkit.syntax.lexer import without_comments, words
from patchkit.syntax.members import import_statements, imports_of
from patchkit.syntax.nodes import Node, variables
from patchkit.syntax.outline import Statement
from patchkit.syntax.scopes import enclosing_scopes, scope_span
from patchkit.syntax.splice_nodes import narrowed


def merge_statement(
    base: Statement, ours: Statement, document: Document, index: int
) -> list[Piece]:
    """Into that statement of their document. The comments above it are not touched."""
    theirs = document.statements[index]
    base, ours = (moved(statement, theirs.block.indent) for statement in (base, ours))
    start, end = document.starts[index] + len(theirs.lead), document.starts[index + 1]
    keeps_tail = base.tail != theirs.tail or not (ours.ends_row and theirs.ends_row)
    tail = theirs.tail if keeps_tail else ours.tail
    try:
        text = theirs.indent + _checked_code(base, ours, document, index) + tail
    except MisplacedError as error:
        return [Clash(start, end, error)]
    if theirs.ends_row and not theirs.inline:
        text = with_comments(text, *(side.code + side.tail for side in (base, ours, theirs)))
    return [Splice(start, end, text)] * (text != document.text[start:end])


def _checked_code(base: Statement, ours: Statement, document: Document, index: int) -> str:
    code, theirs = _merged_code(base, ours, document, index), document.statements[index]
    was, mine, now = map(tree_of, (base, ours, theirs))
    if now.key not in (was.key, mine.key) and (result := _tree(code, theirs.keyword)):
        refuse_other_part(was, mine, now, result)
    return code


def _merged_code(base: Statement, ours: Statement, document: Document, index: int) -> str:
    theirs = document.statements[index]
    rows = merge_rows(base.code, ours.code, theirs.code)
    text = merged(Document(theirs.code), rows).text
    tree = _tree(text, theirs.keyword) if is_clean(rows) else None
    by_rows = tree.key if tree and _has_parts_of_both(tree, base, ours, theirs) else None
    if tree_of(base).key == tree_of(theirs).key:
        return text if by_rows == tree_of(ours).key else narrowed(theirs, base, ours) or ours.code
    if _doubles_an_import(base, ours, document, index):
        raise MisplacedError("upstream imports the same name in another statement")
    try:
        code = merge_nodes(base, ours, theirs)
    except ChangedError:
        if by_rows is not None:
            return text  # Different rows of one string or one condition are different code too.
        if without_comments(theirs.code) != theirs.code:
            raise
        code = merge_nodes(base, theirs, ours)  # Ours may be the side that changed the form.
    if by_rows and (by_nodes := _tree(code, theirs.keyword)) and by_rows == by_nodes.key:
        return text  # the same code, and the comments within it too
    # Rows that merge into other code than the syntax does leave two answers.
    if by_rows or (not is_clean(rows) and _swaps_our_variable(base, ours, document, index)):
        raise MisplacedError("upstream has changed the same statement")
    return code


def _doubles_an_import(base: Statement, ours: Statement, document: Document, index: int) -> bool:
    """Whether they have, in another statement of the scope, an import that we bring to this one."""
    known = *imports_of(base), *imports_of(document.statements[index])
    if not (gained := set(imports_of(ours)).difference(known)):
        return False
    scope = enclosing_scopes(document, index)[0][1]
    return any(gained.intersection(names) for names in import_statements(document, scope).values())


def _swaps_our_variable(base: Statement, ours: Statement, document: Document, index: int) -> bool:
    """Whether they use another variable on a row that we changed, and did not just rename it.

    Our change was then written for another value, even if it is to the argument beside it.
    `self` only says where a value is kept.
    """
    theirs = document.statements[index]
    was, mine, now = (
        Counter(node.label for node in variables(tree_of(statement)))
        for statement in (base, ours, theirs)
    )
    on_our_rows = {node.label for node in variables_on_changed_rows(base, ours)}
    lost, gained = on_our_rows.intersection(was - now) - {"self"}, now - was
    if not lost or not gained or tree_of(ours).key == tree_of(theirs).key:
        return False
    start, end = scope_span(document, enclosing_scopes(document, index)[0][1])
    uses = Counter(words(document.text[start:end])) + (mine - was)
    return any(uses[name] for name in lost) or any(uses[name] < 2 for name in gained)


def _has_parts_of_both(result: Node, base: Statement, ours: Statement, theirs: Statement) -> bool:
    """Whether each kind of node is in the result as often as the two changes make it.

    Rows can join into code that neither side wrote: `a` with no comma above `**b` is a power.
    """
    was, mine, now = map(tree_of, (base, ours, theirs))
    if result.key in (mine.key, now.key):
        return True
    return _kinds(result) + _kinds(was) == _kinds(mine) + _kinds(now)


def _kinds(tree: Node) -> Counter[str]:
    """All literals are of one kind, as both sides may have changed rows of one string."""
    labels = (node.label for _, node in tree.holding(""))
    return Counter("=" if label[:1] == "=" else label.partition(" ")[0] for label in labels)


def _tree(code: str, keyword: str) -> Node | None:
    return parse_statement(code, keyword) or parse_statement(code, keyword, True)
