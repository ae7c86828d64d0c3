"""Laying patches over one another, and keeping two of them off the same code."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from patchkit.edits.footprint import Footprint
from patchkit.edits.guide import Guide
from patchkit.edits.kinds import validate
from patchkit.edits.result import BadStepError, Cause, Conflict, Place
from patchkit.edits.together import judged
from patchkit.edits.workspace import Attempt, Workspace
from patchkit.errors import InputError
from patchkit.plan.diagnose import Diagnoser
from patchkit.plan.history import History
from patchkit.plan.regions import Regions
from patchkit.plan.standing import Standing
from patchkit.source import Source
from patchkit.spec.model import (
    Add,
    Edit,
    Patch,
    Remove,
    Replace,
    ReplaceText,
    Step,
    WholeFile,
    steps_of,
)
from patchkit.syntax.runs import terms

_Written = dict[str, list[frozenset[str]]]  # by file, the terms of each `after` of one patch


def flaw_of(edit: Edit) -> str | None:
    """Why the edit could not fit any file."""
    try:
        for step in steps_of(edit):
            validate(step)
    except BadStepError as error:
        return str(error)
    return None


def validate_patch(patch: Patch) -> None:
    for index, edit in enumerate(patch.edits):
        if flaw := flaw_of(edit):
            hint = "docs/specs.md describes each kind of edit."
            raise InputError(f"{patch.spec_path}:{patch.line_of(index)}: {flaw}", hint)


class Stack:
    def __init__(self, source: Source) -> None:
        self.workspace = Workspace(source)
        self._diagnoser = Diagnoser(source)
        self._regions: defaultdict[str, Regions] = defaultdict(Regions)  # by file
        self._standing = Standing(self.workspace)
        self._history = History()

    def push(
        self,
        patch: Patch,
        required: Collection[str],
        dependants: Sequence[Patch],
        in_tree: Collection[tuple[str, Edit]],
    ) -> list[Attempt]:
        """Try each edit on top of all before it. One conflict does not hide the next."""
        allowed, guide = {patch.name, *required}, Guide.of(patch)
        start = self.workspace.copy()
        attempts, written = list[Attempt](), _Written()
        for edit in patch.edits:
            attempt = _unless_borrowed(edit, self.workspace.attempt(edit, guide), written, start)
            if attempt.failed and (
                (patch.name, edit) in in_tree or self._is_built_on(attempt.failed, dependants)
            ):
                attempt = self.workspace.attempt(edit)  # Its place was settled when it was applied.
            footprints = [Footprint.of(self.workspace.file(p), f) for p, f in attempt.files.items()]
            other = (
                self._overlapped(attempt, allowed)
                or self._standing.undone_by(attempt, footprints, allowed)
                or self._forestalled(patch.name, edit, attempt, start, allowed)
            )
            if other:
                attempt = replace(attempt, conflict=self._overlap(patch.name, other, attempt))
            elif attempt.conflict and attempt.failed:
                conflict = self._diagnoser.explain(attempt.failed, attempt.conflict, self.workspace)
                attempt = replace(attempt, conflict=conflict)
            elif not attempt.conflict:
                self._keep(patch.name, edit, attempt, footprints)
            attempts.append(attempt.without_files())
            for step, _ in attempt.splices:
                if isinstance(step, Replace | ReplaceText):
                    written.setdefault(step.file, []).append(frozenset(terms(step.after)))
        return judged(attempts, start, self.workspace, guide)

    def _keep(
        self, name: str, edit: Edit, attempt: Attempt, footprints: Sequence[Footprint]
    ) -> None:
        self.workspace.keep(attempt)
        for step, splice in attempt.splices:
            regions = self._regions[step.file] = self._regions[step.file].moved(splice)
            if isinstance(step, WholeFile):
                regions.claim_all(name)
            elif not is_import(step):  # An import statement belongs to every patch that needs it.
                regions.claim(splice, name)
        marked = attempt.is_pending and not any(map(is_import, attempt.steps))
        self._standing.add(name, edit, marked, footprints)
        self._history.add(name, attempt, footprints)

    def _is_built_on(self, step: Step, dependants: Sequence[Patch]) -> bool:
        """Whether the file is just as a later patch, which requires this one, leaves a base."""
        return any(
            Guide.of(patch).gives(self.workspace.original(step.file)) for patch in dependants
        )

    def _overlapped(self, attempt: Attempt, allowed: Collection[str]) -> str | None:
        """The patch whose new code this edit would change."""
        regions = {path: self._regions.get(path, Regions()) for path in attempt.files}
        for number, (step, splice) in enumerate(attempt.splices, 1):
            if other := next((p for p in regions[step.file].hit(splice) if p not in allowed), None):
                return other
            if number < len(attempt.splices):
                regions[step.file] = regions[step.file].moved(splice)
        return None

    def _forestalled(
        self, name: str, edit: Edit, attempt: Attempt, start: Workspace, allowed: Collection[str]
    ) -> str | None:
        """The patch that changed the code which this edit was about to change."""
        # Two patches may both make sure of an import, a definition or a file.
        shareable = not attempt.conflict and not isinstance(attempt.steps[0], Replace)
        touched = any(step.file in self._regions for step in steps_of(edit))
        if attempt.is_pending or shareable or not touched or start.attempt(edit).is_pending:
            return None
        other = self._history.last_pending(edit, name, start)
        return None if other in allowed else other

    def _overlap(self, name: str, other: str, attempt: Attempt) -> Conflict:
        step = attempt.failed or attempt.steps[0]
        own = self._regions.get(step.file, Regions()).starts_of(other)
        near = attempt.splices[0][1].start if attempt.splices else 0
        offset = min(own, key=lambda start: abs(start - near), default=near)
        row = self.workspace.file(step.file).document.row_at(offset) if offset > 0 else 1
        hint = f'Add requires = ["{other}"] to {name} and write the edit against its result.'
        message = f"{name} and {other} change the same code"
        return Conflict(Cause.OVERLAP, message, hint, (Place(step.file, step.scope, row),))


def _unless_borrowed(edit: Edit, attempt: Attempt, written: _Written, start: Workspace) -> Attempt:
    """A conflict, if the edit looks present only because an earlier one wrote the same code."""
    if attempt.conflict or attempt.is_pending:
        return attempt
    for step in (step for step in attempt.steps if isinstance(step, Replace | ReplaceText)):
        wanted = frozenset(terms(step.after))
        if wanted and any(map(wanted.issubset, written.get(step.file, ()))):
            alone = start.attempt(edit)
            if alone.conflict and alone.conflict.cause is Cause.MISSING_ANCHOR:
                return alone
    return attempt


def is_import(step: Step) -> bool:
    return isinstance(step, Add | Remove) and step.code.lstrip().startswith(("import ", "from "))
