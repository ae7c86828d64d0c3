"""Which steps take the place of which edits."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from patchkit.capturing.revise import Files, files_of, revise, with_linked_files
from patchkit.compat import StrEnum
from patchkit.edits.workspace import Workspace
from patchkit.merging.release import Address
from patchkit.placement.comparison import MisplacedError
from patchkit.source import MemorySource, Source
from patchkit.spec.model import Edit, Step


class Fate(StrEnum):
    """What became of an edit, from the least to the most that a reviewer has to look at."""

    UPSTREAM = "upstream"  # the new release has the change
    FITS = "fits"
    MOVED = "moved"  # the same edit, in another file or scope
    MERGED = "merged"
    DROPPED = "dropped"  # a person chose upstream's side
    RESOLVED = "resolved"  # by a person
    CONFLICT = "conflict"


class Entry(Struct, frozen=True):
    fate: Fate
    indexes: tuple[int, ...]  # into `Patch.edits`
    old: tuple[Edit, ...]
    origin: Address  # in the base
    steps: tuple[Step, ...] | None = None  # None while the old edits stand
    error: MisplacedError | None = None  # for a conflict

    def refused(self, error: MisplacedError) -> "Entry":
        return replace(self, fate=Fate.CONFLICT, steps=None, error=error)

    @property
    def reason(self) -> str:
        return str(self.error or "")

    @property
    def new(self) -> tuple[Edit, ...]:
        return self.old if self.steps is None else self.steps

    @property
    def writes(self) -> bool:
        return self.fate not in (Fate.UPSTREAM, Fate.DROPPED)


def source_of(workspace: Workspace) -> Source:
    return MemorySource({path: f.data for path, f in workspace.files.items()}, workspace.source)


def rewritten(
    entries: Sequence[Entry],
    unfit: Sequence[Entry],
    base: Workspace,
    new: Workspace,
    wanted: Files,
    unwanted: Files,
    fates: tuple[Fate, Fate],
) -> list[Entry] | None:
    """Entries that turn `new` into `wanted`, with captured steps in place of the `unfit` ones.

    An edit that has nothing left to do still needs a form for this release: one that is present
    in `wanted` and not in `unwanted`. `fates` is for a new entry that writes, and for such a one.
    """
    stuck = [entry for entry in entries if entry.fate is Fate.CONFLICT and entry not in unfit]
    entries = [entry for entry in entries if entry not in stuck]
    wanted = with_linked_files(wanted, [e.new for e in entries if e.fate is not Fate.CONFLICT], new)
    concerned = [e for e in entries if e.fate is Fate.CONFLICT or files_of(e.new) & wanted.keys()]
    for keeps in (True, False):
        offered = [e for e in concerned if keeps and e.fate is not Fate.CONFLICT]
        kept, steps = _revised(offered, source_of(new), wanted)
        fate = fates[0] if steps else fates[1]
        if not steps:
            steps = _revised(kept, MemorySource(unwanted, source_of(new)), wanted)[1]
        gone = [entry for entry in concerned if entry not in kept]
        for order in _orders(entries, gone, fate, steps, new) if steps and gone else ():
            if _gives(order, new, wanted) and _keeps_meaning(order, entries, base):
                for entry in stuck:
                    order.insert(sum(e.indexes[0] < entry.indexes[0] for e in order), entry)
                return order
    return None


def _revised(
    entries: Sequence[Entry], start: Source, wanted: Files
) -> tuple[list[Entry], tuple[Step, ...]]:
    """An entry stays only as a whole."""
    owners = [entry for entry in entries for _ in entry.new]
    revision = revise([edit for entry in entries for edit in entry.new], start, wanted)
    broken = [entry for index, entry in enumerate(owners) if index not in revision.kept]
    whole = [entry for entry in entries if entry not in broken]
    if any(owners[index] in broken for index in revision.kept):
        return _revised(whole, start, wanted)
    return whole, revision.steps


def _orders(
    entries: Sequence[Entry],
    gone: Sequence[Entry],
    fate: Fate,
    steps: tuple[Step, ...],
    new: Workspace,
) -> Iterator[list[Entry]]:
    """Each entry with the steps in its own scope. Else one for all, in place or at the end."""
    own = {e.indexes: tuple(s for s in steps if Address(s.file, s.scope) == e.origin) for e in gone}
    # An old edit that would still be made could not be told from its new form, if it stood alone.
    is_made = any(a.is_pending for e in gone for a in new.copy().make(e.old)[:1])
    if all(own.values()) and sum(map(len, own.values())) == len(steps) and not is_made:
        yield [
            replace(e, fate=fate, error=None, steps=own[e.indexes]) if e in gone else e
            for e in entries
        ]
    indexes = tuple(index for entry in gone for index in entry.indexes)
    old = tuple(edit for entry in gone for edit in entry.old)
    joined = Entry(fate, indexes, old, gone[0].origin, steps)
    rest, place = [entry for entry in entries if entry not in gone], entries.index(gone[0])
    yield [*rest[:place], joined, *rest[place:]]
    yield [*rest, joined]


def _gives(entries: Sequence[Entry], start: Workspace, wanted: Files) -> bool:
    result = start.after([edit for entry in entries for edit in entry.new])
    return result is not None and all(result.file(p).data == data for p, data in wanted.items())


def _keeps_meaning(order: Sequence[Entry], entries: Sequence[Entry], base: Workspace) -> bool:
    """Whether the old edits do the same to the base in this order as in their own."""
    edits = [[edit for entry in group for edit in entry.old] for group in (order, entries)]
    now, was = (base.after(group) for group in edits)
    if was is None or now is None:
        return was is None
    return all(now.file(path).data == was.file(path).data for path in files_of(edits[0]))
