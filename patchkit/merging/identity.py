"""Whether the merge of a statement has changed the parts that we meant, and not others like them.

Rows and syntax both pair up items by their order, so the result is checked against what each is.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from patchkit.placement.comparison import MisplacedError
from patchkit.syntax.document import Document
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.nodes import Node, Role, family_of, name_of, title_of
from patchkit.syntax.runs import ALIKE, likeness, terms


class _Part(NamedTuple):
    names: tuple[str, ...]  # the keywords, keys and titles that it stands under
    kind: str
    key: str
    is_item: bool  # of a list or a chain, with only its position to go by
    test: str  # of a conditional expression


def refuse_other_part(base: Node, ours: Node, theirs: Node, result: Node) -> None:
    """Raises `MisplacedError`."""
    was, mine, now, left = (Counter(_parts(tree)) for tree in (base, ours, theirs, result))
    lost, gained = was - now, now - was
    meant, touched = ({part.names for part in parts} for parts in (was - mine, now - left))
    written = {part.names for part in mine - was}
    if not (touched <= meant and written <= {part.names for part in left}):
        raise MisplacedError("what it changes stands under another name now")
    for part in was - mine:
        if now[part] >= was[part] and left[part] >= now[part]:
            raise MisplacedError("upstream still has the part that it changes, in another position")
        if part.is_item and part in lost and _alike(part, gained) > _alike(part, lost):
            raise MisplacedError("upstream has two items that could be the one that it changes")
        heirs = [other for other in now if part.test and other.test == part.test]
        if heirs and result.key != theirs.key and all(other in left for other in heirs):
            raise MisplacedError("the condition that it was written under is on another branch")


def names_at(document: Document, offset: int) -> set[tuple[str, ...]]:
    """The keywords, keys and titles that a row within a statement stands under."""
    index = document.index_at(offset)
    if index < 0 or (start := document.code_span(index)[0]) >= offset:
        return {()}
    nodes = _named_nodes(tree_of(document.statements[index]))
    return {(), *(names for names, node, _ in nodes if 0 <= node.start < offset - start < node.end)}


def _alike(part: _Part, others: Counter[_Part]) -> int:
    own = terms(part.key)
    peers = (o for o in others if (o.names, o.kind, o.is_item) == (part.names, part.kind, True))
    return sum(others[other] for other in peers if likeness(own, terms(other.key)) >= ALIKE)


def _parts(tree: Node) -> Iterator[_Part]:
    """Those that have parts themselves, and the literals among the items."""
    for names, node, is_item in _named_nodes(tree):
        if node.children and node.role is not Role.LIST:
            test = node.children[0].key if node.label.startswith("IfExp ") else ""
            yield _Part(names, family_of(node), node.key, is_item, test)
        elif is_item and node.label.startswith("="):
            yield _Part(names, "", node.key, False, "")


def _named_nodes(tree: Node) -> list[tuple[tuple[str, ...], Node, bool]]:
    """Each node, with the `names` and `is_item` of a part."""
    queue: list[tuple[tuple[str, ...], Node, bool]] = [((), tree, False)]
    for names, node, _ in queue:
        has_items = node.role is Role.LIST or node.label.startswith("BoolOp ")
        for child in node.children:
            lists = (each for each in child.children if each.role is Role.LIST)
            own = (name := name_of(child), *map(title_of, lists))
            inner = (*names, *(each.key for each in own if each))
            queue.append((inner, child, has_items and not name))
    return queue
