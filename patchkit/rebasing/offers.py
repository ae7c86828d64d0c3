"""The files that a rebase hands to a person, and the edits that give their resolution."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from patchkit.capturing.revise import Files
from patchkit.edits.file import File
from patchkit.edits.workspace import Workspace
from patchkit.errors import RefusalError
from patchkit.merging.rows import is_clean, merge_rows, merged
from patchkit.rebasing.bundles import bundles
from patchkit.rebasing.disputes import disputes_in
from patchkit.rebasing.entries import Entry, Fate, rewritten
from patchkit.rebasing.markers import as_resolved, with_sides
from patchkit.rebasing.patch import Carrier, with_old_removals
from patchkit.rebasing.regions import regions_of


class Offer(Struct, frozen=True):
    """A file for a person to resolve."""

    path: str
    marked: bytes
    ours: bytes  # with the patch's side of every conflict
    may_vanish: bool  # one side has no such file
    indexes: tuple[int, ...]  # the edits that clash in it
    row: int = 1  # of the first marker that is left


def offers(carrier: Carrier, entries: Sequence[Entry], upstream: str) -> Iterator[Offer]:
    """Each file with the patch's conflicts, and with all of the patch that was carried."""
    new = carrier.result(entries)
    disputes = list(disputes_in(carrier.patch.name, regions_of(carrier, entries, new), new))
    for path in dict.fromkeys(dispute.path for dispute in disputes):
        file, own = new.file(path), [dispute for dispute in disputes if dispute.path == path]
        yield Offer(
            path,
            with_sides(file, own, lambda dispute: dispute.marked(upstream)),
            with_sides(file, own, lambda dispute: dispute.ours),
            any(dispute.may_vanish for dispute in own),
            tuple(sorted({index for dispute in own for index in dispute.indexes})),
        )


def resolved(
    carrier: Carrier, entries: Sequence[Entry], offered: Sequence[Offer], files: Files
) -> list[Entry]:
    """Files that were not offered go with the last that were: the code may be there now."""
    added, entries = files.keys() - {offer.path for offer in offered}, list(entries)
    carried = carrier.result(entries)
    files = {**files, **{path: _with_carried(files[path], carried, path) for path in added}}
    for group in (groups := _linked(offered)):
        paths = {offer.path for offer in group} | (added if group is groups[-1] else set())
        wanted = {path: as_resolved(files[path], carrier.new.file(path)) for path in paths}
        unwanted = {offer.path: offer.ours for offer in group}
        settled = [e for e in entries if any(e.indexes[0] in offer.indexes for offer in group)]
        if confirmed := _confirmed(carrier, entries, settled, wanted):
            entries = confirmed
            continue
        fates = Fate.RESOLVED, Fate.DROPPED
        found = rewritten(entries, settled, carrier.base, carrier.new, wanted, unwanted, fates)
        if found is None:
            raise RefusalError(
                f"no edits of {carrier.patch.name} were found that give {min(paths)} as resolved",
                "Resolve it in another way, or --abort and edit the spec.",
            )
        entries = [e if e in entries else with_old_removals(e, carrier.new) for e in found]
    return entries


def _with_carried(data: bytes | None, carried: Workspace, path: str) -> bytes | None:
    """A file that a person has copied from the release, with what the patches do to it."""
    original, patched = carried.original(path), carried.file(path)
    if patched.data in (original.data, data):
        return data
    if data is not None and original.exists and patched.exists:
        theirs = File(path, as_resolved(data, original)).document
        pieces = merge_rows(original.document.text, patched.document.text, theirs.text)
        if is_clean(pieces):
            return merged(theirs, pieces).encode()
    raise RefusalError(
        f"your change to {path} meets one that a patch makes there",
        "Copy your work out and --abort. `patchkit upgrade` has a work tree with both.",
    )


def _confirmed(
    carrier: Carrier, entries: Sequence[Entry], settled: Sequence[Entry], wanted: Files
) -> list[Entry] | None:
    """The entries with their old edits, if a person has put the code just where those would."""
    kept = [replace(e, fate=Fate.RESOLVED, error=None) if e in settled else e for e in entries]
    result = carrier.new.copy()
    for entry in (entry for entry in kept if entry.fate is not Fate.CONFLICT):
        attempts = result.make(entry.new)
        if entry.fate is Fate.RESOLVED and not all(attempt.is_pending for attempt in attempts):
            return None
    return kept if all(result.file(path).data == data for path, data in wanted.items()) else None


def _linked(offered: Sequence[Offer]) -> list[list[Offer]]:
    """Those that share an edit go together. The last offer is in the last group."""
    groups = sorted(bundles([set(offer.indexes) for offer in offered]), key=max)
    return [[offered[index] for index in group] for group in groups]
