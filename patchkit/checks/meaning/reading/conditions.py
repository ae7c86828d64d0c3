"""The conditions under which a piece of code runs."""

import ast
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

_LEAVES = (ast.Return, ast.Raise, ast.Continue, ast.Break)


class Condition(NamedTuple):
    test: ast.expr
    wanted: bool  # what the test must come to


def conditions(chain: Sequence[ast.AST]) -> Iterator[Condition]:
    """`chain` is a node and those that hold it. An earlier `if` that leaves is a condition too."""
    for inner, outer in pairwise(chain):
        if isinstance(outer, ast.If | ast.IfExp) and inner is not outer.test:
            is_first = inner in outer.body if isinstance(outer, ast.If) else inner is outer.body
            yield Condition(outer.test, is_first)
        elif isinstance(outer, ast.BoolOp) and isinstance(inner, ast.expr):
            earlier = outer.values[: outer.values.index(inner)]
            yield from (Condition(each, isinstance(outer.op, ast.And)) for each in earlier)
        for _, block in ast.iter_fields(outer):
            for each in (
                block[: block.index(inner)] if type(block) is list and inner in block else ()
            ):
                if isinstance(each, ast.If) and isinstance(each.body[-1], _LEAVES):
                    yield Condition(each.test, False)
