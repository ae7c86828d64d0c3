"""What a diff, made at some commit between the two releases, asks of a backport."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec import Struct

from patchkit.backporting.releases import Files, Piece, Releases
from patchkit.backporting.uses import needs_of
from patchkit.diffs.fitting import AppliedDiff
from patchkit.diffs.model import FileDiff
from patchkit.diffs.reversing import reversed_file
from patchkit.errors import RefusalError
from patchkit.source import Source


class SortedDiff(Struct, frozen=True):
    applied: Files  # the files in which it fits the base, with the diff
    undone: Files  # the others, as the later release would have them without it
    not_upstream: tuple[str, ...]  # those of `applied` that the later release does not show it in


def sort_diff(files: Sequence[FileDiff], base: Source, later: Source) -> SortedDiff:
    """File by file, the diff must fit the base, or come out of the later release, exactly."""
    applied, undone = dict[str, bytes | None](), dict[str, bytes | None]()
    not_upstream, lost = list[str](), list[str]()
    for parts in _by_file(files):
        undoing = [reversed_file(part) for part in reversed(parts)]
        forwards, backwards = _exactly(parts, base), _exactly(undoing, later)
        if forwards is not None:
            applied |= forwards
            not_upstream += forwards if backwards is None else ()
        elif backwards is not None:
            undone |= backwards
        else:
            lost.append(parts[0].new)
    if lost:
        raise RefusalError(
            f"the diff's changes to {', '.join(lost)} do not fit the base, and are not in the "
            "later release as the diff has them",
            "Take it --from the first release that has it, or name the definitions.",
        )
    return SortedDiff(applied, undone, tuple(not_upstream))


def diff_pieces(diff: SortedDiff, releases: Releases) -> dict[Piece, str]:
    """The definitions that the diff changes where it does not fit, and what the rest of it uses."""
    wanted: dict[Piece, str] = {}
    for path, data in diff.undone.items():
        for piece in _changed(path, data, releases.later.read(path), releases):
            why = "changed by the diff, which does not fit this file of the base"
            wanted.update(dict.fromkeys(_still_differing(piece, releases), why))
    for path, data in diff.applied.items():
        for piece in _changed(path, releases.base.read(path), data, releases):
            if not _still_differing(piece, releases):  # or else only the checks can read it
                for need in needs_of(piece, releases, releases.base.read(path) or b""):
                    wanted.setdefault(need.piece, f"{need.why}, by the diff")
    return wanted


def refuse_overwritten(diff: SortedDiff, taken: Collection[Piece], releases: Releases) -> None:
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
