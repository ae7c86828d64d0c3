"""Judging a removed import by what the rest of its patch does with the name.

`remove` alone is content when the import is not there. But upstream may take the name from another
module by now, may still use it, or may have dropped a name that the patch only meant to take from
elsewhere.
"""

import builtins
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from patchkit.edits.guide import Guide
from patchkit.edits.named import removed_imports
from patchkit.edits.result import Cause, Conflict, Place
from patchkit.edits.sites import place_of_statement
from patchkit.edits.workspace import Workspace
from patchkit.spec.model import Remove, Step, WholeFile, new_code
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.members import is_undefined, is_used, statements_importing
from patchkit.syntax.scopes import find_scopes


def removal_conflicts(
    step: Remove, steps: Sequence[Step], start: Workspace, end: Workspace, guide: Guide | None
) -> Iterator[Conflict]:
    """`steps` are all of its patch's, which led from `start` to `end`."""
    yield from _doubts(step, steps, start, end)
    # On a base, the author has seen what uses the name.
    if guide and guide.is_new(step, start.original(step.file)):
        yield from still_used(step, start, end)


def still_used(step: Remove, start: Workspace, end: Workspace) -> Iterator[Conflict]:
    """A conflict for each name that the step stops importing, and that is then undefined."""
    for name in (imported.binds.partition(".")[0] for imported in removed_imports(step)):
        with suppress(UnreadableError):
            was, now = (is_undefined(side.file(step.file).document, name) for side in (start, end))
            if now and not was:
                message = f"`{name}` is still used, and would be undefined"
                yield Conflict(Cause.MISPLACED, message, "", (Place(step.file, step.scope),))


def _doubts(
    step: Remove, steps: Sequence[Step], start: Workspace, end: Workspace
) -> Iterator[Conflict]:
    for name in (imported.binds for imported in removed_imports(step) if imported.name != "*"):
        if not (statements := _importing(name, step, end)):
            continue
        places = tuple(
            place_of_statement(step, end.file(step.file).document, statement)
            for statement in statements
        )
        if not any(_writes(other, name) for other in steps if other.file == step.file):
            if len(statements) == 1 and _is_needed(name, step, end):
                continue
            message = f"`{name}` would stay imported, from another module"
            hint = "Give `remove` that import too, or `add` it if it is meant to stay."
            yield Conflict(Cause.DIFFERS, message, hint, places)
        elif len(statements) > len(_importing(name, step, start) or ()) > 0:
            message = f"`{name}` would be imported twice, as upstream takes it from another module"
            yield Conflict(Cause.DIFFERS, message, "Give `remove` that import too.", places)
        elif _importing(name, step, start) == []:
            message = f"`{name}` is not imported any more, and the patch would bring it back"
            hint = "Take it out of `remove` if the patch needs it, or else out of both edits."
            yield Conflict(Cause.MISSING_ANCHOR, message, hint, places)


def _importing(name: str, step: Remove, workspace: Workspace) -> list[int] | None:
    """None if there is no such scope, as before an edit that creates or renames it."""
    file = workspace.file(step.file)
    with suppress(UnreadableError):
        for scope in find_scopes(file.document, step.scope) if file.exists else ():
            return statements_importing(file.document, scope, name)
    return None


def _is_needed(name: str, step: Remove, workspace: Workspace) -> bool:
    """Whether the code would break without the import that stays.

    Not so where it hides a builtin or a global, which the patch may have meant to uncover.
    """
    document = workspace.file(step.file).document
    at_top = all(scope.is_module for scope in find_scopes(document, step.scope))
    return at_top and not hasattr(builtins, name) and is_used(document, name)


def _writes(step: Step, name: str) -> bool:
    code = "" if isinstance(step, Remove | WholeFile) else new_code(step)
    return re.search(rf"\b{re.escape(name)}\b", code) is not None
