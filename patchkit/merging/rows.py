"""Merging text by its rows."""

import operator
from collections.abc import Iterable

from msgspec import Struct

from patchkit.merging.sequences import Decision, Rules, reconcile
from patchkit.placement.comparison import MisplacedError
from patchkit.syntax.document import Document, Splice
from patchkit.syntax.runs import equal_pairs, rows_of


class Clash(Struct, frozen=True):
    """Whole rows `start:end` of theirs, where we have other code."""

    start: int
    end: int
    error: MisplacedError = MisplacedError("upstream has changed the same rows")


Piece = Splice | Clash


def merge_rows(base: str, ours: str, theirs: str) -> list[Piece]:
    rows = rows_of(base), rows_of(ours), rows_of(theirs)
    rules = Rules[str](equal_pairs, operator.eq, lambda _: None)
    pieces: list[Piece] = []
    for move in reconcile(*rows, rules):
        start = sum(map(len, rows[2][: move.theirs.start]))
        end = start + sum(len(rows[2][index]) for index in move.theirs)
        text = "".join(rows[1][index] for index in move.ours)
        pieces.append(
            Splice(start, end, text) if move.decision is Decision.PUT else Clash(start, end)
        )
    return pieces


def is_clean(pieces: Iterable[Piece]) -> bool:
    return not any(isinstance(piece, Clash) for piece in pieces)


def merged(theirs: Document, pieces: Iterable[Piece]) -> Document:
    """Where there is a clash, theirs stays."""
    result = theirs
    for piece in reversed(list(pieces)):
        result = result.spliced(piece) if isinstance(piece, Splice) else result
    return result
