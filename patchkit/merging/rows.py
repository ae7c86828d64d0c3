"""Merging text by its rows."""

import operator
import re
from collections.abc import Iterable

from msgspec import Struct

from patchkit.merging.sequences import Decision, Rules, reconcile
from patchkit.placement.comparison import MisplacedError
from patchkit.syntax.document import Document, Splice
from patchkit.syntax.runs import common_ends, equal_pairs, rows_of

MARKER = re.compile(r"^(?:[<>]{7}(?: .*)?|={7})\r?$", re.MULTILINE)


class Clash(Struct, frozen=True):
    """Whole rows `start:end` of theirs, where we have `text`."""

    start: int
    end: int
    text: str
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
        pieces.append((Splice if move.decision is Decision.PUT else Clash)(start, end, text))
    return pieces


def is_clean(pieces: Iterable[Piece]) -> bool:
    return not any(isinstance(piece, Clash) for piece in pieces)


def merged(
    theirs: Document, pieces: Iterable[Piece], labels: tuple[str, str] | None = None
) -> Document:
    """Clashes stand between markers with these labels. Without labels, ours is taken."""
    result = theirs
    for piece in reversed(list(pieces)):
        if isinstance(piece, Clash):
            other = theirs.text[piece.start : piece.end]
            text = _marked(piece.text, other, labels) if labels else piece.text
            piece = Splice(piece.start, piece.end, text)
        result = result.spliced(piece)
    return result


def _marked(ours: str, theirs: str, labels: tuple[str, str]) -> str:
    a, b = (rows_of(text.removesuffix("\n") + "\n" if text else "") for text in (ours, theirs))
    head, tail = common_ends(a, b)
    return "".join(
        [
            *a[:head],
            f"<<<<<<< {labels[0]}\n",
            *a[head : len(a) - tail],
            "=======\n",
            *b[head : len(b) - tail],
            f">>>>>>> {labels[1]}\n",
            *a[len(a) - tail :],
        ]
    )
