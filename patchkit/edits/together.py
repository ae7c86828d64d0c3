"""The conflicts that show only once all of a patch's edits are made."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from msgspec.structs import replace

from patchkit.edits.guide import Guide
from patchkit.edits.moves import OUTDATED, gained, outdated, writes
from patchkit.edits.rebinding import removal_conflicts
from patchkit.edits.result import Cause, Conflict, Place
from patchkit.edits.workspace import Attempt, Workspace
from patchkit.spec.model import Remove, Replace, Step
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.scopes import find_scopes


def judged(
    attempts: Sequence[Attempt], start: Workspace, end: Workspace, guide: Guide | None = None
) -> list[Attempt]:
    """The attempts that led from `start` to `end`, with those conflicts."""
    steps = [step for attempt in attempts for step in attempt.steps]
    made = [step for attempt in attempts if _is_made(attempt) for step in attempt.steps]
    copies = list(_outdated(made, start, end, guide)) if guide else []

    def conflicts(step: Step, is_pending: bool) -> Iterator[Conflict]:
        if isinstance(step, Remove):
            yield from removal_conflicts(step, steps, start, end, guide)
        if is_pending and any(path == step.file and writes(step, code) for path, code in copies):
            yield Conflict(Cause.MISPLACED, OUTDATED, "", (Place(step.file, step.scope),))

    def judge(attempt: Attempt) -> Attempt:
        for step in attempt.steps if _is_made(attempt) else ():
            for conflict in conflicts(step, attempt.is_pending):
                return replace(attempt, conflict=conflict, failed=step)
        return attempt

    return list(map(judge, attempts))


def _is_made(attempt: Attempt) -> bool:
    return not (attempt.conflict or attempt.is_left_out)


def _outdated(
    steps: Sequence[Step], start: Workspace, end: Workspace, guide: Guide
) -> Iterator[tuple[str, str]]:
    """Each file and statement that the patch moves, though by every base upstream has lost it."""
    written = cache(gained)
    for step in (step for step in steps if isinstance(step, Replace | Remove)):
        if not guide.is_new(step, start.original(step.file)):
            continue
        with suppress(UnreadableError):
            theirs, result = (side.file(step.file).document for side in (start, end))
            new = written(theirs, result) if find_scopes(theirs, step.scope) else {}
            found = [
                [*outdated(each, {s.key: new[s.key] for s in old if s.key in new}, theirs, result)]
                for each, old in guide.differences(step)
            ]
            yield from ((step.file, code) for code in min(found, key=len))
