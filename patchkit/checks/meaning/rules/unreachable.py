"""Check: control can reach the code that the patches wrote."""

import ast
import builtins
import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from patchkit.checks.meaning.reading.blocks import Block, touched_blocks
from patchkit.checks.meaning.reading.code import Located, Patched
from patchkit.checks.meaning.reading.definitions import last_name
from patchkit.checks.meaning.reading.running import FUNCTIONS, dotted
from patchkit.checks.static.finding import Finding

Dead = tuple[list[ast.stmt], Located, str]
"""Statements that cannot run, the code that stops them, and how it does."""

_EXITS = {"sys.exit", "os._exit", "os.abort"}
_SWALLOWS_ERRORS = re.compile(r"suppress|raises|ignor|swallow|catch|ExitStack", re.IGNORECASE)


class Branch(NamedTuple):
    test: Located
    cases: list[list[str]]  # each that it takes, as text, and then the wider ones that include it
    body: list[ast.stmt]


def check_unreachable(release: Patched) -> Iterator[Finding]:
    reported = set()  # an `elif` is in its own block, and in that of each branch above it
    for block in touched_blocks(release):
        path = block.path
        for dead, cause, why in chain(*(find(block) for find in _FINDERS)):
            parts = (part for each in dead if not _is_filler(each) for part in ast.walk(each))
            lines = sorted({part.lineno for part in parts if isinstance(part, ast.stmt | ast.expr)})
            ours = [line for line in lines if release.wrote_line(path, line)]
            if not (ours or (lines and release.touches(path, cause))) or dead[0] in reported:
                continue
            reported.add(dead[0])
            line = (ours or lines)[0]
            code = release.after.row(path, line).decode(errors="replace").strip()
            whose = "" if ours else "upstream's "
            # A patch may cut off upstream's code on purpose, but then it does so on the pin too.
            yield Finding(
                check="unreachable" if ours else "cut-off",
                file=path,
                line=line,
                subject=block.scope,
                causes=((path, cause.lineno),),
                message=f"{whose}`{code}` never runs: {why.format(cause.lineno)}",
                hint="Move the change to where it belongs in this release.",
                is_warning=not ours,
            )


def _is_filler(statement: ast.stmt) -> bool:
    """`pass`, `...`, a docstring, or the `yield` that only makes a function a generator."""
    match statement:
        case ast.Pass() | ast.Expr(ast.Constant() | ast.Yield(None | ast.Constant(None))):
            return True
    return False


def _after_exit(block: Block) -> Iterator[Dead]:
    for position, statement in enumerate(block.statements, 1):
        if isinstance(statement, ast.Try) and _leaves(statement.body):
            yield statement.orelse, statement.body[-1], "the `try` leaves before it, at line {}"
        if _leaves([statement]):
            word = type(statement).__name__.lower().removeprefix("async").replace("expr", "exit")
            why = f"nothing gets past the `{word}` at line {{}}"
            yield block.statements[position:], statement, why
            return


def _leaves(statements: list[ast.stmt]) -> bool:
    """Whether control never comes out at the end of these statements."""
    return any(map(_never_ends, statements))


def _never_ends(statement: ast.stmt) -> bool:
    match statement:
        case ast.Return() | ast.Raise() | ast.Continue() | ast.Break():
            return True
        case ast.Assert(ast.Constant(value)):
            return not value
        case ast.Expr(ast.Call(callee)):
            return dotted(callee) in _EXITS
        case ast.If(test, body, orelse):
            return _leaves(body) and (_is_true(test) or _leaves(orelse))
        case ast.While() | ast.For() | ast.AsyncFor():
            is_endless = isinstance(statement, ast.While) and _is_true(statement.test)
            return (is_endless or _leaves(statement.orelse)) and not _breaks(statement.body)
        case ast.Try(body, handlers, orelse, final):
            ways = [body + orelse, *(handler.body for handler in handlers)]
            return _leaves(final) or all(map(_leaves, ways))
        case ast.With(items, body) | ast.AsyncWith(items, body):
            return _leaves(body) and not any(_SWALLOWS_ERRORS.search(ast.dump(i)) for i in items)
        case ast.Match(_, [*_, ast.match_case(ast.MatchAs(None), None)] as cases):
            return all(_leaves(case.body) for case in cases)
    return False


def _is_true(test: ast.expr) -> bool:
    return isinstance(test, ast.Constant) and bool(test.value)


def _breaks(nodes: list[ast.stmt] | Iterator[ast.AST]) -> bool:
    """Whether there is a `break` that belongs to no loop among these nodes."""
    loops = (ast.While, ast.For, ast.AsyncFor)
    return any(
        isinstance(node, ast.Break)
        or _breaks(node.orelse if isinstance(node, loops) else ast.iter_child_nodes(node))
        for node in nodes
    )


def _in_stub(block: Block) -> Iterator[Dead]:
    for statement in block.statements:
        if isinstance(statement, FUNCTIONS):
            for decorator in statement.decorator_list:
                if last_name(decorator) == "overload":
                    yield (
                        statement.body,
                        decorator,
                        "it is in the stub of an overload",
                    )


def _behind_branch(block: Block) -> Iterator[Dead]:
    """Branches whose every case an earlier one takes. An `if` that leaves chains on to the next."""
    taken: dict[str, Branch] = {}
    for statement in block.statements:
        branches = list(_branches(statement))
        for branch in branches:
            earlier = [next(filter(None, map(taken.get, case)), None) for case in branch.cases]
            if branch.cases in ([["False"]], [["0"]]):
                yield branch.body, branch.test, "the condition at line {} is always false"
            elif all(earlier) and (first := earlier[0]) and _text(first.body) != _text(branch.body):
                yield branch.body, first.test, "the branch at line {} takes its case first"
            taken = {case[0]: branch for case in branch.cases} | taken
        if not (isinstance(statement, ast.If) and all(_leaves(each.body) for each in branches)):
            taken = {}


def _text(statements: list[ast.stmt]) -> list[str]:
    return list(map(ast.dump, statements))


def _branches(statement: ast.stmt) -> Iterator[Branch]:
    match statement:
        case ast.If(test, body, orelse):
            yield Branch(test, _cases(test), body)
            if len(orelse) == 1 and isinstance(orelse[0], ast.If):
                yield from _branches(orelse[0])
            elif orelse:
                yield Branch(test, [[f"else of line {test.lineno}"]], orelse)
        case ast.Match(_, cases):
            for case in cases:
                pattern, guard = case.pattern, ast.unparse(case.guard) if case.guard else ""
                each = pattern.patterns if isinstance(pattern, ast.MatchOr) else [pattern]
                texts = ["case _" if _takes_all(p) else f"case {ast.unparse(p)}" for p in each]
                yield Branch(pattern, [[text + guard, text, "case _"] for text in texts], case.body)
        case ast.Try(_, handlers):
            for handler in handlers:
                names = map(ast.unparse, _members(handler.type or ast.Name("BaseException")))
                yield Branch(handler, [_with_bases(name) for name in names], handler.body)


def _cases(test: ast.expr) -> list[list[str]]:
    match test:
        case ast.BoolOp(ast.Or(), values):
            return [case for value in values for case in _cases(value)]
        case ast.BoolOp(ast.And(), values):
            # A call may change what the operands after it give.
            calls = (n for n, value in enumerate(values, 1) if _may_have_effect(value))
            operands = values[: next(calls, None)]
            parts = (cases[0] for cases in map(_cases, operands) if len(cases) == 1)
            return [[ast.unparse(test), *chain(*parts)]]
        case ast.Compare(left, [ast.In()], [ast.Tuple(items) | ast.List(items) | ast.Set(items)]):
            return [[f"{ast.unparse(left)} == {ast.unparse(i)}"] for i in items] or [["False"]]
        case ast.Call(ast.Name("isinstance"), [value, types]):
            return [[f"{ast.unparse(value)} is a {ast.unparse(each)}"] for each in _members(types)]
    return [[ast.unparse(test)]]


def _may_have_effect(test: ast.expr) -> bool:
    calls = (node for node in ast.walk(test) if isinstance(node, ast.Call))
    return any(dotted(call.func) not in ("isinstance", "len") for call in calls)


def _members(types: ast.expr) -> list[ast.expr]:
    if isinstance(types, ast.BinOp):
        return _members(types.left) + _members(types.right)
    return types.elts if isinstance(types, ast.Tuple) and types.elts else [types]


def _takes_all(pattern: ast.pattern) -> bool:
    return isinstance(pattern, ast.MatchAs) and pattern.pattern is None


def _with_bases(exception: str) -> list[str]:
    bases = getattr(vars(builtins).get(exception), "__mro__", Exception.__mro__)
    return [f"except {name}" for name in (exception, *(base.__name__ for base in bases))]


_FINDERS = (_after_exit, _in_stub, _behind_branch)
