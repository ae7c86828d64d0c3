"""Which patch each change in the work tree of an upgrade belongs to."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct

from patchkit.edits.file import File
from patchkit.edits.workspace import Workspace
from patchkit.errors import RefusalError
from patchkit.rebasing.layers import Layer
from patchkit.rebasing.markers import Dispute, as_resolved, with_rows
from patchkit.rebasing.segments import alike_pairs
from patchkit.source import is_python
from patchkit.spec.model import steps_of
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.runs import equal_pairs, gaps_between, likeness, rows_of, terms
from patchkit.syntax.scopes import enclosing_scopes


class Claims(Struct, frozen=True):
    """What speaks for a patch, beside where a change is."""

    into: Mapping[str, str]  # what the person said: a patch by path, and under "" for the rest
    in_trouble: frozenset[str]  # the patches that the last run asked a person to look at


class _Run(NamedTuple):
    old: range
    new: range


class FileChange:
    """One changed file. Level 0 is the release, and level N has the first N layers."""

    def __init__(
        self,
        path: str,
        data: bytes | None,
        layers: Sequence[Layer],
        stack: Sequence[Workspace],
        settled: Sequence[Dispute],
        claims: Claims,
    ) -> None:
        self.path, self._data, self._layers, self._claims = path, data, layers, claims
        self._files = [workspace.file(path) for workspace in stack]
        self._settled = [dispute for dispute in settled if dispute.path == path]
        self._old = rows_of(self._files[-1].document.text)
        self._new = rows_of(File(path, data).document.text)
        self._is_whole = data is None or not self._files[-1].exists
        self._rows = self._rows_by_level()
        runs = gaps_between(
            equal_pairs(self._old, self._new), range(len(self._old)), range(len(self._new))
        )
        whole = _Run(range(len(self._old)), range(len(self._new)))
        parts = [part for run in runs for part in self._parts(_Run(*run))]
        self._owners = {run: self._level(run) for run in ([whole] if self._is_whole else parts)}
        if not self._owners:  # Only line ends have changed, which no edit could carry.
            self._owners = {_Run(range(0), range(0)): len(layers)}
        self.levels = set(self._owners.values())

    def at(self, level: int) -> bytes | None:
        """The file with the changes that belong to the layers up to this one."""
        if self._is_whole:
            return self._data
        changes = [
            (self._placed(run.old, level), "".join(self._new[run.new.start : run.new.stop]))
            for run, owner in self._owners.items()
            if owner <= level
        ]
        file = self._files[level]
        try:
            return as_resolved(with_rows(file.document, changes).encode(), file)
        except RefusalError as error:
            message = f"the changes to {self.path} cannot be shared out among the patches"
            raise RefusalError(message, f"Give them to one: --into PATCH:{self.path}.") from error

    def _rows_by_level(self) -> list[dict[int, int]]:
        """For each level, where it has the rows of the top one."""
        levels, upper = [{row: row for row in range(len(self._old))}], self._old
        for file in reversed(self._files[:-1]):
            lower = rows_of(file.document.text)
            pairs = dict(equal_pairs(upper, lower))
            levels.insert(0, {top: pairs[row] for top, row in levels[0].items() if row in pairs})
            upper = lower
        return levels

    def _placed(self, run: range, level: int) -> range:
        rows = self._rows[level]
        if run:
            return range(rows[run[0]], rows[run[-1]] + 1)
        end = len(rows_of(self._files[level].document.text))
        start = rows[run.start - 1] + 1 if run.start - 1 in rows else rows.get(run.start, end)
        return range(start, start) if run.start else range(0)

    def _writer(self, run: range) -> int:
        """The lowest level that has these rows, or has the place between two."""
        if self._is_whole:
            return next(n for n, f in enumerate(self._files) if f.data == self._files[-1].data)
        around = run or (run.start - 1, run.start)
        first = next(n for n, file in enumerate(self._files) if file.exists)
        levels = [next((n for n, at in enumerate(self._rows) if r in at), first) for r in around]
        return max(levels) if run else min(levels)

    def _claimants(self, run: range, disputes: Sequence[Dispute]) -> set[str]:
        """The patches whose conflict or code the rows are."""
        writer = self._writer(run)
        return {d.patch for d in disputes} | ({self._layers[writer - 1].name} if writer else set())

    def _touched(self, run: range) -> list[Dispute]:
        return [d for d in self._settled if d.start <= run.stop and run.start <= d.end]

    def _parts(self, run: _Run) -> Iterator[_Run]:
        """The run, or row by row if two patches meet in it."""
        old, new = run
        if len(self._claimants(old, self._touched(old))) < 2:
            yield run
            return
        found = alike_pairs(self._old[old.start : old.stop], self._new[new.start : new.stop])
        pairs = [(old[i], new[j]) for i, j in found]
        parts = [_Run(range(i, i + 1), range(j, j + 1)) for i, j in pairs]
        parts += (_Run(*gap) for gap in gaps_between(pairs, old, new))
        yield from sorted(parts, key=lambda part: (part.old.start, part.new.start))

    def _level(self, run: _Run) -> int:
        into, names = self._claims.into, [layer.name for layer in self._layers]
        found = (
            ({into[self.path]} if self.path in into else set())
            or self._claimants(run.old, self._disputes_in(run))
            or ({into[""]} if "" in into else self._likely(run.old))
        )
        if len(found) != 1:
            raise RefusalError(
                f"the change at {self.path}:{run.new.start + 1} could belong to "
                f"{' or '.join(sorted(found)) or 'no patch'}",
                f"Say which, with --continue --into PATCH:{self.path}, or undo it.",
            )
        return max(names.index(found.pop()) + 1, self._writer(run.old))

    def _disputes_in(self, run: _Run) -> list[Dispute]:
        """Those whose rows it replaces, or else of those beside it, the ones most like it."""
        touched, old = self._touched(run.old), run.old
        if inside := [d for d in touched if max(d.start, old.start) < min(d.end, old.stop)]:
            return inside
        if old and self._writer(old):
            return []
        written = terms("".join(self._new[run.new.start : run.new.stop]))
        scores = {dispute: likeness(written, terms(dispute.ours)) for dispute in touched}
        return [dispute for dispute in touched if scores[dispute] == max(scores.values())]

    def _likely(self, run: range) -> set[str]:
        """The patches that a change to upstream's own code could be meant for."""
        places = {(d.patch, d.scope) for d in self._settled} | {
            (layer.name, step.scope)
            for layer in self._layers
            for edit in layer.carried
            for step in steps_of(edit)
            if step.file == self.path
        }
        scope, everyone = self._scope_at(run.start), {layer.name for layer in self._layers}
        near = {name for name, other in places if scope and other == scope}
        in_file, troubled = {name for name, _ in places}, everyone & self._claims.in_trouble
        if near:
            return near & troubled or near | troubled
        return in_file & troubled or troubled or in_file or everyone

    def _scope_at(self, row: int) -> str:
        document = self._files[-1].document
        with suppress(UnreadableError):
            if is_python(self.path) and document.statements:
                index = document.index_at(sum(map(len, self._old[:row])))
                return next(path for path, _ in enclosing_scopes(document, index))
        return ""
