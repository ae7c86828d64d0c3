"""The results as Markdown."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from benchmarks.field import compare
from benchmarks.field.by_git import Merge
from benchmarks.field.by_patchkit import Carried, Edit
from benchmarks.field.excerpts import diff3, difference
from benchmarks.field.markers import Hunk
from benchmarks.field.rows import rows_of
from benchmarks.field.trees import Tree
from benchmarks.field.upgrades import Upgrade

COLUMNS = (
    *("upgrade", "to", "patchkit: hunks (lines)", "git: hunks (lines)"),
    *("only git conflicts", "upstream or moved", "merged differently"),
)
HEADER = f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|"


@dataclass(frozen=True)
class Report:
    row: str
    listing: str
    is_whole: bool


def failed(upgrade: Upgrade, reason: str) -> Report:
    row = _row(upgrade, "failed", *[""] * (len(COLUMNS) - 3))
    return Report(row, f"## {upgrade.name} to {upgrade.to}\n\n**Failed:** {reason}", False)


def report(upgrade: Upgrade, new: Tree, patchkit: Carried, git: Merge) -> Report:
    carried = list(compare.carried(new, patchkit.result))
    places = compare.merged_by_patchkit(git.diff3, patchkit.hunks, carried)
    edits = [edit for edit in patchkit.edits if _is_claim(edit)]
    blocks, differing = [f"## {upgrade.name} to {upgrade.to}"], {}
    if patchkit.failure:
        blocks.append(
            f"**patchkit's result is known only for its marked files:** {patchkit.failure}"
        )
    else:
        shown = [change for hunk in places for change in _elsewhere(hunk, carried)]
        known = git.diff3 + patchkit.hunks + shown
        differing = compare.merged_differently(new, git.result, patchkit.result, known)
    blocks.append(f"### Only git conflicts: {len(places)} of its {len(git.diff3)} diff3 hunks")
    blocks += (block for hunk in places for block in _place(hunk, new, patchkit, carried))
    blocks.append(f"### Reported as upstream or moved: {len(edits)}")
    blocks += (block for edit in edits for block in _edit(edit))
    count = "unknown" if patchkit.failure else len(differing)
    blocks.append(f"### Files that differ where neither has a conflict: {count}")
    for path, spans in differing.items():
        blocks += _file(path, spans, new, patchkit, git)
    row = _row(upgrade, _count(patchkit.hunks), _count(git.hunks), len(places), len(edits), count)
    return Report(row, "\n\n".join(blocks), not patchkit.failure)


def _is_claim(edit: Edit) -> bool:
    """An edit that was merged in another file has that file only in its `place`."""
    is_elsewhere = edit.state == "merged" and ", now " in edit.place
    return is_elsewhere or edit.state in ("upstream", "moved")


def _row(upgrade: Upgrade, *cells: object) -> str:
    return f"| {' | '.join(map(str, (upgrade.name, upgrade.to, *cells)))} |"


def _count(hunks: Sequence[Hunk]) -> str:
    return f"{len(hunks)} ({sum(hunk.size for hunk in hunks):,})" if hunks else "0"


def _fenced(lines: Iterable[str], language: str = "diff") -> str:
    return "\n".join([f"````{language}", *lines, "````"])  # docstrings have fences of three


def _elsewhere(hunk: Hunk, carried: Sequence[Hunk]) -> list[Hunk]:
    here = [change for change in carried if compare.meet(hunk, change)]
    others = (change for change in carried if change not in here)
    return compare.holding(compare.not_placed(hunk, here), others)


def _place(hunk: Hunk, new: Tree, patchkit: Carried, carried: Sequence[Hunk]) -> Iterator[str]:
    def produced(path: str, spans: list[range]) -> str:
        released, patched = (rows_of(tree.get(path, "")) for tree in (new, patchkit.result))
        return _fenced(difference(released, patched, spans))

    yield f"#### {hunk.place}"
    if shared := dict.fromkeys(
        other.place for other in patchkit.hunks if compare.meet(hunk, other)
    ):
        yield f"Only in part: patchkit has a conflict, and upstream's side, at {', '.join(shared)}."
    yield _fenced(diff3(hunk), "text")
    here = [change for change in carried if compare.meet(hunk, change)]
    if patchkit.failure and hunk.path not in patchkit.result:
        yield "patchkit's result is not known."
    elif hunk.path not in patchkit.result:
        yield "patchkit's result has no such file."
    else:
        yield (
            "patchkit, against the release:" if here else "patchkit keeps the release's code here:"
        )
        yield produced(hunk.path, [hunk.span])
    elsewhere = _elsewhere(hunk, carried)
    for path in dict.fromkeys(change.path for change in elsewhere):
        yield f"patchkit put lines like the patch's in {path}:"
        yield produced(path, [change.span for change in elsewhere if change.path == path])
    if marked := compare.holding(compare.not_placed(hunk, here), patchkit.hunks):
        places = ", ".join(other.place for other in marked)
        yield f"Perhaps not merged: lines like the patch's are in patchkit's conflict at {places}."


def _edit(edit: Edit) -> Iterator[str]:
    yield f"#### Edit {', '.join(map(str, edit.numbers))}, {edit.state}: {edit.place}"
    lines = []
    for key, value in (item for table in edit.tables for item in table.items()):
        rows = str(value).strip("\n").split("\n")
        lines += [f"{key}: {rows[0]}"] if len(rows) == 1 else [f"{key}:", *(f"  {r}" for r in rows)]
    yield _fenced(lines, "text")


def _file(path: str, spans: list[range], new: Tree, patchkit: Carried, git: Merge) -> Iterator[str]:
    a, b = (rows_of(tree.get(path, "")) for tree in (git.result, patchkit.result))
    yield f"#### {path}"
    note = ", which is the release's file" if git.result.get(path) == new.get(path) else ""
    yield f"patchkit, against git's result{note}:"
    yield _fenced(difference(a, b, spans))
