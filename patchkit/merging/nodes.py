"""Merging within one statement: its arguments, elements and other parts."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from patchkit.merging.sequences import Decision, Rules, reconcile
from patchkit.placement.comparison import ChangedError, MisplacedError
from patchkit.syntax.fragment import Fragment, Reading, read_fragment
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.layout import DEFAULT_UNIT, shifted
from patchkit.syntax.lexer import balanced
from patchkit.syntax.matching import Match
from patchkit.syntax.nodes import Node, NodeKind, Path, Role, name_of
from patchkit.syntax.outline import Statement
from patchkit.syntax.runs import ALIKE, Pairs, likeness, similar_pairs, terms
from patchkit.syntax.splice_nodes import splice_nodes

_STARS = ("*", "**", "bare *")
_SAME_STATEMENT = "upstream has changed the same statement"


class _Graft(Struct, frozen=True):
    """Our nodes take the place of these children of their node at `path`."""

    path: Path
    children: range
    nodes: Sequence[Node]


def merge_nodes(base: Statement, ours: Statement, theirs: Statement) -> str:
    """Their code with our changes, or `MisplacedError`."""
    grafts = list(_grafts(tree_of(base), tree_of(ours), tree_of(theirs), (), base.code))
    for graft in reversed(grafts):
        theirs = replace(theirs, code=_grafted(theirs, graft, ours))
    return theirs.code


def _grafts(base: Node, ours: Node, theirs: Node, path: Path, code: str) -> Iterator[_Graft]:
    """`path` leads to their node, and `code` is the base's statement."""
    if ours.key in (base.key, theirs.key):
        return
    if base.key == theirs.key and theirs.role is ours.role is Role.EXPRESSION:
        yield _Graft(path[:-1], range(path[-1], path[-1] + 1), [ours])
    elif base.role is ours.role is theirs.role is Role.LIST:
        yield from _item_grafts(base, ours, theirs, path, code)
    elif _are_one_construct(base, ours, theirs, code):
        if base.kind is NodeKind.DEFINITION and _both_add_parameters(base, ours, theirs):
            raise MisplacedError("upstream has added another parameter at the same position")
        for index, trio in enumerate(
            zip(base.children, ours.children, theirs.children, strict=True)
        ):
            if base.kind is NodeKind.CALL or trio[0].kind is NodeKind.POSITIONS:
                _refuse_shift(*trio)
            yield from _grafts(*trio, (*path, index), code)
    elif operand := _last_operand(base, ours, theirs):
        yield _Graft(path[:-1], range(path[-1], path[-1] + 1), [operand])
    else:
        for was, mine, index in _within_theirs(base, ours, theirs):
            yield from _grafts(was, mine, theirs.children[index], (*path, index), code)


def _last_operand(base: Node, ours: Node, theirs: Node) -> Node | None:
    """Our version of the one operand of `and` or `or` that they keep, if we change no other."""
    if base.label != ours.label or not base.label.startswith("BoolOp "):
        return None
    changed = [(a, b) for a, b in zip(base.children, ours.children, strict=True) if a.key != b.key]
    is_alone = len(changed) == 1 == [each.key for each in base.children].count(theirs.key)
    return changed[0][1] if is_alone and changed[0][0].key == theirs.key else None


def _within_theirs(base: Node, ours: Node, theirs: Node) -> Iterator[tuple[Node, Node, int]]:
    """Each part that we change, with its index in a node that they have only put more into."""
    if base.label != ours.label:
        raise ChangedError(_SAME_STATEMENT)
    was, mine, now = ([child.key for child in node.children] for node in (base, ours, theirs))
    kinds = base.label.split()[:2], theirs.label.split()[:2]
    # Another function than theirs may not be one to await.
    if theirs.label.startswith("Await ") and base.kind is NodeKind.CALL and was[0] == mine[0]:
        yield base, ours, 0
        return
    if kinds == ([":Assign", "targets"], [":AnnAssign", "target"]) and len(now) == 3:
        pairs = {1: 2} if was[:-1] == now[:1] else {}
    elif kinds[0][0] == kinds[1][0] and base.label.startswith("def:"):
        pairs = {} if _both_add_parameters(base, ours, theirs) else {0: 0}  # one has no `-> type`
    elif kinds[0] == kinds[1] and base.label.startswith("BoolOp "):
        pairs = dict(_pair_items(base.children, theirs.children))
    else:
        raise ChangedError(_SAME_STATEMENT)
    for i in (i for i in range(len(was)) if was[i] != mine[i]):
        if i not in pairs or (mine[i] in now and now[pairs[i]] != mine[i]):
            raise ChangedError(_SAME_STATEMENT)
        yield base.children[i], ours.children[i], pairs[i]


def _are_one_construct(base: Node, ours: Node, theirs: Node, code: str) -> bool:
    if not 0 < len(base.children) == len(ours.children) == len(theirs.children):
        return False
    if base.kind is NodeKind.CALL and base.key != theirs.key:
        # Arguments that were meant for one function may mean nothing to another. Those on rows
        # of their own merge as rows do, whatever layout upstream has given them since.
        callees = {node.children[0].label for node in (base, ours, theirs)}
        is_apart = "\n" in code[base.children[0].end : max(base.children[1].start, 0)]
        return base.label == ours.label == theirs.label and (len(callees) == 1 or is_apart)
    is_definition = base.kind is NodeKind.DEFINITION  # which they may have renamed
    is_same = base.label.removeprefix("el") == theirs.label.removeprefix("el")  # `if` and `elif`
    return base.label == ours.label and (is_same or is_definition)


def _refuse_shift(base: Node, ours: Node, theirs: Node) -> None:
    """Raise if both sides change the length of a list in which the position is the meaning."""
    was, mine, now = (
        [item.key for item in n.children if not name_of(item)] for n in (base, ours, theirs)
    )
    if base.role is Role.LIST and len(mine) != len(was) != len(now) and mine != now:
        raise ChangedError(_SAME_STATEMENT)


def _both_add_parameters(base: Node, ours: Node, theirs: Node) -> bool:
    """Whether both add other parameters at one place, where a caller may pass them by position."""
    was, mine, now = map(_positional_parameters, (base, ours, theirs))

    def places(side: Sequence[str]) -> set[str]:
        return {a for a, b in pairwise(["", *side]) if b not in was and a in ("", *was)}

    return not set(mine) <= set(now) and bool(places(mine) & places(now))


def _positional_parameters(header: Node) -> list[str]:
    items = (item for part in header.children if part.role is Role.LIST for item in part.children)
    return [_name(item) or item.key for item in takewhile(lambda i: i.label not in _STARS, items)]


def _item_grafts(base: Node, ours: Node, theirs: Node, path: Path, code: str) -> Iterator[_Graft]:
    name = attrgetter("key") if base.kind is NodeKind.MEMBERS else _name
    rules = Rules[Node](_pair_items, lambda a, b: a.key == b.key, name, doubles_clash=True)
    for move in reconcile(base.children, ours.children, theirs.children, rules):
        nodes = ours.children[move.ours.start : move.ours.stop]
        if move.decision is Decision.CLASH:
            raise ChangedError(_SAME_STATEMENT)
        if move.decision is Decision.DOUBLE:
            raise MisplacedError("upstream has added the same item, elsewhere or in another form")
        if not nodes and any(_has_moved(base.children, theirs.children, i) for i in move.base):
            raise MisplacedError("upstream has moved an item that it takes out")
        if move.decision is Decision.DESCEND:
            was, now = base.children[move.base.start], theirs.children[move.theirs.start]
            if was.key != now.key or was.key == nodes[0].key:
                yield from _grafts(was, nodes[0], now, (*path, move.theirs.start), code)
                continue
        yield _Graft(path, move.theirs, nodes)


def _has_moved(base: Sequence[Node], theirs: Sequence[Node], index: int) -> bool:
    """Whether they have changed which items stand before that one."""
    old, new = [node.key for node in base], [node.key for node in theirs]
    if old.count(key := old[index]) != 1 or new.count(key) != 1:
        return False
    return set(old[:index]).intersection(new) != set(new[: new.index(key)]).intersection(old)


def _name(item: Node) -> str | None:
    return name.key if (name := name_of(item)) else None


def _pair_items(old: Sequence[Node], new: Sequence[Node]) -> Pairs:
    def score(i: int, j: int) -> float:
        a, b = old[i], new[j]
        if _name(a) or _name(b):
            return _name(a) == _name(b)
        alike = likeness(terms(a.key), terms(b.key))
        return alike if a.label == b.label and alike >= ALIKE else 0

    was, now = ([_name(item) or item.key for item in side] for side in (old, new))
    return similar_pairs(was, now, score)


def _grafted(statement: Statement, graft: _Graft, source: Statement) -> str:
    parent, first, stop = (
        tree_of(statement).at(graft.path),
        graft.children.start,
        graft.children.stop,
    )
    texts = [_quoted(source, node) for node in graft.nodes]
    if not parent.children:
        raise ChangedError(_SAME_STATEMENT)
    if first == stop and first:  # An insertion needs a neighbour to stand by.
        first -= 1
        texts.insert(0, _quoted(statement, parent.children[first]))
    elif first == stop:
        stop += 1
        texts.append(_quoted(statement, parent.children[first]))
    reading = Reading.ITEMS if parent.role is Role.LIST else Reading.EXPRESSION
    old = ", ".join(_quoted(statement, node) for node in parent.children[first:stop])
    row = statement.code[: max(parent.children[first].start, 0)].rpartition("\n")
    comma = ",\n" if row[1] and not row[2].strip() and "\n" in "".join(texts) else ", "
    before, after = (_fragment(text, reading) for text in (old, comma.join(texts)))
    match = Match(reading, 0, 0, 0, first, stop, graft.path)
    is_readable = reading in before.nodes and reading in after.nodes
    splice = splice_nodes(statement, match, before, after, DEFAULT_UNIT) if is_readable else None
    if splice is None:
        raise ChangedError(_SAME_STATEMENT)
    return statement.code[: splice.start] + splice.text + statement.code[splice.end :]


def _fragment(text: str, reading: Reading) -> Fragment:
    """Newer grammar is tried last, as LibCST is slow to import."""
    plain = read_fragment(text)
    return plain if reading in plain.nodes else read_fragment(text, True)


def _quoted(statement: Statement, node: Node) -> str:
    start, end = balanced(statement.code, node.span)
    row = (statement.indent + statement.code[:start]).rpartition("\n")[2]
    indent = row[: len(row) - len(row.lstrip())]
    return shifted(statement.code[start:end], indent, "")
