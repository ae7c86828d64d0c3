"""Patches and their edits, as the rest of patchkit sees them.

Receipts store edits, so the tags and field names here are part of the receipt's format.
"""

from pathlib import Path
from typing import Literal

from msgspec import Struct


class Occurrence(Struct, frozen=True):
    """`match = "2 of 3"`: the place to change among all that hold `before` or `after`."""

    index: int | None  # from 1; None is every place
    total: int

    def __post_init__(self) -> None:
        if self.index is not None and not 1 <= self.index <= self.total:
            raise ValueError(f"there is no place {self.index} of {self.total}")


class FileEdit(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="kind"):
    """An edit within one file."""

    file: str
    scope: str = ""


class Replace(FileEdit, frozen=True, tag="replace"):
    """One fragment of syntax becomes another."""

    before: str
    after: str
    match: Occurrence | None = None
    copies: int = 0
    within: str = ""  # the header of the blocks to look in


class ReplaceText(FileEdit, frozen=True, tag="text"):
    """Exact text becomes other text: for comments, and for files that are not Python."""

    before: str
    after: str
    match: Occurrence | None = None


class Add(FileEdit, frozen=True, tag="add"):
    """Definitions, fields or imports, known by their names."""

    code: str
    below: str | None = None


class Remove(FileEdit, frozen=True, tag="remove"):
    """The opposite of `Add`. A bare name removes that definition whatever it holds."""

    code: str


class Insert(FileEdit, frozen=True, tag="insert"):
    """Statements at one end of a scope."""

    code: str
    at: Literal["start", "end"]
    copies: int = 0
    within: str = ""  # the header of the block that takes them, in place of the scope


class WholeFile(FileEdit, frozen=True, tag="file"):
    """Create, replace or delete a file. None stands for a file that does not exist."""

    old_sha256: str | None
    content: bytes | None


class Either(Struct, frozen=True, omit_defaults=True, tag_field="kind", tag="either"):
    """Alternative forms of one edit, of which the code chooses. A form may take several steps."""

    forms: "tuple[tuple[Step, ...], ...]"  # Python 3.10 resolves no quoted name inside `tuple[]`
    releases: str = ""  # if it is not for all of them; see `releases.py`


Step = Replace | ReplaceText | Add | Remove | Insert | WholeFile
Edit = Step | Either


def forms_of(edit: Edit) -> tuple[tuple[Step, ...], ...]:
    return edit.forms if isinstance(edit, Either) else ((edit,),)


def steps_of(edit: Edit) -> tuple[Step, ...]:
    """Every step that the edit may take, in any of its forms."""
    return tuple(step for form in forms_of(edit) for step in form)


def new_code(step: Step) -> str:
    """All that the step writes, with what it quotes around that."""
    if isinstance(step, WholeFile):
        return (step.content or b"").decode(errors="replace")
    return step.after if isinstance(step, Replace | ReplaceText) else getattr(step, "code", "")


class Waiver(Struct, frozen=True, kw_only=True):
    """A finding that the patch's author has judged harmless."""

    check: str
    file: str
    name: str  # the finding's subject
    reason: str
    scope: str | None = None  # None for any in the file; empty for its top level
    releases: str = ""


class Patch(Struct, frozen=True, kw_only=True):
    name: str
    summary: str = ""
    description: str = ""
    author: str = ""
    edits: tuple[Edit, ...] = ()  # patch.toml's in order, then one for each new file in files/
    upstream: tuple[str, ...] = ()
    since: str | None = None
    fixed_in: str | None = None
    parked: str = ""  # why it was left behind
    parked_at: str | None = None  # the last release that it is for until then
    requires: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()  # requirements that the patched code has at run time
    waivers: tuple[Waiver, ...] = ()
    folder: Path = Path()
    edit_lines: tuple[int, ...] = ()  # where each `[[edit]]` stands in patch.toml
    waiver_lines: tuple[int, ...] = ()  # and each `[[waive]]`
    context: bytes | None = None  # context.json, unread

    @property
    def spec_path(self) -> Path:
        return self.folder / "patch.toml"

    def line_of(self, edit_index: int) -> int:
        return self.edit_lines[edit_index] if edit_index < len(self.edit_lines) else 1

    def line_of_waiver(self, index: int) -> int:
        return self.waiver_lines[index] if index < len(self.waiver_lines) else 1


class Target(Struct, frozen=True, kw_only=True):
    """A distribution to patch, with the settings of its target.toml."""

    name: str  # normalised: `vllm`
    import_name: str
    checkout_folder: str = ""  # the folder of a checkout that holds the package
    version_files: tuple[str, ...] = ()  # those that assign `__version__`, if not the usual ones
    provided_by: tuple[str, ...] = ()  # other distributions that install this package, normalised

    @property
    def distributions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.name, *self.provided_by)))


class PatchSet(Struct, frozen=True):
    """Every patch for one target."""

    target: Target
    patches: tuple[Patch, ...]
    roots: tuple[Path, ...] = ()  # the `patches/` folders in use, each of which may hold a lock
