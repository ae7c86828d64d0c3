"""What planning returns."""

from msgspec import Struct

from patchkit.compat import StrEnum
from patchkit.edits.result import Conflict
from patchkit.plan.receipt import Receipt
from patchkit.spec.context import context_warnings
from patchkit.spec.model import Patch, Step


class EditState(StrEnum):
    PENDING = "pending"
    APPLIED = "applied"  # in the tree, and the receipt says that patchkit put it there
    PRESENT = "present"  # in the tree with no record of it: upstream has it
    CONFLICT = "conflict"
    LEFT_OUT = "left-out"  # by its `releases`


class PatchState(StrEnum):
    PENDING = "pending"  # some edit has yet to be written, or the spec has changed
    APPLIED = "applied"
    PRESENT = "present"  # every edit is upstream's
    CONFLICT = "conflict"
    FIXED_UPSTREAM = "fixed-upstream"  # the version is at or past `fixed-in`
    TOO_EARLY = "too-early"  # the version is below `since`
    PARKED = "parked"  # the version is past `parked-at`
    SKIPPED = "skipped"  # by --only or --skip
    PRUNED = "pruned"  # recorded in the tree, and taken out by this plan


class Selection(Struct, frozen=True, kw_only=True):
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    prune: bool = False
    skip_parked: bool = False  # for commands that judge the patches, and apply none
    assume_version: str | None = None


class EditResult(Struct, frozen=True, kw_only=True):
    index: int  # into `Patch.edits`
    state: EditState
    steps: tuple[Step, ...]  # the form that fitted, or that came nearest
    conflict: Conflict | None = None


class PatchResult(Struct, frozen=True, kw_only=True):
    patch: Patch
    state: PatchState
    reason: str = ""  # why, where the edits do not say it
    edits: tuple[EditResult, ...] = ()
    layer: str = ""


class Problem(Struct, frozen=True):
    """A reason to refuse that belongs to no single edit."""

    message: str
    hint: str = ""


class PlannedFile(Struct, frozen=True):
    """One file in three states. None stands for a file that does not exist."""

    path: str
    original: bytes | None  # without any patch
    current: bytes | None  # as the source has it
    patched: bytes | None  # as the plan leaves it


class Plan(Struct, frozen=True, kw_only=True):
    target: str
    version: str | None
    patches: tuple[PatchResult, ...]  # in the order of applying
    problems: tuple[Problem, ...] = ()
    files: tuple[PlannedFile, ...] = ()  # every file that an edit looked at, by path
    receipt: Receipt | None = None  # what the tree should hold afterwards

    @property
    def ok(self) -> bool:
        """Whether the plan may be written."""
        return not self.problems and all(p.state != PatchState.CONFLICT for p in self.patches)

    @property
    def specs(self) -> list[Patch]:
        """The patches that were planned from a folder, and not from the receipt alone."""
        return [each.patch for each in self.patches if each.edits and each.patch.folder.name]

    @property
    def context_warnings(self) -> list[str]:
        return context_warnings(self.specs, [self.target])

    @property
    def changes(self) -> tuple[PlannedFile, ...]:
        return tuple(file for file in self.files if file.current != file.patched)

    @property
    def patched_files(self) -> dict[str, bytes | None]:
        """The result, ready to lay over the source with `MemorySource`."""
        return {file.path: file.patched for file in self.changes}
