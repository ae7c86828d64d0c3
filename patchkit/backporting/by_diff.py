"""What a diff, made at some commit between the two releases, asks of a backport."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from patchkit.backporting.grafting import FileChange, Part
from patchkit.backporting.releases import Files, Piece, Releases
from patchkit.backporting.uses import needs_of
from patchkit.checks.meaning.reading.definitions import Function
from patchkit.checks.meaning.reading.running import DEFINITIONS
from patchkit.diffs.fitting import AppliedDiff
from patchkit.diffs.model import FileDiff
from patchkit.diffs.reversing import reversed_file
from patchkit.errors import RefusalError
from patchkit.source import Source
from patchkit.syntax.runs import ALIKE, likeness, terms


class SortedDiff(Struct, frozen=True):
    applied: Files  # the files in which it fits the base, with the diff
    undone: Files  # those in which the later release shows it, without the diff

    @property
    def not_upstream(self) -> list[str]:
        return [path for path in self.applied if path not in self.undone]

    @property
    def misfits(self) -> Files:
        """Of `undone`, the files that take pieces of the later release."""
        return {path: data for path, data in self.undone.items() if path not in self.applied}


def sort_diff(files: Sequence[FileDiff], base: Source, later: Source) -> SortedDiff:
    """File by file, the diff must fit the base, or come out of the later release, exactly."""
    applied, undone, lost = dict[str, bytes | None](), dict[str, bytes | None](), list[str]()
    for parts in _by_file(files):
        undoing = [reversed_file(part) for part in reversed(parts)]
        forwards, backwards = _exactly(parts, base), _exactly(undoing, later)
        applied |= forwards or {}
        undone |= backwards or {}
        if forwards is None and backwards is None:
            lost.append(parts[0].new)
    if lost:
        raise RefusalError(
            f"the diff's changes to {', '.join(lost)} do not fit the base, and are not in the "
            "later release as the diff has them",
            "Take it --from the first release that has it, or name the definitions.",
        )
    return SortedDiff(applied, undone)


def diff_pieces(diff: SortedDiff, releases: Releases) -> dict[Piece, str]:
    """The definitions that the diff changes where it does not fit, and what the rest of it uses."""
    wanted: dict[Piece, str] = {}
    for path, data in diff.misfits.items():
        for piece in _changed(path, data, releases.later.read(path), releases):
            why = "changed by the diff, which does not fit this file of the base"
            wanted.update(dict.fromkeys(_still_differing(piece, releases), why))
    for path, data in diff.applied.items():
        for piece in _changed(path, releases.base.read(path), data, releases):
            if not _still_differing(piece, releases):  # or else only the checks can read it
                for need in needs_of(piece, releases, releases.base.read(path) or b""):
                    wanted.setdefault(need.piece, f"{need.why}, by the diff")
    return wanted


def refuse_lost_changes(diff: SortedDiff, taken: Collection[Piece], releases: Releases) -> None:
    """Each change of the diff must be in the patch, and in the code that it was meant for."""
    _refuse_twins(diff, releases)
    _refuse_renamed(diff, taken, releases)
    _refuse_overwritten(diff, taken, releases)


def _refuse_twins(diff: SortedDiff, releases: Releases) -> None:
    """A hunk for a function that the base lacks may fit the one that it was copied from."""
    for path in sorted(diff.applied.keys() & diff.undone.keys()):
        ours = releases.between(path, releases.base.read(path), diff.applied[path])
        theirs = releases.between(path, diff.undone[path], releases.later.read(path))
        if ours and theirs:
            hit = [n for n in _functions(ours) if theirs.new.get(n) and not theirs.holding(n)]
            meant = [name for name in _functions(theirs) if not ours.holding(name)]
            if hit and meant:
                raise RefusalError(
                    f"in {path}, the diff changes {hit[0]} in the base, but {meant[0]} in the "
                    "later release",
                    "Name the definitions, or use `patchkit import` if the first is meant.",
                )


def _functions(change: FileChange) -> Iterator[str]:
    """Those that it changes, and does not add."""
    for name in change.pieces:
        if any(isinstance(part.unit.node, Function) for part in change.old[name]):
            yield name


def _refuse_renamed(diff: SortedDiff, taken: Collection[Piece], releases: Releases) -> None:
    """Where the base has the code under another name, that would go on running unchanged."""
    for path, data in diff.misfits.items():
        theirs = releases.between(path, data, releases.later.read(path))
        if not (theirs and (change := releases.change(path))) or Piece(path) in taken:
            continue
        left = [n for n in change.pieces if not change.new[n] and Piece(path, n) not in taken]
        for name in (name for name in theirs.pieces if not change.old.get(name)):
            for old in left:
                if _are_alike(theirs.old[name], change.old[old]):
                    raise RefusalError(
                        f"the diff changes {Piece(path, name)}, which the base lacks, and which "
                        f"may be its {old}",
                        "Name both in place of the diff, or use `patchkit import`.",
                    )


def _are_alike(first: Sequence[Part], second: Sequence[Part]) -> bool:
    """Imports and fields look alike whatever they mean, so they do not count."""
    units = [
        [p.unit for p in parts if p.unit.is_nameless or isinstance(p.unit.node, DEFINITIONS)]
        for parts in (first, second)
    ]
    words = (terms(" ".join(ast.unparse(unit.node) for unit in each)) for each in units)
    return all(units) and likeness(*words) > ALIKE


def _refuse_overwritten(diff: SortedDiff, taken: Collection[Piece], releases: Releases) -> None:
    """A piece of the later release must not take the place of a change that it may lack."""
    for path in diff.not_upstream:
        for piece in _changed(path, releases.base.read(path), diff.applied[path], releases):
            pieces = _still_differing(piece, releases)
            if pieces and any(each in taken for each in (Piece(path), *pieces)):
                raise RefusalError(
                    f"{piece} is needed as the later release has it, and that does not show the "
                    "diff's change to it",
                    "Take it --from the first release that has the diff, or name the definition.",
                )


def _changed(path: str, old: bytes | None, new: bytes | None, releases: Releases) -> list[Piece]:
    change = releases.between(path, old, new)
    return [Piece(path, name) for name in (change.pieces if change else [""])]


def _still_differing(piece: Piece, releases: Releases) -> list[Piece]:
    change = releases.change(piece.path)
    if piece.name and change and any(part.is_head for part in change.new.get(piece.name, ())):
        return [Piece(piece.path, name) for name in change.holding(piece.name)]
    return releases.named(piece.path, piece.name)


def _by_file(files: Sequence[FileDiff]) -> list[list[FileDiff]]:
    """The parts that share a file, in their order. A rename joins two files."""
    leader: dict[str, str] = {}
    for file in files:
        old, new = (leader.setdefault(path, path) for path in (file.old, file.new))
        leader = {path: old if each == new else each for path, each in leader.items()}
    groups = defaultdict(list)
    for file in files:
        groups[leader[file.new]].append(file)
    return list(groups.values())


def _exactly(parts: Sequence[FileDiff], source: Source) -> Files | None:
    fit = AppliedDiff(parts, source)
    return None if fit.misfits or fit.warnings or fit.present else fit.changed
