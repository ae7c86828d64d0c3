"""A source with edits laid over it, in memory."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from patchkit.edits.file import File
from patchkit.edits.guide import Guide
from patchkit.edits.kinds import evaluate
from patchkit.edits.result import Cause, Conflict, Pending, Place
from patchkit.source import Source
from patchkit.spec.model import Edit, Step, WholeFile, forms_of
from patchkit.spec.releases import covers
from patchkit.syntax.document import Splice


class Taken(NamedTuple):
    """A step, and its file on either side of it. For a step that is present, those are one."""

    step: Step
    before: File
    after: File


class Attempt(Struct, frozen=True):
    """What one edit comes to. With no conflict and no files, it is present."""

    form: int
    steps: tuple[Step, ...]
    files: dict[str, File] = {}
    splices: tuple[tuple[Step, Splice], ...] = ()
    undo: tuple[Step, ...] = ()
    conflict: Conflict | None = None
    failed: Step | None = None
    trail: tuple[Taken, ...] = ()
    is_left_out: bool = False  # by its `releases`

    @property
    def is_pending(self) -> bool:
        return bool(self.splices) and not self.conflict

    def without_files(self) -> "Attempt":
        """For keeping many, which would otherwise hold every version of a file."""
        return replace(self, files={}, trail=())


class Workspace:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.files: dict[str, File] = {}
        self._originals: dict[str, File] = {}

    def original(self, path: str) -> File:
        if path not in self._originals:
            self._originals[path] = File(path, self.source.read(path))
        return self._originals[path]

    def file(self, path: str) -> File:
        return self.files.setdefault(path, self.original(path))

    def copy(self) -> "Workspace":
        other = copy(self)
        other.files = dict(self.files)
        return other

    def after(self, edits: Sequence[Edit], guide: Guide | None = None) -> "Workspace | None":
        """A copy with these edits made, or None if one of them does not fit."""
        result = self.copy()
        return None if any(a.conflict for a in result.make(edits, guide)) else result

    def make(self, edits: Sequence[Edit], guide: Guide | None = None) -> list[Attempt]:
        """Try each edit, and keep those that fit."""
        attempts = []
        for edit in edits:
            attempts.append(self.attempt(edit, guide))
            self.keep(attempts[-1])
        return attempts

    def attempt(self, edit: Edit, guide: Guide | None = None) -> Attempt:
        """Try the edit without keeping its result."""
        if not covers(edit, self.source.version):
            return Attempt(0, forms_of(edit)[0], is_left_out=True)
        attempts = [self._attempt_form(*form, guide) for form in enumerate(forms_of(edit))]
        fitting = [attempt for attempt in attempts if not attempt.conflict]
        if guide and len(fitting) > 1:
            fitting = [attempt for attempt in fitting if self.is_known(attempt, guide)] or fitting
        if not fitting:
            return max(attempts, key=_closeness)
        if len(fitting) == 1 or all(_result(a) == _result(fitting[0]) for a in fitting):
            return fitting[0]
        numbers = " and ".join(str(attempt.form + 1) for attempt in fitting)
        places = tuple(Place(attempt.steps[0].file, attempt.steps[0].scope) for attempt in fitting)
        hint = "Quote more code, so that only one form fits each release."
        conflict = Conflict(Cause.AMBIGUOUS, f"forms {numbers} both fit", hint, places)
        return Attempt(fitting[0].form, fitting[0].steps, conflict=conflict)

    def keep(self, attempt: Attempt) -> None:
        self.files.update(attempt.files)

    def is_known(self, attempt: Attempt, guide: Guide, only_rebased: bool = False) -> bool:
        """Whether a base took this form, in this very code, or the edit is for other releases."""
        if not attempt.trail:
            return True
        steps = [step for step in attempt.steps if not isinstance(step, WholeFile)]
        known = (guide.knows(step, self.original(step.file), only_rebased) for step in steps)
        return bool(steps) and all(known)

    def _attempt_form(self, form: int, steps: Sequence[Step], guide: Guide | None) -> Attempt:
        files: dict[str, File] = {}
        splices: list[tuple[Step, Splice]] = []
        undo: list[Step] = []
        trail = []
        for step in steps:
            file, original = files.get(step.file) or self.file(step.file), self.original(step.file)
            result = guide.evaluate(step, file, original) if guide else evaluate(step, file)
            if isinstance(result, Conflict):
                return Attempt(form, tuple(steps), conflict=result, failed=step)
            if isinstance(result, Pending):
                files[step.file] = File(step.file, result.content)
                splices += [(step, splice) for splice in result.splices]
                undo[:0] = result.undo
            trail.append(Taken(step, file, files.get(step.file, file)))
        return Attempt(form, tuple(steps), files, tuple(splices), tuple(undo), trail=tuple(trail))


def _result(attempt: Attempt) -> dict[str, bytes | None]:
    return {path: file.data for path, file in attempt.files.items()}


def _closeness(attempt: Attempt) -> tuple[int, int]:
    """Of forms that do not fit, report the one that got furthest, and of those the newest."""
    far = [Cause.MISSING_FILE, Cause.MISSING_SCOPE, Cause.MISSING_ANCHOR]
    cause = attempt.conflict.cause if attempt.conflict else None
    return far.index(cause) if cause in far else len(far), attempt.form
