"""Which patch each commit of a branch is, after people have rewritten them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import count

from patchkit.diffs.naming import name_from
from patchkit.rebasing.branch import Agreed, Commit

# From the surest sign to the least sure. After a split, several commits may have one trailer.
_SIGNS: tuple[Callable[[Commit, str, Commit], bool], ...] = (
    lambda new, name, old: _is_named(new, name) and new.message.summary == old.message.summary,
    lambda new, name, old: _is_named(new, name),
    lambda new, name, old: not new.message.names and new.message.summary == old.message.summary,
    lambda new, name, old: not new.message.names and new.authored == old.authored,
)


def names_of(
    commits: Sequence[Commit], agreed: Mapping[str, Agreed], taken: Mapping[str, str]
) -> list[str]:
    """A name for each commit. `taken` has the summary of every patch that exists."""
    found: dict[Commit, str] = {}
    for sign in _SIGNS:
        for name in [name for name in agreed if name not in found.values()]:
            free = (commit for commit in commits if commit not in found)
            if heir := next((new for new in free if sign(new, name, agreed[name].commit)), None):
                found[heir] = name
    for commit in (commit for commit in commits if commit not in found):
        others = {name for name, summary in taken.items() if summary != commit.message.summary}
        found[commit] = _new_name(commit, {*agreed, *found.values()}, others)
    return [found[commit] for commit in commits]


def _is_named(commit: Commit, name: str) -> bool:
    return commit.message.names[:1] == (name,)


def _new_name(commit: Commit, used: Collection[str], others: Collection[str]) -> str:
    if asked := next((name for name in commit.message.names if name not in used), None):
        return asked
    stem = name_from(commit.message.summary) or "patch"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name not in used and name not in others)
