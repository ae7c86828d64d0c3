"""One file while hunks go into it. They land where `git apply` puts them, and never by fuzz."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from patchkit.diffs.lines import split_lines
from patchkit.diffs.model import Hunk

_TAKEN = "<>"  # a line that an earlier hunk covers, which no later one may match
_COMMON = 20  # a line with more copies than this says little about a place


class Anchors(Struct, frozen=True):
    """The ends of the file that a hunk is tied to, by starting at line 1 or having no context below
    it."""

    top: bool = False
    bottom: bool = False


class Image:
    """A file's lines, each with a short code, so that finding a run is a substring search."""

    def __init__(self, data: bytes) -> None:
        self.lines = split_lines(data)
        self._known: dict[bytes, str] = {}
        self._codes = {is_loose: self._encode(self.lines, is_loose) for is_loose in (False, True)}

    def find(self, wanted: Sequence[bytes], near: int, anchors: Anchors) -> int | None:
        """The nearest match; below wins a tie. Only if there is no exact one may blanks and
        carriage returns at the ends of lines differ, since saving a diff often changes those."""
        for is_loose, codes in self._codes.items():
            pattern, last = self._encode(wanted, is_loose), len(codes) - len(wanted)
            start = 0 if anchors.top else last if anchors.bottom else min(near, len(codes))
            if codes[start : start + len(pattern)] == pattern:
                if not anchors.bottom or start == last:
                    return start
            elif not anchors.top and not anchors.bottom:
                below = _search(codes[start:], pattern)
                above = _search(codes[: start + len(pattern)][::-1], pattern[::-1])
                if above is not None:
                    above += max(start - last, 0)
                if below is not None and (above is None or below <= above):
                    return start + below
                if above is not None:
                    return start - above
        return None

    def count(self, wanted: Sequence[bytes]) -> int:
        """Copies that overlap count too."""
        pattern = "".join(self._encode(wanted, True))
        text = "".join(self._codes[True])
        first = text.find(pattern)
        return 0 if first < 0 else 1 + text.count(pattern, first + 1)

    def apply(self, hunk: Hunk, start: int) -> None:
        """Put the hunk in at `start`. Context keeps the file's bytes, and new lines take its line
        ends if the hunk's differ."""
        old = hunk.old
        found = self.lines[start : start + len(old)]
        ends = [{_line_end(line) for line in side} - {b""} for side in (old, found)]
        end = ends[1].pop() if ends[0] != ends[1] and len(ends[1]) == 1 else None
        kept, new = iter(found), []
        for line in hunk.lines:
            if line.startswith(b" "):
                new.append(next(kept))
            elif line.startswith(b"-"):
                next(kept)
            elif end and (own := _line_end(line)):
                new.append(line[1:].removesuffix(own) + end)
            else:
                new.append(line[1:])
        self.lines[start : start + len(old)] = new
        for codes in self._codes.values():
            codes[start : start + len(old)] = [_TAKEN] * len(new)

    def nearest(
        self, wanted: Sequence[bytes], near: int, within: range | None = None
    ) -> int | None:
        """Where the most of these lines stand in the same order, with rare ones counting most."""
        rows = defaultdict(list)
        for row, line in enumerate(self.lines):
            rows[line.strip()].append(row)
        votes: dict[int, float] = defaultdict(float)
        for index, line in enumerate(wanted):
            if line.strip() and len(copies := rows[line.strip()]) <= _COMMON:
                for row in (row for row in copies if within is None or row in within):
                    votes[max(row - index, 0)] += 1 / len(copies)
        return max(votes, key=lambda start: (votes[start], -abs(start - near)), default=None)

    def _encode(self, lines: Sequence[bytes], is_loose: bool) -> list[str]:
        lines = list(map(loose, lines)) if is_loose else lines
        return [self._known.setdefault(line, f"<{len(self._known)}>") for line in lines]


def loose(line: bytes) -> bytes:
    """Without the blanks and carriage returns at its end."""
    return line.rstrip() + b"\n" * line.endswith(b"\n")


def _search(codes: list[str], pattern: list[str]) -> int | None:
    text = "".join(codes)
    offset = text.find("".join(pattern))
    return None if offset < 0 else text.count("<", 0, offset)


def _line_end(line: bytes) -> bytes:
    return next((end for end in (b"\r\n", b"\n") if line.endswith(end)), b"")
