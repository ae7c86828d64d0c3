"""Recording what a patch does on its bases, without making a wrong match the truth."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from patchkit.edits.guide import Guide
from patchkit.edits.recording import are_records_of, records_of
from patchkit.edits.workspace import Attempt, Workspace
from patchkit.merging.follow import Follower
from patchkit.placement.context import Base, Context, encode_context, read_context, step_digest
from patchkit.plan.selection import all_required, in_order
from patchkit.rebasing.entries import Fate
from patchkit.rebasing.patch import Carrier
from patchkit.source import Source
from patchkit.spec.context import needs_context
from patchkit.spec.model import Patch, steps_of


class Release(Struct, frozen=True):
    """One to record. `is_trusted` says that the patch was written for it, or rebased to it."""

    base: Base
    source: Source
    is_trusted: bool = False
    keeps_records: bool = False  # if the patch does to it what they say; `lock` makes them anew


class Unrecorded(Struct, frozen=True):
    patch: Patch
    base: str
    index: int  # of the edit
    reason: str

    def __str__(self) -> str:
        place = f"{self.patch.spec_path}:{self.patch.line_of(self.index)}"
        return f"{place} does not fit {self.base}: {self.reason}"


def with_context(
    patch: Patch, others: Mapping[str, Patch], releases: Sequence[Release]
) -> tuple[Patch, list[Unrecorded]]:
    """The patch with these releases recorded anew. Other bases keep the records that serve.

    A release that is not trusted must agree with one that is, by its context or by a merge.
    """
    if not needs_context(patch):
        return replace(patch, context=None), []
    old, steps = read_context(patch), {step_digest(s) for e in patch.edits for s in steps_of(e)}
    bases = {base.name: base for base in old.bases}
    records = {
        name: [r for r in old.records if r.base == name and r.step in steps] for name in bases
    }
    starts, left_out = list[Workspace](), list[Unrecorded]()

    def so_far() -> Patch:
        names = sorted(name for name in bases if records[name])
        context = Context(
            tuple(map(bases.__getitem__, names)), tuple(r for name in names for r in records[name])
        )
        return replace(patch, context=encode_context(patch, context) if names else None)

    for release in sorted(releases, key=lambda r: not (r.is_trusted or r.base.name in bases)):
        name, start = release.base.name, with_required(patch, others, release.source)
        current, end = so_far(), start.copy()
        attempts = _made(patch, end, Guide.of(current))
        faults = [(i, a.conflict.message) for i, a in enumerate(attempts) if a.conflict]
        if not (faults or release.is_trusted or name in bases):
            faults = _doubts(current, starts, start)
        if faults:
            left_out.append(Unrecorded(patch, name, *faults[0]))
            records[name] = []
            continue
        starts.append(start)
        bases[name] = release.base if release.base.rebased else bases.get(name, release.base)
        own = records.setdefault(name, [])
        if not (release.keeps_records and are_records_of(own, attempts, start, end)):
            records[name] = list(records_of(name, attempts, start, end))
    return so_far(), left_out


def with_required(patch: Patch, others: Mapping[str, Patch], source: Source) -> Workspace:
    """The release with the patches that this one requires."""
    names, start = all_required(patch.name, {**others, patch.name: patch}), Workspace(source)
    required = in_order(others[name] for name in names if name in others)
    source.prefetch({s.file for p in (*required, patch) for e in p.edits for s in steps_of(e)})
    for other in required:
        _made(other, start, Guide.of(other))
    return start


def _made(patch: Patch, workspace: Workspace, guide: Guide) -> list[Attempt]:
    """Make the edits. The old context only chooses where the anchors alone cannot."""
    attempts = []
    for edit in patch.edits:
        attempt = workspace.attempt(edit)
        attempts.append(workspace.attempt(edit, guide) if attempt.conflict else attempt)
        workspace.keep(attempts[-1])
    return attempts


def _doubts(patch: Patch, trusted: Sequence[Workspace], new: Workspace) -> list[tuple[int, str]]:
    attempts = new.copy().make(patch.edits, Guide.of(patch))
    doubts = [
        (i, attempt.conflict.message) for i, attempt in enumerate(attempts) if attempt.conflict
    ]
    for base in trusted if doubts else ():
        carrier = Carrier(patch, base, new, Follower(base.source, new.source))
        if all(
            entry.steps is None and entry.fate is not Fate.CONFLICT for entry in carrier.entries()
        ):
            return []
    return doubts
