"""Carrying one patch from the base to the new release."""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby

from msgspec.structs import replace

from patchkit.capturing.revise import files_of
from patchkit.edits.file import File
from patchkit.edits.guide import Guide
from patchkit.edits.result import Place
from patchkit.edits.sites import place_at, place_of_scope
from patchkit.edits.together import judged
from patchkit.edits.workspace import Attempt, Workspace
from patchkit.errors import RefusalError
from patchkit.merging.follow import Follower
from patchkit.merging.release import Address
from patchkit.parallel import parallel_map
from patchkit.placement.comparison import ChangedError, MisplacedError
from patchkit.rebasing.bundles import Bundle, bundles
from patchkit.rebasing.edit import MergedEdit, Merger
from patchkit.rebasing.entries import Entry, Fate, rewritten
from patchkit.rebasing.imports import missing_imports, with_moved_modules
from patchkit.rebasing.rows import merge_file, unmerged
from patchkit.rebasing.whole_patch import WholePatch
from patchkit.source import is_python
from patchkit.spec.model import Either, Patch, Replace
from patchkit.syntax.lexer import UnreadableError, comments
from patchkit.syntax.scopes import find_scopes, same_code

_MERGED = Fate.MERGED, Fate.UPSTREAM
_LOST = ""  # stands for every file that the new release lacks


@dataclass
class _Trial:
    """The edits of one scope, merged into the new release."""

    result: Workspace
    entries: list[Entry] = field(default_factory=list)
    kept: list[Attempt] = field(default_factory=list)
    unfit: list[Entry] = field(default_factory=list)  # merged, but their edits give other code
    paths: set[str] = field(default_factory=set)  # of those
    unwanted: dict[str, bytes | None] = field(default_factory=dict)  # as `rewritten` takes it
    is_shared: bool = False  # what is there already is an earlier edit's, and not upstream's

    def keep(self, entry: Entry, attempt: Attempt, merged: MergedEdit) -> None:
        is_ours = attempt.is_pending or merged.shared
        self.entries.append(entry if is_ours else replace(entry, fate=Fate.UPSTREAM))
        self.kept.append(attempt)
        self.result.keep(attempt)

    def set_aside(self, entries: Sequence[Entry], merged: MergedEdit) -> None:
        self.entries += entries
        self.unfit += entries
        self.paths |= {step.file for step in merged.steps}
        self.result.files.update(merged.files)
        self.is_shared |= bool(merged.shared)

    def captured(self, base: Workspace, new: Workspace) -> list[Entry]:
        """The entries, with new steps for those that were set aside."""
        if not self.unfit:
            return self.entries
        wanted = {path: self.result.file(path).data for path in self.paths}
        failed = ChangedError("it merges, but no edits were found that give the result")
        fates = (Fate.MERGED, Fate.MERGED) if self.is_shared else _MERGED
        return rewritten(self.entries, self.unfit, base, new, wanted, self.unwanted, fates) or [
            entry.refused(failed) if entry in self.unfit else entry for entry in self.entries
        ]


class Carrier:
    """`base` and `new` are the two releases as the patch finds them. Neither is changed."""

    def __init__(self, patch: Patch, base: Workspace, new: Workspace, follower: Follower) -> None:
        self.patch, self.base, self.new, self.follower = patch, base, new, follower
        self.guide = Guide.of(patch)
        self.on_base = base.copy().make(patch.edits, self.guide)
        self._merger = Merger(base, self.on_base, follower)
        # Only held: what has been found in a version of a file lasts as long as that version.
        self._on_new: list[Attempt] = []

    def entries(self) -> list[Entry]:
        """What becomes of each edit. Files are carried apart, unless an edit concerns several."""
        done: dict[Bundle, list[Entry]] = {}
        paths = [files_of([edit]) for edit in self.patch.edits]
        # The search for lost files reads a whole release, so one process does it.
        for own in paths:
            if any(self.follower.had(Address(p)) and not self.follower.has(p) for p in own):
                own.add(_LOST)
        while todo := [bundle for bundle in bundles(paths) if bundle not in done]:
            todo.sort(key=lambda bundle: (_LOST in paths[bundle[0]], len(bundle)), reverse=True)
            done.update(zip(todo, parallel_map(self._bundle_entries, todo), strict=True))
            for entry in (entry for bundle in todo for entry in done[bundle]):
                paths[entry.indexes[0]] |= files_of(entry.new)
        found = [*heapq.merge(*map(done.__getitem__, bundles(paths)), key=lambda e: e.indexes[0])]
        sides = self.base, self._merger.end, self.new, self.result(found)
        return WholePatch(*sides, self.on_base, self.guide, self.follower).judged(found)

    def _bundle_entries(self, indexes: Bundle) -> list[Entry]:
        """Those of one scope are rewritten together."""
        base, new, entries = self.base.copy(), self.new.copy(), list[Entry]()
        for origin, group in groupby(indexes, self._origin):
            carried = self._carried(list(group), origin, base, new)
            new.make([edit for e in carried if e.fate is not Fate.CONFLICT for edit in e.new])
            for index in (index for entry in carried for index in entry.indexes):
                base.keep(self.on_base[index])
            entries += carried
        for path in dict.fromkeys(e.origin.file for e in entries if e.fate is Fate.CONFLICT):
            entries = self._by_rows(path, entries, base) or entries
        return entries

    def result(self, entries: Sequence[Entry]) -> Workspace:
        """The new release with all that has been carried."""
        new = self.new.copy()
        self._on_new = new.make([x for e in entries if e.fate is not Fate.CONFLICT for x in e.new])
        return new

    def disagreements(self) -> Iterator[tuple[int, str, Place]]:
        """The edits that `apply` would take, though the merge differs; with why, and where."""
        new = self.new.copy()
        for index, edit in enumerate(self.patch.edits):
            attempt = new.attempt(edit, self.guide)
            try:
                if not attempt.conflict and not _gives(attempt, self._merged(index, new), new):
                    yield index, "the merge gives other code", _place(attempt, new)
            except MisplacedError as error:
                yield index, str(error), _place(attempt, new)
            new.keep(attempt)

    def _origin(self, index: int) -> Address:
        step = self.on_base[index].steps[0]
        return Address(step.file, step.scope)

    def _carried(
        self, indexes: Sequence[int], origin: Address, base: Workspace, new: Workspace
    ) -> list[Entry]:
        """Locate and merge each edit, keep those that give the result, and capture the rest."""
        entries = [Entry(Fate.CONFLICT, (i,), (self.patch.edits[i],), origin) for i in indexes]
        trial = _Trial(new.copy())
        for entry in entries:
            try:
                merged = self._merged(entry.indexes[0], trial.result)
                files = with_moved_modules(merged.steps, merged.files, trial.result, self.follower)
                self._keep_or_set_aside(entry, replace(merged, files=files), trial)
            except MisplacedError as error:
                trial.entries.append(entry.refused(error))
        if any(attempt.conflict for attempt in judged(trial.kept, new, trial.result)):
            trial = self._merged_as_one(entries, new)
        elif _has_conflict(trial) and self._may_be_one_change(indexes):
            whole = self._merged_as_one(entries, new)
            trial = trial if _has_conflict(whole) else whole
        return [self._with_imports(with_old_removals(e, new)) for e in trial.captured(base, new)]

    def _keep_or_set_aside(self, entry: Entry, merged: MergedEdit, trial: _Trial) -> None:
        """Keep the edit as it is, or else at the new address of its code, if it gives the merge."""
        index, start = entry.indexes[0], trial.result
        has_moved = merged.steps != self.on_base[index].steps
        for option in (
            replace(entry, fate=Fate.FITS),
            replace(entry, fate=Fate.MOVED if has_moved else Fate.FITS, steps=merged.steps),
        ):
            attempt = start.attempt(Either((option.steps,)) if option.steps else entry.old[0])
            fits = not attempt.conflict and _gives(attempt, merged, start)
            if fits and not _loses_comments(attempt, merged, start):
                trial.keep(option, attempt, merged)
                return
        unwanted = merged.shared
        if not (merged.files or unwanted):
            unwanted = self._merger.without(index, merged.steps, start)
        trial.unwanted |= unwanted
        if merged.files or unwanted:
            trial.set_aside([entry], merged)
        else:  # Upstream has it in a form that no edit can state, so it is not for this release.
            trial.entries.append(replace(entry, fate=Fate.UPSTREAM, steps=()))

    def _may_be_one_change(self, indexes: Sequence[int]) -> bool:
        """Whether several edits rework one scope. Those that go by name have other rules."""
        steps = [taken.step for index in indexes for taken in self.on_base[index].trail]
        places = {(step.file, step.scope) for step in steps}
        return (
            len(indexes) > 1 == len(places)
            and all(isinstance(step, Replace) for step in steps)
            and all(self.on_base[index].is_pending for index in indexes)
        )

    def _merged_as_one(self, entries: Sequence[Entry], new: Workspace) -> _Trial:
        """One edit may put back what another takes out, as when code or an import is moved."""
        trial = _Trial(new.copy())
        try:
            trial.set_aside(
                entries, self._merger.merge_as_one([e.indexes[0] for e in entries], new)
            )
        except MisplacedError as error:
            trial.entries += (entry.refused(error) for entry in entries)
        return trial

    def _merged(self, index: int, new: Workspace) -> MergedEdit:
        """Merge an edit, unless it fits in a form that the base lacks, or a rebase settled it."""
        on_base, attempt = self.on_base[index], new.attempt(self.patch.edits[index], self.guide)
        if not attempt.conflict:
            is_other_form = on_base.conflict or attempt.form != on_base.form
            if (
                is_other_form
                or not on_base.is_pending
                or new.is_known(attempt, self.guide, only_rebased=True)
            ):
                return MergedEdit(attempt.steps, attempt.files)
        elif on_base.conflict:
            place = f"{self.patch.spec_path}:{self.patch.line_of(index)}"
            raise RefusalError(
                f"{place} fits neither the new release nor the base: {on_base.conflict.message}",
                "Give --base a release that the patch applies to.",
            )
        return self._merger.merge(index, new)

    def _by_rows(self, path: str, entries: Sequence[Entry], end: Workspace) -> list[Entry] | None:
        """The entries without their conflicts in this file, if it merges by its rows."""
        stuck = [e for e in entries if e.fate is Fate.CONFLICT and path in files_of(e.old)]
        if not all(isinstance(e.error, ChangedError) and files_of(e.old) == {path} for e in stuck):
            return None
        theirs = self.new.file(self.follower.file(path) or path)
        files = self.base.file(path), end.file(path), theirs
        if not (result := merge_file(*files)):
            return None
        attempts = (self.on_base[index] for entry in stuck for index in entry.indexes)
        merged = File(theirs.path, result)
        try:
            for taken in (taken for attempt in attempts for taken in attempt.trail):
                self._merger.other_files.refuse_merge(taken, theirs, merged, self.new)
        except MisplacedError:
            return None
        wanted = {theirs.path: result}
        unwanted = {theirs.path: unmerged(*files)} if result == theirs.data else {}
        return rewritten(entries, stuck, self.base, self.new, wanted, unwanted, _MERGED)

    def _with_imports(self, entry: Entry) -> Entry:
        """Code that left its file needs the imports at its new place that it had at the old."""
        origin = entry.origin.file
        if not entry.steps or not entry.writes or (path := entry.steps[0].file) == origin:
            return entry
        if self.follower.file(origin) not in (origin, None) or not is_python(path):
            return entry
        patched = self.base.after(self.patch.edits, self.guide) or self.base
        adds = missing_imports(entry.steps, patched.file(origin), self.new.file(path))
        return replace(entry, steps=(*entry.steps, *adds))


def _has_conflict(trial: _Trial) -> bool:
    return any(entry.error for entry in trial.entries)


def with_old_removals(entry: Entry, new: Workspace) -> Entry:
    """The entry with its old steps too, if they fit any release and so cannot be a form."""
    attempts = [new.attempt(edit) for edit in entry.old] if entry.steps is not None else []
    if entry.steps is None or any(a.conflict or a.is_pending for a in attempts):
        return entry
    old = (step for attempt in attempts for step in attempt.steps if step not in entry.steps)
    return replace(entry, steps=(*old, *entry.steps))


def _place(attempt: Attempt, new: Workspace) -> Place:
    """Where `apply` would make its first change, or else the scope in which it sees the edit."""
    step, splice = attempt.splices[0] if attempt.splices else (attempt.steps[0], None)
    with suppress(UnreadableError):
        document = new.file(step.file).document
        if splice:
            return place_at(step, document, splice.start)
        for scope in find_scopes(document, step.scope) if step.scope else ():
            return place_of_scope(step, document, scope)
    return Place(step.file, step.scope)


def _gives(attempt: Attempt, merged: MergedEdit, start: Workspace) -> bool:
    """Whether both come to the same code. In Python, comments and layout may differ."""
    for path in attempt.files.keys() | merged.files.keys():
        a, b = (files.get(path) or start.file(path) for files in (attempt.files, merged.files))
        if a.data != b.data and not (
            a.data and b.data and is_python(path) and same_code(a.document, b.document)
        ):
            return False
    return True


def _loses_comments(attempt: Attempt, merged: MergedEdit, start: Workspace) -> bool:
    """Whether it takes out a comment of upstream's that the merge keeps. Their code is equal."""
    for path in attempt.files.keys() & merged.files.keys():
        files = start.file(path), merged.files[path], attempt.files[path]
        if files[1].data != files[2].data:
            theirs, kept, left = (set(comments(file.document.text)) for file in files)
            if (theirs & kept) - left:
                return True
    return False
