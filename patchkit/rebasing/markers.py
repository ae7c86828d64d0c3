"""Files with conflict markers, and what a person makes of them."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence

from msgspec import Struct

from patchkit.compat import without_warnings
from patchkit.edits.file import File
from patchkit.errors import RefusalError
from patchkit.source import is_python
from patchkit.syntax.document import Document, Splice
from patchkit.syntax.runs import rows_of

MARKER = re.compile(r"^(?:[<>|]{7}(?: .*)?|={7})\r?$", re.MULTILINE)


class Dispute(Struct, frozen=True, kw_only=True):
    """Rows `start:end` of a file that has all that merged, and what the three versions have."""

    patch: str
    indexes: tuple[int, ...]  # of the edits
    path: str
    scope: str
    start: int
    end: int
    base: str
    ours: str
    theirs: str
    may_vanish: bool = False  # one side has no such file
    agreed: tuple[int, int] = (0, 0)  # rows above and below that both sides have, and the base not

    @property
    def label(self) -> str:
        """As `--theirs` takes it."""
        return label_of(self.patch, self.indexes)

    @property
    def is_between_additions(self) -> bool:
        return not self.base.strip()

    @property
    def both(self) -> str:
        """Upstream's side comes first, so that its parameters and elements keep their positions."""
        return whole_rows(self.theirs) + self.ours

    def marked(self, upstream: str) -> str:
        ours, base, theirs = map(whole_rows, (self.ours, self.base, self.theirs))
        return (
            f"<<<<<<< {self.label}\n{ours}||||||| base\n{base}=======\n{theirs}>>>>>>> {upstream}\n"
        )

    def overlaps(self, other: "Dispute") -> bool:
        is_same = (self.start, self.end) == (other.start, other.end)
        crosses = self.start < other.end and other.start < self.end
        return self.path == other.path and (is_same or crosses)


def label_of(patch: str, indexes: Sequence[int]) -> str:
    return f"{patch}:{','.join(str(index + 1) for index in indexes)}"


def whole_rows(text: str) -> str:
    return text.removesuffix("\n") + "\n" if text else ""


def linked(dispute: Dispute, disputes: Sequence[Dispute]) -> list[Dispute]:
    """It and those that share an edit with it, directly or not. They are settled together."""
    found = [dispute]
    for each in found:
        others = (d for d in disputes if d.patch == each.patch and d not in found)
        found += [d for d in others if set(d.indexes) & set(each.indexes)]
    return found


def with_rows(document: Document, changes: Sequence[tuple[range, str]]) -> Document:
    """The text with each run of rows replaced. The runs are in order."""
    rows = rows_of(document.text)
    for run, text in reversed(changes):
        above = "".join(rows[: run.start])
        ending = "\n" * bool(text and above and not above.endswith("\n"))
        end = len(above) + sum(map(len, rows[run.start : run.stop]))
        document = document.spliced(Splice(len(above), end, ending + text))
    return document


def with_sides(file: File, disputes: Sequence[Dispute], side: Callable[[Dispute], str]) -> bytes:
    """The file with this text for each of its disputes."""
    changes = [(range(d.start, d.end), side(d)) for d in _in_order(file, disputes)]
    return with_rows(file.document, changes).encode()


def with_bases(file: File, disputes: Sequence[Dispute]) -> bytes:
    """The file with the base of each of its disputes, which stands for the agreed rows too."""
    changes, end = [], 0
    for each in _in_order(file, disputes):
        start = max(each.start - each.agreed[0], end)
        changes.append((range(start, end := max(each.end + each.agreed[1], end)), each.base))
    return with_rows(file.document, changes).encode()


def _in_order(file: File, disputes: Sequence[Dispute]) -> list[Dispute]:
    return sorted((d for d in disputes if d.path == file.path), key=lambda d: (d.start, d.end))


def as_resolved(data: bytes | None, theirs: File) -> bytes | None:
    """Without what an editor has done to the line ends or the start, which no edit could carry."""
    if data is None:
        return None
    if theirs.data and b"\r" not in theirs.data:
        data = data.replace(b"\r\n", b"\n")
    if theirs.data and not theirs.data.startswith(BOM_UTF8):
        data = data.removeprefix(BOM_UTF8)
    # A slip would otherwise be written into the spec, and the work tree removed.
    fault = compile_fault(data) if is_python(theirs.path) else None
    if fault and not compile_fault(theirs.data or b""):
        message = f"{theirs.path}, as resolved, does not compile: {fault}"
        raise RefusalError(message, "Correct it in the work tree, and --continue again.")
    return data


def compile_fault(code: bytes | str) -> str:
    try:
        with without_warnings():
            compile(code, "", "exec", dont_inherit=True)
    except SyntaxError as error:
        return f"line {error.lineno}: {error.msg}"
    except (ValueError, RecursionError) as error:
        return str(error)
    return ""
