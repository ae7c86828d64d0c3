"""Carrying one patch from the base to the new release."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from patchkit.capturing.revise import Files
from patchkit.edits.file import File
from patchkit.edits.workspace import Attempt, Workspace
from patchkit.errors import RefusalError
from patchkit.rebasing.entries import Entry, Fate, after, rewritten
from patchkit.rebasing.follow import Follower
from patchkit.rebasing.hunk import Hunk, with_markers
from patchkit.rebasing.resolution import as_resolved
from patchkit.rebasing.scope import ScopeCarrier, address_of
from patchkit.source import is_python
from patchkit.spec.model import Add, Patch, Replace, Step
from patchkit.syntax.lexer import UnreadableError, words
from patchkit.syntax.members import import_statements
from patchkit.syntax.scopes import module_scope


class Offer(Struct, frozen=True):
    """A file for a person to resolve."""

    path: str
    marked: bytes
    ours: bytes  # with the patch's side of every conflict
    may_vanish: bool  # one side has no such file
    indexes: tuple[int, ...]  # the edits that clash in it
    row: int = 1  # of the first marker that is left


class Carrier:
    """Lays the patch over `base`, and as much of it as can be carried over `new`."""

    def __init__(self, patch: Patch, base: Workspace, new: Workspace, follower: Follower) -> None:
        self.patch, self.entries = patch, list[Entry]()
        self._base, self._new, self._follower = base, new, follower
        self._base_at_start, self._new_at_start = base.copy(), new.copy()
        self._clashes: dict[str, list[tuple[Entry, Hunk]]] = {}
        self._doubtful: set[str] = set()  # files with a clash that only a person can decide

    def carry(self) -> None:
        running, on_base = self._base.copy(), []
        for edit in self.patch.edits:
            on_base.append(running.attempt(edit))
            running.keep(on_base[-1])
        for _, group in groupby(range(len(on_base)), lambda i: address_of(on_base[i].steps[0])):
            self._carry_scope({index: on_base[index] for index in group})
        for path in [path for path in self._clashes if path not in self._doubtful]:
            self._merge_by_rows(path)

    def offers(self, labels: tuple[str, str]) -> Iterator[Offer]:
        for path, clashes in self._clashes.items():
            entries, hunks = zip(*clashes, strict=True)
            start, origin = self._base_at_start, hunks[0].base.path
            ours = after([edit for entry in entries for edit in entry.old], start) or self._base
            whole = Hunk(start.file(origin), ours.file(origin), "", None, False)
            theirs = self._new.file(path)
            texts = with_markers(hunks, whole, theirs, labels)
            indexes = tuple(index for entry in entries for index in entry.indexes)
            yield Offer(path, *texts, not (theirs.exists and whole.ours.exists), indexes)

    def resolve(self, offers: Sequence[Offer], resolved: Files) -> None:
        """Files that were not offered go with the last that were: the code may be there now."""
        added = resolved.keys() - {offer.path for offer in offers}
        for group in (groups := _linked(offers)):
            paths = {offer.path for offer in group} | (added if group is groups[-1] else set())
            wanted = {path: as_resolved(resolved[path], self._new.file(path)) for path in paths}
            indexes = {index for offer in group for index in offer.indexes}
            unwanted = {offer.path: offer.ours for offer in group}
            if not self._settle(indexes, wanted, unwanted, (Fate.RESOLVED, Fate.DROPPED)):
                raise RefusalError(
                    f"no edits of {self.patch.name} were found that give {min(paths)} as resolved",
                    "Resolve it in another way, or --abort and edit the spec.",
                )

    def _settle(
        self, indexes: Collection[int], wanted: Files, unwanted: Files, fates: tuple[Fate, Fate]
    ) -> bool:
        """End the conflicts of these edits, if steps can be found that give the wanted files."""
        open_ = [e for e in self.entries if e.fate is Fate.CONFLICT and e.indexes[0] not in indexes]
        rest = [entry for entry in self.entries if entry not in open_]
        entries = rewritten(rest, self._base_at_start, self._new_at_start, wanted, unwanted, fates)
        if entries is None:
            return False
        self.entries = [e if e in rest else self._with_old_removals(e) for e in entries]
        self._keep(self.entries, self._new_at_start)
        for entry in open_:
            place = sum(other.indexes[0] < entry.indexes[0] for other in self.entries)
            self.entries.insert(place, entry)
        return True

    def _with_old_removals(self, entry: Entry) -> Entry:
        """Removing what is not there fits any release, so it could not be one of two forms."""
        attempts = [self._new_at_start.attempt(edit) for edit in entry.old]
        if entry.steps is None or any(a.conflict or a.is_pending for a in attempts):
            return entry
        old = (step for attempt in attempts for step in attempt.steps)
        return replace(entry, steps=(*old, *entry.steps))

    def _carry_scope(self, on_base: Mapping[int, Attempt]) -> None:
        carrier = ScopeCarrier(self.patch, on_base, self._base, self._new, self._follower)
        if entries := carrier.entries():
            entries = [self._with_imports(self._with_old_removals(entry)) for entry in entries]
            self._keep(entries, self._new)
        else:
            entry, hunks = carrier.clash()
            entries = [entry]
            for hunk in hunks:
                origin = hunk.base.path
                path = hunk.address.file if hunk.address else self._follower.file(origin) or origin
                self._clashes.setdefault(path, []).append((entry, hunk))
                if carrier.is_doubtful or len(hunks) > 1:
                    self._doubtful.add(path)
        for attempt in on_base.values():
            self._base.keep(attempt)
        self.entries += entries

    def _merge_by_rows(self, path: str) -> None:
        """Where functions were cut up or joined, the rows around a change may be as they were."""
        entries, hunks = zip(*self._clashes[path], strict=True)
        origin = hunks[0].base.path
        whole = Hunk(self._base_at_start.file(origin), self._base.file(origin), "", None, False)
        texts = whole.by_rows(theirs := self._new_at_start.file(path))
        if texts and all(h.base.path == origin and not h.is_missed_in(theirs) for h in hunks):
            indexes = {index for entry in entries for index in entry.indexes}
            if self._settle(indexes, {path: texts.with_ours}, {}, (Fate.MERGED, Fate.MERGED)):
                del self._clashes[path]

    def _with_imports(self, entry: Entry) -> Entry:
        """Code that left its file needs the imports at its new place that it had at the old."""
        origin = entry.origin.file
        if not entry.steps or not entry.writes or (path := entry.steps[0].file) == origin:
            return entry
        if self._follower.file(origin) not in (origin, None) or not is_python(path):
            return entry
        patched = after(self.patch.edits, self._base_at_start) or self._base
        adds = _missing_imports(entry.steps, patched.file(origin), self._new.file(path))
        return replace(entry, steps=(*entry.steps, *adds))

    def _keep(self, entries: Sequence[Entry], start: Workspace) -> None:
        if result := after([edit for entry in entries for edit in entry.new], start):
            self._new.files.update(result.files)


def _linked(offers: Sequence[Offer]) -> list[list[Offer]]:
    """Those that share an edit go together."""
    groups: list[list[Offer]] = []
    for offer in offers:
        met = [g for g in groups if any(set(offer.indexes) & set(other.indexes) for other in g)]
        groups = [group for group in groups if group not in met]
        groups.append([*(other for group in met for other in group), offer])
    return groups


def _missing_imports(steps: Sequence[Step], old: File, new: File) -> Iterator[Add]:
    written = (s.after if isinstance(s, Replace) else getattr(s, "code", "") for s in steps)
    with suppress(UnreadableError):
        missing = {word for code in written for word in words(code)} - set(words(new.document.text))
        for names in import_statements(old.document, module_scope(old.document)).values():
            for name in names:
                if name.binds in missing and not name.module.startswith("."):
                    yield Add(file=new.path, code=name.code)
