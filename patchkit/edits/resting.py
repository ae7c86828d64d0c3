"""What an edit that is in its file rests on. It stays in while no footprint touches that."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from patchkit.edits import insert
from patchkit.edits.copies import copies_of
from patchkit.edits.file import File
from patchkit.edits.footprint import ASCII_RUN, Footprint, Trace, names_in, names_of
from patchkit.edits.kinds import evaluate
from patchkit.edits.named import names_given
from patchkit.edits.pair import read_pair
from patchkit.edits.placing import read_whole_statements
from patchkit.edits.replace import inserted_statements
from patchkit.edits.result import Cause, Conflict, Present
from patchkit.edits.within import read_header
from patchkit.edits.workspace import Workspace
from patchkit.spec.model import Add, Edit, Insert, Remove, Replace, ReplaceText, Step, forms_of
from patchkit.syntax.fragment import Fragment, Reading
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.scopes import find_scopes


class Support(NamedTuple):
    """Some traces in one scope."""

    path: str
    scope: str
    kind: Trace
    traces: frozenset[str]

    def is_touched(self, footprint: Footprint) -> bool:
        if footprint.path != self.path:
            return False
        if footprint.upsets(names := names_of(self.scope)):
            return True
        found = footprint.traces(self.kind) if footprint.is_near(names) else frozenset()
        return found is None or not found.isdisjoint(self.traces)


def supports_of(edit: Edit, workspace: Workspace, *, may_conflict: bool) -> list[Support] | None:
    """None if it is not in, or may rest on anything in its scopes.

    While they are untouched, the edit is present, or ambiguous, or a duplicate. With
    `may_conflict`, all that is sure is that it is not pending.
    """
    forms = forms_of(edit)
    with suppress(UnreadableError):
        if len(forms) == len(forms[0]) == 1:
            [[step]] = forms
            if support := _as_copy(step, workspace.file(step.file), may_conflict):
                return [support]
        for form in forms:  # Another form can only make it ambiguous.
            supports = [_as_present(step, workspace.file(step.file)) for step in form]
            if all(supports):
                return [support for support in supports if support]
    return None


def _as_copy(step: Step, file: File, may_conflict: bool) -> Support | None:
    """No insertion is pending while its scope has more copies of the new code than it allows."""
    if isinstance(step, Insert):
        result = evaluate(step, file)
        is_there = isinstance(result, Present) or (
            isinstance(result, Conflict) and result.cause is Cause.DUPLICATE
        )
        if is_there and insert.fitted(step, file.document).copies > step.copies:
            keys = _keys(read_whole_statements(step.code))
            return _support(step, Trace.KEY, (*keys, *_header_keys(step)))
    elif isinstance(step, Replace) and may_conflict and step.match is None:
        pair, scopes = read_pair(step.before, step.after), find_scopes(file.document, step.scope)
        for run in inserted_statements(pair) if pair.readings == (Reading.STATEMENTS,) else ():
            may_be_anchor = set(_keys(run)).issubset(_keys(pair.before))  # That copy is allowed.
            if not may_be_anchor and len(copies_of(run, file.document, scopes)) > step.copies:
                return _support(step, Trace.KEY, _keys(run))
    return None


def _as_present(step: Step, file: File) -> Support | None:
    if not isinstance(evaluate(step, file), Present):
        return None
    if isinstance(step, Add | Remove):
        names = [names_in(name)[-1:] for name in names_given(step)]
        return _support(step, Trace.NAME, (name for (name,) in names)) if all(names) else None
    if isinstance(step, Replace):
        pair = read_pair(step.before, step.after)
        keys = (
            k for side in (pair.before, pair.after) for r in pair.readings for k in _keys(side, r)
        )
        return _support(step, Trace.KEY, (*keys, *_header_keys(step)))
    if isinstance(step, ReplaceText):
        # A deletion shows only by what is left in the rest of its scope.
        is_deletion = step.before.startswith(step.after) or step.before.endswith(step.after)
        runs = [list(_rarest_runs(text, file.document.text)) for text in (step.before, step.after)]
        return (
            _support(step, Trace.RUN, runs[0] + runs[1]) if all(runs) and not is_deletion else None
        )
    return None


def _support(step: Step, kind: Trace, traces: Iterable[str]) -> Support:
    return Support(step.file, step.scope, kind, frozenset(traces))


def _keys(fragment: Fragment, reading: Reading = Reading.STATEMENTS) -> list[str]:
    """A match of statements may have only some of them in a change. One of items has all."""
    keys = [node.key for node in fragment.nodes[reading]]
    return keys if reading is Reading.STATEMENTS else sorted(keys, key=len)[-1:]


def _header_keys(step: Replace | Insert) -> list[str]:
    return _keys(read_header(step.within)) if step.within else []


def _rarest_runs(quoted: str, text: str) -> Iterator[str]:
    """One of each row. Exact text never matches a part of a run."""
    for row in quoted.split("\n"):
        yield from sorted(ASCII_RUN.findall(row), key=text.count)[:1]
