"""Noting what a patch's steps do on a base, for its context and for the merge."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from patchkit.edits.file import File
from patchkit.edits.guide import excerpt_for, text_hash
from patchkit.edits.kinds import evaluate, validate
from patchkit.edits.result import BadStepError, Pending
from patchkit.edits.workspace import Attempt, Taken, Workspace
from patchkit.parallel import parallel_map
from patchkit.placement.context import StepRecord, step_digest
from patchkit.placement.difference import Difference, changes_between, counted_now, difference_of
from patchkit.placement.excerpt import Excerpt
from patchkit.spec.model import Add, Replace, ReplaceText, Step, WholeFile
from patchkit.syntax.lexer import UnreadableError


def records_of(
    base: str, attempts: Sequence[Attempt], start: Workspace, end: Workspace
) -> Iterator[StepRecord]:
    """The attempts led from `start` to `end`."""
    trail = list(_recorded(attempts))

    def of_file(path: str) -> list[StepRecord]:
        return [record_of(base, taken, start, end) for taken in trail if taken.step.file == path]

    paths = [path for path, _ in Counter(taken.step.file for taken in trail).most_common()]
    records = dict(zip(paths, map(iter, parallel_map(of_file, paths)), strict=True))
    return (next(records[taken.step.file]) for taken in trail)


def are_records_of(
    records: Sequence[StepRecord], attempts: Sequence[Attempt], start: Workspace, end: Workspace
) -> bool:
    """Whether they are of the same steps, from the same code to the same files."""
    made = [(step_digest(t.step), _known(t.step, start, end)) for t in _recorded(attempts)]
    return made == [(record.step, record.known) for record in records]


def _recorded(attempts: Sequence[Attempt]) -> Iterator[Taken]:
    trail = (taken for attempt in attempts for taken in attempt.trail)
    return (taken for taken in trail if not isinstance(taken.step, WholeFile))


def _known(step: Step, start: Workspace, end: Workspace) -> tuple[str, str]:
    return text_hash(start.original(step.file), step.scope), text_hash(end.file(step.file), "")


def record_of(base: str, taken: Taken, start: Workspace, end: Workspace) -> StepRecord:
    record = StepRecord(base, step_digest(taken.step), _known(taken.step, start, end))
    with suppress(UnreadableError):
        record = replace(record, adds=_added_keys(taken))
        if has_place(taken):
            found = difference_for(with_origin(taken), start, end)
            before, after = (" ".join(map(str, side)) for side in (found.base, found.ours))
            changes = tuple(map(counted_now, found.changes))
            return replace(record, before=before, after=after, changes=changes)
    return record


def written_by(taken: Taken) -> set[str]:
    """The `written` of its record, which takes much longer to make."""
    keys = set[str]()
    with suppress(UnreadableError):
        keys.update(_added_keys(taken))
        if has_place(taken):
            was, now = _sides(with_origin(taken))
            keys.update(now.hashes[j].key for c in changes_between(was, now) for j in c.new)
    return keys


def has_place(taken: Taken) -> bool:
    """Whether the code around it counts. Of what `add` adds, only a name in an import has one."""
    if not isinstance(taken.step, Add):
        return not isinstance(taken.step, WholeFile)
    was, now = _sides(taken)
    return len(was.indexes) == len(now.indexes) and bool(_added_keys(taken))


def _added_keys(taken: Taken) -> tuple[str, ...]:
    if not isinstance(taken.step, Add):
        return ()
    was, now = _sides(taken)
    return tuple(sorted(item.key for item in set(now.hashes).difference(was.hashes)))


def _sides(taken: Taken) -> tuple[Excerpt, Excerpt]:
    was = excerpt_for(taken.step, taken.before.document).folded()
    return was, was.after(taken.after.document)


def difference_for(
    taken: Taken, start: Workspace, end: Workspace, base: Excerpt | None = None
) -> Difference:
    """What the step does to `base`, or else to the excerpt that a context records."""
    base, path = base or _sides(taken)[0], taken.step.file
    first = start.file(path) if start.file(path).exists else taken.before
    return difference_of(
        base, base.after(taken.after.document), first.document, end.file(path).document
    )


def with_origin(taken: Taken) -> Taken:
    """The step with the file that it would start from, if the base has its change already."""
    step = taken.step
    if taken.before is taken.after and isinstance(step, Replace | ReplaceText):
        with suppress(BadStepError):
            validate(back := replace(step, before=step.after, after=step.before))
            if isinstance(result := evaluate(back, taken.after), Pending):
                return Taken(step, File(step.file, result.content), taken.after)
    return taken
