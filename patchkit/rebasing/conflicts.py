"""What a person has to resolve: files with markers, and the edits that give their resolution."""

import warnings
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from patchkit.capturing.revise import Files
from patchkit.edits.file import File
from patchkit.errors import RefusalError
from patchkit.merging.excerpts import apart, merge
from patchkit.merging.follow import Address
from patchkit.merging.rows import Clash, Piece, is_clean, merged
from patchkit.placement.excerpt import Excerpt
from patchkit.rebasing.entries import Entry, Fate, rewritten
from patchkit.rebasing.patch import Carrier, with_old_removals
from patchkit.source import is_python
from patchkit.spec.model import ReplaceText, Step
from patchkit.syntax.lexer import UnreadableError


class Offer(Struct, frozen=True):
    """A file for a person to resolve."""

    path: str
    marked: bytes
    ours: bytes  # with the patch's side of every conflict
    may_vanish: bool  # one side has no such file
    indexes: tuple[int, ...]  # the edits that clash in it
    row: int = 1  # of the first marker that is left


def offers(carrier: Carrier, entries: Sequence[Entry], labels: tuple[str, str]) -> Iterator[Offer]:
    """The edits that were carried count as made on all three sides, so only the rest is marked."""
    stuck = [index for entry in entries if entry.fate is Fate.CONFLICT for index in entry.indexes]
    edits, base, ours = carrier.patch.edits, carrier.base.copy(), carrier.base.copy()
    base.make([edit for index, edit in enumerate(edits) if index not in stuck], carrier.guide)
    ours.make(edits, carrier.guide)
    new, steps = carrier.result(entries), dict[str, list[tuple[int, Step]]]()
    for index in stuck:
        for step in carrier.on_base[index].steps:
            address = carrier.follower.follow(Address(step.file, step.scope))
            path = address.file if address else carrier.follower.file(step.file) or step.file
            steps.setdefault(path, []).append((index, step))
    for path, own in steps.items():
        theirs, found = new.file(path), dict[Address, list[Piece]]()
        for _, step in own:
            old = Address(step.file, step.scope)
            while (old.scope and (carrier.follower.follow(old) or old.outer).file != path) or (
                old.scope and not carrier.follower.follow(old)
            ):
                old = old.outer
            now = carrier.follower.follow(old) or Address(path)
            found[old] = found.get(old) or _pieces(
                step, (old.scope, now.scope), base.file(old.file), ours.file(old.file), theirs
            )
        pieces = apart(
            p
            for old in found
            if not any(old.is_within(other) for other in found)
            for p in found[old]
        )
        texts = (merged(theirs.document, pieces, side).encode() for side in (labels, None))
        may_vanish = not (theirs.exists and ours.file(own[0][1].file).exists)
        yield Offer(
            path, next(texts), next(texts), may_vanish, tuple(dict.fromkeys(i for i, _ in own))
        )


def _pieces(
    step: Step, scopes: tuple[str, str], base: File, ours: File, theirs: File
) -> list[Piece]:
    """At least one is a clash, so that a person sees the change even if it would merge."""
    whole = Clash(0, len(theirs.document.text), ours.document.text)
    if not (base.exists and ours.exists and theirs.data):
        return [whole]
    for is_code in (True, False)[isinstance(step, ReplaceText) or not is_python(base.path) :]:
        with suppress(UnreadableError):
            was, mine, now = (
                Excerpt.of(file.document, scope, is_code)
                for file, scope in zip((base, ours, theirs), (scopes[0], *scopes), strict=True)
            )
            pieces = merge(was, mine if mine.span else was.after(ours.document), now)
            if not is_clean(pieces):
                return pieces
            ends = [side.offset(index) for side in (now, mine) for index in (0, len(side.span))]
            everything = Clash(ends[0], ends[1], ours.document.text[ends[2] : ends[3]])
            return [Clash(piece.start, piece.end, piece.text) for piece in pieces] or [everything]
    return [whole]


def resolved(
    carrier: Carrier, entries: Sequence[Entry], offered: Sequence[Offer], files: Files
) -> list[Entry]:
    """Files that were not offered go with the last that were: the code may be there now."""
    added, entries = files.keys() - {offer.path for offer in offered}, list(entries)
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
    """Those that share an edit go together."""
    groups: list[list[Offer]] = []
    for offer in offered:
        met = [g for g in groups if any(set(offer.indexes) & set(other.indexes) for other in g)]
        groups = [group for group in groups if group not in met]
        groups.append([*(other for group in met for other in group), offer])
    return groups


def as_resolved(data: bytes | None, theirs: File) -> bytes | None:
    """Without what an editor has done to the line ends or the start, which no edit could carry."""
    if data is None:
        return None
    if theirs.data and b"\r" not in theirs.data:
        data = data.replace(b"\r\n", b"\n")
    if theirs.data and not theirs.data.startswith(BOM_UTF8):
        data = data.removeprefix(BOM_UTF8)
    # A slip would otherwise be written into the spec, and the work tree removed.
    if is_python(theirs.path) and (fault := _fault(data)) and not _fault(theirs.data or b""):
        message = f"{theirs.path}, as resolved, does not compile: {fault}"
        raise RefusalError(message, "Correct it in the work tree, and --continue again.")
    return data


def _fault(code: bytes) -> Exception | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(code, "", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError) as error:
        return error
    return None
