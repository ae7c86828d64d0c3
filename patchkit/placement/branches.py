"""Whether a change is still in the branch that it was written for.

Branches are lined up by their bodies too, and those of one `if` are often near copies.
"""

from patchkit.placement.comparison import Comparison, MisplacedError
from patchkit.placement.difference import Change
from patchkit.placement.excerpt import Excerpt
from patchkit.placement.fingerprint import fingerprint
from patchkit.placement.hashes import HEADERS, ROOT, Hashes, Sort


def refuse_other_branch(seen: Comparison, change: Change) -> None:
    """Raise if a header above the change is another now, and another branch may be its own."""
    base, theirs, new = seen.difference.base, seen.theirs, seen.theirs.hashes
    for i in base.ancestors(seen.difference.block(change)):
        if i == ROOT or i not in seen.pairs or base[i].sort not in HEADERS:
            continue
        j, own = seen.pairs[i], base.branches(i)
        others = [k for k in new.branches(j) if k != j]
        if not _is_kept(seen, i):
            kept = {k for old, k in seen.pairs.items() if old != ROOT and _is_kept(seen, old)}
            rest = (k for k, item in enumerate(new) if item.sort in HEADERS and k not in kept)
            if any(base[i].key in _as_if_and_elif(theirs, k) for k in rest):
                raise MisplacedError(
                    "the condition that it was written under is now that of another branch"
                )
            if any(theirs.statement(k).keyword in ("if", "elif") for k in seen.added(others)):
                raise MisplacedError("upstream has changed its condition, and added a branch")
        if not all(_is_kept(seen, each) for each in own if each <= i):
            left = _keys(base, i) - _keys(new, j)
            left -= {key for each in own if each != i for key in _keys(base, each)}
            if any(left & _keys(new, k) for k in others):
                raise MisplacedError("upstream has moved code of its branch to another branch")


def _is_kept(seen: Comparison, index: int) -> bool:
    now = seen.pairs.get(index)
    return now is not None and seen.difference.base[index].key in _as_if_and_elif(seen.theirs, now)


def _keys(hashes: Hashes, block: int) -> set[str]:
    return {hashes[i].key for i in hashes.units(block) if hashes[i].sort is not Sort.TRIVIAL}


def _as_if_and_elif(side: Excerpt, index: int) -> set[str]:
    if side.statement(index).keyword not in ("if", "elif"):
        return {side.hashes[index].key}
    return {fingerprint(start + side.text(index).removeprefix("el")) for start in ("", "el")}
