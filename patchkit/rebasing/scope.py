"""Carrying the edits of one scope. They go together: if one needs merging, the others may lie."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from patchkit.capturing.revise import files_of
from patchkit.edits.file import File
from patchkit.edits.rebinding import judged
from patchkit.edits.replace import has_new_lookalike
from patchkit.edits.result import Cause
from patchkit.edits.workspace import Attempt, Workspace
from patchkit.errors import RefusalError
from patchkit.rebasing.entries import Entry, Fate, after, rewritten
from patchkit.rebasing.follow import Address, Follower
from patchkit.rebasing.hunk import Hunk, land_alike
from patchkit.source import is_python
from patchkit.spec.model import Add, Either, Patch, Replace, ReplaceText, Step
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.scopes import all_scopes


class ScopeCarrier:
    """`on_base` has what each edit does to `base`, by its index. No workspace is changed."""

    def __init__(
        self,
        patch: Patch,
        on_base: Mapping[int, Attempt],
        base: Workspace,
        new: Workspace,
        follower: Follower,
    ) -> None:
        self._patch, self._on_base, self._follower = patch, on_base, follower
        self._base, self._new, self._ours = base, new, base.copy()
        for attempt in on_base.values():
            self._ours.keep(attempt)
        self._steps = [step for attempt in on_base.values() for step in attempt.steps]
        self.is_doubtful = False
        self._origin = origin = address_of(self._steps[0])
        self._hunk = Hunk(
            base.file(origin.file),
            self._ours.file(origin.file),
            origin.scope if all(step.scope == origin.scope for step in self._steps) else "",
            follower.follow(origin),
            all(isinstance(step, ReplaceText) for step in self._steps),
        )

    def entries(self) -> list[Entry] | None:
        """None if they cannot be carried. `is_doubtful` then says if only a person can do it."""
        entries = self._carried(self._hunk) or self._in_only_heir()
        if self._has_outlived_removal() or (entries and self._has_second_answer(entries)):
            self.is_doubtful = True
            return None
        return entries

    def clash(self) -> tuple[Entry, list[Hunk]]:
        """A hunk for every file that the edits change, since all of those will be rewritten."""
        edits = tuple(self._patch.edits[index] for index in self._on_base)
        others = (
            Hunk(self._base.file(path), self._ours.file(path), "", None, False)
            for path in sorted(files_of(self._steps) - {self._origin.file})
        )
        entry = Entry(Fate.CONFLICT, tuple(self._on_base), edits, self._origin)
        return entry, [self._hunk, *others]

    def _carried(self, hunk: Hunk) -> list[Entry] | None:
        trial = self._new.copy()
        tries = [self._try(index, hunk, trial) for index in self._on_base]
        attempts = judged([attempt for _, attempt in tries], self._new, trial)
        entries = [
            replace(entry, fate=Fate.CONFLICT) if attempt.conflict else entry
            for (entry, _), attempt in zip(tries, attempts, strict=True)
        ]
        if all(entry.fate in (Fate.FITS, Fate.UPSTREAM) for entry in entries):
            return entries
        is_stranded = hunk.address and hunk.loses_a_variable(self._new.file(hunk.address.file))
        if is_stranded or any(map(_has_twin, attempts)):
            self.is_doubtful = True
            return None
        if all(entry.fate is not Fate.CONFLICT for entry in entries):
            return entries
        if not hunk.address or len(files_of(self._steps)) > 1:
            return None
        if not (texts := hunk.merged(self._new.file(path := hunk.address.file))):
            return None
        wanted, unwanted = {path: texts.with_ours}, {path: texts.without}
        fates = Fate.MERGED, Fate.UPSTREAM
        return rewritten(entries, self._base, self._new, wanted, unwanted, fates)

    def _try(self, index: int, hunk: Hunk, trial: Workspace) -> tuple[Entry, Attempt]:
        """The edit as it is, or else at the new address of its code."""
        edit, on_base = self._patch.edits[index], self._on_base[index]
        entry, attempt = Entry(Fate.FITS, (index,), (edit,), self._origin), trial.attempt(edit)
        if attempt.conflict and on_base.conflict:
            place = f"{self._patch.spec_path}:{self._patch.line_of(index)}"
            raise RefusalError(
                f"{place} fits neither the new release nor the base: {on_base.conflict.message}",
                "Give --base a release that the patch applies to.",
            )
        steps = tuple(self._followed(step, hunk) for step in on_base.steps if attempt.conflict)
        if steps and steps != on_base.steps:
            entry = replace(entry, fate=Fate.MOVED, steps=steps)
            attempt = trial.attempt(Either((steps,)))
        trial.keep(attempt)
        return (entry if attempt.is_pending else replace(entry, fate=Fate.UPSTREAM)), attempt

    def _followed(self, step: Step, hunk: Hunk) -> Step:
        is_hunks = address_of(step) == Address(hunk.base.path, hunk.scope)
        address = hunk.address if is_hunks else self._follower.follow(address_of(step))
        return replace(step, file=address.file, scope=address.scope) if address else step

    def _heirs(self) -> Iterator[Hunk]:
        """The hunk at each new function that has its code."""
        for heir in self._follower.heirs(self._origin) if self._hunk.scope else ():
            if (hunk := replace(self._hunk, address=heir)).is_in(self._new.file(heir.file)):
                yield hunk

    def _in_only_heir(self) -> list[Entry] | None:
        address = self._hunk.address
        if address and not self._hunk.has_left(self._new.file(address.file)):
            return None
        heirs = list(self._heirs())
        return self._carried(heirs[0]) if len(heirs) == 1 else None

    def _has_second_answer(self, entries: Sequence[Entry]) -> bool:
        """Whether the code also stands elsewhere, perhaps changed, or git merges otherwise."""
        is_merged = any(entry.fate is Fate.MERGED for entry in entries)
        if is_merged and self._has_rival():
            return True
        if not any(entry.steps and entry.writes for entry in entries):
            return False
        path = self._follower.file(self._origin.file)
        result = after([edit for entry in entries for edit in entry.new], self._new)
        if is_merged and result and self._leaves_lookalike(result):
            return True
        if not (path and result and (by_rows := self._hunk.by_rows(self._new.file(path)))):
            return False
        return not land_alike(result.file(path), File(path, by_rows.with_ours))

    def _leaves_lookalike(self, result: Workspace) -> bool:
        """Whether the merge went to a copy, and the code that it was for is there, changed."""
        steps = (self._followed(step, self._hunk) for step in self._steps)
        with suppress(UnreadableError):
            return any(
                has_new_lookalike(step, result.file(step.file).document)
                for step in steps
                if isinstance(step, Replace)
            )
        return False

    def _has_rival(self) -> bool:
        address = self._hunk.address
        is_at_home = address and not self._hunk.has_left(self._new.file(address.file))
        return bool(is_at_home and any(self._heirs()))

    def _has_outlived_removal(self) -> bool:
        """Whether a file or definition that we remove seems gone, but has only moved."""
        base, ours, follow = self._hunk.base, self._hunk.ours, self._follower.follow
        if not ours.exists:
            return base.exists and self._follower.file(base.path) not in (base.path, None)
        with suppress(UnreadableError):
            kept = all_scopes(ours.document) if is_python(base.path) else {}
            for scope in all_scopes(base.document).keys() - kept.keys() if kept else ():
                now = follow(old := Address(base.path, scope))
                has_moved = now and (now.name, now.outer) != (old.name, follow(old.outer))
                if now and has_moved and now.scope not in kept:
                    return True
        return False


def address_of(step: Step) -> Address:
    return Address(step.file, step.scope)


def _has_twin(attempt: Attempt) -> bool:
    """Whether upstream has code of its own where we add ours. A merge would leave both."""
    cause = attempt.conflict.cause if attempt.conflict else None
    return cause is Cause.DUPLICATE or (cause is Cause.DIFFERS and isinstance(attempt.failed, Add))
