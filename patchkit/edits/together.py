"""The conflicts that show only once all of a patch's edits are made."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from patchkit.edits.guide import Guide, excerpt_for
from patchkit.edits.moves import Balance, old_code, outdated, revivals
from patchkit.edits.rebinding import removal_conflicts
from patchkit.edits.result import Cause, Conflict, Place
from patchkit.edits.workspace import Attempt, Workspace
from patchkit.spec.model import Remove, Step
from patchkit.syntax.lexer import UnreadableError


def judged(
    attempts: Sequence[Attempt], start: Workspace, end: Workspace, guide: Guide | None = None
) -> list[Attempt]:
    """The attempts that led from `start` to `end`, with those conflicts."""
    steps = [step for attempt in attempts for step in attempt.steps]
    made = list(filter(_is_made, attempts))
    copies = [*_outdated(made, start, end, guide)] if guide else []

    def conflicts(step: Step, is_pending: bool) -> Iterator[Conflict]:
        if isinstance(step, Remove):
            yield from removal_conflicts(step, steps, start, end, guide)
        for reason in revivals(step, copies) if is_pending else ():
            yield Conflict(Cause.MISPLACED, reason, "", (Place(step.file, step.scope),))

    def judge(attempt: Attempt) -> Attempt:
        for step in attempt.steps if _is_made(attempt) else ():
            for conflict in conflicts(step, attempt.is_pending):
                return replace(attempt, conflict=conflict, failed=step)
        return attempt

    return list(map(judge, attempts))


def _is_made(attempt: Attempt) -> bool:
    return not (attempt.conflict or attempt.is_left_out)


def _outdated(
    attempts: Sequence[Attempt], start: Workspace, end: Workspace, guide: Guide
) -> Iterator[str]:
    """The statements that the patch would bring back, by every base."""
    written = [step for attempt in attempts for step, _ in attempt.splices]
    balance = Balance(start, end, (step.file for step in written))
    steps = (step for attempt in attempts for step in attempt.steps) if written else ()
    for step in (step for step in steps if old_code(step)):
        if not guide.has_new_scope(step, start.original(step.file)):
            continue
        with suppress(UnreadableError):
            # A scope that is not there is one that the patch makes.
            if now := excerpt_for(step, start.file(step.file).document).folded().hashes:
                bases = guide.differences(step)
                found = ([*outdated(step, *base, now, balance)] for base in bases)
                yield from min(found, key=len)
