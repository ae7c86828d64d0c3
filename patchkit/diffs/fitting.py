"""Applying a diff, whose paths are the target's, to a source in memory."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from msgspec import Struct
from msgspec.structs import replace

from patchkit.diffs.image import Anchors, Image
from patchkit.diffs.model import Action, FileDiff, Hunk
from patchkit.diffs.notes import Misfit, Nearest, Note
from patchkit.diffs.reversing import reversed_file
from patchkit.source import MemorySource, Source

_MOST_MISFITS = 50  # in one file; past that, it is plainly another file


class Unfit(Struct, frozen=True):
    """A file with the hunks that fit, and the indexes of those that do not."""

    original: bytes
    lines: list[bytes]
    placed: dict[int, range]  # the rows of each hunk that fits
    hunks: list[int]

    @property
    def is_in_order(self) -> bool:
        return all(a.stop <= b.start for a, b in pairwise(self.placed.values()))


class AppliedDiff:
    """The result of a diff. Where there are misfits, `changed` is not to be used."""

    def __init__(self, files: Sequence[FileDiff], source: Source) -> None:
        self.misfits: list[Misfit] = []
        self.present: list[Note] = []  # the parts that the source has already
        self.warnings: list[Note] = []
        self.unfit: dict[str, Unfit] = {}
        self._source = source
        self._written: dict[str, bytes | None] = {}
        self._edited: set[str] = set()
        self._now = MemorySource(self._written, source)
        self._leaving = {f.old for f in files if f.action in (Action.RENAME, Action.DELETE)}
        hunks = [hunk for file in files for hunk in file.hunks]
        # `diff -U0` has no context anywhere, so there its absence marks no end of a file.
        self._is_bare = any(h.old_start for h in hunks) and not any(h.has_context for h in hunks)
        source.prefetch({path for file in files for path in (file.old, file.new)})
        for file in files:
            self._take(file)
        self.changed = {p: data for p, data in self._written.items() if data != source.read(p)}
        self._check_folders(files)

    def _take(self, file: FileDiff) -> None:
        if file.action is Action.CREATE:
            self._create(file, self._patched(file, b""))
        elif file.has_two_files:
            self._move(file)
        elif file.action is Action.DELETE:
            self._delete(file)
        elif (data := self._now.read(file.old)) is None and any(h.old for h in file.hunks):
            self._missing(file)
        else:  # a plain diff may add a file without saying so
            self._written[file.new] = self._patched(file, data or b"")
            self._edited.add(file.new)

    def _create(self, file: FileDiff, data: bytes) -> None:
        vacated = file.new in self._leaving and file.new not in self._written
        existing = None if vacated else self._now.read(file.new)
        if existing is None:
            self._written[file.new] = data
        elif existing == data:
            self.present.append(Note(file.new, "the new file"))
        else:
            nearest = Nearest(1, _text([data]), _text([existing]))
            message = "The diff creates this file, but it exists with other content."
            self.misfits.append(
                Misfit(row=file.row, path=file.new, message=message, nearest=nearest)
            )

    def _delete(self, file: FileDiff) -> None:
        if (data := self._now.read(file.old)) is None:
            self.present.append(Note(file.old, "the file's removal"))
            return
        known = len(self.misfits)
        if self._patched(file, data) and len(self.misfits) == known:
            message = "The diff deletes this file, but the file holds more than the diff removes."
            self.misfits.append(Misfit(row=file.row, path=file.old, message=message))
        self._written[file.old] = None

    def _move(self, file: FileDiff) -> None:
        """Rename or copy. As in git, it reads the file from before the diff, so two can swap."""
        data = self._source.read(file.old)
        if data is None or (file.action is Action.RENAME and file.old in self._edited):
            data = self._now.read(file.old)
        if data is not None:
            self._create(file, self._patched(file, data))
            if file.action is Action.RENAME and (
                file.old not in self._written or self._written[file.old] is data
            ):
                self._written[file.old] = None
        elif file.action is Action.RENAME and self._now.read(file.new) is not None:
            self.present.append(Note(file.new, f"the move from {file.old}"))
            self._take(replace(file, old=file.new, action=Action.EDIT))
        else:
            self._missing(file)

    def _missing(self, file: FileDiff) -> None:
        name = "/" + file.old.rpartition("/")[2]
        namesakes = [path for path in self._now.paths() if path.endswith(name)]
        message = "The base has no such file."
        if len(namesakes) == 1:
            message += f" It has {namesakes[0]}."
        self.misfits.append(Misfit(row=file.row, path=file.old, message=message, excludable=True))

    def _check_folders(self, files: Sequence[FileDiff]) -> None:
        created = [f for f in files if f.new in self.changed and self._source.read(f.new) is None]
        paths = set(self._now.paths() if created else ())
        folders = {folder for path in paths for folder in _folders_of(path)}
        for file in created:
            if file.new in folders or not paths.isdisjoint(_folders_of(file.new)):
                message = "A file and a folder would have the same name."
                self.misfits.append(Misfit(row=file.row, path=file.new, message=message))

    def _patched(self, file: FileDiff, data: bytes) -> bytes:
        image = Image(data)
        is_whole_file = [hunk.old_start for hunk in file.hunks] == [0] and not self._is_bare
        is_anchored = is_whole_file or any(hunk.has_context for hunk in file.hunks)
        if data and not is_anchored and not all(hunk.old for hunk in file.hunks):
            message = "the diff has no context, so new lines are placed by their numbers alone"
            self.warnings.append(Note(file.new, message))
        placed, unfit, drift = dict[int, range](), list[int](), 0
        for index, hunk in enumerate(file.hunks):
            name = f"hunk {index + 1} of {len(file.hunks)}"
            anchors = Anchors()
            if is_anchored:
                anchors = Anchors(hunk.old_start == 0, not hunk.lines[-1].startswith(b" "))
            start = image.find(hunk.old, hunk.new_start, anchors)
            if start is None and _is_present(hunk, image, anchors):
                self.present.append(Note(file.new, name))
            elif start is None or (anchors == Anchors() and _is_guess(hunk, image, start, drift)):
                self.misfits.append(_misfit(file, name, hunk, Image(data), image, anchors))
                unfit.append(index)
                if len(unfit) == _MOST_MISFITS:
                    return data
            else:
                if doubt := _doubt(hunk, image, start):
                    self.warnings.append(Note(file.new, f"{name} {doubt}"))
                image.apply(hunk, start)
                placed[index], drift = range(start, start + len(hunk.new)), start - hunk.new_start
        if unfit:
            self.unfit[file.new] = Unfit(data, image.lines, placed, unfit)
        return b"".join(image.lines)


def undoes(files: Sequence[FileDiff], source: Source) -> bool:
    """Whether the source holds the result of all these changes, made one after the other."""
    written: dict[str, bytes | None] = {}
    for file in reversed(files):
        fit = AppliedDiff([reversed_file(file)], MemorySource(written, source))
        if fit.misfits or fit.present or fit.warnings:
            return False
        written |= fit.changed
    return True


def _is_present(hunk: Hunk, image: Image, anchors: Anchors) -> bool:
    """Whether the hunk's result stands where the diff says, or has context and stands only once."""
    start = image.find(hunk.new, hunk.new_start, anchors) if hunk.new else None
    is_unique = start is not None and hunk.has_context and image.count(hunk.new) == 1
    return start == hunk.new_start or is_unique


def _is_guess(hunk: Hunk, image: Image, start: int, drift: int) -> bool:
    """Whether it fits in several places, and neither its number nor the hunk above says which."""
    return start - hunk.new_start not in (0, drift) and image.count(hunk.old) > 1


def _doubt(hunk: Hunk, image: Image, start: int) -> str:
    """Why a hunk that fits may not do what its author meant."""
    old, new, meant = hunk.old, hunk.new, hunk.new_start
    if start != meant and old and image.count(old) > 1:
        return f"fits in several places; it went to line {start + 1}"
    is_done = image.lines[meant : meant + len(new)] == new
    if (start != meant or len(new) > len(old)) and new and is_done:
        return f"went to line {start + 1}, although its result stands at line {meant + 1} already"
    return ""


def _misfit(
    file: FileDiff, name: str, hunk: Hunk, original: Image, image: Image, anchors: Anchors
) -> Misfit:
    old, nearest = hunk.old, None
    if (start := image.find(old, hunk.new_start, anchors)) is not None:
        cause = f"its lines stand in several places, the nearest at line {start + 1}, and not "
        cause += "where its @@ line says"
    elif (start := image.find(old, hunk.new_start, Anchors())) is not None:
        end = "start" if hunk.old_start == 0 and start else "end"
        cause = f"its lines are in the file, but not at its {end}, where the hunk puts them"
    elif original.find(old, hunk.old_start, Anchors()) is not None:
        cause = "it overlaps an earlier hunk"
    elif (start := original.nearest(old, hunk.old_start)) is None:
        cause = "the file has nothing like its lines"
    else:
        cause = "the file's lines differ"
        nearest = Nearest(start + 1, _text(old), _text(original.lines[start : start + len(old)]))
    message = f"{name.capitalize()} does not fit: {cause}."
    return Misfit(row=hunk.row, path=file.old, message=message, nearest=nearest)


def _text(lines: Sequence[bytes]) -> str:
    return b"".join(lines).decode(errors="replace")


def _folders_of(path: str) -> list[str]:
    return list(accumulate(path.split("/")[:-1], lambda above, name: f"{above}/{name}"))
