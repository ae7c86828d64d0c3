"""The parts of one statement, each under an address that outlasts changes to the other parts.

They let `apply` make a change to one argument where upstream has changed another.
"""

from collections import Counter
from collections.abc import Mapping
from itertools import accumulate, pairwise

from patchkit.placement.fingerprint import fingerprint, short_hash
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.lexer import balanced
from patchkit.syntax.nodes import Node, NodeKind, Role, family_of, name_of, title_of, variables
from patchkit.syntax.outline import Statement
from patchkit.syntax.runs import equal_pairs, gaps_between, rows_of

Parts = dict[str, tuple[str, str]]
"""By address, a hash of what is there before a change and after it. Empty is nothing."""


def changed_parts(old: Statement, new: Statement) -> Parts:
    """What differs, and the variables on the rows that differ, which the author was looking at."""
    watched = {node.span for node in variables_on_changed_rows(old, new)}
    (was, nodes), (now, new_nodes) = _parts(old), _parts(new)
    # An item without a name is known by its position, and by those beside it.
    items = (n for node in nodes.values() if node.role is Role.LIST for n in node.children)
    rows = _changed_rows(old, new)
    watched |= {n.span for n in items if not n.children and any(n.start in run for run in rows)}

    def matters(address: str) -> bool:
        if address.endswith("^"):  # of an item that it changes
            both = nodes.get(address), new_nodes.get(address)
            return bool(both[0] and both[1] and both[0].key != both[1].key)
        is_watched = address in nodes and nodes[address].span in watched
        return is_watched or was.get(address) != now.get(address)

    found = {a: (was.get(a, ""), now.get(a, "")) for a in sorted(was | now) if matters(a)}
    # Once it is gone, another takes its position.
    shrinks = any(a in nodes and not after for a, (_, after) in found.items())
    return {a: both for a, both in found.items() if shrinks or not a.endswith("#")}


def parts_of(statement: Statement) -> dict[str, str]:
    return _parts(statement)[0]


def variables_on_changed_rows(old: Statement, new: Statement) -> list[Node]:
    changed = _changed_rows(old, new)
    return [node for node in variables(tree_of(old)) if any(node.start in rows for rows in changed)]


def _changed_rows(old: Statement, new: Statement) -> list[range]:
    was, now = (rows_of(statement.code + "\n") for statement in (old, new))
    offsets = list(accumulate(map(len, was), initial=0))
    gaps = gaps_between(equal_pairs(was, now), range(len(was)), range(len(now)))
    return [range(offsets[rows.start], offsets[rows.stop]) for rows, _ in gaps]


def _parts(statement: Statement) -> tuple[dict[str, str], dict[str, Node]]:
    def hash_of(node: Node) -> str:
        return fingerprint(statement.code[slice(*balanced(statement.code, node.span))])

    values: dict[str, str] = {}
    queue, items = [("", tree_of(statement))], list[tuple[str, Node]]()
    for path, node in queue:
        is_literal = node.role is Role.EXPRESSION and not node.children
        # The label of a literal depends on the version of Python.
        values[path] = hash_of(node) if is_literal else short_hash(node.label)
        steps = [f"{node.label} {index}" for index in range(len(node.children))]
        if node.kind is NodeKind.CALL:  # The arguments of another function are other parts.
            steps[1] += hash_of(node.children[0])
        elif node.label.startswith("IfExp "):  # So are the branches of another condition.
            steps[1:] = (step + hash_of(node.children[0]) for step in steps[1:])
        elif node.role is Role.LIST:
            names = list(map(name_of, node.children))
            positions = accumulate(name is None for name in names)
            steps = [hash_of(n) if n else str(i) for n, i in zip(names, positions, strict=True)]
            if title := title_of(node):
                steps = [step + title.label for step in steps]
            unnamed = {
                f"{path}/{step}^": (child, hash_of(child))
                for step, child, name in zip(steps, node.children, names, strict=True)
                if not name
            }
            values[f"{path}#"] = short_hash(" ".join(code for _, code in unnamed.values()))
            values |= _peers(unnamed)
            items += ((address, child) for address, (child, _) in unnamed.items())
            # Which item follows which, so that two additions at one place do not pass each other.
            for step, following in pairwise(["start", *steps, "end"]):
                values[f"{path}/{step}>"] = short_hash(following)
        queue += ((f"{path}/{s}", child) for s, child in zip(steps, node.children, strict=True))
    return {_address(p): v for p, v in values.items()}, {_address(p): n for p, n in queue + items}


def _peers(items: Mapping[str, tuple[Node, str]]) -> dict[str, str]:
    """For each item, a hash of those that could take its position.

    That is the others of its kind if it has parts, and else the number of all.
    """
    totals, found = Counter[str](), []
    for path, (node, code) in items.items():
        if node.children:
            kind = family_of(node)
            totals[kind] += (own := int.from_bytes(code.encode(), "big"))
            found.append((path, kind, own))
    peers = {path: totals[kind] - own for path, kind, own in found}
    return {path: short_hash(str(peers.get(path, len(items)))) for path in items}


def _address(path: str) -> str:
    return short_hash(path) + path[len(path.rstrip(">#^")) :]
