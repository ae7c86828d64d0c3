"""Every kind of step, and the module that gives it meaning.

A new kind needs its type in `spec/model.py`, its keys in `spec/tables.py`, and a row here.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from patchkit.edits import insert, named, replace, text, whole_file
from patchkit.edits.file import File
from patchkit.edits.outcome import BadStepError, Cause, Conflict, Outcome, Pending, Place
from patchkit.spec.model import Add, Insert, Remove, Replace, ReplaceText, Step, WholeFile
from patchkit.syntax.document import Document
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.scopes import SEGMENT, Scope, find_scopes


class _Kind(NamedTuple):
    validate: Callable[[Any], None]
    evaluate: Callable[[Any, Document, Sequence[Scope]], Outcome]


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


def evaluate(step: Step, file: File) -> Outcome:
    if isinstance(step, WholeFile):
        return whole_file.evaluate(step, file)
    places = (Place(step.file),)
    if not file.exists:
        return Conflict(Cause.MISSING_FILE, f"there is no {step.file}", "", places)
    try:
        return _in_document(step, file.document)
    except UnreadableError as error:
        row = file.document.row_at(error.offset) if error.offset else 1
        message = f"{step.file} cannot be read as Python: {error}"
        return Conflict(Cause.UNREADABLE, message, "", (Place(step.file, step.scope, row),))


def _in_document(step: Step, document: Document) -> Outcome:
    is_plain_text = isinstance(step, ReplaceText) and not step.scope
    scopes = [] if is_plain_text else find_scopes(document, step.scope)
    if not scopes and not is_plain_text:
        message = f"{step.file} defines no {step.scope}"
        return Conflict(Cause.MISSING_SCOPE, message, "", (Place(step.file),))
    outcome = _KINDS[type(step)].evaluate(step, document, scopes)
    if isinstance(outcome, Pending):
        try:
            "".join(splice.text for splice in outcome.splices).encode(document.encoding)
        except UnicodeError:
            message = f"the new text cannot be written in {document.encoding}, the file's encoding"
            return Conflict(Cause.MISFIT, message, "Write it with escapes.", (Place(step.file),))
    return outcome
