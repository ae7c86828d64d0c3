"""The records of context.json: what each step of a patch did on each base. See docs/context.md."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from patchkit.placement.difference import Change, Difference
from patchkit.placement.hashes import Hashed, Hashes
from patchkit.source import sha256
from patchkit.spec.context import CONTEXT_FORMAT, context_state, damaged_context, edits_digest
from patchkit.spec.model import Patch, Step
from patchkit.syntax.runs import common_ends


class Base(Struct, frozen=True, omit_defaults=True):
    name: str  # a release's version, or a folder's hash
    rebased: bool = False  # `rebase` settled every edit here, perhaps with a person's help


class StepRecord(Struct, frozen=True, omit_defaults=True, dict=True):
    base: str
    step: str
    known: tuple[str, ...]  # hashes of texts in which the step needs no check
    before: str = ""  # the scope's hashes; in the file, as they differ from the ones above
    after: str = ""
    changes: tuple[Change, ...] = ()
    adds: tuple[str, ...] = ()  # of an `add`, which needs no place: the keys of its statements

    @cached_property
    def written(self) -> frozenset[str]:
        """The keys of the statements that the step writes."""
        words = self.after.split()
        new = (Hashed.parse(words[j]).key for change in self.changes for j in change.new)
        return frozenset((*self.adds, *new))


class Context(Struct, frozen=True):
    bases: tuple[Base, ...] = ()
    records: tuple[StepRecord, ...] = ()

    def difference(self, index: int, in_file: Iterable[int]) -> Difference:
        """Of one record. `in_file` has those of all the steps that change the same file."""
        record, later = self.records[index], (self.records[i] for i in in_file if i > index)
        written = frozenset().union(
            *(other.written for other in later if other.base == record.base)
        )
        base, ours = Hashes.parse(record.before), Hashes.parse(record.after)
        return Difference(base, ours, record.changes, written)


def step_digest(step: Step) -> str:
    return sha256(msgspec.json.encode(step))[:12]


def read_context(patch: Patch) -> Context:
    """Empty if the patch has none. A stale one is read too."""
    if patch.context is None:
        return Context()
    context_state(patch)  # raises for a newer format
    try:
        context = msgspec.json.decode(patch.context or b"", type=Context, dec_hook=_as_range)
        return replace(context, records=tuple(_expanded(context.records)))
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise damaged_context(patch, error) from error


def encode_context(patch: Patch, context: Context) -> bytes:
    """One record to a row, so that a diff shows which have changed."""
    encode = msgspec.json.Encoder(
        enc_hook=lambda run: (run.start, run.stop), order="deterministic"
    ).encode
    head = {"format": CONTEXT_FORMAT, "edits": edits_digest(patch), "bases": context.bases}
    rows = b",\n".join(map(encode, _shortened(context.records)))
    return msgspec.json.encode(head)[:-1] + b',"records":[\n' + rows + b"\n]}\n"


def _as_range(_: type, ends: Any) -> range:
    return range(*msgspec.convert(ends, tuple[int, int]))


def _shortened(records: Sequence[StepRecord]) -> Iterator[StepRecord]:
    """Each list as `HEAD TAIL HASH...`: how many hashes it shares with the last, and the rest."""
    last: list[str] = []
    for record in records:
        texts = []
        for words in (record.before.split(), record.after.split()):
            head, tail = common_ends(last, words)
            texts.append(" ".join([f"{head} {tail}", *words[head : len(words) - tail]]))
            last = words
        yield replace(record, before=texts[0], after=texts[1])


def _expanded(records: Sequence[StepRecord]) -> Iterator[StepRecord]:
    last: list[str] = []
    for record in records:
        sides = []
        for text in (record.before, record.after):
            head, tail, *words = text.split()
            Hashes.check(words)
            last = [*last[: int(head)], *words, *last[len(last) - int(tail) :]]
            sides.append(last)
        for change in record.changes:
            runs = zip((change.old, change.new), sides, strict=True)
            fits = all(0 <= run.start <= run.stop <= len(side) for run, side in runs)
            if not fits or not (change.old or change.new):
                raise ValueError(f"a change of step {record.step} lies outside its scope")
        yield replace(record, before=" ".join(sides[0]), after=" ".join(sides[1]))
