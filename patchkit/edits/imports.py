"""Making sure that a name is imported, or is not, however the import block looks.

New names take the place that isort and ruff would give them.
"""

import re
import sys
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import pairwise

from msgspec.structs import replace

from patchkit.edits.placing import below, removal, repeated
from patchkit.edits.result import Cause, Conflict, Pending, Present, Result
from patchkit.edits.sites import place_of_statement
from patchkit.spec.model import Add, Remove
from patchkit.syntax.document import Document, Splice
from patchkit.syntax.fragment import Reading, read_fragment
from patchkit.syntax.layout import attached_comments, unit_near
from patchkit.syntax.lexer import words
from patchkit.syntax.matching import Match
from patchkit.syntax.members import (
    Imported,
    body_depth,
    body_start,
    import_statements,
    imports_at,
    imports_of,
    members_named,
    other_bindings,
)
from patchkit.syntax.outline import Statement
from patchkit.syntax.scopes import Scope, own_statements
from patchkit.syntax.splice_nodes import splice_nodes

_LINE_LENGTH = 88
_Order = tuple[int, bool, list[str], tuple[int, list[str]]]  # its first item is the section
_NO_ORDER: _Order = (-1, False, [], (0, []))


def add_import(
    step: Add, name: Imported, document: Document, scope: Scope, index: int | None
) -> Result:
    """`index` is the statement that `below` asks the import to stand above."""
    namesakes = import_statements(document, scope, name.binds)
    if any(name in names for names in namesakes.values()):
        return Present()
    if name.name != "*" and (others := _other_meanings(name.binds, document, scope, namesakes)):
        places = tuple(place_of_statement(step, document, other) for other in others)
        return Conflict(Cause.DIFFERS, f"`{name.binds}` already means something else", "", places)
    related = import_statements(document, scope, name.module) if name.module else {}
    hosts = [i for i, names in related.items() if _can_join(name, names)]
    if index is not None:
        statements = read_fragment(name.code).statements
        splice = below(document, scope, index, statements)
    elif hosts:
        splice = _joined(document, hosts[0], related[hosts[0]], name)
    else:
        splice = _own_statement(step.file, document, scope, name)
    undo = Remove(file=step.file, scope=step.scope, code=name.code)
    return Pending(document.spliced(splice), (splice,), (undo,))


def remove_import(step: Remove, name: Imported, document: Document, scope: Scope) -> Result:
    namesakes = import_statements(document, scope, name.binds)
    holders = {index: names for index, names in namesakes.items() if name in names}
    if not holders and (guarded := _guarded(name, document, scope)):
        message = f"`{name.code}` now stands inside a block"
        places = tuple(place_of_statement(step, document, index) for index in guarded)
        return Conflict(Cause.DIFFERS, message, "Quote it in `before` and `after`.", places)
    if not holders:
        return Present()
    copies = [index for index, names in holders.items() for other in names if other == name]
    if len(copies) > 1:
        return repeated(step, name.code, document, copies)
    [(index, names)] = holders.items()
    if len(names) == 1:
        splice = removal(document, index, index + 1)
    else:
        splice = _changed_item(document, index, names.index(name), name.item, "")
    # Back in its old place, it cannot come between statements that an earlier edit quotes.
    above = import_statements(document, scope).get(index - 1) if len(names) == 1 else None
    place = above[-1].code if above else None
    undo = Add(file=step.file, scope=step.scope, code=name.code, below=place)
    return Pending(document.spliced(splice), (splice,), (undo,))


def _other_meanings(
    name: str, document: Document, scope: Scope, imports: dict[int, list[Imported]]
) -> list[int]:
    """What gives the name another meaning. An assignment in a block is only a fallback."""
    named = list(members_named(document, scope, name))
    assigned = {*(member.first for member in named), *other_bindings(document, scope, name)}
    depth = body_depth(document, scope)
    found = {i for i in assigned if i not in imports and document.statements[i].depth == depth}
    found |= {i for i, names in imports.items() if any(name == other.binds for other in names)}
    return sorted(found | {member.first for member in named if member.keyword})


def _guarded(name: Imported, document: Document, scope: Scope) -> list[int]:
    """The imports of the name that run under a condition. Those for type checkers never run."""
    found, depth, may_run = [], body_depth(document, scope), True
    for index, _ in own_statements(document, scope):
        statement = document.statements[index]
        if statement.depth == depth:
            may_run = not re.fullmatch(r"if (\w+\.)?TYPE_CHECKING:", statement.code)
        elif may_run and name in imports_at(document, index):
            found.append(index)
    return found


def _can_join(name: Imported, names: list[Imported]) -> bool:
    return names[0].module == name.module and all(
        other.name != "*" and not other.alias for other in (name, *names)
    )


def _joined(document: Document, index: int, names: list[Imported], name: Imported) -> Splice:
    statement, items = document.statements[index], [other.name for other in names]
    position = sum(map(_name_order(name.name).__gt__, map(_name_order, items)))
    if (
        "\n" not in statement.code
        and len(statement.indent + statement.code + name.item) + 2 > _LINE_LENGTH
    ):
        items.insert(position, name.item)
        rows = "".join(
            f"{statement.block.indent}{unit_near(document, index)}{item},\n" for item in items
        )
        code = f"from {name.module} import (\n{rows}{statement.block.indent})"
        if (
            statement.tail == "\n"
        ):  # A comment such as `noqa` must stay on the statement's first row.
            return Splice(*document.code_span(index), code)
    neighbour = items[max(position - 1, 0)] if position else names[0].item
    after = f"{neighbour}, {name.item}" if position else f"{name.item}, {neighbour}"
    return _changed_item(document, index, max(position - 1, 0), neighbour, after)


def _changed_item(document: Document, index: int, position: int, old: str, new: str) -> Splice:
    match = Match(Reading.ITEMS, 0, 0, index, position, position + 1, (0,))
    statement, offset = document.statements[index], document.code_span(index)[0]
    splice = _changed_row(statement.code, old, new) or splice_nodes(
        statement, match, read_fragment(old), read_fragment(new), unit_near(document, index)
    )
    assert splice is not None  # A name can always join or leave a list that keeps another.
    return Splice(offset + splice.start, offset + splice.end, splice.text)


def _changed_row(code: str, old: str, new: str) -> Splice | None:
    """The same splice for an item that has a row to itself, without parsing a long list."""
    found = [m.start() for m in re.finditer(rf"{re.escape(old)}\b", code)]
    rows = [(code.rfind("\n", 0, s) + 1, s) for s in found if not re.match(r"\w", code[s - 1])]
    if len(rows) != 1 or not code.isascii() or "\\" in code:
        return None
    [(row, start)] = rows
    indent, end = code[row:start], start + len(old) + len(",\n")
    if indent.strip(" \t") or code[start:end] != f"{old},\n":
        return None
    if not new:
        return Splice(row, end, "")
    first, second = new.split(", ")
    place, added = (end, second) if first == old else (row, first)
    return Splice(place, place, f"{indent}{added},\n")


def _own_statement(file: str, document: Document, scope: Scope, name: Imported) -> Splice:
    existing, package = list(import_statements(document, scope)), file.split("/")[0]
    order, own = document.column(_ordering(package)), _statement_order(package, name)
    runs = _runs_above_any_use(document, existing, name)
    if name.module == "__future__" and min(existing, default=0) > body_start(document, scope):
        runs = []
    # Code between two runs often sets something up for the imports below it.
    run = max(runs, key=lambda run: any(order[index][0] == own[0] for index in run), default=[])
    (statement,) = read_fragment(name.code).statements
    peers = [index for index in run if order[index][0] == own[0]]
    earlier = next((index for index in reversed(peers or run) if order[index] < own), None)
    if earlier is not None:
        return below(document, scope, earlier + 1, [replace(statement, lead="" if peers else "\n")])
    if not run:
        index = body_start(document, scope)
        return below(document, scope, index, [replace(statement, lead="\n" * (index > scope.body))])
    index = (peers or run)[0]
    follower = document.statements[index]
    if follower.inline:
        return below(document, scope, index, [statement])
    comments = attached_comments(follower.lead) if index else ""
    start = document.starts[index] + len(follower.lead) - len(comments)
    return Splice(start, start, follower.indent + name.code + ("\n" if peers else "\n\n"))


def _runs_above_any_use(document: Document, imports: list[int], name: Imported) -> list[list[int]]:
    """Runs of imports. A definition ends them, since a later edit may use the name there."""
    firsts = [n for n, (above, index) in enumerate(pairwise(imports), 1) if index > above + 1]
    runs = []
    for first, stop in pairwise([0, *firsts, len(imports)] if imports else []):
        between = document.statements[imports[first - 1] + 1 : imports[first]] if first else []
        if any(
            statement.name or name.binds in ("*", *words(statement.code)) for statement in between
        ):
            break
        runs.append(imports[first:stop])
    return runs


@cache
def _ordering(package: str) -> Callable[[Statement], _Order]:
    """One function for each package, since a column is known by its function."""
    return lambda statement: (
        _statement_order(package, names[0]) if (names := imports_of(statement)) else _NO_ORDER
    )


def _statement_order(package: str, name: Imported) -> _Order:
    module = name.module or name.name
    root = module.partition(".")[0]
    kinds = [
        root == "__future__",
        root in sys.stdlib_module_names,
        False,
        root == package,
        not root,
    ]
    section = kinds.index(True) if any(kinds) else 2
    return section, bool(name.module), _natural(module), _name_order(name.name)


@lru_cache(maxsize=2**14)
def _name_order(name: str) -> tuple[int, list[str]]:
    """Constants, then classes, then the rest."""
    return (0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2), _natural(
        name
    )


def _natural(text: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text.lower())]
