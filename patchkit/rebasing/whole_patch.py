"""What speaks against a carried edit once the rest of its patch is carried too."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from patchkit.edits.guide import Guide
from patchkit.edits.moves import Balance, lost, old_code, outdated, revivals, taken_out, writes
from patchkit.edits.rebinding import still_used
from patchkit.edits.recording import difference_for
from patchkit.edits.workspace import Attempt, Taken, Workspace
from patchkit.merging.follow import Follower
from patchkit.merging.release import Address
from patchkit.placement.comparison import MisplacedError
from patchkit.placement.excerpt import Excerpt
from patchkit.placement.hashes import Hashes
from patchkit.rebasing.entries import Entry, Fate
from patchkit.rebasing.imports import doubled_imports
from patchkit.source import is_python
from patchkit.spec.model import Remove, Step, new_code, steps_of
from patchkit.syntax.lexer import UnreadableError


@dataclass(frozen=True)
class WholePatch:
    """Both releases, without the patch and with it."""

    base: Workspace
    ours: Workspace
    theirs: Workspace
    result: Workspace
    on_base: Sequence[Attempt]
    guide: Guide
    follower: Follower

    def judged(self, entries: Sequence[Entry]) -> list[Entry]:
        carried = [entry for entry in entries if not entry.error]
        steps = [step for entry in carried if entry.writes for step in _steps(entry)]
        balance = Balance(self.theirs, self.result, (step.file for step in steps))
        copies = [code for entry in carried for code in self._outdated(entry, balance)]

        def judge(entry: Entry) -> Entry:
            if entry.error:
                return self._with_destination(entry, steps, balance)
            reasons = [*self._still_used(entry), *self._imported_twice(entry)]
            if entry.writes:
                reasons += (reason for step in _steps(entry) for reason in revivals(step, copies))
            return entry.refused(MisplacedError(reasons[0])) if reasons else entry

        return list(map(judge, entries))

    def _still_used(self, entry: Entry) -> Iterator[str]:
        """If it removes an import that is still used, in code that is no base."""
        for step in (step for step in _steps(entry) if isinstance(step, Remove)):
            if not self.guide.knows(step, self.theirs.original(step.file)):
                yield from (each.message for each in still_used(step, self.theirs, self.result))

    def _imported_twice(self, entry: Entry) -> Iterator[str]:
        """If its merge brings back a name that upstream takes from elsewhere."""
        for step in entry.steps or () if entry.fate is Fate.MERGED else ():
            if is_python(step.file) and "import" in (code := new_code(step)):
                sides = self.ours.file(entry.origin.file), self.theirs.file(step.file)
                names = doubled_imports(self.result.file(step.file), *sides)
                for name in sorted(names.intersection(re.findall(r"\w+", code))):
                    yield f"`{name}` would be imported twice"

    def _outdated(self, entry: Entry, balance: Balance) -> Iterator[str]:
        """The statements that the patch would bring back."""
        for taken in self._removals(entry):
            step = taken.step
            if self.guide.knows(step, self.theirs.original(step.file), only_rebased=True):
                continue  # A person has settled it.
            with suppress(UnreadableError):
                old = Address(taken.step.file, taken.step.scope)
                new = self.follower.follow(old) or old
                was, now = _hashes(self.base, old), _hashes(self.theirs, new)
                if balance.gained(lost(was, now)):  # This is far quicker than the difference.
                    difference = difference_for(taken, self.base, self.ours)
                    yield from outdated(taken.step, difference, was, now, balance)

    def _with_destination(self, entry: Entry, steps: Sequence[Step], balance: Balance) -> Entry:
        """If the conflict is about one half of a move, its reason names the other."""
        for taken in self._removals(entry):
            with suppress(UnreadableError):
                difference = difference_for(taken, self.base, self.ours)
                keys = taken_out(difference) & {item.key for item in difference.base}
                for step in (s for code in balance.gained(keys) for s in steps if writes(s, code)):
                    place = Address(step.file, step.scope)
                    note = f"The patch moves it to {place}, where it is as the base had it"
                    return entry.refused(MisplacedError(f"{entry.reason}. {note}"))
        return entry

    def _removals(self, entry: Entry) -> Iterator[Taken]:
        trail = (taken for index in entry.indexes for taken in self.on_base[index].trail)
        return (taken for taken in trail if old_code(taken.step))


def _hashes(release: Workspace, address: Address) -> Hashes:
    return Excerpt.of(release.file(address.file).document, address.scope, True).folded().hashes


def _steps(entry: Entry) -> list[Step]:
    return [step for edit in entry.new for step in steps_of(edit)]
