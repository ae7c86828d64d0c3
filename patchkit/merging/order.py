"""The order of two runs of statements that both sides add at one place, where it cannot matter."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto

from patchkit.placement.excerpt import Excerpt
from patchkit.syntax.layout import moved, rendered
from patchkit.syntax.lexer import words

_PURE_CALLS = frozenset({"getattr", "hasattr", "isinstance", "len"})
_PLAIN = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.If, ast.Pass)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Order(Enum):
    OURS_FIRST = auto()
    THEIRS_FIRST = auto()


@dataclass
class _Effects:
    """A variable, an attribute and an option are each known by their last name."""

    writes: set[str] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)
    is_known: bool = True  # it runs no code that could do more, and always comes to its end


def order_of(ours: Excerpt, mine: range, theirs: Excerpt, added: range) -> Order | None:
    """None unless both runs do what they would do alone."""
    a, b = _effects(ours, mine), _effects(theirs, added)
    if a is None or b is None or a.writes & (b.reads | b.writes) or b.writes & a.reads:
        return None
    # Code that may do anything can only follow constants whose names it cannot know.
    if (a.is_known and b.is_known) or _sets_constants_unknown_to(b, ours):
        return Order.THEIRS_FIRST
    return Order.OURS_FIRST if _sets_constants_unknown_to(a, theirs) else None


def _sets_constants_unknown_to(run: _Effects, other: Excerpt) -> bool:
    is_constant = run.is_known and run.reads <= {"self"}
    return is_constant and run.writes.isdisjoint(words(other.document.text))


def _effects(side: Excerpt, run: range) -> _Effects | None:
    """None unless the run is whole statements. In a class, and for a docstring, order counts."""
    statements = [side.statement(index) for index in run]
    is_whole = all(side.hashes.end(index) <= run.stop for index in run)
    if not is_whole or statements[0].block.opener == "class":
        return None
    outer = len(statements[0].block.indent)
    text = rendered([moved(each, each.block.indent[outer:]) for each in statements])
    with suppress(SyntaxError, ValueError, RecursionError):
        module, found = ast.parse(text), _Effects()
        if ast.get_docstring(module) is not None or "__future__" in words(text):
            return None
        for node in _nodes(module.body, found):
            _note(node, found)
        return found
    return None


def _nodes(body: Sequence[ast.stmt], found: _Effects) -> Iterator[ast.AST]:
    """All of them, except that an option of argparse only counts as setting its flags."""
    for statement in body:
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(parser, "add_argument"), flags, keywords)) if (
                names := _option_names(flags)
            ) and all(keyword.arg not in ("dest", None) for keyword in keywords):
                found.writes |= names
                parts: list[ast.AST] = [parser, *keywords]
            case _:
                parts = [statement]
        yield from (node for part in parts for node in ast.walk(part))


def _option_names(flags: Sequence[ast.expr]) -> set[str]:
    texts = [str(flag.value) if isinstance(flag, ast.Constant) else "" for flag in flags]
    is_option = all(text.startswith("-") for text in texts)
    return {text.lstrip("-").replace("-", "_") for text in texts if is_option}


def _note(node: ast.AST, found: _Effects) -> None:
    match node:
        case ast.Name(name, ast.Load()) | ast.Attribute(_, name, ast.Load()):
            found.reads.add(name)
        case ast.Name(name) | ast.Attribute(_, name):
            found.writes.add(name)
        case ast.Subscript(ast.Name(name) | ast.Attribute(_, name), _, ast.Store()):
            found.writes.add(name)
        case ast.Call(ast.Name(name), arguments) if name in _PURE_CALLS:
            found.reads |= {str(a.value) for a in arguments if isinstance(a, ast.Constant)}
        case (
            ast.Subscript(ctx=ast.Store())
            | ast.Call()
            | ast.Await()
            | ast.Yield()
            | ast.YieldFrom()
        ):
            found.is_known = False
        case ast.stmt() if not isinstance(node, _PLAIN):
            found.is_known = False
            found.writes |= {node.name} if isinstance(node, _DEFINITIONS) else set()
        case ast.alias(name, alias):
            found.writes.add(alias or name.partition(".")[0])
