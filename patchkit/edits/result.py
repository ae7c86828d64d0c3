"""What trying one step on one file can come to."""

from typing import TYPE_CHECKING

from msgspec import Struct

from patchkit.compat import StrEnum
from patchkit.spec.model import Step

if TYPE_CHECKING:  # A re-run reads outcomes from the receipt, and never loads the syntax engine.
    from patchkit.syntax.document import Document, Splice


class Cause(StrEnum):
    MISSING_FILE = "missing-file"
    NEEDS_SOURCE = "needs-source"  # the file is one that the package is built from
    MISSING_SCOPE = "missing-scope"
    MISSING_ANCHOR = "missing-anchor"
    AMBIGUOUS = "ambiguous"
    DIFFERS = "differs"  # the name or the file exists, with other content
    MISPLACED = "misplaced"  # the anchor fits, but the base says that this is not its place
    DUPLICATE = "duplicate"  # the inserted code already stands in the scope
    MISFIT = "misfit"  # `after` cannot stand where `before` does
    UNREADABLE = "unreadable"
    OVERLAP = "overlap"  # another patch changes the same code
    EDITED = "edited"  # someone changed the patched code


class Place(Struct, frozen=True):
    file: str
    scope: str = ""
    line: int = 1


class Candidate(Struct, frozen=True):
    """The code that is most like what an edit expects."""

    place: Place
    expected: str
    found: str


class Conflict(Struct, frozen=True):
    cause: Cause
    message: str
    hint: str = ""  # a change to the spec that would settle it, where one is known
    places: tuple[Place, ...] = ()  # the matches, or else the scope that was searched
    nearest: Candidate | None = None
    moved_to: Place | None = None  # where the edit would fit, in another scope or file


class Present(Struct, frozen=True):
    """The file has the change already."""


class Pending(Struct, frozen=True):
    content: "Document | bytes | None"  # the file with the change
    splices: "tuple[Splice, ...]"  # in order, for telling whose code a later patch touches
    undo: tuple[Step, ...]


Result = Present | Pending | Conflict


class BadStepError(Exception):
    """A step that could not apply to any file."""
