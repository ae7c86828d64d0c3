"""Carrying one patch from the base to the new release."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from patchkit.author.rebase.entries import Entry, Fate, after, rewritten
from patchkit.author.rebase.follow import Address, Follower
from patchkit.author.rebase.hunk import Hunk, with_markers
from patchkit.author.rebase.resolution import as_resolved
from patchkit.author.revise import Files, files_of
from patchkit.edits.file import File
from patchkit.edits.outcome import Cause
from patchkit.edits.workspace import Attempt, Workspace
from patchkit.errors import RefusalError
from patchkit.source import is_python
from patchkit.spec.model import Add, Either, Patch, Replace, ReplaceText, Step
from patchkit.syntax.lexer import UnreadableError, words
from patchkit.syntax.members import import_lines
from patchkit.syntax.scopes import all_scopes, module_scope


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

    def carry(self) -> None:
        """Edits to one scope go together: if one needs merging, the anchors of the rest may lie."""
        running, on_base = self._base.copy(), []
        for edit in self.patch.edits:
            on_base.append(running.attempt(edit))
            running.keep(on_base[-1])
        for address, group in groupby(range(len(on_base)), lambda i: _address(on_base[i].steps[0])):
            self._carry_scope(address, {index: on_base[index] for index in group})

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
            self._resolve(group, {p: as_resolved(resolved[p], self._new.file(p)) for p in paths})
        self._keep(self.entries, self._new_at_start)

    def _resolve(self, offers: Sequence[Offer], wanted: Files) -> None:
        indexes = {index for offer in offers for index in offer.indexes}
        open_ = [e for e in self.entries if e.fate is Fate.CONFLICT and e.indexes[0] not in indexes]
        entries = rewritten(
            [entry for entry in self.entries if entry not in open_],
            self._base_at_start,
            self._new_at_start,
            wanted,
            {offer.path: offer.ours for offer in offers},
            (Fate.RESOLVED, Fate.DROPPED),
        )
        if entries is None:
            raise RefusalError(
                f"no edits of {self.patch.name} were found that give {offers[0].path} as resolved",
                "Resolve it in another way, or --abort and edit the spec.",
            )
        self.entries = [e if e in self.entries else self._with_old_removals(e) for e in entries]
        for entry in open_:
            place = sum(other.indexes[0] < entry.indexes[0] for other in self.entries)
            self.entries.insert(place, entry)

    def _with_old_removals(self, entry: Entry) -> Entry:
        """Removing what is not there fits any release, so it could not be one of two forms."""
        attempts = [self._new_at_start.attempt(edit) for edit in entry.old]
        if any(attempt.conflict or attempt.is_pending for attempt in attempts):
            return entry
        old = (step for attempt in attempts for step in attempt.steps)
        return replace(entry, steps=(*old, *(entry.steps or ())))

    def _carry_scope(self, old: Address, on_base: dict[int, Attempt]) -> None:
        base = self._base.copy()
        for attempt in on_base.values():
            self._base.keep(attempt)
        steps = [step for attempt in on_base.values() for step in attempt.steps]
        hunk = Hunk(
            base.file(old.file),
            self._base.file(old.file),
            old.scope if all(step.scope == old.scope for step in steps) else "",
            self._follower.follow(old),
            all(isinstance(step, ReplaceText) for step in steps),
        )
        entries = self._carried(on_base, hunk, base)
        if entries is None and (
            not hunk.address or hunk.has_left(self._new.file(hunk.address.file))
        ):
            found = self._in_heirs(on_base, hunk, base)
            entries = found[0] if len(found) == 1 else None
        elif entries and any(entry.fate is Fate.MERGED for entry in entries):
            # If the code also stands unchanged in a new function, either could be the one meant.
            found = self._in_heirs(on_base, hunk, base)
            if any(all(entry.fate is Fate.MOVED for entry in other) for other in found):
                entries = None
        if entries is None or self._has_outlived_removal(hunk):
            entries = [self._clash(on_base, hunk, base)]
        entries = [self._with_imports(entry, old.file) for entry in entries]
        self._keep([entry for entry in entries if entry.fate is not Fate.CONFLICT], self._new)
        self.entries += entries

    def _has_outlived_removal(self, hunk: Hunk) -> bool:
        """Whether a file or definition that we remove seems gone, but has only moved."""
        path = hunk.base.path
        if not hunk.ours.exists:
            return hunk.base.exists and self._follower.file(path) not in (path, None)
        with suppress(UnreadableError):
            kept = all_scopes(hunk.ours.document) if is_python(path) else {}
            for scope in all_scopes(hunk.base.document).keys() - kept.keys() if kept else ():
                old = Address(path, scope)
                now, parent = self._follower.follow(old), self._follower.follow(old.outer)
                if now and now.scope not in kept and (now.name, now.outer) != (old.name, parent):
                    return True
        return False

    def _in_heirs(
        self, on_base: dict[int, Attempt], hunk: Hunk, base: Workspace
    ) -> list[list[Entry]]:
        """The edits as carried into each new function that has their code."""
        heirs = self._follower.heirs(Address(hunk.base.path, hunk.scope)) if hunk.scope else ()
        tried = (
            self._carried(on_base, moved, base)
            for heir in heirs
            if (moved := replace(hunk, address=heir)).is_in(self._new.file(heir.file))
        )
        return [entries for entries in tried if entries]

    def _carried(
        self, on_base: dict[int, Attempt], hunk: Hunk, base: Workspace
    ) -> list[Entry] | None:
        trial = self._new.copy()
        tries = [self._try(index, attempt, hunk, trial) for index, attempt in on_base.items()]
        entries = [entry for entry, _ in tries]
        if all(entry.fate is not Fate.CONFLICT for entry in entries):
            return entries
        files = {step.file for attempt in on_base.values() for step in attempt.steps}
        if hunk.address is None or len(files) > 1 or any(_has_twin(tried) for _, tried in tries):
            return None
        if not (texts := hunk.carried(self._new.file(path := hunk.address.file))):
            return None
        fates = Fate.MERGED, Fate.UPSTREAM
        return rewritten(entries, base, self._new, {path: texts[0]}, {path: texts[1]}, fates)

    def _try(
        self, index: int, on_base: Attempt, hunk: Hunk, trial: Workspace
    ) -> tuple[Entry, Attempt]:
        """The edit as it is, or else at the new address of its code."""
        edit = self.patch.edits[index]
        entry = Entry(Fate.FITS, (index,), (edit,), _address(on_base.steps[0]))
        attempt = trial.attempt(edit)
        if attempt.conflict and on_base.conflict:
            place = f"{self.patch.spec_path}:{self.patch.line_of(index)}"
            raise RefusalError(
                f"{place} fits neither the new release nor the base: {on_base.conflict.message}",
                "Give --base a release that the patch applies to.",
            )
        steps = tuple(self._followed(step, hunk) for step in on_base.steps if attempt.conflict)
        if steps and steps != on_base.steps:
            entry = replace(entry, fate=Fate.MOVED, steps=steps)
            attempt = trial.attempt(Either((steps,)))
        trial.keep(attempt)
        if attempt.conflict or not attempt.is_pending:
            entry = replace(entry, fate=Fate.CONFLICT if attempt.conflict else Fate.UPSTREAM)
        return entry, attempt

    def _followed(self, step: Step, hunk: Hunk) -> Step:
        is_hunks = _address(step) == Address(hunk.base.path, hunk.scope)
        address = hunk.address if is_hunks else self._follower.follow(_address(step))
        return replace(step, file=address.file, scope=address.scope) if address else step

    def _clash(self, on_base: dict[int, Attempt], hunk: Hunk, base: Workspace) -> Entry:
        """Every file that these edits change is offered, since all of them will be rewritten."""
        steps = [step for attempt in on_base.values() for step in attempt.steps]
        edits = tuple(self.patch.edits[index] for index in on_base)
        entry = Entry(Fate.CONFLICT, tuple(on_base), edits, _address(steps[0]))
        others = (
            Hunk(base.file(path), self._base.file(path), "", None, False)
            for path in sorted(files_of(steps) - {hunk.base.path})
        )
        for each in (hunk, *others):
            origin = each.base.path
            path = each.address.file if each.address else self._follower.file(origin) or origin
            self._clashes.setdefault(path, []).append((entry, each))
        return entry

    def _with_imports(self, entry: Entry, origin: str) -> Entry:
        """Code that left its file needs the imports at its new place that it had at the old."""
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


def _address(step: Step) -> Address:
    return Address(step.file, step.scope)


def _missing_imports(steps: Sequence[Step], old: File, new: File) -> Iterator[Add]:
    written = (s.after if isinstance(s, Replace) else getattr(s, "code", "") for s in steps)
    with suppress(UnreadableError):
        missing = {word for code in written for word in words(code)} - set(words(new.document.text))
        for names in import_lines(old.document, module_scope(old.document)).values():
            for name in names:
                if name.binds in missing and not name.module.startswith("."):
                    yield Add(file=new.path, code=name.code)


def _has_twin(attempt: Attempt) -> bool:
    """Whether upstream has code of its own where we add ours. A merge would leave both."""
    cause = attempt.conflict.cause if attempt.conflict else None
    return cause is Cause.DUPLICATE or (cause is Cause.DIFFERS and isinstance(attempt.failed, Add))
