"""Saying where an edit's code seems to have gone. Nothing here decides a state."""

from collections.abc import Iterator
from contextlib import suppress
from posixpath import basename

from msgspec.structs import replace

from patchkit.edits.file import File
from patchkit.edits.kinds import evaluate
from patchkit.edits.result import Cause, Conflict, Pending, Place
from patchkit.edits.workspace import Workspace
from patchkit.plan.nearest import nearest_code, nearest_scope
from patchkit.source import Source, is_python
from patchkit.spec.model import Replace, ReplaceText, Step, WholeFile
from patchkit.syntax.document import Document
from patchkit.syntax.lexer import UnreadableError, words
from patchkit.syntax.scopes import SEGMENT, Scope, all_scopes, scope_span

_MISSING = (Cause.MISSING_FILE, Cause.MISSING_SCOPE, Cause.MISSING_ANCHOR)
# An anchor that more files or scopes mention is too common to show where code went.
_MAX_FILES = 20
_MAX_SCOPES = 100
_MAX_CLUES = 50


class Diagnoser:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._python_files: dict[str, bytes] | None = None

    def explain(self, step: Step, conflict: Conflict, workspace: Workspace) -> Conflict:
        if conflict.cause not in _MISSING:
            return conflict
        file = workspace.file(step.file)
        with suppress(UnreadableError):
            moved = _only([*_fits(step, file, any_scope=True)]) if file.exists else None
            if moved is None and conflict.cause is not Cause.MISSING_ANCHOR:
                moved = self._in_other_file(step)
            conflict = replace(conflict, moved_to=moved)
            if moved:
                keys = [f'file = "{moved.file}"'] * (moved.file != step.file)
                keys += [f'scope = "{moved.scope}"'] * (moved.scope != step.scope)
                return replace(
                    conflict, hint=f"If that is the same code, set {' and '.join(keys)}."
                )
            if conflict.cause is Cause.MISSING_SCOPE:
                conflict = replace(conflict, hint=nearest_scope(step.scope, file.document))
            if file.exists:
                conflict = replace(conflict, nearest=nearest_code(step, file.document))
        return conflict

    def _in_other_file(self, step: Step) -> Place | None:
        others = sorted(path for path in self._source.paths() if path != step.file)
        namesakes = [path for path in others if basename(path) == basename(step.file)]
        if isinstance(step, WholeFile) or not is_python(step.file):
            return Place(namesakes[0]) if len(namesakes) == 1 else None
        if self._python_files is None:
            paths = [path for path in self._source.paths() if is_python(path)]
            self._source.prefetch(paths)
            self._python_files = {path: self._source.read(path) or b"" for path in paths}
        clues = [word.encode() for word in _clues(step)]
        files = self._python_files
        likely = [p for p in others if p in files and all(clue in files[p] for clue in clues)]
        for paths in ([path for path in likely if path in namesakes], likely):
            for any_scope in (False, True) if len(paths) <= _MAX_FILES else ():
                if found := _only(
                    [f for p in paths for f in _fits(step, File(p, files[p]), any_scope)]
                ):
                    return found
        return None


def _clues(step: Step) -> list[str]:
    """Words that a file must hold for the step to fit it."""
    innermost = SEGMENT.fullmatch(step.scope.rpartition(".")[2])
    anchor = words(step.before)[:_MAX_CLUES] if isinstance(step, Replace) else []
    return [*anchor, *([innermost["name"]] if innermost else [])]


def _fits(step: Step, file: File, any_scope: bool) -> Iterator[Place]:
    """The places in the file where the step is pending."""
    scopes = [step.scope]
    with suppress(UnreadableError):
        if any_scope and isinstance(step, ReplaceText):
            scopes = [""]
        elif any_scope and is_python(file.path):
            # Without an anchor a step fits anywhere, so only a scope of the same name counts.
            name = step.scope.rpartition(".")[2]
            every = all_scopes(file.document)
            if isinstance(step, Replace):
                clues = words(step.before)[:_MAX_CLUES]
                scopes = [s for s in every if _mentions(file.document, every[s], clues)]
            else:
                scopes = [s for s in every if s.rpartition(".")[2] == name]
        for scope in scopes if len(scopes) <= _MAX_SCOPES else ():
            outcome = evaluate(replace(step, file=file.path, scope=scope), file)
            if isinstance(outcome, Pending):
                yield Place(file.path, scope, file.document.row_at(outcome.splices[0].start))


def _mentions(document: Document, scope: Scope, clues: list[str]) -> bool:
    text = document.text[slice(*scope_span(document, scope))]
    return all(clue in text for clue in clues)


def _only(places: list[Place]) -> Place | None:
    return places[0] if len(places) == 1 else None
