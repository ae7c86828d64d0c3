"""Choosing, for each change to one file, the cheapest proposal that proves right."""

import heapq
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, count

from msgspec import Struct
from msgspec.structs import replace

from patchkit.capturing import by_name, by_nodes, by_statements, by_text
from patchkit.capturing.changes import TextChange, code_changes, text_changes
from patchkit.capturing.shift import COUNTED, NARROWED, Proposal, Shift, header_text
from patchkit.edits import insert, text
from patchkit.edits import replace as by_syntax
from patchkit.edits.file import File
from patchkit.edits.kinds import evaluate, validate
from patchkit.edits.result import BadStepError, Pending, Present
from patchkit.source import is_python, sha256
from patchkit.spec.model import Insert, Replace, ReplaceText, Step, WholeFile
from patchkit.syntax.document import Document
from patchkit.syntax.lexer import UnreadableError, masked
from patchkit.syntax.scopes import meaning

_MAX_JOINED = 8  # changes that may share an edit, where each alone has no anchor
_STRING = re.compile(r'"+(?:\s+"+)*')  # in masked code, with the literals that continue it


class Fallback(Struct, frozen=True):
    """A Python file that could not be captured by its syntax alone."""

    path: str
    reason: str


class Captured(Struct, frozen=True):
    steps: tuple[Step, ...]
    fallback: Fallback | None = None


def capture_file(path: str, old: bytes | None, new: bytes | None) -> Captured:
    """Steps that give exactly `new`, and of which each is present in `new`."""
    if old == new:
        return Captured(())
    whole = WholeFile(file=path, old_sha256=None if old is None else sha256(old), content=new)
    if old is None or new is None:
        return Captured((whole,))
    try:
        documents = [Document.decode(data, is_python(path)) for data in (old, new)]
        for versions in _versions(*documents):
            captured = _Capture(path, *versions).run()
            # Each step was proven on the text. That settles the bytes only if they are plain.
            is_plain = versions[1].text.encode(errors="replace") == new and b"\r" not in old
            is_plain &= documents[0].encoding == "utf-8"
            if captured and (is_plain or _result(captured.steps, File(path, documents[0])) == new):
                return captured
        reason = "no edits give exactly these bytes; did its line ends or its encoding change?"
    except UnreadableError as error:
        reason = str(error)
    fallback = Fallback(path, f"replaced as a whole, because {reason}") if old.strip() else None
    return Captured((whole,), fallback if is_python(path) else None)


def _versions(old: Document, new: Document) -> Iterator[tuple[Document, Document]]:
    """A file gets the same edits whether or not it has a last newline, where that is possible."""
    if not any(document.text.endswith("\n") for document in (old, new)):
        yield Document(old.text + "\n"), Document(new.text + "\n")
    yield old, new


def _result(steps: Iterable[Step], file: File) -> bytes | None:
    result = _applied(steps, file)
    return result.data if result else None


def _applied(steps: Iterable[Step], file: File) -> File | None:
    for step in steps:
        if not isinstance(outcome := evaluate(step, file), Pending):
            return None
        file = File(file.path, outcome.content)
    return file


class _Found(Struct, frozen=True):
    steps: tuple[Step, ...]
    changes: int  # how many of them the steps make
    result: Document


class _Capture:
    def __init__(self, path: str, old: Document, new: Document) -> None:
        self._path, self._old, self._final = path, old, new
        self._is_code = is_python(path)
        self._fallback: Fallback | None = None

    def run(self) -> Captured | None:
        document, changes, steps = self._old, self._changes(), list[Step]()
        following: _Found | None = None
        while changes:
            found = following
            if found is None and self._is_code:
                found = self._first(document, changes, self._by_syntax)
            if found:
                found, following = self._standing_alone(document, changes, found)
            else:
                found = self._first(document, changes, by_text.propose)
                if found and self._is_code:
                    row = self._final.row_at(changes[0].new.start)
                    self._fall_back(f"no anchor in the syntax gives the change at line {row}")
            if found is None:
                return None
            steps += found.steps
            changes, document = changes[found.changes :], found.result
        return Captured(tuple(steps), self._fallback)

    def _changes(self) -> list[TextChange]:
        if self._is_code:
            try:
                return code_changes(self._old, self._final)
            except UnreadableError as error:
                self._is_code = False
                self._fall_back(f"it cannot be read as Python: {error}")
        return text_changes(self._old.text, self._final.text)

    def _fall_back(self, reason: str) -> None:
        self._fallback = self._fallback or Fallback(self._path, f"edited as text, because {reason}")

    def _standing_alone(
        self, document: Document, changes: Sequence[TextChange], found: _Found
    ) -> tuple[_Found, _Found | None]:
        """`found`, joined with the next change if that one's anchor would quote its result.

        Apart, the two could land in different places once upstream has such code of its own.
        Steps that were found for the next change, and stay apart, come second.
        """
        rest = changes[found.changes :]
        if not rest or changes[found.changes - 1].new.stop < self._final.starts[rest[0].first]:
            return found, None
        following = self._first(found.result, rest, self._by_syntax)
        if following and not _applied(following.steps, File(self._path, document)):
            both = found.changes + following.changes
            if joined := self._first(document, changes, self._by_syntax, both):
                return joined, None
        if following and rest[0].first - 1 == changes[found.changes - 1].first:
            following = self._tied_to_header(found.result, rest[0], following)
        return found, following

    def _tied_to_header(self, document: Document, change: TextChange, found: _Found) -> _Found:
        """A change that runs on from a header into its block must not land in another block."""
        header = document.statements[change.first - 1]
        match found.steps:
            case [Replace(within="", match=None) as step] if header.is_header and not header.name:
                steps = (replace(step, within=header_text(header)),)
                if self._proves(steps, document, found.result):
                    return replace(found, steps=steps)
        return found

    def _first(
        self,
        document: Document,
        changes: Sequence[TextChange],
        propose: Callable[[Shift], Iterable[Proposal]],
        fewest: int = 1,
    ) -> _Found | None:
        """Steps for the first change, or for as few of the first as it takes."""
        for joined, last in enumerate(changes[fewest - 1 : _MAX_JOINED], fewest):
            shift = Shift.of(self._path, document, self._final, changes[0].through(last))
            with suppress(UnreadableError):
                if steps := self._cheapest(shift, propose(shift)):
                    return _Found(steps, joined, shift.new)
        return None

    @staticmethod
    def _by_syntax(shift: Shift) -> Iterable[Proposal]:
        if _is_prose(shift):
            return by_text.propose(shift)
        return chain(by_name.propose(shift), by_nodes.propose(shift), by_statements.propose(shift))

    def _cheapest(self, shift: Shift, proposals: Iterable[Proposal]) -> tuple[Step, ...] | None:
        order = count()
        queue = [(p.cost, next(order), False, p) for p in proposals]
        heapq.heapify(queue)
        while queue:
            _, _, is_fitted, proposal = heapq.heappop(queue)
            proposal = proposal.written_out()
            steps = proposal.steps if is_fitted else _fitted(proposal, shift.old)
            if steps and not is_fitted and getattr(steps[0], "match", None):
                counted = replace(proposal, steps=steps)
                heapq.heappush(queue, (proposal.cost + COUNTED, next(order), True, counted))
                for narrowed in _narrowed(proposal, shift):
                    heapq.heappush(queue, (narrowed.cost, next(order), False, narrowed))
            elif steps and self._proves(steps, shift.old, shift.new):
                return steps
        return None

    def _proves(self, steps: Sequence[Step], old: Document, new: Document) -> bool:
        """Presence in the final file is what lets a later release be seen to have the change."""
        final = File(self._path, self._final)
        if not all(isinstance(evaluate(step, final), Present) for step in steps):
            return False
        result = _applied(steps, File(self._path, old))
        return result is not None and result.document.text == new.text


def _fitted(proposal: Proposal, document: Document) -> tuple[Step, ...]:
    """With the `match` and `copies` that they need; empty if the steps are invalid or unsafe."""
    try:
        for step in proposal.steps:
            validate(step)
    except BadStepError:
        return ()
    match proposal.steps:
        case [Replace() as step]:
            is_safe = not by_syntax.mimics_result(step, document)
            return (by_syntax.fitted(step, document, proposal.offset),) if is_safe else ()
        case [ReplaceText() as step]:
            return (text.fitted(step, document, proposal.offset),)
        case [Insert() as step]:
            return (insert.fitted(step, document),)
    return proposal.steps


def _narrowed(proposal: Proposal, shift: Shift) -> Iterator[Proposal]:
    """What tells copies apart is usually the branch that each is in."""
    if isinstance(step := proposal.steps[0], Replace) and not step.within:
        for header in shift.headers(shift.old.index_at(proposal.offset)):
            steps = (replace(step, within=header),)
            yield replace(proposal, cost=proposal.cost + NARROWED, steps=steps)


def _is_prose(shift: Shift) -> bool:
    """Whether the change is only to layout, comments, or a string of several rows."""
    old = shift.old.statements[shift.old_range.start : shift.old_range.stop]
    new = shift.new.statements[shift.new_range.start : shift.new_range.stop]
    if len(old) == len(new) and meaning(old) == meaning(new):
        return True
    if len(old) != 1 or len(new) != 1:
        return False
    return _outside_tall_strings(old[0].code) == _outside_tall_strings(new[0].code)


def _outside_tall_strings(code: str) -> list[str]:
    """The code between strings of several rows. To the syntax, each of those is a single leaf."""
    spans = [
        found.span()
        for found in _STRING.finditer(masked(code))
        if "\n" in code[slice(*found.span())]
    ]
    edges = [0, *chain.from_iterable(spans), len(code)]
    return [code[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
