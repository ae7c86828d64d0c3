"""What each patch started from. It is kept as splices, and put together only when it is needed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from patchkit.edits.file import File
from patchkit.edits.footprint import Footprint, names_of
from patchkit.edits.resting import supports_of
from patchkit.edits.workspace import Attempt, Workspace
from patchkit.spec.model import Edit, WholeFile, steps_of
from patchkit.syntax.document import Document, Splice


class _Change(NamedTuple):
    patch: str
    footprint: Footprint
    result: File | list[Splice]


class History:
    def __init__(self) -> None:
        self._changes: list[_Change] = []

    def add(self, patch: str, attempt: Attempt, footprints: Sequence[Footprint]) -> None:
        for footprint in footprints:
            own = [pair for pair in attempt.splices if pair[0].file == footprint.path]
            is_whole = any(isinstance(step, WholeFile) for step, _ in own)
            result = attempt.files[footprint.path] if is_whole else [splice for _, splice in own]
            self._changes.append(_Change(patch, footprint, result))

    def last_pending(self, edit: Edit, patch: str, start: Workspace) -> str | None:
        """The last patch at whose start the edit was pending. It is not at `start`, of `patch`."""
        paths = {step.file for step in steps_of(edit)}
        changes = [c for c in self._changes if c.footprint.path in paths and c.patch != patch]
        suspects, last, state = _suspects(edit, changes, start), None, start.copy()
        state.files.clear()
        for change in changes:
            if not suspects:
                break
            if change.patch in suspects:
                suspects.remove(change.patch)
                last = change.patch if state.attempt(edit).is_pending else last
            path = change.footprint.path
            state.files[path] = _after(change, state.file(path), state.original(path))
        return last


def _suspects(edit: Edit, changes: Sequence[_Change], now: Workspace) -> set[str]:
    """The patches that can have ended its being pending."""
    near = set[int]()
    for step in steps_of(edit):
        names = names_of(step.scope)
        near.update(
            number
            for number, (_, footprint, _) in enumerate(changes)
            if footprint.path == step.file and (footprint.is_near(names) or footprint.upsets(names))
        )
    numbers = sorted(near)
    supports = supports_of(edit, now, may_conflict=True) if near else None
    while (
        numbers
        and supports
        and not any(s.is_touched(changes[numbers[-1]].footprint) for s in supports)
    ):
        numbers.pop()
    return {changes[number].patch for number in numbers}


def _after(change: _Change, file: File, original: File) -> File:
    if isinstance(change.result, File):
        return change.result
    # A bare copy has no outline to hand down, which would be wasted until the edit is tried.
    document = replace(file.document) if file is original else file.document
    return File(file.path, reduce(Document.spliced, change.result, document))
