"""The edits that are in the tree so far, and which of them a further edit would take out."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from patchkit.edits.file import File
from patchkit.edits.footprint import Footprint, Trace, names_of
from patchkit.edits.resting import Support, supports_of
from patchkit.edits.result import Cause
from patchkit.edits.workspace import Attempt, Workspace
from patchkit.spec.model import Edit, steps_of
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.scopes import surroundings


@dataclass(eq=False)
class _Entry:
    number: int
    patch: str
    edit: Edit
    marked: bool  # whether regions stand for it
    supports: Sequence[Support] | None = None  # None until another patch comes near it


_Entries = set[_Entry]


class Standing:
    """Trying every edit again after every other is quadratic, so they are filed by what they see.

    The keys are a file and the name of a scope.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._count = workspace, 0
        self._in_scopes = defaultdict[str, _Entries](set)  # by file alone
        self._under = defaultdict[tuple[str, str], _Entries](set)  # by each name of their paths
        self._loose = defaultdict[tuple[str, str], _Entries](set)  # those without supports
        self._resting = defaultdict[tuple[str, str, Trace], dict[str, _Entries]](dict)

    def add(self, patch: str, edit: Edit, marked: bool, footprints: Sequence[Footprint]) -> None:
        """Note an edit that has been made, and what it did to the others."""
        for entry in [entry for footprint in footprints for entry in self._touched(footprint)]:
            self._file(entry, None)
        self._count += 1
        entry = _Entry(self._count, patch, edit, marked)
        for step in (step for step in steps_of(edit) if step.scope):
            self._in_scopes[step.file].add(entry)
            for name in names_of(step.scope):
                self._under[step.file, name].add(entry)
        self._file(entry, None)

    def undone_by(
        self, attempt: Attempt, footprints: Sequence[Footprint], allowed: Collection[str]
    ) -> str | None:
        """The patch whose change this edit would take out, where no region shows that.

        Deleted code, an import and a change that upstream has already are not text of a patch.
        """
        for footprint in footprints:
            old, new = self._workspace.file(footprint.path), attempt.files[footprint.path]
            for other in sorted(self._suspects(footprint, allowed), key=lambda e: e.number):
                if other.patch in allowed or _looks_alike(other.edit, old, new):
                    continue
                result = self._workspace.copy()
                result.keep(attempt)
                if _is_lost(other, result) and not _is_lost(other, self._workspace):
                    return other.patch
        return None

    def _suspects(self, footprint: Footprint, allowed: Collection[str]) -> _Entries:
        near = (self._loose.get((footprint.path, name), ()) for name in footprint.near)
        loose = {entry for entries in near for entry in entries if entry.patch not in allowed}
        for entry in loose:
            self._file(entry, supports_of(entry.edit, self._workspace, may_conflict=entry.marked))
        return self._touched(footprint).union(e for e in loose if e.supports is None)

    def _touched(self, footprint: Footprint) -> _Entries:
        """Those whose scopes it upsets, and those whose supports it touches."""
        path, found = footprint.path, _Entries()
        found.update(() if footprint.is_outlined else self._in_scopes[path])
        found.update(*(self._under.get((path, name), ()) for name in footprint.defined))
        for name, kind in ((name, kind) for name in footprint.near for kind in Trace):
            if resting := self._resting.get((path, name, kind)):
                traces = footprint.traces(kind)
                found.update(*(resting.get(t, ()) for t in (resting if traces is None else traces)))
        return found

    def _file(self, entry: _Entry, supports: Sequence[Support] | None) -> None:
        for entries in self._places(entry):
            entries.discard(entry)
        entry.supports = supports
        for entries in self._places(entry):
            entries.add(entry)

    def _places(self, entry: _Entry) -> list[_Entries]:
        if entry.supports is None:
            return [self._loose[s.file, names_of(s.scope)[-1]] for s in steps_of(entry.edit)]
        return [
            self._resting[path, names_of(scope)[-1], kind].setdefault(trace, set())
            for path, scope, kind, traces in entry.supports
            for trace in traces
        ]


def _looks_alike(edit: Edit, old: File, new: File) -> bool:
    """Whether the edit's scopes are the same in both."""
    scopes = {step.scope for step in steps_of(edit) if step.file == old.path}
    try:
        return "" not in scopes and all(
            surroundings(old.document, scope) == surroundings(new.document, scope)
            for scope in scopes
        )
    except UnreadableError:
        return False


def _is_lost(entry: _Entry, workspace: Workspace) -> bool:
    attempt = workspace.attempt(entry.edit)
    if attempt.conflict is None or entry.marked:
        return attempt.is_pending
    # These two say that the code is still there, with something new beside it.
    return attempt.conflict.cause not in (Cause.AMBIGUOUS, Cause.DUPLICATE)
