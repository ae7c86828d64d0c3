"""Where the two tools disagree."""

from collections.abc import Iterable, Iterator, Sequence

from benchmarks.drift.lines import NAME
from benchmarks.drift.meaning import meaning
from benchmarks.field.markers import Hunk
from benchmarks.field.rows import changes, overlap, part, rows_of
from benchmarks.field.trees import Tree


def merged_by_patchkit(git: Iterable[Hunk], patchkit: Sequence[Hunk]) -> list[Hunk]:
    """Git's conflicts at places where patchkit has none."""
    return [hunk for hunk in git if not any(meet(hunk, other) for other in patchkit)]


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


def merged_differently(git: Tree, patchkit: Tree, conflicts: Iterable[Hunk]) -> list[str]:
    """The files where neither tool has a conflict, and their results are not the same code."""
    clean = (git.keys() | patchkit.keys()) - {hunk.path for hunk in conflicts}
    return [path for path in sorted(clean) if not _same(path, git.get(path), patchkit.get(path))]


def _same(path: str, a: str | None, b: str | None) -> bool:
    if a == b or a is None or b is None or not path.endswith((".py", ".pyi")):
        return a == b
    return meaning(a) is not None and meaning(a) == meaning(b)
