"""A diff as it was read. Its lines stay bytes, since a source file may have any encoding."""

from enum import Enum, auto

from msgspec import Struct

from patchkit.diffs.message import Message
from patchkit.diffs.notes import Note


class Hunk(Struct, frozen=True):
    row: int  # of its `@@` line in the diff
    old_start: int  # lines of the file above the hunk, before and after the change
    new_start: int
    lines: tuple[bytes, ...]  # each starts with a space, `-` or `+`
    heading: bytes = b""  # the start of some line above it, which diff took for a definition

    @property
    def old(self) -> list[bytes]:
        return [line[1:] for line in self.lines if not line.startswith(b"+")]

    @property
    def new(self) -> list[bytes]:
        return [line[1:] for line in self.lines if not line.startswith(b"-")]

    @property
    def has_context(self) -> bool:
        return any(line.startswith(b" ") for line in self.lines)


class Action(Enum):
    EDIT = auto()
    CREATE = auto()
    DELETE = auto()
    RENAME = auto()
    COPY = auto()


class FileDiff(Struct, frozen=True, kw_only=True):
    """What a diff does to one file.

    Outside a rename or a copy, `old` and `new` spell the same file, as `x.py.orig` and `x.py`
    do. Both are empty for hunks that have no file header.
    """

    row: int
    old: str
    new: str
    action: Action = Action.EDIT
    hunks: tuple[Hunk, ...] = ()
    special: str = ""  # what the file is, if it is not text: "a binary file"
    sets_mode: bool = False

    @property
    def has_two_files(self) -> bool:
        return self.action in (Action.RENAME, Action.COPY)


class Diff(Struct, frozen=True, kw_only=True):
    """One commit, or all of a file that has no commits. It becomes one patch."""

    origin: str  # the file that it was read from
    name: str = ""  # for its patch, if it has one already
    message: Message = Message()
    is_commit: bool = False  # or a mail; if not, the message is from the prose above it
    files: tuple[FileDiff, ...] = ()
    unlisted: tuple[tuple[int, str], ...] = ()  # rows at which `diff -r` only names a file
    warnings: tuple[Note, ...] = ()
