"""What is left, in another version of a function, of the rows that a patch changes."""

from collections.abc import Sequence

from msgspec import Struct

from patchkit.merging.align import equal_pairs, gaps_between, is_telling, terms
from patchkit.syntax.outline import Statement


class Trace(Struct, frozen=True):
    share: float  # how much of the row one statement holds
    has_new_twin: bool


def traces(
    base: Sequence[Statement], ours: Sequence[Statement], theirs: Sequence[Statement]
) -> list[Trace]:
    """One for each changed row that says something. Failing those, for the rows beside them."""
    was, mine, now = (
        [row.strip() for statement in statements for row in statement.code.split("\n")]
        for statements in (base, ours, theirs)
    )
    gaps = [
        old for old, _ in gaps_between(equal_pairs(was, mine), range(len(was)), range(len(mine)))
    ]
    changed = [was[index] for gap in gaps for index in gap]
    beside = [was[i] for gap in gaps for i in (gap.start - 1, gap.stop) if 0 <= i < len(was)]
    statements = [terms(statement.code) for statement in theirs]

    def trace(row: str) -> Trace:
        wanted = terms(row)
        held = max(((wanted & statement).total() for statement in statements), default=0)
        return Trace(held / wanted.total(), now.count(row) > was.count(row))

    rows = list(filter(is_telling, changed)) or filter(is_telling, beside)
    return list(map(trace, rows))
