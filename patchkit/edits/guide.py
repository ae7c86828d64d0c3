"""Using a patch's context: it may refuse what an anchor finds, or choose among its matches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from patchkit.edits.file import File
from patchkit.edits.kinds import evaluate
from patchkit.edits.result import Cause, Conflict, Pending, Place, Present, Result
from patchkit.placement.comparison import MisplacedError
from patchkit.placement.context import Context, read_context, step_digest
from patchkit.placement.difference import Difference
from patchkit.placement.doubts import refuse_other_module, refuse_successors, refuse_survivors
from patchkit.placement.excerpt import Excerpt
from patchkit.placement.hashes import Hashes
from patchkit.placement.rules import Placement, Presence
from patchkit.source import sha256
from patchkit.spec.context import ContextState, context_state
from patchkit.spec.model import (
    Add,
    Edit,
    Insert,
    Occurrence,
    Patch,
    Remove,
    Replace,
    ReplaceText,
    Step,
    steps_of,
)
from patchkit.syntax.document import Document, remembered
from patchkit.syntax.lexer import UnreadableError
from patchkit.syntax.scopes import find_scopes, scope_span


class Guide:
    def __init__(self, context: Context, edits: Sequence[Edit]) -> None:
        self._context, self._edits = context, edits
        self._indexes: dict[str, list[int]] = {}
        for index, record in enumerate(context.records):
            self._indexes.setdefault(record.step, []).append(index)

    @classmethod
    def of(cls, patch: Patch) -> "Guide":
        """Without a current context, it leaves every result as it is."""
        is_current = context_state(patch) is ContextState.CURRENT
        return cls(read_context(patch) if is_current else Context(), patch.edits)

    def knows(self, step: Step, original: File, only_rebased: bool = False) -> bool:
        """Whether a base had this very scope, or its patched form this very file."""
        bases = {base.name for base in self._context.bases if base.rebased or not only_rebased}
        records = (self._context.records[i] for i in self._indexes.get(step_digest(step), ()))
        known = {text for record in records if record.base in bases for text in record.known}
        return bool(known and known & {text_hash(original, step.scope), text_hash(original, "")})

    def is_new(self, step: Step, original: File) -> bool:
        """Whether the step has bases, and none of them had this code."""
        return step_digest(step) in self._indexes and not self.knows(step, original)

    def has_new_scope(self, step: Step, original: File) -> bool:
        """As `is_new`, but also in a file that looks as if the patch had been applied."""
        records = [self._context.records[i] for i in self._indexes.get(step_digest(step), ())]
        known = {text for record in records for text in record.known[:1]}
        return bool(known) and text_hash(original, step.scope) not in known

    def gives(self, file: File) -> bool:
        """Whether the patch turns a base into this very file."""
        return text_hash(file, "") in {
            record.known[-1] for record in self._context.records if record.known
        }

    def evaluate(self, step: Step, file: File, original: File) -> Result:
        """`original` is the file before any patch."""
        result, indexes = evaluate(step, file), self._indexes.get(step_digest(step))
        if not indexes or (not isinstance(result, Conflict) and self.knows(step, original)):
            return result
        differences = [self._context.difference(i, self._by_file[step.file]) for i in indexes]
        return checked(step, file, result, differences)

    def differences(self, step: Step) -> list[tuple[Difference, Hashes]]:
        """For each base, what the step does there, and its scope before the patch's first step."""
        records, found = self._context.records, []
        for index in self._indexes.get(step_digest(step), ()):
            own = (i for i in self._by_scope[step.file, step.scope] if records[i].before)
            first = min((i for i in own if records[i].base == records[index].base), default=index)
            found.append((self._context.difference(index, ()), Hashes.parse(records[first].before)))
        return found

    @cached_property
    def _by_scope(self) -> dict[tuple[str, str], list[int]]:
        found = defaultdict[tuple[str, str], list[int]](list)
        for step in (step for edit in self._edits for step in steps_of(edit)):
            if not isinstance(step, ReplaceText):
                found[step.file, step.scope] += self._indexes.get(step_digest(step), ())
        return found

    @cached_property
    def _by_file(self) -> dict[str, list[int]]:
        found = defaultdict[str, list[int]](list)
        for step in (step for edit in self._edits for step in steps_of(edit)):
            found[step.file] += self._indexes.get(step_digest(step), ())
        return found


def text_hash(file: File, scope: str) -> str:
    """Of the scope's text, or else of the file's."""
    with suppress(UnreadableError):
        return _text_hash(file.document, scope)
    return ""


@remembered
def _text_hash(document: Document, scope: str) -> str:
    spans = [scope_span(document, each) for each in find_scopes(document, scope)] if scope else []
    text = "".join(document.text[start:end] for start, end in spans) or document.text
    return sha256(text.encode(errors="surrogatepass"))[:12]


def excerpt_for(step: Step, document: Document) -> Excerpt:
    return Excerpt.of(document, step.scope, not isinstance(step, ReplaceText))


def checked(
    step: Step,
    file: File,
    result: Result,
    differences: Sequence[Difference],
    *,
    sees_renames: bool = False,
) -> Result:
    """`result`, or that of another match, if one base agrees with it. Else a conflict.

    Only a caller that has the base's text can tell a renamed definition from a new one.
    """
    reason, agreeing = "", []
    for option in _options(step, file, result):
        theirs = excerpt_for(step, file.document).folded()
        for difference in differences:
            try:
                _require(step, difference, theirs, option, sees_renames)
            except (MisplacedError, UnreadableError) as error:
                reason = str(error)
            else:
                agreeing.append(option)
                break
    if len(agreeing) == 1 or (agreeing and all(isinstance(each, Present) for each in agreeing)):
        return agreeing[0]
    if isinstance(result, Conflict):
        return result
    offset = result.splices[0].start if isinstance(result, Pending) else _start(step, file.document)
    found = "the edit matches" if isinstance(result, Pending) else "the edit looks present"
    place = Place(step.file, step.scope, file.document.row_at(offset))
    return Conflict(Cause.MISPLACED, f"{found}, but {reason}", "", (place,))


def _start(step: Step, document: Document) -> int:
    return scope_span(document, find_scopes(document, step.scope)[0])[0] if step.scope else 0


def _options(step: Step, file: File, result: Result) -> Iterator[Pending | Present]:
    if not isinstance(result, Conflict):
        yield result
    elif result.cause is Cause.AMBIGUOUS and isinstance(step, Replace | ReplaceText):
        total = len(result.places) if step.match is None or step.match.index else 0
        for index in range(1, total + 1):
            option = evaluate(replace(step, match=Occurrence(index, total)), file)
            yield from () if isinstance(option, Conflict) else [option]


def _require(
    step: Step,
    difference: Difference,
    theirs: Excerpt,
    result: Pending | Present,
    sees_renames: bool,
) -> None:
    """Raise `MisplacedError` unless the base bears the result out."""
    if isinstance(step, Add | Insert) and isinstance(result, Present):
        return  # They say where they go.
    if isinstance(step, Add):
        for change in difference.changes:
            refuse_other_module(Placement(difference, theirs, {}), change)
        return
    placement = Placement.aligned(difference, theirs)
    if isinstance(step, Remove):
        for change in difference.changes:
            if isinstance(result, Pending):
                placement.require_unchanged(change)
                continue
            refuse_survivors(placement, change)
            refuse_successors(placement, change, sees_renames)
    elif isinstance(result, Present):
        presence = Presence.aligned(difference.reversed(), theirs)
        for change in difference.changes:
            presence.require(change)
    else:
        assert isinstance(result.content, Document)
        require = placement.require_block if isinstance(step, Insert) else placement.require_result
        require(theirs.after(result.content))
