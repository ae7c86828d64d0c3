"""The order of two runs of statements that both sides add at one place, where it cannot matter.

Almost any code can see what other code does, through a property or an alias. So only constants
and the options of a parser count as harmless.
"""

import ast
from contextlib import suppress

from patchkit.placement.excerpt import Excerpt
from patchkit.placement.hashes import ROOT, Sort
from patchkit.syntax.lexer import words
from patchkit.syntax.members import is_docstring


def goes_first(ours: Excerpt, mine: range, theirs: Excerpt, added: range) -> bool | None:
    """Whether ours goes first. None unless both runs do what they would do alone."""
    if not (_is_one_block(ours, mine) and _is_one_block(theirs, added)):
        return None
    a, b = _names_set(ours, mine), _names_set(theirs, added)
    if a is not None and b is not None:
        is_apart = a.isdisjoint(_words(theirs, added)) and b.isdisjoint(_words(ours, mine))
        return False if is_apart and a.isdisjoint(b) else None
    if _are_new_globals(b, theirs, added, ours):
        return False
    return True if _are_new_globals(a, ours, mine, theirs) else None


def _is_one_block(side: Excerpt, run: range) -> bool:
    """Whole statements of one block. In a class, and for a docstring, position has a meaning."""
    hashes, first = side.hashes, side.statement(run.start)
    openers, block = [], first.block
    while block.parent and block.opener != "def":
        openers.append(block.opener)
        block = block.parent
    return (
        "class" not in openers
        and not is_docstring(first)
        and "__future__" not in _words(side, run)
        and hashes[run.start].sort is not Sort.CLAUSE
        and all(hashes[i].depth >= hashes[run.start].depth for i in run)
        and all(hashes.end(i) <= run.stop for i in run)
    )


def _are_new_globals(names: set[str] | None, side: Excerpt, run: range, other: Excerpt) -> bool:
    """Whether the run sets constants of the module, which the other side's code cannot know."""
    is_global = not side.scope and all(
        side.hashes.parent(i) == ROOT and side.hashes[i].sort is Sort.ASSIGNMENT for i in run
    )
    return is_global and names is not None and names.isdisjoint(words(other.document.text))


def _names_set(side: Excerpt, run: range) -> set[str] | None:
    """None unless each statement only sets a constant, or adds an option."""
    found = [_name_set(side.text(index)) for index in run]
    return set().union(*found) if all(found) else None


def _name_set(code: str) -> set[str]:
    with suppress(SyntaxError, ValueError, TypeError, RecursionError):
        match ast.parse(code).body:
            case [ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value)]:
                ast.literal_eval(value)
                match target:
                    case ast.Name(name) | ast.Attribute(ast.Name("self"), name):
                        return {name}
            case [ast.Expr(ast.Call(ast.Attribute(_, "add_argument"), flags, keywords))]:
                texts = [str(ast.literal_eval(flag)) for flag in flags]
                has_target = any(keyword.arg in ("dest", None) for keyword in keywords)
                if not has_target and all(text.startswith("-") for text in texts):
                    return {text.lstrip("-").replace("-", "_") for text in texts}
    return set()


def _words(side: Excerpt, run: range) -> list[str]:
    return [word for index in run for word in words(side.text(index))]
