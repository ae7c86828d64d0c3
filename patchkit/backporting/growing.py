"""From the pieces that were asked for to a set that passes the checks."""

from collections import deque
from collections.abc import Iterable, Mapping
from functools import cache, partial

from msgspec import Struct

from patchkit.backporting.answers import Answers
from patchkit.backporting.checking import findings_of
from patchkit.backporting.releases import Files, Need, Piece, Releases
from patchkit.backporting.uses import needs_of
from patchkit.checks.static import Finding
from patchkit.progress import Progress, silent
from patchkit.spec.model import Waiver


class Taken(Struct, frozen=True):
    piece: Piece
    size: int  # rows added and removed
    why: str
    needed_by: Piece | None = None


class Growth(Struct, frozen=True, kw_only=True):
    taken: tuple[Taken, ...]  # each after the one that needs it
    files: Files
    size: int
    is_too_large: bool = False
    findings: tuple[Finding, ...] = ()  # for which the later release has no remedy

    @property
    def ok(self) -> bool:
        return not self.is_too_large and all(each.is_warning for each in self.findings)

    @property
    def pieces(self) -> frozenset[Piece]:
        return frozenset(each.piece for each in self.taken)

    @property
    def waivers(self) -> tuple[Waiver, ...]:
        waived = (each for each in self.findings if each.waived_because)
        found = (
            Waiver(
                check=f.check, file=f.file, name=f.subject, scope=f.scope, reason=f.waived_because
            )
            for f in waived
        )
        return tuple(dict.fromkeys(found))

    def weights(self) -> dict[Piece, int]:
        """The size of each piece together with all that came along for it."""
        weights = {each.piece: each.size for each in self.taken}
        for each in reversed(self.taken):
            if each.needed_by:
                weights[each.needed_by] += weights[each.piece]
        return weights

    def heaviest_chain(self) -> list[Taken]:
        """From a piece that was asked for, always on to the need that brought the most."""
        weights, chain, last = self.weights(), list[Taken](), None
        while needs := [each for each in self.taken if each.needed_by == last]:
            chain.append(max(needs, key=lambda each: weights[each.piece]))
            last = chain[-1].piece
        return chain


class Grower:
    """Use one for all sets of one backport: it remembers what it has read."""

    def __init__(self, releases: Releases, max_lines: int, *, checks: bool = True) -> None:
        self.releases, self._max_lines = releases, max_lines
        self._needs = cache(lambda piece: list(dict.fromkeys(needs_of(piece, releases))))
        self._findings = cache(partial(self._check, checks=checks))
        self._size = cache(releases.size)

    def grow(self, wanted: Mapping[Piece, str], progress: Progress = silent) -> Growth:
        """`wanted` says why each piece is."""
        taken: dict[Piece, Taken] = {}
        needs = [(Need(piece, why), None) for piece, why in wanted.items()]
        growth = self._take(needs, taken)
        while not growth.is_too_large and growth.files:
            with progress(f"Checking {growth.size} changed lines"):
                findings = self._findings(growth.pieces)
            answers = Answers(self.releases, growth.files, list(taken))
            asked = [
                (Need(piece, _why(finding)), answers.cause(finding))
                for finding in findings
                if not finding.waived_because
                for piece in answers.to(finding)
            ]
            if not asked:
                return Growth(
                    taken=growth.taken, files=growth.files, size=growth.size, findings=findings
                )
            growth = self._take(asked, taken)
        return growth

    def at_least(self, piece: Piece) -> Growth:
        """What reading alone says that the piece needs. No check runs."""
        return self._take([(Need(piece, ""), None)], {})

    def _take(
        self, needs: Iterable[tuple[Need, Piece | None]], taken: dict[Piece, Taken]
    ) -> Growth:
        """Add these to `taken`, and what they use, nearest first, until that is too much."""
        pending = deque(needs)
        size = self.releases.total(self.releases.start) + sum(t.size for t in taken.values())
        while pending and size <= self._max_lines:
            (piece, why), needed_by = pending.popleft()
            if piece not in taken and Piece(piece.path) not in taken:
                taken[piece] = Taken(piece, self._size(piece), why, needed_by)
                size += taken[piece].size
                pending += ((need, piece) for need in self._needs(piece))
        files = self.releases.files(taken)
        total = self.releases.total(files)
        is_too_large = max(size, total) > self._max_lines
        return Growth(taken=(*taken.values(),), files=files, size=total, is_too_large=is_too_large)

    def _check(self, pieces: frozenset[Piece], *, checks: bool) -> tuple[Finding, ...]:
        return tuple(findings_of(self.releases.files(pieces), self.releases, checks=checks))


def _why(finding: Finding) -> str:
    return f"{finding.message}, in {finding.scope or finding.file}"
