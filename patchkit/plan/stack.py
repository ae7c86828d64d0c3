"""Laying patches over one another, and keeping two of them off the same code."""

import sys
from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from patchkit.edits.file import File
from patchkit.edits.guide import Guide
from patchkit.edits.kinds import validate
from patchkit.edits.rebinding import judged
from patchkit.edits.result import BadStepError, Cause, Conflict, Place
from patchkit.edits.workspace import Attempt, Workspace
from patchkit.errors import InputError
from patchkit.plan.diagnose import Diagnoser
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
from patchkit.syntax.document import Splice
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.runs import terms
from patchkit.syntax.scopes import surroundings


class _Region(Struct, frozen=True):
    """Text that a patch wrote, as it stands now."""

    start: int
    end: int
    patch: str
    ends_row: bool = False


class _Standing(Struct, frozen=True):
    """An edit that is in the tree. It is `marked` if regions stand for it."""

    patch: str
    edit: Edit
    marked: bool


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
        self._regions: dict[str, list[_Region]] = {}
        self._standing: dict[str, list[_Standing]] = {}  # by file
        self._history: list[tuple[str, Workspace]] = []  # each patch, and what it started from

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
        self._history.append((patch.name, start))
        attempts: list[Attempt] = []
        for edit in patch.edits:
            attempt = _unless_borrowed(edit, self.workspace.attempt(edit, guide), attempts, start)
            if attempt.failed and (
                (patch.name, edit) in in_tree or self._is_built_on(attempt.failed, dependants)
            ):
                attempt = self.workspace.attempt(edit)  # Its place was settled when it was applied.
            other = (
                self._overlapped(attempt, allowed)
                or self._undone(attempt, allowed)
                or self._forestalled(edit, attempt, allowed)
            )
            if other:
                attempt = replace(attempt, conflict=self._overlap(patch.name, other, attempt))
            elif attempt.conflict and attempt.failed:
                conflict = self._diagnoser.explain(attempt.failed, attempt.conflict, self.workspace)
                attempt = replace(attempt, conflict=conflict)
            elif not attempt.conflict:
                self.workspace.keep(attempt)
                for step, splice in attempt.splices:
                    self._claim(step, splice, patch.name)
                marked = attempt.is_pending and not any(map(is_import, attempt.steps))
                for path in {step.file for step in steps_of(edit)}:
                    self._standing.setdefault(path, []).append(_Standing(patch.name, edit, marked))
            attempts.append(attempt)
        return judged(attempts, start, self.workspace, guide)

    def _is_built_on(self, step: Step, dependants: Sequence[Patch]) -> bool:
        """Whether the file is just as a later patch, which requires this one, leaves a base."""
        return any(
            Guide.of(patch).gives(self.workspace.original(step.file)) for patch in dependants
        )

    def _overlapped(self, attempt: Attempt, allowed: Collection[str]) -> str | None:
        """The patch whose new code this edit would change."""
        regions = {path: self._regions.get(path, []) for path in attempt.files}
        for step, splice in attempt.splices:
            for region in regions[step.file]:
                # Deleting the end of a file that has no last newline takes the newline above.
                end = region.end - (region.ends_row and not splice.text)
                overlaps = splice.start < end and region.start < splice.end
                if overlaps and region.patch not in allowed:
                    return region.patch
            regions[step.file] = _moved(regions[step.file], splice)
        return None

    def _undone(self, attempt: Attempt, allowed: Collection[str]) -> str | None:
        """The patch whose change this edit would take out, where no region shows that.

        Deleted code, an import and a change that upstream has already are not text of a patch.
        """
        for path, new in attempt.files.items():
            old = self.workspace.file(path)
            for other in self._standing.get(path, ()):
                if other.patch in allowed or _looks_alike(other.edit, old, new):
                    continue
                result = self.workspace.copy()
                result.keep(attempt)
                if _is_lost(other, result) and not _is_lost(other, self.workspace):
                    return other.patch
        return None

    def _forestalled(self, edit: Edit, attempt: Attempt, allowed: Collection[str]) -> str | None:
        """The patch that changed the code which this edit was about to change."""
        # Two patches may both make sure of an import, a definition or a file.
        shareable = not attempt.conflict and not isinstance(attempt.steps[0], Replace)
        if attempt.is_pending or shareable:
            return None
        touched = any(step.file in self._regions for step in steps_of(edit))
        for name, start in reversed(self._history) if touched else ():
            if start.attempt(edit).is_pending:
                return None if name in allowed else name
        return None

    def _overlap(self, name: str, other: str, attempt: Attempt) -> Conflict:
        step = attempt.failed or attempt.steps[0]
        own = [region for region in self._regions.get(step.file, ()) if region.patch == other]
        near = attempt.splices[0][1].start if attempt.splices else 0
        offset = min((r.start for r in own), key=lambda start: abs(start - near), default=near)
        row = self.workspace.file(step.file).document.row_at(offset) if offset > 0 else 1
        hint = f'Add requires = ["{other}"] to {name} and write the edit against its result.'
        message = f"{name} and {other} change the same code"
        return Conflict(Cause.OVERLAP, message, hint, (Place(step.file, step.scope, row),))

    def _claim(self, step: Step, splice: Splice, patch: str) -> None:
        regions = self._regions[step.file] = _moved(self._regions.get(step.file, []), splice)
        if isinstance(step, WholeFile):
            regions[:] = [_Region(-1, sys.maxsize, patch)]
        elif not is_import(step):  # An import statement belongs to every patch that needs it.
            end = splice.start + len(splice.text)
            # A newline in front may end a row of upstream's that had none.
            start = end - len(splice.text.lstrip("\n"))
            regions.append(_Region(start, end, patch, ends_row=splice.text.endswith("\n")))


def _unless_borrowed(
    edit: Edit, attempt: Attempt, earlier: Sequence[Attempt], start: Workspace
) -> Attempt:
    """A conflict, if the edit looks present only because an earlier one wrote the same code."""
    if attempt.conflict or attempt.is_pending:
        return attempt
    written = [
        s for other in earlier for s, _ in other.splices if isinstance(s, Replace | ReplaceText)
    ]
    for step in (step for step in attempt.steps if isinstance(step, Replace | ReplaceText)):
        wanted = set(terms(step.after))
        if wanted and any(o.file == step.file and wanted <= set(terms(o.after)) for o in written):
            alone = start.attempt(edit)
            if alone.conflict and alone.conflict.cause is Cause.MISSING_ANCHOR:
                return alone
    return attempt


def _looks_alike(edit: Edit, old: File, new: File) -> bool:
    """Whether the edit's scopes are the same in both. Most are, and trying each again is slow."""
    scopes = {step.scope for step in steps_of(edit) if step.file == old.path}
    try:
        return "" not in scopes and all(
            surroundings(old.document, scope) == surroundings(new.document, scope)
            for scope in scopes
        )
    except UnreadableError:
        return False


def _is_lost(standing: _Standing, workspace: Workspace) -> bool:
    attempt = workspace.attempt(standing.edit)
    if attempt.conflict is None or standing.marked:
        return attempt.is_pending
    # These two say that the code is still there, with something new beside it.
    return attempt.conflict.cause not in (Cause.AMBIGUOUS, Cause.DUPLICATE)


def is_import(step: Step) -> bool:
    return isinstance(step, Add | Remove) and step.code.lstrip().startswith(("import ", "from "))


def _moved(regions: Sequence[_Region], splice: Splice) -> list[_Region]:
    growth = len(splice.text) - (splice.end - splice.start)
    moved = []
    for region in regions:
        if region.end <= splice.start:
            moved.append(region)
        else:
            start = (
                region.start + growth
                if region.start >= splice.end
                else min(region.start, splice.start)
            )
            moved.append(replace(region, start=start, end=max(region.end + growth, splice.start)))
    return moved
