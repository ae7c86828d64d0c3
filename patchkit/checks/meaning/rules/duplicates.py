"""Check: no later key, field, constant or definition takes the place of one of the patches'."""

import ast
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from patchkit.checks.meaning.reading.blocks import Block, touched_blocks
from patchkit.checks.meaning.reading.code import Located, Patched
from patchkit.checks.meaning.reading.definitions import is_enum, last_name
from patchkit.checks.meaning.reading.running import (
    DEFINITIONS,
    FUNCTIONS,
    dotted,
    names_bound,
    running,
)
from patchkit.checks.static.finding import Finding

# Any other decorator may register the definition, which then runs whatever becomes of its name.
_PLAIN_DECORATORS = {
    *("staticmethod", "classmethod", "property", "cached_property", "abstractmethod", "override"),
    *("cache", "lru_cache", "dataclass", "contextmanager", "no_grad", "inference_mode"),
}


class Twice(NamedTuple):
    name: str
    first: Located
    second: Located
    fault: str = ""  # if it is one whichever of the two is the patches'


def check_duplicates(release: Patched) -> Iterator[Finding]:
    for block in touched_blocks(release):
        path = block.path
        touches = partial(release.touches, path)
        statements = [each for each in block.statements if touches(each)]
        keys = [twice for statement in statements for twice in _keys(statement)]
        names = _members(block, touches) if is_enum(block.owner) else _names(block)
        for twice in (*keys, *names):
            name, first, second, fault = twice
            is_lost = touches(first)
            if not (is_lost or touches(second)):
                continue
            # In a function, a value that is set again may have been wanted only for its effects.
            is_sure = twice in keys or not isinstance(block.owner, FUNCTIONS)
            ours = first if is_lost else second
            lines = range(ours.lineno, (ours.end_lineno or ours.lineno) + 1)
            lost = f"the patch's `{name}` has no effect: line {second.lineno} sets it again"
            wins = f"the patch's `{name}` replaces upstream's, at line {first.lineno}"
            yield Finding(
                check="duplicate" if is_lost or fault else "cut-off",
                file=path,
                line=next(line for line in lines if release.wrote_line(path, line)),
                subject=name,
                causes=((path, (second if is_lost else first).lineno),),
                message=fault or (lost if is_lost else wins),
                hint="Keep one of the two.",
                is_warning=not (fault or (is_lost and is_sure)),
            )


def _keys(statement: ast.stmt) -> Iterator[Twice]:
    """The repeated keys of the dicts in a statement, without those of the blocks that it holds."""
    own = (part for part in ast.iter_child_nodes(statement) if isinstance(part, ast.expr))
    for node in (node for part in own for node in ast.walk(part) if isinstance(node, ast.Dict)):
        seen: dict[str, ast.expr] = {}
        for key, value in zip(node.keys, node.values, strict=True):
            if key and not any(isinstance(part, ast.Call) for part in ast.walk(key)):
                name = ast.unparse(key)
                entry = ast.Tuple([value], lineno=key.lineno, end_lineno=value.end_lineno)
                if name in seen and ast.dump(seen[name]) != ast.dump(entry):
                    yield Twice(name, seen[name], entry)
                seen[name] = entry


def _members(block: Block, touches: Callable[[Located], bool]) -> Iterator[Twice]:
    names: dict[str, ast.stmt] = {}
    values: dict[str, tuple[str, ast.stmt]] = {}
    for statement in block.statements:
        if isinstance(statement, ast.Assign) and (name := dotted(statement.targets[0])):
            value = ast.unparse(statement.value)
            if name in names:
                fault = f"the enum `{block.scope}` has `{name}` twice, which raises"
                yield Twice(name, names[name], statement, fault)
            elif value in values and isinstance(statement.value, ast.Constant | ast.BinOp):
                other, first = values[value]
                fault = f"`{name}` and `{other}` are one member of the enum: both are {value}"
                yield Twice(other if touches(first) else name, first, statement, fault)
            if not name.startswith("_"):
                names[name] = statement
                values.setdefault(value, (name, statement))
    yield from (twice for twice in _names(block) if twice.name not in names)


def _names(block: Block) -> Iterator[Twice]:
    """What is set twice, with nothing between that could have read it."""
    statements = block.statements
    last: dict[str, int] = {}
    for position, second in enumerate(statements):
        for name in _sets(second):
            start, last[name] = last.get(name, position), position
            first, between = statements[start], statements[start + 1 : position + 1]
            if between and _is_replaced(first, second) and not _may_read(between, name, block):
                yield Twice(name, first, second)


def _sets(statement: ast.stmt) -> list[str]:
    """The names, attributes and items that the statement sets."""
    match statement:
        case ast.Assign([target]) | ast.AnnAssign(target, _, ast.expr()):
            is_item = isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Constant)
            names = [ast.unparse(target)] if is_item or dotted(target) else []
        case ast.ImportFrom(_, aliases):
            names = [name for alias in aliases for name in names_bound(alias)]
        case _:
            names = names_bound(statement)
    return [name for name in names if name != "_"]


def _is_replaced(first: ast.stmt, second: ast.stmt) -> bool:
    if isinstance(first, ast.ImportFrom) and isinstance(second, ast.ImportFrom):
        return False  # two ways to one object, as often as not
    decorators = first.decorator_list if isinstance(first, DEFINITIONS) else []
    one, other = (ast.dump(getattr(each, "value", each)) for each in (first, second))
    return one != other and _PLAIN_DECORATORS.issuperset(map(last_name, decorators))


def _may_read(statements: list[ast.stmt], name: str, block: Block) -> bool:
    """Whether they use the name's object, call what may use it, or leave the block."""
    root = re.split(r"\W", name)[0]
    definitions = {each.name: each for each in block.statements if isinstance(each, DEFINITIONS)}
    pending = list(running(statements, annotations=True))
    stored_in = set()
    while pending:
        match node := pending.pop(0):
            case ast.Attribute(owner, _, ast.Store()) | ast.Subscript(owner, _, ast.Store()):
                stored_in.add(owner)
            case ast.Name(used, ast.Load()) if node not in stored_in:
                if used == root:
                    return True
                pending += ast.walk(definitions.pop(used)) if used in definitions else ()
            case ast.ClassDef(body=body):
                pending += running(body, annotations=True)
            case ast.AugAssign(target) if ast.unparse(target) == name:
                return True
            case ast.Return() | ast.Continue() | ast.Break() | ast.Yield() | ast.Await():
                if isinstance(block.owner, FUNCTIONS):
                    return True
    return False
