"""Every kind of step, and the module that gives it meaning.

A new kind needs its type in `spec/model.py`, its keys in `spec/tables.py`, and a row here.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple, cast
from weakref import ref

from patchkit.edits import insert, named, replace, text, whole_file
from patchkit.edits.file import File
from patchkit.edits.result import BadStepError, Cause, Conflict, Pending, Place, Result
from patchkit.spec.model import Add, Insert, Remove, Replace, ReplaceText, Step, WholeFile
from patchkit.syntax.document import Document
from patchkit.syntax.lexer import LimitError, UnreadableError
from patchkit.syntax.scopes import SEGMENT, Scope, find_scopes


class _Kind(NamedTuple):
    validate: Callable[[Any], None]
    evaluate: Callable[[Any, Document, Sequence[Scope]], Result]


_KINDS: dict[type[Step], _Kind] = {
    Replace: _Kind(replace.validate, replace.evaluate),
    ReplaceText: _Kind(text.validate, text.evaluate),
    Add: _Kind(named.validate, named.evaluate_add),
    Remove: _Kind(named.validate, named.evaluate_remove),
    Insert: _Kind(insert.validate, insert.evaluate),
}


def validate(step: Step) -> None:
    """Raise `BadStepError` for a step that is wrong whatever the file holds."""
    if step.scope and not all(SEGMENT.fullmatch(part) for part in step.scope.split(".")):
        raise BadStepError(f"the scope {step.scope!r} is not a dotted path such as Client.wait")
    if not isinstance(step, WholeFile):
        _KINDS[type(step)].validate(step)


def evaluate(step: Step, file: File) -> Result:
    if isinstance(step, WholeFile):
        return whole_file.evaluate(step, file)
    places = (Place(step.file),)
    if not file.exists:
        return Conflict(Cause.MISSING_FILE, f"there is no {step.file}", "", places)
    try:
        return _in_document(file.document, step)
    except UnreadableError as error:
        row = file.document.row_at(error.offset) if error.offset else 1
        fault = "is past a limit" if isinstance(error, LimitError) else "cannot be read as Python"
        message = f"{step.file} {fault}: {error}"
        return Conflict(Cause.UNREADABLE, message, "", (Place(step.file, step.scope, row),))
    except BadStepError as error:  # of the step that would undo this one
        return Conflict(Cause.MISFIT, f"the change could not be undone: {error}", "", places)


def _in_document(document: Document, step: Step) -> Result:
    """Remembered, but the edited text only while it is in use: it would keep all later ones."""
    key = _in_document, step
    if key in document.memo:
        outcome, link = document.memo[key]
        if link:
            content = link() or reduce(Document.spliced, outcome.splices, document)
            outcome = Pending(content, outcome.splices, outcome.undo)
    else:
        outcome = _checked(step, document)
    if isinstance(outcome, Pending):
        document.memo[key] = Pending(None, outcome.splices, outcome.undo), ref(outcome.content)
    else:
        document.memo[key] = outcome, None
    return cast(Result, outcome)


def _checked(step: Step, document: Document) -> Result:
    outcome = _in_scope(step, document)
    if not isinstance(outcome, Pending):
        return outcome
    places = (Place(step.file, step.scope, document.row_at(outcome.splices[0].start)),)
    try:
        "".join(splice.text for splice in outcome.splices).encode(document.encoding)
    except UnicodeError:
        message = f"the new text cannot be written in {document.encoding}, the file's encoding"
        return Conflict(Cause.MISFIT, message, "Write it with escapes.", places)
    assert isinstance(outcome.content, Document)
    has_anchor = isinstance(step, Replace | ReplaceText)
    if has_anchor and isinstance(_in_scope(step, outcome.content), Pending):
        message = "`before` would match the result too, so a second run would change it again"
        return Conflict(Cause.AMBIGUOUS, message, "Quote more of the code around it.", places)
    return outcome


def _in_scope(step: Step, document: Document) -> Result:
    is_plain_text = isinstance(step, ReplaceText) and not step.scope
    scopes = [] if is_plain_text else find_scopes(document, step.scope)
    if not scopes and not is_plain_text:
        message = f"{step.file} defines no {step.scope}"
        return Conflict(Cause.MISSING_SCOPE, message, "", (Place(step.file),))
    return _KINDS[type(step)].evaluate(step, document, scopes)
