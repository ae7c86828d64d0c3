"""How each edit fits a release, and what upstream changed around it since a pin."""

import textwrap
from difflib import unified_diff

from msgspec import Struct
from msgspec.structs import replace

from patchkit.actions.assessment import EditFit, Fit, PatchFit, ScopeChange
from patchkit.edits.file import File
from patchkit.edits.kinds import evaluate
from patchkit.edits.result import Cause, Conflict, Pending
from patchkit.plan.model import EditResult, EditState, PatchResult, PatchState, Plan
from patchkit.source import Source, is_python
from patchkit.spec.model import Insert, Replace, ReplaceText
from patchkit.syntax.document import Document
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.scopes import find_scopes, meaning, own_statements

_BY_STATE = {
    PatchState.PRESENT: Fit.UPSTREAM,
    PatchState.FIXED_UPSTREAM: Fit.FIXED_UPSTREAM,
    PatchState.TOO_EARLY: Fit.TOO_EARLY,
    PatchState.PARKED: Fit.PARKED,
    PatchState.SKIPPED: Fit.SKIPPED,
}


class _Code(Struct, frozen=True):
    text: str
    meaning: str  # the same whatever the layout and comments


def fits_of(plan: Plan, source: Source, base: Source | None) -> tuple[PatchFit, ...]:
    edits = [edit for result in plan.patches for edit in result.edits]
    changes: dict[tuple[str, str], ScopeChange | None] = {}
    if base is not None:
        scopes = {scope for edit in edits for scope in _watched_scopes(edit)}
        base.prefetch({file for file, _ in scopes})
        changes = {scope: _change(*scope, base, source) for scope in scopes}

    def edit_fit(edit: EditResult) -> EditFit:
        changed = tuple(filter(None, map(changes.get, _watched_scopes(edit))))
        if edit.conflict:
            conflict = _without_false_move(edit, edit.conflict, base) if base else edit.conflict
            return EditFit(replace(edit, conflict=conflict), _conflict_fit(conflict), changed)
        if edit.state == EditState.PRESENT:
            return EditFit(edit, Fit.UPSTREAM)
        if edit.state == EditState.LEFT_OUT:
            return EditFit(edit, Fit.SKIPPED)
        return EditFit(edit, Fit.SCOPE_CHANGED if changed else Fit.APPLIES, changed)

    return tuple(_patch_fit(result, tuple(map(edit_fit, result.edits))) for result in plan.patches)


def _patch_fit(result: PatchResult, edits: tuple[EditFit, ...]) -> PatchFit:
    fits = {edit.fit for edit in edits}
    if result.state == PatchState.CONFLICT:
        conflicts = {fit for fit in fits if fit.is_conflict}
        fit = conflicts.pop() if len(conflicts) == 1 else Fit.CONFLICT
    elif result.state in _BY_STATE:
        fit = _BY_STATE[result.state]
    elif Fit.UPSTREAM in fits:
        fit = Fit.PARTLY_UPSTREAM
    else:
        fit = Fit.SCOPE_CHANGED if Fit.SCOPE_CHANGED in fits else Fit.APPLIES
    return PatchFit(result, fit, edits)


def _without_false_move(edit: EditResult, conflict: Conflict, base: Source) -> Conflict:
    """Code that stood in both places on the pin has not moved from one to the other."""
    if (place := conflict.moved_to) is None:
        return conflict
    file = File(place.file, base.read(place.file))
    anchored = [step for step in edit.steps if isinstance(step, Replace)]
    there = [replace(step, file=place.file, scope=place.scope) for step in anchored]
    if not any(isinstance(evaluate(s, file), Pending) for s in there if s not in anchored):
        return conflict
    other = f"{place.scope} in {place.file}" if place.scope else place.file
    hint = f"The same code in {other} is another copy: {base.version} had both."
    return replace(conflict, moved_to=None, hint=hint)


def _conflict_fit(conflict: Conflict) -> Fit:
    if conflict.moved_to:
        return Fit.MOVED
    no_home = conflict.cause in (Cause.MISSING_FILE, Cause.MISSING_SCOPE)
    no_trace = conflict.cause == Cause.MISSING_ANCHOR and not conflict.nearest
    return Fit.GONE if no_home or no_trace else Fit.CONFLICT


def _watched_scopes(edit: EditResult) -> list[tuple[str, str]]:
    """An edit that goes by a name or a hash does not depend on the code around it."""
    placed = [step for step in edit.steps if isinstance(step, Replace | ReplaceText | Insert)]
    wanted = placed if edit.state not in (EditState.PRESENT, EditState.LEFT_OUT) else []
    return list(dict.fromkeys((step.file, step.scope) for step in wanted))


def _change(file: str, scope: str, base: Source, source: Source) -> ScopeChange | None:
    old, new = base.read(file), source.read(file)
    if old is None or new is None or old == new:
        return None
    if is_python(file):
        was, now = _surrounding_code(old, scope), _surrounding_code(new, scope)
        if was is None or now is None or was.meaning == now.meaning:
            return None
        texts = [was.text, now.text]
    else:
        texts = [old.decode(errors="replace"), new.decode(errors="replace")]
    before, after = (textwrap.dedent(text).splitlines() for text in texts)
    rows = list(unified_diff(before, after, lineterm=""))[2:]
    # Line numbers would count from the scope's start, and mislead.
    hunks = ["@@" if row.startswith("@@") else row.rstrip() or " " for row in rows]
    return ScopeChange(file, scope, "\n".join(hunks)) if hunks else None


def _surrounding_code(data: bytes, path: str) -> _Code | None:
    """A function with its closures, or a class or module without the insides of what it defines."""
    try:
        document = Document.decode(data)
        statements, indices = document.statements, list[int]()
        for scope in find_scopes(document, path):
            if scope.is_module or statements[scope.body - 1].keyword == "class":
                indices += (index for index, _ in own_statements(document, scope))
            else:
                indices += range(scope.first, scope.stop)
        if not indices:
            return None
        text = "".join(document.text[document.starts[i] : document.starts[i + 1]] for i in indices)
        return _Code(
            text[len(statements[indices[0]].lead) :], meaning([statements[i] for i in indices])
        )
    except UnreadableError:
        return None
