"""The new release with one carried patch after another, and the edits that a person makes of it."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from patchkit.capturing.revise import Files, files_of, revise, with_linked_files
from patchkit.edits.workspace import Workspace
from patchkit.errors import RefusalError
from patchkit.merging.release import Address
from patchkit.placement.comparison import MisplacedError
from patchkit.rebasing.entries import Entry, Fate, source_of
from patchkit.rebasing.markers import Dispute
from patchkit.source import Source
from patchkit.spec.model import Edit, Patch, Step, steps_of


class Layer(Struct, frozen=True):
    """One patch, as far as it has been carried."""

    name: str
    edits: tuple[Edit, ...]  # of its spec
    entries: tuple[Entry, ...]

    @property
    def carried(self) -> list[Edit]:
        return [edit for e in self.entries if e.fate is not Fate.CONFLICT for edit in e.new]

    @property
    def has_work(self) -> bool:
        """Whether a person has decided any of it."""
        return any(entry.fate in (Fate.RESOLVED, Fate.DROPPED) for entry in self.entries)

    def over(self, start: Workspace) -> Workspace:
        result = start.copy()
        result.make(self.carried)
        return result


def stacked(release: Source, layers: Sequence[Layer]) -> list[Workspace]:
    """The release, and then what each layer makes of it."""
    result = [Workspace(release)]
    for layer in layers:
        result.append(layer.over(result[-1]))
    return result


def given_up(patch: Patch) -> list[Entry]:
    """Upstream's side of every edit."""
    firsts = (steps_of(edit)[0] for edit in patch.edits)
    return [
        Entry(Fate.DROPPED, (index,), (edit,), Address(step.file, step.scope), ())
        for index, (edit, step) in enumerate(zip(patch.edits, firsts, strict=True))
    ]


def without(layer: Layer, indexes: Collection[int], start: Workspace) -> Layer:
    """The layer with upstream's side of these edits, on a `start` that may have changed.

    An edit that has lost what it built on becomes a conflict.
    """
    start, entries = start.copy(), []
    for entry in layer.entries:
        if any(index in indexes for index in entry.indexes):
            entry = _dropped(entry)
        elif entry.fate is not Fate.CONFLICT:
            if (end := start.after(entry.new)) is None:
                entry = _lost(layer, entry)
            else:
                is_made = any(end.file(p).data != start.file(p).data for p in files_of(entry.new))
                entry = replace(entry, fate=Fate.FITS) if is_made and not entry.writes else entry
                start = end
        entries.append(entry)
    return replace(layer, entries=tuple(entries))


def without_outlived(layer: Layer, pins: Sequence[Source]) -> Layer:
    """The layer without the conflicts of edits that every one of these releases has already."""

    def is_outlived(entry: Entry) -> bool:
        attempts = [a for pin in pins for a in Workspace(pin).make(entry.old)]
        has_it = (attempt.trail and not (attempt.conflict or attempt.files) for attempt in attempts)
        return bool(attempts) and all(has_it)

    entries = (
        replace(_dropped(e), fate=Fate.UPSTREAM)
        if e.fate is Fate.CONFLICT and is_outlived(e)
        else e
        for e in layer.entries
    )
    return replace(layer, entries=tuple(entries))


def _dropped(entry: Entry) -> Entry:
    return Entry(Fate.DROPPED, entry.indexes, entry.old, entry.origin, ())


def _lost(layer: Layer, entry: Entry) -> Entry:
    if entry.fate is Fate.RESOLVED:
        raise RefusalError(
            f"what you wrote for {layer.name} in {entry.origin} builds on code that would go",
            f"Undo that in the work tree, or give {layer.name} to --theirs or --park as well.",
        )
    return entry.refused(MisplacedError("it builds on an edit that has been given up"))


def revised(layer: Layer, start: Workspace, wanted: Files, settled: Collection[Dispute]) -> Layer:
    """The layer that turns `start` into `wanted`, where a person has settled these disputes."""
    indexes = {index for dispute in settled for index in dispute.indexes}
    closed = [entry for entry in layer.entries if indexes.intersection(entry.indexes)]
    live = [e for e in layer.entries if e.fate is not Fate.CONFLICT and e.new]
    made = layer.over(start)
    wanted = {p: made.file(p).data for e in closed for p in files_of(e.old)} | dict(wanted)
    wanted = with_linked_files(wanted, [entry.new for entry in live], start)
    concerned = [
        e for e in layer.entries if e in closed or (e in live and files_of(e.new) & wanted.keys())
    ]
    kept, steps = _serving(concerned, closed, start, wanted)
    homes = {
        entry: {(d.path, d.scope) for d in settled if set(d.indexes) & set(entry.indexes)}
        | {(step.file, step.scope) for edit in entry.new for step in steps_of(edit)}
        for entry in concerned
        if entry not in kept
    }
    places, shares = {(step.file, step.scope) for step in steps}, _shares(steps, homes)

    def arranged(own: Mapping[Entry | None, Sequence[Step]]) -> Layer:
        entries = []
        for entry in layer.entries:
            if entry in homes:
                is_dropped = not (shares.get(entry) or homes[entry] & places)
                fate = Fate.DROPPED if is_dropped else Fate.RESOLVED
                entry = replace(_dropped(entry), fate=fate, steps=tuple(own.get(entry, ())))
            elif entry in closed:
                entry = Entry(Fate.RESOLVED, entry.indexes, entry.old, entry.origin)
            entries += [entry] * bool(entry.old or entry.steps)
        entries += (
            Entry(Fate.RESOLVED, (), (), Address(step.file, step.scope), (step,))
            for step in own.get(None, ())
        )
        return replace(layer, entries=tuple(entries))

    result = start.after((in_place := arranged(shares)).carried)
    is_right = result and all(result.file(path).data == data for path, data in wanted.items())
    return in_place if is_right else arranged({None: steps})


def _serving(
    entries: Sequence[Entry], closed: Sequence[Entry], start: Workspace, wanted: Files
) -> tuple[list[Entry], tuple[Step, ...]]:
    """The entries that stay, each as a whole, and the steps that must follow them."""
    owners = [entry for entry in entries for _ in entry.new]
    edits = [edit for entry in entries for edit in entry.new]
    revision = revise(edits, source_of(start), wanted)
    attempts = start.copy().make([edits[index] for index in revision.kept])
    # An edit in conflict that changes nothing only looked present.
    idle = {i for i, a in zip(revision.kept, attempts, strict=True) if not a.is_pending}
    broken = [
        e for i, e in enumerate(owners) if i not in revision.kept or (i in idle and e in closed)
    ]
    whole = [entry for entry in entries if entry not in broken]
    if any(owners[index] in broken for index in revision.kept):
        return _serving(whole, closed, start, wanted)
    return whole, revision.steps


def _shares(
    steps: Sequence[Step], homes: Mapping[Entry, Collection[tuple[str, str]]]
) -> dict[Entry | None, list[Step]]:
    """Each step under the entry whose place it takes, or None if it is new."""
    places = {(step.file, step.scope) for step in steps}
    homeless = [entry for entry in homes if not places.intersection(homes[entry])]
    moved = homeless[0] if len(homeless) == 1 else None
    shares: dict[Entry | None, list[Step]] = {}
    for step in steps:
        entry = next((entry for entry in homes if (step.file, step.scope) in homes[entry]), moved)
        shares.setdefault(entry, []).append(step)
    return shares
