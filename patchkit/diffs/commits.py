"""A plan as one commit for each patch."""

from collections.abc import Iterator

from msgspec import Struct

from patchkit.edits.guide import Guide
from patchkit.edits.workspace import Workspace
from patchkit.errors import RefusalError
from patchkit.plan.model import PatchState, Plan, PlannedFile
from patchkit.source import Source
from patchkit.spec.model import Patch


class PatchCommit(Struct, frozen=True):
    patch: Patch
    files: tuple[PlannedFile, ...]  # each `current` as the commit before leaves it


def commits_of(planned: Plan, source: Source) -> list[PatchCommit]:
    """In the order of applying. A patch that changes nothing in this release has none."""
    workspace, commits = Workspace(source), []
    for result in (each for each in planned.patches if each.state is PatchState.PENDING):
        before = workspace.copy()
        workspace.make(result.patch.edits, Guide.of(result.patch))
        if files := tuple(_changes(before, workspace)):
            commits.append(PatchCommit(result.patch, files))
    for file in planned.files:
        if workspace.file(file.path).data != file.patched:
            message = f"one patch after the other would not give {file.path} as `apply` does"
            raise RefusalError(message, "Please report this.")
    return commits


def _changes(before: Workspace, after: Workspace) -> Iterator[PlannedFile]:
    for path in sorted(after.files):
        old, new = before.file(path).data, after.file(path).data
        if old != new:
            yield PlannedFile(path, after.original(path).data, old, new)
