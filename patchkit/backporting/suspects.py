"""The changed pieces that a probe runs, the likeliest cause of its passing first."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from enum import IntEnum

from patchkit.backporting.grafting import Part
from patchkit.backporting.releases import Piece, Releases
from patchkit.checks.meaning.reading.code import Code
from patchkit.checks.meaning.reading.definitions import Function
from patchkit.syntax.runs import equal_pairs, terms

Executed = Mapping[str, Collection[int]]


class _Evidence(IntEnum):
    CHANGE_RAN = 0  # a function ran, and so did a line of it that has changed
    USED = 1  # a function ran, or a line that ran has the name of a value
    LOADED = 2  # a value or a statement was only evaluated, as its module was imported


def suspects(releases: Releases, on_base: Executed, on_later: Executed, probe: str) -> list[Piece]:
    """The order only decides how soon the search ends. `probe` is its text and its failures."""
    evidence: dict[Piece, _Evidence] = {}
    for code, executed in ((releases.new, on_later), (releases.old, on_base)):
        for piece, found in _ran(releases, code, executed, probe):
            # What ran only on the base matters only if the later release has taken it away.
            evidence.setdefault(
                piece, found if code is releases.new else max(found, _Evidence.USED)
            )
    words = {piece: _words(f"{piece} {_changed_code(piece, releases)}") for piece in evidence}
    spread, asked = Counter(word for each in words.values() for word in each), _words(probe)

    def relevance(piece: Piece) -> float:
        """The words that it shares with the probe, of which rare ones count for more."""
        weights = {word: math.log(len(words) / spread[word]) ** 2 for word in words[piece]}
        return sum(weights[word] for word in sorted(asked & words[piece])) / math.sqrt(
            sum(weights.values()) or 1
        )

    return sorted(evidence, key=lambda piece: (evidence[piece], -relevance(piece), piece))


def _ran(
    releases: Releases, code: Code, executed: Executed, probe: str
) -> Iterator[tuple[Piece, _Evidence]]:
    in_old = code is releases.old
    paths = sorted(path for path in executed if path in code.texts)
    indented = (row for p in paths for n in executed[p] if (row := code.row(p, n))[:1].isspace())
    read = set(re.findall(r"\w+", probe + b"".join(indented).decode(errors="replace")))
    for path in filter(releases.differs, paths):
        if None in releases.versions(path):
            continue  # A new file comes along with the code that imports it.
        if (change := releases.change(path)) is None:
            yield Piece(path), _Evidence.USED
            continue
        lines, changed = set(executed[path]), _changed_lines(path, releases, in_old)
        for name in change.pieces:
            parts = (change.old if in_old else change.new)[name]
            found = [_evidence(part, lines, changed, read) for part in parts]
            if known := [each for each in found if each is not None]:
                yield Piece(path, name), min(known)


def _evidence(part: Part, ran: set[int], changed: set[int], read: set[str]) -> _Evidence | None:
    unit = part.unit
    if isinstance(unit.node, Function):
        if ran.isdisjoint(range(unit.node.body[0].lineno, unit.lines.stop)):
            return None
        return _Evidence.USED if changed.isdisjoint(ran & set(unit.lines)) else _Evidence.CHANGE_RAN
    if unit.key == "__doc__":
        return None
    return _Evidence.LOADED if read.isdisjoint(unit.words) else _Evidence.USED


def _changed_lines(path: str, releases: Releases, in_old: bool) -> set[int]:
    """The lines of one version that the other lacks, or that follow lines which it lacks itself."""
    rows = [[row.strip() for row in code.lines(path)] for code in (releases.old, releases.new)]
    own, other = rows if in_old else rows[::-1]
    pairs = {(-1, -1), *equal_pairs(own, other)}
    kept = {i + 1 for i, j in pairs if (i - 1, j - 1) in pairs}
    return set(range(1, len(own) + 1)) - kept


def _changed_code(piece: Piece, releases: Releases) -> str:
    old, new = (set(map(bytes.strip, text.splitlines())) for text in releases.texts(piece))
    return b" ".join(old ^ new).decode(errors="replace")


def _words(text: str) -> set[str]:
    return {term.lower() for term in terms(text)}
