"""Where the two tools disagree."""

from collections.abc import Iterable, Iterator, Sequence

from benchmarks.drift.lines import NAME
from benchmarks.drift.meaning import meaning
from benchmarks.field.markers import Hunk
from benchmarks.field.rows import changes, located, overlap, part, rows_of
from benchmarks.field.trees import Tree


def merged_by_patchkit(
    git: Iterable[Hunk], patchkit: Sequence[Hunk], carried: Sequence[Hunk]
) -> list[Hunk]:
    """Git's conflicts that patchkit merges, wholly or in part."""
    found = []
    for hunk in git:
        marked = [other for other in patchkit if meet(hunk, other)]
        if not marked or not_placed(hunk, marked) or any(meet(hunk, c) for c in carried):
            found.append(hunk)
    return found


def meet(a: Hunk, b: Hunk) -> bool:
    return a.path == b.path and overlap(a.span, b.span)


def carried(new: Tree, result: Tree) -> Iterator[Hunk]:
    """Each change that patchkit made to the release, with its rows as `ours`."""
    for path, text in sorted(result.items()):
        if text != new.get(path, ""):
            released, patched = rows_of(new.get(path, "")), rows_of(text)
            for old, own in changes(released, patched):
                yield Hunk(path, old, part(patched, own), (), part(released, old))


def not_placed(hunk: Hunk, here: Iterable[Hunk]) -> set[str]:
    """The rows that the patch adds in git's hunk, and that patchkit's changes `here` lack."""
    placed = (row for change in here for row in change.ours)
    return _telling(hunk.ours) - _telling([*hunk.base, *hunk.theirs, *placed])


def holding(added: set[str], others: Iterable[Hunk]) -> list[Hunk]:
    """Those that seem to add these rows: a hint at where moved code went."""
    found = []
    for other in others:
        own = _telling(other.ours) - _telling(other.theirs)
        if (shared := own & added) and 2 * len(shared) >= min(len(own), len(added)):
            found.append(other)
    return found


def _telling(rows: Iterable[str]) -> set[str]:
    """Rows such as `else:` and `)` are everywhere."""
    return {row.strip() for row in rows if len(NAME.findall(row)) > 1 or len(row.strip()) > 15}


def merged_differently(
    new: Tree, git: Tree, patchkit: Tree, known: Sequence[Hunk]
) -> dict[str, list[range]]:
    """The rows of git's result, away from `known` places, where patchkit's has other code."""
    found = {}
    for path in sorted(git.keys() | patchkit.keys()):
        if _same(path, git.get(path), patchkit.get(path)):
            continue
        a, b, released = (rows_of(tree.get(path, "")) for tree in (git, patchkit, new))
        spans = [hunk.span for hunk in known if hunk.path == path]
        clean = [
            (old, own)
            for old, own in changes(a, b)
            if not any(overlap(located(old, a, released), span) for span in spans)
        ]
        rows = list(a)
        for old, own in reversed(clean):
            rows[old.start : old.stop] = part(b, own)
        if not spans or not _same(path, "".join(a), "".join(rows)):
            found[path] = [old for old, _ in clean]
    return found


def _same(path: str, a: str | None, b: str | None) -> bool:
    if a == b or a is None or b is None or not path.endswith((".py", ".pyi")):
        return a == b
    return meaning(a) is not None and meaning(a) == meaning(b)
