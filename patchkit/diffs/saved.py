"""What `import` is given: saved diffs, quilt series, and folders of either."""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from patchkit.diffs.model import Diff
from patchkit.diffs.naming import STDIN, SUFFIXES, name_of_file
from patchkit.diffs.reader import read_diffs
from patchkit.diffs.reversing import reversed_diffs
from patchkit.errors import InputError
from patchkit.limits import MAX_TEXT_BYTES
from patchkit.tree.folder import read_file

SERIES = "series"
_STRIP = re.compile(r"-p(?:\d*|ab)|\d+")  # needless, since the root of every diff is found


class Saved(Struct, frozen=True):
    inputs: list[list[Diff]]  # the commits of each file, in the order of applying
    warnings: list[str]


class _Entry(Struct, frozen=True):
    file: Path
    is_reversed: bool = False


def read_saved(given: Sequence[str | Path], reverse: bool = False) -> Saved:
    """The file "-" is standard input. To `reverse` is to undo them all, the last one first."""
    inputs, warnings = list[list[Diff]](), list[str]()
    for each in given:
        path = Path(each)
        if each == "-":
            inputs.append(read_diffs(sys.stdin.buffer.read(MAX_TEXT_BYTES + 1), STDIN))
        elif path.is_dir() or _is_series(path):
            entries, unused = _entries(path)
            inputs += map(_named_by_its_file, entries)
            warnings += [f"not imported from {each}: {', '.join(unused)}"] if unused else []
        else:
            inputs.append(_read(path))
    return Saved([*map(reversed_diffs, reversed(inputs))] if reverse else inputs, warnings)


def series_names(file: Path) -> list[str]:
    return [words[0] for _, words in _rows(file)]


def _read(file: Path) -> list[Diff]:
    """One byte past the limit is enough to refuse, so endless input ends too."""
    with file.open("rb") as stream:
        return read_diffs(stream.read(MAX_TEXT_BYTES + 1), str(file))


def _named_by_its_file(entry: _Entry) -> list[Diff]:
    """In a folder, people know a patch by the name of its file."""
    diffs = _read(entry.file)
    if len(diffs) == 1:
        diffs = [replace(diffs[0], name=name_of_file(entry.file))]
    return reversed_diffs(diffs) if entry.is_reversed else diffs


def _is_series(file: Path) -> bool:
    return SERIES in file.name.lower().split(".") and file.suffix.lower() not in SUFFIXES


def _entries(path: Path) -> tuple[list[_Entry], list[str]]:
    """The diffs to read, and the names of what else lies in their folder."""
    folder = path if path.is_dir() else path.parent
    found = sorted((f for f in folder.iterdir() if not f.name.startswith(".")), key=_by_numbers)
    diffs = [file for file in found if file.suffix.lower() in SUFFIXES and not file.is_dir()]
    series = [file for file in found if _is_series(file) and file.is_file()]
    if path.is_dir() and len(series) > 1 and folder / SERIES not in series:
        raise InputError(f"{folder} has several series files", f"Name one, such as {series[0]}.")
    if path.is_dir() and not series:
        entries, others = [_Entry(f) for f in diffs if not f.stem.endswith("cover-letter")], found
    else:
        chosen = min(series, key=lambda file: file.name != SERIES) if path.is_dir() else path
        entries, others = list(_series(chosen)), diffs
    if not entries:
        hint = "Give the diffs themselves, a quilt series, or a folder of .patch or .diff files."
        raise InputError(f"{path} lists no diff", hint)
    return entries, [file.name for file in others if file not in {e.file for e in entries}]


def _series(file: Path) -> Iterator[_Entry]:
    listed = set()
    for row, (name, *options) in _rows(file):
        if not (diff := file.parent / name).is_file():
            hint = "Each line of a series is a path from its folder, or a comment after #."
            raise InputError(f"{file}:{row}: there is no file {name!r}", hint)
        if unknown := [word for word in options if word != "-R" and not _STRIP.fullmatch(word)]:
            hint = "A line has one name, and then at most -pN and -R."
            raise InputError(f"{file}:{row}: {unknown[0]!r} is not an option of a series", hint)
        if diff in listed:
            raise InputError(f"{file}:{row}: {name!r} is listed twice", "Delete one of the two.")
        listed.add(diff)
        yield _Entry(diff, "-R" in options)


def _rows(file: Path) -> Iterator[tuple[int, list[str]]]:
    try:
        text = (read_file(file) or b"").decode("utf-8-sig")
    except UnicodeError as error:
        raise InputError(f"{file} is not UTF-8 text", "Save it as UTF-8.") from error
    for row, line in enumerate(text.splitlines(), 1):
        if words := re.sub(r"(?:^|\s)#.*", "", line).split():
            yield row, words


def _by_numbers(file: Path) -> list[str]:
    """So that 2-a comes before 10-b."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", file.name)]
