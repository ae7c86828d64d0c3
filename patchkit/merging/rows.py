"""Merging text by its rows."""

import operator
import re
from collections.abc import Iterable

from msgspec import Struct

from patchkit.merging.align import equal_pairs, rows_of
from patchkit.merging.runs import Action, Rules, reconcile
from patchkit.syntax.document import Document, Splice
from patchkit.syntax.runs import common_ends

MARKER = re.compile(r"^(?:[<>]{7}(?: .*)?|={7})\r?$", re.MULTILINE)


class Clash(Struct, frozen=True):
    """Whole rows `start:end` of theirs, where we have `ours`."""

    start: int
    end: int
    ours: str
    is_twin: bool = False


Piece = Splice | Clash


def merge_rows(
    base: str, ours: str, theirs: str, offset: int = 0, touching_clashes: bool = False
) -> list[Piece]:
    """`offset` is where `theirs` starts in its file."""
    rows = rows_of(base), rows_of(ours), rows_of(theirs)
    rules = Rules[str](equal_pairs, operator.eq, lambda _: None, touching_clashes=touching_clashes)
    pieces: list[Piece] = []
    for move in reconcile(*rows, rules):
        start = offset + sum(map(len, rows[2][: move.theirs.start]))
        end = start + sum(len(rows[2][index]) for index in move.theirs)
        text = "".join(rows[1][index] for index in move.ours)
        pieces.append((Splice if move.action is Action.PUT else Clash)(start, end, text))
    return pieces


def is_clean(pieces: Iterable[Piece]) -> bool:
    return not any(isinstance(piece, Clash) for piece in pieces)


def merged(theirs: Document, pieces: Iterable[Piece], labels: tuple[str, str] | None) -> Document:
    """Clashes stand between markers with these labels. Without labels, ours is taken."""
    result = Document(theirs.text, theirs.encoding, theirs.newlines)
    for piece in reversed(list(pieces)):
        if isinstance(piece, Clash):
            other = theirs.text[piece.start : piece.end]
            text = _marked(piece.ours, other, labels) if labels else piece.ours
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
