"""The statements that an edit and upstream disagree on, and the markers that show them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from patchkit.edits.file import File
from patchkit.edits.workspace import Workspace
from patchkit.merging.follow import Address
from patchkit.rebasing.entries import Entry, Fate
from patchkit.rebasing.patch import Carrier
from patchkit.source import is_python
from patchkit.spec.model import Step
from patchkit.syntax.document import Document, Splice
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.runs import (
    ALIKE,
    common_ends,
    equal_pairs,
    gaps_between,
    likeness,
    rows_of,
    similar_pairs,
    terms,
)
from patchkit.syntax.scopes import find_scopes, scope_span

_DEFINITIONS = ("def ", "async def ", "class ", "@")
_HEAD = re.compile(r"\A\s*([\w.]+)\s*[:=(]")  # what a statement sets or calls


class Dispute(Struct, frozen=True, kw_only=True):
    """Rows `start:end` of a file that has all that merged, and what the three versions have."""

    patch: str
    indexes: tuple[int, ...]  # of the edits
    path: str
    scope: str
    start: int
    end: int
    base: str
    ours: str
    theirs: str
    may_vanish: bool = False  # one side has no such file

    @property
    def label(self) -> str:
        """As `--theirs` takes it."""
        return f"{self.patch}:{','.join(str(index + 1) for index in self.indexes)}"

    def marked(self, upstream: str) -> str:
        ours, base, theirs = (
            text.removesuffix("\n") + "\n" if text else ""
            for text in (self.ours, self.base, self.theirs)
        )
        return (
            f"<<<<<<< {self.label}\n{ours}||||||| base\n{base}=======\n{theirs}>>>>>>> {upstream}\n"
        )

    def overlaps(self, other: "Dispute") -> bool:
        is_same = (self.start, self.end) == (other.start, other.end)
        crosses = self.start < other.end and other.start < self.end
        return self.path == other.path and (is_same or crosses)


def with_rows(document: Document, changes: Sequence[tuple[range, str]]) -> Document:
    """The text with each run of rows replaced. The runs are in order."""
    rows = rows_of(document.text)
    for run, text in reversed(changes):
        above = "".join(rows[: run.start])
        ending = "\n" * bool(text and above and not above.endswith("\n"))
        end = len(above) + sum(map(len, rows[run.start : run.stop]))
        document = document.spliced(Splice(len(above), end, ending + text))
    return document


def disputes_of(carrier: Carrier, entries: Sequence[Entry], merged: Workspace) -> list[Dispute]:
    """The edits that were carried count as made on all three sides, so only the rest shows."""
    stuck = [index for entry in entries if entry.fate is Fate.CONFLICT for index in entry.indexes]
    edits, base, ours = carrier.patch.edits, carrier.base.copy(), carrier.base.copy()
    base.make([edit for index, edit in enumerate(edits) if index not in stuck], carrier.guide)
    ours.make(edits, carrier.guide)
    alone = {index: base.attempt(edits[index], carrier.guide) for index in stuck}
    steps = [(index, step) for index in stuck for step in carrier.on_base[index].steps]
    found = []
    for path in dict.fromkeys(step.file for _, step in steps):
        old, own = base.file(path), [pair for pair in steps if pair[1].file == path]
        runs = {
            index: [run for run, _ in _changes(old, alone[index].files.get(path, old))]
            for index, _ in own
        }
        for run, text in _changes(old, ours.file(path)):
            near = [(i, s) for i, s in own if any(_touch(run, other) for other in runs[i])]
            # An edit that builds on another changes nothing alone.
            near += [(i, s) for i, s in own if not runs[i] and _touch(run, _span(old, s.scope))]
            dispute = _dispute(carrier, near or own, old, run, text, merged)
            found.append(
                replace(dispute, may_vanish=True) if not ours.file(path).exists else dispute
            )
    shown = {index for dispute in found for index in dispute.indexes}
    for index, step in (pair for pair in steps if pair[0] not in shown):  # The base has it already.
        old, text = base.file(step.file), getattr(step, "after", getattr(step, "code", ""))
        run = range(*[_span(old, step.scope).stop] * 2)
        found.append(_dispute(carrier, [(index, step)], old, run, text, merged))
    return _joined(found, merged)


def _dispute(
    carrier: Carrier,
    steps: Sequence[tuple[int, Step]],
    old: File,
    run: range,
    ours: str,
    merged: Workspace,
) -> Dispute:
    """Find a change in what has become of its scope, or else of the nearest scope around it."""
    around = [step.scope for _, step in steps if _holds(_span(old, step.scope), run)]
    was, follow = Address(old.path, max(around, key=len, default="")), carrier.follower.follow
    while was.scope and not follow(was):
        was = was.outer
    now = (old.exists and follow(was)) or Address(old.path)
    new = merged.file(now.file)
    span, place = _span(old, was.scope), _span(new, now.scope)
    old_units, new_units = _units(old), _units(new)
    first, stop = _counterpart(
        old_units[span.start : span.stop],
        range(run.start - span.start, run.stop - span.start),
        ours,
        new_units[place.start : place.stop],
    )
    base, above, theirs = (
        rows_of("".join(units))
        for units in (
            old_units[run.start : run.stop],
            new_units[: place.start + first],
            new_units[place.start + first : place.start + stop],
        )
    )
    sides = base, rows_of(ours), theirs
    head = min(common_ends(side, base)[0] for side in sides)
    tail = min(common_ends(side[head:][::-1], base[head:][::-1])[0] for side in sides)
    texts = ["".join(side[head : len(side) - tail]) for side in sides]
    return Dispute(
        patch=carrier.patch.name,
        indexes=tuple(dict.fromkeys(index for index, _ in steps)),
        path=new.path,
        scope=now.scope,
        start=len(above) + head,
        end=len(above) + len(theirs) - tail,
        base=texts[0],
        ours=texts[1],
        theirs=texts[2],
        may_vanish=not new.exists,
    )


def _counterpart(old: Sequence[str], run: range, ours: str, new: Sequence[str]) -> tuple[int, int]:
    """Their statements for a run of the base's. None, where they rewrote all around it."""
    pairs = dict(alike_pairs(old, new)) | {-1: -1, len(old): len(new)}
    above, below = max(i for i in pairs if i < run.start), min(i for i in pairs if i >= run.stop)
    low, high = pairs[above] + 1, pairs[below]
    inner = [pairs[index] for index in run if index in pairs] or [
        index for index in range(low, high) if likeness(terms(ours), terms(new[index])) > ALIKE
    ][:1]
    has_start = above == run.start - 1 and not (run and run[0] in pairs)
    has_stop = below == run.stop and not (run and run[-1] in pairs)
    if inner:
        start, stop = low if has_start else inner[0], high if has_stop else inner[-1] + 1
    else:
        start = high if has_stop and not has_start else low
        stop = high if has_stop else start
    # A definition that upstream has put next to the change is no part of it.
    if not any(map(_defines, [*old[run.start : run.stop], *rows_of(ours)])):
        after = inner[-1] + 1 if inner else start
        stop = next((index for index in range(after, stop) if _defines(new[index])), stop)
    return start, stop


def alike_pairs(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """Pieces of text that are equal but for their layout, and between those, the similar ones."""
    a, b = ([terms(text) for text in side] for side in (old, new))
    heads = [[_HEAD.findall(text) for text in side] for side in (old, new)]

    def score(i: int, j: int) -> float:
        alike = likeness(a[i], b[j]) if a[i] else 0
        return alike if alike > ALIKE or [] != heads[0][i] == heads[1][j] else 0

    keys = [["".join(text.split()) for text in side] for side in (old, new)]
    return similar_pairs(keys[0], keys[1], score)


def _joined(disputes: Sequence[Dispute], merged: Workspace) -> list[Dispute]:
    """In order. Those that overlap become one."""
    result: list[Dispute] = []
    for dispute in sorted(disputes, key=lambda each: (each.path, each.start, each.end)):
        if result and dispute.overlaps(result[-1]):
            last, rows = result.pop(), rows_of(merged.file(dispute.path).document.text)
            dispute = replace(
                last,
                indexes=tuple(sorted({*last.indexes, *dispute.indexes})),
                end=(end := max(last.end, dispute.end)),
                base=last.base + dispute.base,
                ours=last.ours + dispute.ours,
                theirs="".join(rows[last.start : end]),
            )
        result.append(dispute)
    return result


def _changes(old: File, new: File) -> Iterator[tuple[range, str]]:
    a, b = _units(old), _units(new)
    for was, now in gaps_between(equal_pairs(a, b), range(len(a)), range(len(b))):
        yield was, "".join(b[now.start : now.stop])


def _cuts(file: File) -> list[int]:
    """Where each statement, comment or other row starts, with the blank rows above; and the end."""
    document = file.document
    if (cuts := document.memo.get(_cuts)) is None:
        cuts, offset, inside = [0], 0, set[int]()
        with suppress(UnreadableError):
            for index in range(len(document.statements)) if is_python(file.path) else ():
                start, end = document.code_span(index)
                inside.update(i + 1 for i in range(start, end) if document.text[i] == "\n")
        for row in rows_of(document.text):
            offset += len(row)
            if (row.strip() and offset not in inside) or offset == len(document.text):
                cuts.append(offset)
        document.memo[_cuts] = cuts
    return list(cuts)


def _units(file: File) -> list[str]:
    return [file.document.text[start:end] for start, end in pairwise(_cuts(file))]


def _span(file: File, scope: str) -> range:
    """The units of a scope, or else of the whole file."""
    cuts = _cuts(file)
    with suppress(UnreadableError):
        if scopes := scope and find_scopes(file.document, scope):
            start = scope_span(file.document, scopes[0])[0]
            end = scope_span(file.document, scopes[-1])[1]
            return range(sum(cut <= start for cut in cuts) - 1, sum(cut < end for cut in cuts))
    return range(len(cuts) - 1)


def _defines(text: str) -> bool:
    return text.lstrip().startswith(_DEFINITIONS)


def _touch(a: range, b: range) -> bool:
    return a.start <= b.stop and b.start <= a.stop


def _holds(outer: range, inner: range) -> bool:
    return outer.start <= inner.start and inner.stop <= outer.stop
