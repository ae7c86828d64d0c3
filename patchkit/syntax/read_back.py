"""Reading a file again after a splice, to see that it holds what was meant."""

from collections.abc import Sequence
from itertools import compress, count
from operator import is_not

from patchkit.syntax.document import Document
from patchkit.syntax.grammar import tree_of
from patchkit.syntax.lexer import LimitError, UnreadableError
from patchkit.syntax.outline import Statement


def reads_back(
    old: Document, new: Document, replaced: range, wanted: Sequence[Statement], depth: int
) -> bool:
    """Whether `new` has the syntax of `old`, with `wanted` at `depth` in place of `replaced`.

    Only statements that were scanned again are compared, and parsed only if their text differs.
    """
    expected = [*old.statements[: replaced.start], *wanted, *old.statements[replaced.stop :]]
    written = range(replaced.start, replaced.start + len(wanted))
    shift = depth - wanted[0].depth if wanted else 0
    try:
        return len(new.statements) == len(expected) and all(
            _is_same(new.statements[index], expected[index], shift * (index in written))
            for index in compress(count(), map(is_not, new.statements, expected))
        )
    except LimitError:
        raise
    except UnreadableError:
        return False


def _is_same(found: Statement, model: Statement, shift: int) -> bool:
    if (found.depth, found.keyword) != (model.depth + shift, model.keyword):
        return False
    return found.code == model.code or tree_of(found).key == tree_of(model).key
