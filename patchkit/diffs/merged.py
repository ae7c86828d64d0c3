"""A diff that does not fit, merged as far as that is sure. The rest are clashes, for a person."""

import ast
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from patchkit.compat import without_warnings
from patchkit.diffs.fitting import AppliedDiff, Unfit
from patchkit.diffs.lines import split_lines
from patchkit.diffs.model import Action, FileDiff
from patchkit.diffs.notes import Remedy
from patchkit.diffs.stale import Outcome, merge_hunk
from patchkit.source import Source, is_python


class RowClash(Struct, frozen=True, kw_only=True):
    """Rows of a file that has all that merged, and what the three versions have there."""

    path: str
    hunks: tuple[int, ...]  # indexes among the file's
    rows: range
    base: bytes
    ours: bytes
    theirs: bytes
    may_vanish: bool = False  # one side has no such file


class MergedDiff:
    """`changed` has the file's own side of each clash. It serves if every misfit has a remedy."""

    def __init__(self, files: Sequence[FileDiff], fit: AppliedDiff, source: Source) -> None:
        self.changed, self.clashes = dict(fit.changed), list[RowClash]()
        self._remedies: dict[int, tuple[Remedy, int | None]] = {}  # by row in the diff
        rows, paths = {misfit.row for misfit in fit.misfits}, Counter(file.new for file in files)
        # A later part of the diff would have to be made on a file that is not settled yet.
        for file in (file for file in files if paths[file.new] == 1):
            if rows.isdisjoint((file.row, *(hunk.row for hunk in file.hunks))):
                continue
            data = source.read(file.old)
            if file.action in ((Action.EDIT,) if data is None else (Action.CREATE, Action.DELETE)):
                self._dispute_whole(file, data)
            elif file.row not in rows and (unfit := fit.unfit.get(file.new)):
                self._merge(file, unfit)
        self.changed = {p: data for p, data in self.changed.items() if data != source.read(p)}
        self.misfits = [
            replace(misfit, remedy=found[0], merged_at=found[1])
            if (found := self._remedies.get(misfit.row))
            else misfit
            for misfit in fit.misfits
        ]

    def _dispute_whole(self, file: FileDiff, data: bytes | None) -> None:
        lines = split_lines(data or b"")
        base = [line for hunk in file.hunks for line in hunk.old]
        ours = [line for hunk in file.hunks for line in hunk.new]
        self.changed[file.new] = data
        self.clashes.append(
            RowClash(
                path=file.new,
                hunks=tuple(range(len(file.hunks) or 1)),
                rows=range(len(lines)),
                base=b"".join(base),
                ours=b"".join(ours),
                theirs=data or b"",
                may_vanish=file.action is not Action.CREATE,
            )
        )
        rows = (file.row, *(hunk.row for hunk in file.hunks))
        self._remedies |= dict.fromkeys(rows, (Remedy.RESOLVE, None))

    def _merge(self, file: FileDiff, unfit: Unfit) -> None:
        outcomes = _outcomes(file, unfit, trust=unfit.is_in_order)
        is_code = is_python(file.new) and all(outcome.base is None for _, outcome in outcomes)
        if is_code and not _parses(_spliced(unfit.lines, outcomes)) and _parses(unfit.original):
            outcomes = _outcomes(file, unfit, trust=False)
        self.changed[file.new], growth = _spliced(unfit.lines, outcomes), 0
        for index, outcome in outcomes:
            row, rows = file.hunks[index].row, outcome.rows
            if outcome.base is None:
                self._remedies.setdefault(row, (Remedy.MERGE, rows.start + growth + 1))
                growth += len(outcome.ours) - len(rows)
                continue
            self._remedies[row] = Remedy.RESOLVE, None
            self.clashes.append(
                RowClash(
                    path=file.new,
                    hunks=(index,),
                    rows=range(rows.start + growth, rows.stop + growth),
                    base=b"".join(outcome.base),
                    ours=b"".join(outcome.ours),
                    theirs=b"".join(unfit.lines[rows.start : rows.stop]),
                )
            )


def _outcomes(file: FileDiff, unfit: Unfit, trust: bool) -> list[tuple[int, Outcome]]:
    """Each hunk lies between those around it that have been placed."""
    outcomes: list[tuple[int, Outcome]] = []
    for index in unfit.hunks:
        above = [rows.stop for other, rows in unfit.placed.items() if other < index]
        below = [rows.start for other, rows in unfit.placed.items() if other > index]
        start = max([*above[-1:], *(outcome.rows.stop for _, outcome in outcomes[-1:])], default=0)
        window = range(start, max(start, below[0] if below else len(unfit.lines)))
        outcomes += ((index, o) for o in merge_hunk(file.hunks[index], unfit.lines, window, trust))
    return outcomes


def _spliced(lines: Sequence[bytes], outcomes: Sequence[tuple[int, Outcome]]) -> bytes:
    """New lines take the line end of the file."""
    result, end = list(lines), b"\r\n" if lines and lines[0].endswith(b"\r\n") else b"\n"
    for outcome in (outcome for _, outcome in reversed(outcomes) if outcome.base is None):
        ours = (line.rstrip(b"\r\n") + end * line.endswith(b"\n") for line in outcome.ours)
        result[outcome.rows.start : outcome.rows.stop] = ours
    return b"".join(result)


def _parses(code: bytes) -> bool:
    try:
        with without_warnings():
            ast.parse(code)
    except (SyntaxError, ValueError, RecursionError):
        return False
    return True
