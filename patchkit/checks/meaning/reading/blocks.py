"""The blocks of statements in which the patches wrote something."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from patchkit.checks.meaning.reading.code import Patched
from patchkit.checks.meaning.reading.running import DEFINITIONS


class Block(NamedTuple):
    path: str
    scope: str  # such as `Class.method`, or the file's path at its top level
    statements: list[ast.stmt]
    owner: ast.AST  # the nearest module, class or function


def touched_blocks(release: Patched) -> Iterator[Block]:
    pending = [Block(path, path, tree.body, tree) for path, tree in release.trees()]
    while pending:
        block = pending.pop()
        touched = [each for each in block.statements if release.touches(block.path, each)]
        if touched:
            yield block
        for statement in touched:
            scope, owner = block.scope, block.owner
            if isinstance(statement, DEFINITIONS):
                scope, owner = f"{scope}.{statement.name}".removeprefix(f"{block.path}."), statement
            clauses = [statement, *getattr(statement, "handlers", getattr(statement, "cases", []))]
            fields = ("body", "orelse", "finalbody")
            inner = (getattr(clause, field, []) for clause in clauses for field in fields)
            pending += (Block(block.path, scope, statements, owner) for statements in inner)
