"""`add` and `remove`: definitions, fields and imports, known by their names."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from patchkit.edits.imports import add_import, remove_import
from patchkit.edits.placing import below, only_scope, read_whole_statements, removal, repeated
from patchkit.edits.replace import reversal
from patchkit.edits.result import (
    BadStepError,
    Candidate,
    Cause,
    Conflict,
    Pending,
    Present,
    Result,
)
from patchkit.edits.sites import place_of_scope, place_of_statement, where
from patchkit.spec.model import Add, FileEdit, Remove, Step
from patchkit.syntax.document import Document, Splice
from patchkit.syntax.fragment import Fragment
from patchkit.syntax.layout import quoted
from patchkit.syntax.members import (
    Imported,
    Member,
    body_depth,
    body_start,
    import_statements,
    imports_of,
    last_field,
    member_at,
    members,
    members_named,
    other_bindings,
)
from patchkit.syntax.outline import Statement
from patchkit.syntax.scopes import Scope, find_scopes, meaning, statement_start

_Part = Callable[[Document, Scope], Result]
_COMES_LAST = re.compile(r"if __name__|return\b|raise\b")


def validate(step: Add | Remove) -> None:
    if not (isinstance(step, Remove) and _bare_name(step)) and not list(_named(step.code)):
        raise BadStepError("there is no code to add or remove")


def evaluate_add(step: Add, document: Document, scopes: Sequence[Scope]) -> Result:
    fragment, parts = read_whole_statements(step.code), list[_Part]()
    for thing in _named(step.code):
        parts.append(partial(_add, step, fragment, thing))
        if isinstance(thing, Member) or step.below:  # Each further one follows the last.
            step = replace(step, below=thing.name if isinstance(thing, Member) else thing.code)
    return _each(step, document, scopes, parts)


def evaluate_remove(step: Remove, document: Document, scopes: Sequence[Scope]) -> Result:
    if name := _bare_name(step):
        return _each(step, document, scopes, [partial(_remove_name, step, name)])
    statements = read_whole_statements(step.code).statements
    parts: list[_Part] = [
        partial(remove_import, step, thing)
        if isinstance(thing, Imported)
        else partial(_remove_member, step, statements, thing)
        for thing in _named(step.code)
    ]
    return _each(step, document, scopes, parts)


def removed_imports(step: Remove) -> list[Imported]:
    things = () if _bare_name(step) else _named(step.code)
    return [thing for thing in things if isinstance(thing, Imported)]


def names_given(step: Add | Remove) -> list[str]:
    if isinstance(step, Remove) and (name := _bare_name(step)):
        return [name]
    return [each.binds if isinstance(each, Imported) else each.name for each in _named(step.code)]


def _bare_name(step: Remove) -> str | None:
    return step.code.strip() if step.code.strip().isidentifier() else None


def _named(code: str) -> Iterator[Member | Imported]:
    statements, index = read_whole_statements(code).statements, 0
    while index < len(statements):
        names, member = imports_of(statements[index]), member_at(statements, index)
        if not names and not member:
            shown = statements[index].code.partition("\n")[0]
            raise BadStepError(f"`{shown}` is not a definition, a field or an import")
        yield from [member] if member else names
        index = member.stop if member else index + 1


def _each(
    step: FileEdit, document: Document, scopes: Sequence[Scope], parts: list[_Part]
) -> Result:
    """Where upstream has some of the names, the rest are still pending."""
    if isinstance(scope := only_scope(step, document, scopes), Conflict):
        return scope
    splices: list[Splice] = []
    undo: list[Step] = []
    for part in parts:
        outcome = part(document, scope)
        if isinstance(outcome, Conflict):
            return outcome
        if isinstance(outcome, Pending):
            assert isinstance(outcome.content, Document)
            document, scope = outcome.content, find_scopes(outcome.content, step.scope)[0]
            splices += outcome.splices
            undo[:0] = outcome.undo
    return Pending(document, tuple(splices), tuple(undo)) if splices else Present()


def _add(
    step: Add, fragment: Fragment, thing: Member | Imported, document: Document, scope: Scope
) -> Result:
    index = _index_below(step.below, document, scope) if step.below else None
    outcome = (
        add_import(step, thing, document, scope, index)
        if isinstance(thing, Imported)
        else _add_member(step, fragment, thing, document, scope, index)
    )
    in_class = not scope.is_module and document.statements[scope.body - 1].keyword == "class"
    is_method = in_class and isinstance(thing, Member) and thing.keyword == "def"
    if isinstance(outcome, Pending) and step.below and index is None and not is_method:
        message = f"`{step.below}`, which `below` names, is not in {where(step)}"
        return Conflict(Cause.MISSING_ANCHOR, message, "", (place_of_scope(step, document, scope),))
    return outcome


def _index_below(name: str, document: Document, scope: Scope) -> int | None:
    depth, statements = body_depth(document, scope), document.statements
    stops = [
        m.stop for m in members_named(document, scope, name) if statements[m.first].depth == depth
    ]
    for index, names in import_statements(document, scope, name.rpartition(" ")[2]).items():
        if any(name in (imported.binds, imported.code) for imported in names):
            stops.append(index + 1)
    return max(stops, default=None)


def _namesakes(
    statements: Sequence[Statement], member: Member, document: Document, scope: Scope
) -> list[Member]:
    identity = member.identity(statements)
    named = members_named(document, scope, member.name)
    return [other for other in named if other.identity(document.statements) == identity]


def _is_same(own: Sequence[Statement], other: Member, document: Document) -> bool:
    theirs = document.statements[other.first : other.stop]
    # A field is the same with or without the docstring below it, unless the spec gives one.
    return meaning(own) == meaning(theirs if other.keyword else theirs[: len(own)])


def _differs(
    step: FileEdit, own: Sequence[Statement], other: Member, document: Document, message: str
) -> Conflict:
    place = place_of_statement(step, document, other.first)
    nearest = Candidate(place, quoted(own), quoted(document.statements[other.first : other.stop]))
    return Conflict(Cause.DIFFERS, message, "", (place,), nearest)


def _add_member(
    step: Add,
    fragment: Fragment,
    member: Member,
    document: Document,
    scope: Scope,
    index: int | None,
) -> Result:
    own = list(fragment.statements[member.first : member.stop])
    taken = f"`{member.name}` is already defined, as other code"
    if others := _namesakes(fragment.statements, member, document, scope):
        if unlike := [other for other in others if not _is_same(own, other, document)]:
            return _differs(step, own, unlike[0], document, taken)
        if all(
            document.statements[other.first].depth > body_depth(document, scope) for other in others
        ):
            places = tuple(place_of_statement(step, document, other.first) for other in others)
            return Conflict(
                Cause.DIFFERS, f"`{member.name}` is defined only inside a block", "", places
            )
        return Present()
    if bindings := other_bindings(document, scope, member.name):
        places = tuple(place_of_statement(step, document, binding) for binding in bindings)
        return Conflict(Cause.DIFFERS, taken, "", places)
    if index is None:
        index = _usual_place(member, document, scope)
    if not member.first and not own[0].lead.startswith("\n"):
        own[0] = replace(own[0], lead=_spacing(member, document, scope, index) + own[0].lead)
    end_gap = fragment.end_gap if member.stop == len(fragment.statements) else ""
    splice = below(document, scope, index, own, end_gap)
    undo = Remove(file=step.file, scope=step.scope, code=quoted(own))
    return Pending(document.spliced(splice), (splice,), (undo,))


def _usual_place(member: Member, document: Document, scope: Scope) -> int:
    depth, statements = body_depth(document, scope), document.statements
    if member.keyword:
        last = statement_start(statements, scope.stop - 1, depth) if statements else 0
        return last if statements and _COMES_LAST.match(statements[last].code) else scope.stop
    field, imports = last_field(document, scope), import_statements(document, scope)
    return max(
        field.stop if field else 0, max(imports, default=-1) + 1, body_start(document, scope)
    )


def _spacing(member: Member, document: Document, scope: Scope, index: int) -> str:
    """The blank lines that PEP 8 puts above the member."""
    if index == scope.body:
        return ""
    statements = document.statements
    start = statement_start(statements, index - 1, body_depth(document, scope))
    if member.keyword or statements[start].name or statements[start].keyword == "@":
        return "\n\n" if scope.is_module else "\n"
    first = max(start - (not statements[start].is_header), scope.body)  # A docstring's field.
    first = statement_start(statements, first, body_depth(document, scope))
    follows_field = any(m.stop == index for m in members(document, Scope(first, first, index)))
    return "" if follows_field else "\n"


def _remove_name(step: Remove, name: str, document: Document, scope: Scope) -> Result:
    if bindings := other_bindings(document, scope, name):
        message = f"`{name}` is imported, or assigned together with other names"
        hint = "Give `remove` the import, or quote the statement in `before` and `after`."
        places = tuple(place_of_statement(step, document, binding) for binding in bindings)
        return Conflict(Cause.DIFFERS, message, hint, places)
    found = list(members_named(document, scope, name))
    return _removed(step, found, document) if found else Present()


def _remove_member(
    step: Remove, statements: Sequence[Statement], member: Member, document: Document, scope: Scope
) -> Result:
    own = statements[member.first : member.stop]
    others = _namesakes(statements, member, document, scope)
    same = [other for other in others if _is_same(own, other, document)]
    if len(same) > 1:
        return repeated(step, member.name, document, [other.first for other in same])
    if same:
        return _removed(step, same, document)
    if others:
        return _differs(step, own, others[0], document, f"`{member.name}` has changed")
    return Present()


def _removed(step: Remove, found: Sequence[Member], document: Document) -> Pending:
    splices: list[Splice] = []
    undo: list[Step] = []
    for member in reversed(found):
        splices.append(removal(document, member.first, member.stop))
        result = document.spliced(splices[-1])
        undo.insert(0, reversal(step, document, result, member.first, member.stop))
        document = result
    return Pending(document, tuple(splices), tuple(undo))
