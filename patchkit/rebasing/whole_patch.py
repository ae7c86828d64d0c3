"""What speaks against a carried edit once the rest of its patch is carried too."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from patchkit.capturing.revise import files_of
from patchkit.edits.guide import Guide
from patchkit.edits.moves import OUTDATED, gained, outdated, writes
from patchkit.edits.rebinding import still_used
from patchkit.edits.recording import difference_for
from patchkit.edits.workspace import Attempt, Workspace
from patchkit.placement.comparison import MisplacedError
from patchkit.rebasing.entries import Entry, Fate
from patchkit.rebasing.imports import doubled_imports
from patchkit.source import is_python
from patchkit.spec.model import Remove, Replace, Step, new_code, steps_of
from patchkit.syntax.lexer import UnreadableError


@dataclass(frozen=True)
class WholePatch:
    """Both releases, without the patch and with it."""

    base: Workspace
    ours: Workspace
    theirs: Workspace
    result: Workspace
    on_base: Sequence[Attempt]
    guide: Guide

    def judged(self, entries: Sequence[Entry]) -> list[Entry]:
        carried = [entry for entry in entries if entry.fate is not Fate.CONFLICT]
        paths = filter(is_python, files_of([edit for entry in carried for edit in entry.new]))
        copies = [(path, code) for path in paths for code in self._outdated(path, carried)]

        def judge(entry: Entry) -> Entry:
            reasons = (*self._still_used(entry), *self._imported_twice(entry))
            if entry.writes and entry in carried:
                steps = _steps(entry)
                reasons += tuple(
                    OUTDATED
                    for path, code in copies
                    if any(step.file == path and writes(step, code) for step in steps)
                )
            return entry.refused(MisplacedError(reasons[0])) if reasons else entry

        return list(map(judge, entries))

    def _still_used(self, entry: Entry) -> Iterator[str]:
        """If it removes an import that is still used, in code that is no base."""
        for step in (step for step in _steps(entry) if isinstance(step, Remove)):
            if not self.guide.knows(step, self.theirs.original(step.file)):
                yield from (each.message for each in still_used(step, self.theirs, self.result))

    def _imported_twice(self, entry: Entry) -> Iterator[str]:
        """If its merge brings back a name that upstream takes from elsewhere."""
        for step in entry.steps or () if entry.fate is Fate.MERGED else ():
            if is_python(step.file) and "import" in (code := new_code(step)):
                sides = self.ours.file(entry.origin.file), self.theirs.file(step.file)
                names = doubled_imports(self.result.file(step.file), *sides)
                for name in sorted(names.intersection(re.findall(r"\w+", code))):
                    yield f"`{name}` would be imported twice"

    def _outdated(self, path: str, entries: Sequence[Entry]) -> Iterator[str]:
        """The statements that the patch moves into that file, though upstream has them no more."""
        with suppress(UnreadableError):
            theirs, result = (side.file(path).document for side in (self.theirs, self.result))
            written = gained(theirs, result)
            own = [entry for entry in entries if path in (entry.origin.file, *files_of(entry.new))]
            for origin in {entry.origin.file for entry in own} if written else ():
                old = gained(theirs, self.base.file(origin).document)
                if not (copies := {key: code for key, code in written.items() if key in old}):
                    continue
                trail = (t for entry in own for i in entry.indexes for t in self.on_base[i].trail)
                for taken in (t for t in trail if isinstance(t.step, Replace | Remove)):
                    difference = difference_for(taken, self.base, self.ours)
                    yield from outdated(difference, copies, theirs, result)


def _steps(entry: Entry) -> list[Step]:
    return [step for edit in entry.new for step in steps_of(edit)]
