"""The pieces in which two versions of a file differ, and the file with some of them taken."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from heapq import merge
from typing import NamedTuple

from patchkit.backporting.units import Unit
from patchkit.syntax.runs import equal_pairs

ORDER = "<order>"
"""The piece that puts the units of a file, a class or a table in the new version's order."""


class _Slot(NamedTuple):
    """One place in the file. With `inner`, only the head of its units is a piece."""

    old: Unit | None
    new: Unit | None
    inner: tuple["_Slot", ...] = ()

    @property
    def unit(self) -> Unit:
        unit = self.old or self.new
        assert unit
        return unit


class Part(NamedTuple):
    """A unit, or only its head, as one version of a piece has it."""

    unit: Unit
    is_head: bool

    @property
    def lines(self) -> range:
        lines = self.unit.lines
        return range(lines.start, self.unit.inner[0].lines.start) if self.is_head else lines

    @property
    def nodes(self) -> list[ast.AST]:
        node, guards = self.unit.node, self.unit.guards
        if not self.is_head:
            return [node, *guards]
        fields = (value for name, value in ast.iter_fields(node) if name not in ("body", "value"))
        parts = (part for value in fields for part in (value if type(value) is list else [value]))
        return [*(part for part in parts if isinstance(part, ast.AST)), *guards]

    @property
    def code(self) -> bytes:
        unit = self.unit
        above = unit.text[: unit.text.rindex(unit.code)] if self.is_head else b""
        own = unit.head.removeprefix(above) + unit.tail.strip() if self.is_head else unit.code
        return b"\n".join([*(ast.unparse(guard).encode() for guard in unit.guards), own])


class FileChange:
    """A piece is all that binds one name. What only one version has is one piece, however large."""

    def __init__(self, old: Unit, new: Unit) -> None:
        self._root = _Slot(old, new, _aligned(old.inner, new.inner))
        slots = list(_named_slots(self._root.inner))
        self._piece_of = _groups([u.names for s in slots for u in (s.old, s.new) if u])
        self.old: dict[str, list[Part]] = defaultdict(list)
        self.new: dict[str, list[Part]] = defaultdict(list)
        for slot in slots:
            for unit, parts in ((slot.old, self.old), (slot.new, self.new)):
                if unit:
                    parts[self._piece_of[unit.names[0]]].append(Part(unit, bool(slot.inner)))
        self.pieces = [
            piece
            for piece in dict.fromkeys(self._piece_of.values())
            if [part.code for part in self.old[piece]] != [part.code for part in self.new[piece]]
        ]
        orders = {name: name for name in _changed_orders(self._root, ORDER)}
        self._piece_of |= orders
        self.pieces += orders

    def named(self, name: str) -> list[str]:
        """The pieces of a definition, its members included."""
        inside = (f"{name}.", f"{name}[")
        found = {piece for known, piece in self._piece_of.items() if known.startswith(inside)}
        found.update(self.holding(name))
        return [piece for piece in self.pieces if piece in found]

    def holding(self, name: str) -> list[str]:
        """The piece of this name, or the one that it is a part of, if that has changed."""
        outer = name
        while outer and outer not in self._piece_of:
            outer = outer[: max(outer.rfind("."), outer.rfind("["), 0)]
        if (piece := self._piece_of.get(outer)) is None or piece not in self.pieces:
            return []
        return [] if outer != name and any(part.is_head for part in self.new[piece]) else [piece]

    def spelt(self, word: str) -> list[str]:
        """The pieces that code may mean by this word."""
        return [
            piece
            for piece in self.pieces
            if any(word in part.unit.words for part in (*self.old[piece], *self.new[piece]))
        ]

    def at(self, line: int, word: str = "", *, in_old: bool = False) -> list[str]:
        """The pieces on a line of the new version. Of an import's names, `word` picks one."""
        parts = self.old if in_old else self.new
        here = [(p, each) for p, same in parts.items() for each in same if line in each.lines]
        meant = [(piece, each) for piece, each in here if word in each.unit.words]
        return [piece for piece in dict(meant or here) if piece in self.pieces]

    def grafted(self, taken: Collection[str]) -> bytes:
        """The old version, with these pieces as the new one has them."""
        return self._text(self._root, taken, ORDER)

    def _text(self, slot: _Slot, taken: Collection[str], order: str) -> bytes:
        unit, order = slot.unit, _order_within(slot, order)
        is_taken = bool(unit.names) and self._piece_of[unit.names[0]] in taken
        if not slot.inner:
            chosen = slot.new if is_taken else slot.old
            return chosen.text if chosen else b""
        inner = _in_new_order(slot) if order in taken else slot.inner
        texts = [text for each in inner if (text := self._text(each, taken, order))]
        unit = slot.new if is_taken and slot.new else unit
        if texts == [each.text for each in unit.inner]:
            return unit.text
        if not texts and not unit.names and slot is not self._root:
            return b""
        return unit.holding(texts)


def _aligned(old: Sequence[Unit], new: Sequence[Unit]) -> tuple[_Slot, ...]:
    """Both orders in one. A unit that has moved has two slots, unless it holds others."""
    pairs = equal_pairs([unit.key for unit in old], [unit.key for unit in new])
    paired = {j for _, j in pairs}
    moved = {unit.key: unit for j, unit in enumerate(new) if j not in paired and unit.inner}
    slots: list[_Slot] = []
    i = j = 0
    for next_i, next_j in (*pairs, (len(old), len(new))):
        added = [_slot(None, unit) for unit in new[j:next_j]]
        gone = [_slot(u, moved.pop(u.key, None) if u.inner else None) for u in old[i:next_i]]
        slots += merge(added, gone, key=_rank)
        if next_i < len(old):
            slots.append(_slot(old[next_i], new[next_j]))
        i, j = next_i + 1, next_j + 1
    rejoined = {slot.new for slot in slots if slot.old}
    return tuple(slot for slot in slots if slot.old or slot.new not in rejoined)


def _rank(slot: _Slot) -> int:
    """Of two equals the new one goes first, since old code may come to need it."""
    match slot.unit.node:
        case ast.Expr() if slot.unit.key == "__doc__":
            return 0
        case ast.ImportFrom("__future__"):
            return 1
        case ast.Import() | ast.ImportFrom():
            return 2
    return 4 if slot.new and slot.new.is_nameless and not slot.old else 3  # It has the last word.


def _in_new_order(slot: _Slot) -> list[_Slot]:
    """Its inner slots. One that the new version lacks stays behind the one that it follows."""
    if not (slot.old and slot.new) or isinstance(slot.new.node, ast.ImportFrom):
        return list(slot.inner)
    places = {unit: index for index, unit in enumerate(slot.new.inner)}
    moved = {each.unit.key: each.new for each in slot.inner if not each.old}
    place, placed = -1, []
    for each in slot.inner:
        if twin := each.new or moved.get(each.unit.key):
            place = places[twin]
        placed.append((place, each))
    return [each for _, each in sorted(placed, key=lambda pair: pair[0])]


def _order_within(slot: _Slot, outer: str) -> str:
    return f"{slot.unit.names[0]}.{ORDER}" if slot.unit.names else outer


def _changed_orders(slot: _Slot, outer: str) -> Iterator[str]:
    order = _order_within(slot, outer)
    if [each.old for each in slot.inner if each.old] != [
        each.old for each in _in_new_order(slot) if each.old
    ]:
        yield order
    for each in slot.inner:
        yield from _changed_orders(each, order) if each.inner else ()


def _slot(old: Unit | None, new: Unit | None) -> _Slot:
    both_hold = old and new and old.inner and new.inner
    is_open = both_hold and len({_indent(unit.inner[0]) for unit in (old, new) if unit}) == 1
    if is_open or not any(unit.names for unit in (old, new) if unit):
        return _Slot(old, new, _aligned(old.inner if old else (), new.inner if new else ()))
    return _Slot(old, new)


def _indent(unit: Unit) -> int:
    return len(unit.code) - len(unit.code.lstrip())


def _named_slots(slots: Sequence[_Slot]) -> Iterator[_Slot]:
    for slot in slots:
        if slot.unit.names:
            yield slot
        yield from _named_slots(slot.inner)


def _groups(bound_together: Sequence[Sequence[str]]) -> dict[str, str]:
    """For each name, its piece. Names that one statement binds can only be taken together."""
    groups: dict[str, list[str]] = {}
    for names in bound_together:
        group = list(dict.fromkeys(each for name in names for each in groups.get(name, [name])))
        groups.update(dict.fromkeys(group, group))
    return {name: group[0] for name, group in groups.items()}
