"""What speaks against our code in another function than its own. Each raises `MisplacedError`."""

import builtins
from collections import Counter
from collections.abc import Iterator, Sequence

from patchkit.placement.comparison import MisplacedError
from patchkit.placement.excerpt import Excerpt
from patchkit.syntax.document import Document, Splice
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.lexer import words
from patchkit.syntax.members import bound_names
from patchkit.syntax.nodes import variables
from patchkit.syntax.outline import Statement
from patchkit.syntax.runs import common_ends
from patchkit.syntax.scopes import Scope, enclosing_scopes, own_statements


def refuse_stranded_variables(
    base: Excerpt, ours: Excerpt, theirs: Document, pieces: Sequence[Splice]
) -> None:
    """Our code must not use a variable of its old function that its new place cannot see."""
    was, mine = _changed(base, ours)
    needed = _words(_statements(base)).keys() & (_variables(mine) - _variables(was))
    for piece in pieces if needed else ():
        around = enclosing_scopes(
            theirs, max(theirs.index_at(piece.start - (piece.start == piece.end)), 0)
        )
        seen = {name for _, scope in around for name in _names(theirs, scope)}
        if lost := needed.intersection(words(piece.text)).difference(dir(builtins), seen):
            raise MisplacedError(
                f"it uses `{min(lost)}`, which upstream's code no longer has there"
            )


def refuse_other_effect(
    base: Excerpt, ours: Excerpt, scopes: Sequence[Excerpt], helper: Excerpt
) -> None:
    """In a helper, our code must still do the same, and for the same caller alone.

    `scopes` are what has become of our function, and then all its helpers.
    """
    name, home = helper.scope.rpartition(".")[2], _statements(scopes[0])
    within = {index for scope in scopes for index in scope.span}
    outside = (s.code for i, s in enumerate(helper.document.statements) if i not in within)
    is_namesake = name == base.scope.rpartition(".")[2]  # Then its users were ours too.
    if not is_namesake and any(name in code and name in words(code) for code in outside):
        raise MisplacedError(f"its code is now in `{name}`, which other code uses too")
    # Nothing of the caller runs after `return helper()`.
    if all(words(s.code)[:1] == ["return"] for s in home if name in words(s.code)) and (
        name in _words(home)
    ):
        return
    was, mine = _changed(base, ours)
    if (_words(mine) - _words(was)).keys() & {"return", "yield"}:
        raise MisplacedError(f"its code is now in `{name}`, and would only leave that")
    old, new = (Counter(n for s in side for n in bound_names(s)) for side in (was, mine))
    if shared := (new - old).keys() & _words(home).keys():
        raise MisplacedError(
            f"its code is now in `{name}`, and would set `{min(shared)}` only there"
        )


def _changed(base: Excerpt, ours: Excerpt) -> tuple[list[Statement], list[Statement]]:
    was, mine = _statements(base), _statements(ours)
    head, tail = common_ends(*([statement.code for statement in side] for side in (was, mine)))
    return was[head : len(was) - tail], mine[head : len(mine) - tail]


def _statements(side: Excerpt) -> list[Statement]:
    return [side.statement(index) for index in range(len(side.hashes))]


def _words(statements: Sequence[Statement]) -> Counter[str]:
    return Counter(word for statement in statements for word in words(statement.code))


def _variables(statements: Sequence[Statement]) -> Counter[str]:
    return Counter(node.label for s in statements for node in variables(tree_of(s)))


def _names(document: Document, scope: Scope) -> Iterator[str]:
    """All that the scope mentions. Of what it defines, only the names count."""
    for index, is_head in own_statements(document, scope):
        statement = document.statements[index]
        yield from [statement.name] if is_head else words(statement.code)
