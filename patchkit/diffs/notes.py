"""What there is to say about a diff, besides the files that it changes."""

from msgspec import Struct

from patchkit.compat import StrEnum


class Note(Struct, frozen=True):
    path: str
    message: str


class Nearest(Struct, frozen=True):
    """The lines of the file that are most like those that a hunk expects."""

    line: int
    expected: str
    found: str


class Remedy(StrEnum):
    """What `--merge` does about a misfit."""

    MERGE = "merge"
    RESOLVE = "resolve"  # a person has to


class Misfit(Struct, frozen=True, kw_only=True):
    """A reason to refuse a diff."""

    row: int  # in the diff
    path: str
    message: str
    nearest: Nearest | None = None
    excludable: bool = False  # leaving the file out is a likely way forward
    remedy: Remedy | None = None
    merged_at: int | None = None  # the line of the merged file
