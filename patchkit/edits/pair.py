"""A `before` and an `after` fragment, read together."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from patchkit.edits.result import BadStepError
from patchkit.syntax.fragment import Fragment, Reading, read_fragment, read_statements
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.runs import Opcode, opcodes


class Pair(Struct, frozen=True):
    before: Fragment
    after: Fragment
    readings: tuple[Reading, ...]  # those that suit both, the preferred first

    def alignment(self, reading: Reading) -> Sequence[Opcode]:
        return opcodes(self.before.keys(reading), self.after.keys(reading))


@lru_cache(maxsize=4096)
def read_pair(before: str, after: str) -> Pair:
    for newer in (False, True):
        old, new = _read("before", before, newer), _read("after", after, newer)
        if old.is_empty:
            raise BadStepError("`before` holds no code; to change comments, set exact = true")
        shared = [reading for reading in Reading if reading in old.nodes and reading in new.nodes]
        if shared:
            return Pair(old, new, _usable(old, new, shared))
    for name, text, fragment in (("before", before, old), ("after", after, new)):
        if not fragment.nodes:
            try:
                read_statements(text)
            except UnreadableError as error:
                raise BadStepError(f"`{name}` cannot be read: {error}") from error
    raise BadStepError("`before` and `after` are different kinds of code")


def _read(name: str, text: str, newer: bool) -> Fragment:
    try:
        return read_fragment(text, newer)
    except UnreadableError as error:
        raise BadStepError(f"`{name}` cannot be read: {error}") from error


def _usable(before: Fragment, after: Fragment, shared: list[Reading]) -> tuple[Reading, ...]:
    if before.keys(shared[0]) == after.keys(shared[0]):
        raise BadStepError(
            "`before` and `after` are the same code; to change comments or layout, set exact = true"
        )
    readings = [reading for reading in shared if before.keys(reading) != after.keys(reading)]
    if _ending(before) != _ending(after) and not (after.is_empty and _ending(before)[0] == "@"):
        raise BadStepError("if `before` or `after` ends in a header, both must, at the same depth")
    # In `return a, b`, a lone `c` replaces the tuple and not its elements.
    counts = [len(fragment.nodes.get(Reading.ITEMS, ())) for fragment in (before, after)]
    if counts[0] > 1 and counts[1] == 1 and not after.text.rstrip().endswith(","):
        readings.sort(key=lambda reading: reading is Reading.ITEMS)
    return tuple(readings)


def _ending(fragment: Fragment) -> tuple[str, int]:
    if not fragment.is_open:
        return "", 0
    last = fragment.statements[-1]
    return ":" if last.is_header else "@", last.depth
