"""What upstream did at each conflict, and which resolution that makes likely.

Every sentence is a fact about the two releases. Only the resolution is a guess, and a person
has to ask for it.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from patchkit.compat import StrEnum
from patchkit.edits.workspace import Workspace
from patchkit.merging.release import Address
from patchkit.rebasing.markers import Dispute, label_of, linked
from patchkit.rebasing.patch import Carrier
from patchkit.rebasing.regions import Region
from patchkit.rebasing.segments import segments_of
from patchkit.rebasing.whereabouts import Sighting, Whereabouts
from patchkit.rebasing.wording import Wording, size
from patchkit.source import is_python
from patchkit.syntax.runs import ALIKE

# What a row defines or assigns, its key in a table, or its option.
_SETS = re.compile(
    r"""(?m)^\s*(?:(?:async def|def|class) (\w+)|([\w.]+(?:\[.*\])?|"[^"\n]*")(?::.| = ))"""
    r"""|add_argument\(\s*["']([\w-]+)"""
)
_LEAVES = r"(?:return|raise|continue|break)\b"


class Way(StrEnum):
    """Each is an option of `upgrade`."""

    THEIRS = "theirs"
    BOTH = "both"


class Advice(NamedTuple):
    upstream: str  # what it did
    places: tuple[Address, ...] = ()  # where the code is now
    likely: Way | None = None
    label: str = ""  # all the edits that `likely` is for


def advice_on(
    disputes: Mapping[Dispute, Sequence[Region]], carrier: Carrier
) -> dict[Dispute, Advice]:
    """A command settles whole edits, so it is advised only if it suits every part of them."""
    search = Whereabouts(carrier.base.source, carrier.new.source)
    regions = {region for own in disputes.values() for region in own}
    seen = {region: _Observation(region, carrier, search) for region in regions}
    own = {dispute: [seen[region] for region in disputes[dispute]] for dispute in disputes}
    found = {}
    for dispute in disputes:
        group, likely = linked(dispute, list(disputes)), None
        if all(each.is_superseded for other in group for each in own[other]):
            likely = Way.THEIRS
        elif all(_can_keep_both(other, own[other]) for other in group):
            likely = Way.BOTH
        found[dispute] = Advice(
            "; ".join(dict.fromkeys(fact for each in own[dispute] for fact in each.facts())),
            tuple(dict.fromkeys(p for each in own[dispute] for p in each.sighting.places)),
            likely,
            label_of(dispute.patch, sorted({i for other in group for i in other.indexes})),
        )
    return found


class _Observation:
    def __init__(self, region: Region, carrier: Carrier, search: Whereabouts) -> None:
        self.region, self._carrier, self._search = region, carrier, search
        self._is_code = is_python(region.home.file)
        self._base, self._ours, self._theirs = (
            Wording(text, self._is_code) for text in (region.base, region.ours, region.theirs)
        )
        self._added = Counter(self._ours.lines) - Counter(self._base.lines)
        self._was_idle = not any(carrier.on_base[i].is_pending for i in region.indexes)

    def facts(self) -> Iterator[str]:
        if self._was_idle:
            yield "the base had this change already, and upstream has changed that code since"
            return
        if self.sighting.places:
            yield self._where()
        elif self.region.lost:
            yield self._loss(self.region.lost)
        if self.is_mostly_taken or (self._taken and self.sets_the_same):
            total = self._added.total()
            share = f"{self._taken} of your {total} lines" if self._taken < total else ""
            yield f"upstream has {share or ('all your lines' if total > 1 else 'your line')}"
        if self._theirs.tokens or not (self.sighting.places or self.region.lost):
            yield from self._difference()
        if self._obsolete_name:
            yield f"`{self._obsolete_name}`, which you take out, is nowhere in the release"

    @property
    def is_superseded(self) -> bool:
        """Whether upstream's side holds our change, or leaves it nothing to do."""
        removed = self._base.beyond(self._ours).keys() & self._theirs.beyond(self._ours).keys()
        has_it = self.is_mostly_taken and self._theirs.extends(self._ours) and not removed
        return self._was_idle or (not self.sighting.places and has_it) or bool(self._obsolete_name)

    @property
    def is_mostly_taken(self) -> bool:
        return self._taken > ALIKE * self._added.total()

    @property
    def sets_the_same(self) -> bool:
        ours, theirs = (set(_SETS.findall(side)) for side in (self.region.ours, self.region.theirs))
        return bool(ours & theirs - set(_SETS.findall(self.region.base)))

    @cached_property
    def sighting(self) -> Sighting:
        if not (self.region.lost or self._has_left):
            return Sighting()
        return self._search.find(self._sought, self.region.home, self.region.origin)

    @cached_property
    def _has_left(self) -> bool:
        return sum(not self._now.count(line) for line in self._sought) > ALIKE * len(self._sought)

    @cached_property
    def _sought(self) -> list[str]:
        """The lines that we change, or else the statements on either side of those that we add."""
        if self._base.tokens:
            return self._base.telling_lines
        old, run = self.region.old, self.region.run
        scope = old.span(self.region.origin.scope)
        beside = (next(side, -1) for side in (old.above(run.start), old.below(run.stop)))
        text = "".join(old.items[index].text for index in beside if index in scope)
        return Wording(text, self._is_code).telling_lines

    @cached_property
    def _now(self) -> Wording:
        return self._scope(self._carrier.new, self.region.home)

    @cached_property
    def _before(self) -> Wording:
        origin = self.region.lost.outer if self.region.lost else self.region.origin
        return self._scope(self._carrier.base, origin)

    def _scope(self, workspace: Workspace, address: Address) -> Wording:
        segments = segments_of(workspace.file(address.file))
        return Wording(segments.text(segments.span(address.scope)), self._is_code)

    @cached_property
    def _taken(self) -> int:
        """How many of the lines that we write upstream has written too, in the same scope."""
        sides = (self._now, self._before), (self._theirs, self._base)
        return sum(
            min(times, max(0, *(new.count(line) - old.count(line) for new, old in sides)))
            for line, times in self._added.items()
        )

    @cached_property
    def _obsolete_name(self) -> str:
        """What we replace, if upstream has only taken code away, and that with it."""
        if self.region.lost or self.sighting.places or not self._base.extends(self._theirs):
            return ""
        names = (token.rpartition(".")[2] for token in self._base.beyond(self._ours))
        gone = (name for name in names if name.isidentifier() and self._is_code)
        return next((name for name in gone if not self._search.mentions(name)), "")

    def _where(self) -> str:
        (places, count), total = self.sighting, len(self._sought)
        what = "that you change" if self._base.tokens else "beside yours"
        subject = f"{count} of the {total} lines {what} {'are' if count > 1 else 'is'}"
        names = [
            _named(place, "the top level")
            + f" of {place.file}" * (place.file != self.region.home.file)
            for place in places[:2]
        ]
        names += [f"{len(places) - 2} more"] * (len(places) > 2)
        return f"{subject if count < total else f'the code {what} is'} now in {' or '.join(names)}"

    def _loss(self, lost: Address) -> str:
        if not lost.scope:
            return f"the release has no {lost.file}"
        if len(files := self._search.newly_defining(lost.name)) == 1:
            return f"`{lost.scope}` is gone, and {files[0]} has a new `{lost.name}`"
        return f"upstream removed or renamed `{lost.scope}`"

    def _difference(self) -> Iterator[str]:
        base, theirs = self._base, self._theirs
        from_base, from_ours = theirs.differences(base), theirs.differences(self._ours)
        is_like_ours = from_ours is not None and (
            from_base is None or size(from_ours) < size(from_base)
        )
        if theirs.tokens == base.tokens:
            yield from self._elsewhere()
        elif not theirs.tokens:
            scope = _named(self.region.home, "the file")
            if self._has_left or not self._sought:
                yield f"upstream took this code out of {scope}"
            else:
                yield f"upstream has code like it elsewhere in {scope}"
        elif from_ours is not None and is_like_ours and (self.is_mostly_taken or not from_ours):
            yield "upstream's version is yours" + f", but it {_listed(from_ours)}" * bool(from_ours)
        elif self.is_mostly_taken and theirs.extends(self._ours):
            yield "upstream's version is yours with more code"
        elif not base.tokens:
            yield f"upstream adds {_lines(len(theirs.lines))} at the same place"
        elif from_base is not None:
            yield f"upstream {_listed(from_base)}"
        else:
            old, new = Counter(base.lines), Counter(theirs.lines)
            counts = {"drops": (old - new).total(), "adds": (new - old).total()}
            done = _enumerated([f"{verb} {_lines(n)}" for verb, n in counts.items() if n])
            yield f"in the code that you change, upstream {done or 'reorders the lines'}"

    def _elsewhere(self) -> Iterator[str]:
        if self.region.lost or self.sighting.places or self.is_mostly_taken:
            return
        scope = _named(self.region.home, "the file")
        if both := (self._ours.definitions & self._now.definitions) - self._before.definitions:
            names = _enumerated([f"`{name}`" for name in sorted(both)])
            yield f"upstream now has its own {names} in {scope}"
        elif self._now.tokens == self._before.tokens:
            yield f"upstream changed no code in {scope}, apart from layout and comments"
        elif self._has_left and not self._base.tokens:
            yield "upstream changed or removed the code beside yours"
        else:
            yield f"upstream changed other code in {scope}"


def _named(place: Address, otherwise: str) -> str:
    return f"`{place.scope}`" if place.scope else otherwise


def _listed(differences: Sequence[tuple[str, str]]) -> str:
    def described(old: str, new: str) -> str:
        if old and new:
            return f"changes `{old}` to `{new}`"
        return f"drops `{old}`" if old else f"adds `{new}`"

    return _enumerated([described(*pair) for pair in differences])


def _enumerated(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def _lines(count: int) -> str:
    return f"{count} line{'s' * (count != 1)}"


def _can_keep_both(dispute: Dispute, seen: Sequence[_Observation]) -> bool:
    """Whether each side adds something of its own, and ours can follow theirs."""
    ours, theirs = (
        Wording(side, is_python(dispute.path)) for side in (dispute.ours, dispute.theirs)
    )
    if not (dispute.is_between_additions and theirs.lines) or any(
        each.is_mostly_taken or each.sets_the_same or each.sighting.places or each.region.lost
        for each in seen
    ):
        return False
    indent = re.search(r"(?m)^[ \t]*(?=\S)", dispute.theirs)
    leaves = indent and re.search(rf"(?m)^{indent[0]}{_LEAVES}", dispute.theirs)
    is_own = not ours.names <= theirs.names
    taken = range(dispute.start, dispute.end), dispute.both
    return is_own and not leaves and seen[0].region.comparison.compiles([taken])
