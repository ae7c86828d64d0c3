"""Proposals that add and remove imports, definitions and fields by their names."""

from collections.abc import Iterator, Sequence
from itertools import product

from patchkit.capturing.shift import Proposal, Shift, as_written, dedented
from patchkit.spec.model import Add, Remove, Step
from patchkit.syntax.document import Document
from patchkit.syntax.layout import attached_comments
from patchkit.syntax.members import (
    Imported,
    Member,
    body_depth,
    import_statements,
    imports_of,
    member_at,
    statements_importing,
)
from patchkit.syntax.scopes import find_scopes, statement_end, statement_start

_Named = Member | Imported


def propose(shift: Shift) -> Iterator[Proposal]:
    old, new = _named(shift.old, shift.old_range), _named(shift.new, shift.new_range)
    if old is None or new is None or (scope := _scope(shift, [*old, *new])) is None:
        return
    members = [{thing.name for thing in side if isinstance(thing, Member)} for side in (old, new)]
    if members[0] & members[1]:
        return
    if _leaves_imported(shift, scope, old, new):
        return
    shared = {thing for thing in old if isinstance(thing, Imported) and thing in new}
    removals: list[Step] = [
        Remove(file=shift.path, scope=scope, code=_code(shift.old, group, ""))
        for group in _groups([thing for thing in old if thing not in shared])
    ]
    additions = _groups([thing for thing in new if thing not in shared])
    placings = (True,) if _divides_imports(shift, scope) else (False, True)
    for places_imports, keeps_gaps in product(placings, (False, True)):
        steps, below = list(removals), _name_above(shift)
        for group in additions:
            first, last = group[0], group[-1]
            lead = shift.new.statements[first.first].lead if isinstance(first, Member) else ""
            code = _code(shift.new, group, lead if keeps_gaps else attached_comments(lead))
            is_placed = isinstance(first, Member) or places_imports
            if is_placed and below is None and isinstance(first, Member) and not first.keyword:
                return  # The order of fields matters, so one needs an anchor.
            steps.append(
                Add(file=shift.path, scope=scope, code=code, below=below if is_placed else None)
            )
            below = last.name if isinstance(last, Member) else last.code
        if steps:
            yield Proposal(-1, tuple(steps))


def _named(document: Document, statements: range) -> list[_Named] | None:
    """None unless the statements are nothing but named things, side by side."""
    found: list[_Named] = []
    index = statements.start
    while index < statements.stop:
        statement = document.statements[index]
        if statement.depth != document.statements[statements.start].depth:
            return None
        if names := imports_of(statement):
            found += names
            index += 1
        elif (member := member_at(document.statements, index)) and member.stop <= statements.stop:
            found.append(member)
            index = member.stop
        else:
            return None
    return found


def _divides_imports(shift: Shift, scope: str) -> bool:
    """Whether other code stands between the imports. It may matter which side of it one is on."""
    runs = (list(import_statements(shift.new, each)) for each in find_scopes(shift.new, scope))
    return any(run and run[-1] - run[0] >= len(run) for run in runs)


def _leaves_imported(shift: Shift, scope: str, old: list[_Named], new: list[_Named]) -> bool:
    """Whether a name that goes is imported a second time, which `remove` may refuse."""
    was, now = ({t.binds for t in side if isinstance(t, Imported)} for side in (old, new))
    places = product(find_scopes(shift.new, scope), was - now - {"*"})
    return any(statements_importing(shift.new, place, name) for place, name in places)


def _scope(shift: Shift, things: Sequence[_Named]) -> str | None:
    """The module or class that the things stand directly in. In a function, place matters."""
    first = shift.change.first
    if not things or (first and shift.old.statements[first - 1].keyword == "@"):
        return None
    depth = (shift.old if shift.old_range else shift.new).statements[first].depth
    if depth == 0:
        return ""
    for path, scope in shift.scopes(first - 1)[:-1]:
        if body_depth(shift.old, scope) == depth:
            return path if shift.old.statements[scope.body - 1].keyword == "class" else None
    return None


def _groups(things: Sequence[_Named]) -> list[list[_Named]]:
    """One edit for each definition, and one for each run of fields or of imports."""
    groups: list[list[_Named]] = []
    for thing in things:
        last = groups[-1][-1] if groups else None
        fields = [x for x in (last, thing) if isinstance(x, Member) and not x.keyword]
        if len(fields) == 2 or (isinstance(last, Imported) and isinstance(thing, Imported)):
            groups[-1].append(thing)
        else:
            groups.append([thing])
    return groups


def _code(document: Document, group: Sequence[_Named], lead: str) -> str:
    first, last = group[0], group[-1]
    if isinstance(first, Member) and isinstance(last, Member):
        head = document.statements[first.first]
        start = document.starts[first.first] + len(head.lead)
        text = lead + document.text[start : document.starts[last.stop]]
        return as_written(dedented([text], head.indent))[0]
    rows: list[str] = []
    module = ""
    for name in (thing for thing in group if isinstance(thing, Imported)):
        joins = module and name.module == module
        rows.append(f"{rows.pop()}, {name.item}" if joins else name.code)
        module = name.module
    return as_written(["\n".join(rows)])[0]


def _name_above(shift: Shift) -> str | None:
    """The name of what stands just above the change, in the same block."""
    statements, first = shift.new.statements, shift.change.first
    if not first or not shift.new_range or statements[first - 1].depth < statements[first].depth:
        return None
    above = statement_start(statements, first - 1, statements[first].depth)
    if names := imports_of(statements[above]):
        return names[-1].code
    for index in (above, above - 1):  # A field's docstring stands between them.
        member = member_at(statements, index) if index >= 0 else None
        if member and member.stop == statement_end(statements, above):
            return member.name
    return None
