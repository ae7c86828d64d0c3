"""A source with edits laid over it, in memory."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from patchkit.edits.file import File
from patchkit.edits.kinds import evaluate
from patchkit.edits.result import Cause, Conflict, Pending, Place
from patchkit.source import Source
from patchkit.spec.model import Edit, Step, forms_of
from patchkit.syntax.document import Splice


class Attempt(Struct, frozen=True):
    """What one edit comes to. With no conflict and no files, it is present."""

    form: int
    steps: tuple[Step, ...]
    files: dict[str, File] = {}
    splices: tuple[tuple[Step, Splice], ...] = ()
    undo: tuple[Step, ...] = ()
    conflict: Conflict | None = None
    failed: Step | None = None

    @property
    def is_pending(self) -> bool:
        return bool(self.files) and not self.conflict


class Workspace:
    def __init__(self, source: Source, files: Mapping[str, File] | None = None) -> None:
        self.source = source
        self.files = dict(files or {})

    def file(self, path: str) -> File:
        if path not in self.files:
            self.files[path] = File(path, self.source.read(path))
        return self.files[path]

    def copy(self) -> "Workspace":
        return Workspace(self.source, self.files)

    def attempt(self, edit: Edit) -> Attempt:
        """Try the edit without keeping its result."""
        attempts = [self._attempt_form(index, form) for index, form in enumerate(forms_of(edit))]
        fitting = [attempt for attempt in attempts if not attempt.conflict]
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

    def _attempt_form(self, form: int, steps: Sequence[Step]) -> Attempt:
        files: dict[str, File] = {}
        splices: list[tuple[Step, Splice]] = []
        undo: list[Step] = []
        for step in steps:
            outcome = evaluate(step, files.get(step.file) or self.file(step.file))
            if isinstance(outcome, Conflict):
                return Attempt(form, tuple(steps), conflict=outcome, failed=step)
            if isinstance(outcome, Pending):
                files[step.file] = File(step.file, outcome.content)
                splices += [(step, splice) for splice in outcome.splices]
                undo[:0] = outcome.undo
        return Attempt(form, tuple(steps), files, tuple(splices), tuple(undo))


def _result(attempt: Attempt) -> dict[str, bytes | None]:
    return {path: file.data for path, file in attempt.files.items()}


def _closeness(attempt: Attempt) -> tuple[int, int]:
    """Of forms that do not fit, report the one that got furthest, and of those the newest."""
    far = [Cause.MISSING_FILE, Cause.MISSING_SCOPE, Cause.MISSING_ANCHOR]
    cause = attempt.conflict.cause if attempt.conflict else None
    return far.index(cause) if cause in far else len(far), attempt.form
