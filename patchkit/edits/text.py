"""`before` and `after`, matched as exact text."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from patchkit.edits.result import BadStepError, Cause, Conflict, Pending, Result
from patchkit.edits.sites import (
    Site,
    choose,
    occurrence_at,
    place_at,
    place_of_scope,
    recounted,
    sites_of,
)
from patchkit.spec.model import ReplaceText
from patchkit.syntax.document import Document, Splice
from patchkit.syntax.matching import Effort, limited
from patchkit.syntax.runs import common_ends
from patchkit.syntax.scopes import Scope, find_scopes, scope_span
from patchkit.syntax.tokens import splits_token

_MID_WORD = re.compile(r"(?<=[A-Za-z0-9])[A-Za-z0-9]")


class TextMatch(Struct, frozen=True):
    start: int
    end: int


def validate(step: ReplaceText) -> None:
    if not step.before:
        raise BadStepError("`before` is empty; quote the text next to the insertion in both")
    if step.before == step.after:
        raise BadStepError("`before` and `after` are the same text")


def evaluate(step: ReplaceText, document: Document, scopes: Sequence[Scope]) -> Result:
    """`scopes` is empty for the whole file, which need not be Python."""
    sites = find_sites(step, document, scopes)
    if not sites:
        message = (
            f"neither the text of `before` nor that of `after` is in {step.scope or 'the file'}"
        )
        if _in_any_role(step, document, scopes):
            message += ", except as a part of a longer name or number"
        places = tuple(place_of_scope(step, document, scope) for scope in scopes)
        return Conflict(Cause.MISSING_ANCHOR, message, "", places)
    wanted = recounted(step.match, sites, lambda: _in_any_role(step, document, scopes))
    chosen = choose(step, wanted, sites, document)
    if not isinstance(chosen, list):
        return chosen
    head, tail = _kept(step)
    splices: list[Splice] = []
    undo: list[ReplaceText] = []
    for match in reversed(chosen):
        if splices and match.end - tail > splices[-1].start:
            return Conflict(Cause.AMBIGUOUS, "the matches of `before` overlap one another")
        text = step.after[head : len(step.after) - tail]
        splices.append(Splice(match.start + head, match.end - tail, text))
        document = document.spliced(splices[-1])
        if _splits(document.text, TextMatch(match.start, match.start + len(step.after))):
            message = "`after` would run into the name or number beside it"
            place = place_at(step, document, match.start)
            return Conflict(Cause.MISFIT, message, "Quote that too, in both.", (place,))
        undo.insert(0, _undo(step, document, match.start))
    return Pending(document, tuple(splices), tuple(undo))


def find_sites(
    step: ReplaceText, document: Document, scopes: Sequence[Scope]
) -> list[Site[TextMatch]]:
    """The sites that split no name or number, or else `size: 2` would be found in `size: 2.5`."""
    return [x for x in _in_any_role(step, document, scopes) if not _splits(document.text, x.match)]


def _in_any_role(
    step: ReplaceText, document: Document, scopes: Sequence[Scope]
) -> list[Site[TextMatch]]:
    spans = [scope_span(document, scope) for scope in scopes] or [(0, len(document.text))]
    befores = limited(m for span in spans for m in _find(document.text, step.before, span))
    afters = [
        match
        for span in spans
        for match in limited(_find(document.text, step.after, span))
        if _shows_result(step, document.text, match, span)
    ]
    return sites_of(befores, afters)


def fitted(step: ReplaceText, document: Document, offset: int) -> ReplaceText:
    """The step with the `match` that makes it pending at `offset`."""
    scopes = find_scopes(document, step.scope) if step.scope else []
    return replace(step, match=occurrence_at(find_sites(step, document, scopes), offset))


def _find(text: str, wanted: str, span: tuple[int, int]) -> Iterator[TextMatch]:
    """Every occurrence that splits no run of ASCII letters and digits."""
    start, effort = text.find(wanted, *span) if wanted else -1, Effort()
    while start >= 0:
        effort.spend(1 + len(wanted) // 100)
        if not (_MID_WORD.match(text, start) or _MID_WORD.match(text, start + len(wanted))):
            yield TextMatch(start, start + len(wanted))
        start = text.find(wanted, start + 1, span[1])


def _splits(text: str, match: TextMatch) -> bool:
    return splits_token(text, match.start) or splits_token(text, match.end)


def _shows_result(step: ReplaceText, text: str, match: TextMatch, span: tuple[int, int]) -> bool:
    """A deletion with one quoted neighbour shows only at an edge: of the scope, or of its row."""
    for deleted, beyond in (
        (step.before.removeprefix(step.after), text[match.end : span[1]]),
        (step.before.removesuffix(step.after), text[span[0] : match.start][::-1]),
    ):
        rest = beyond if "\n" in deleted else beyond.partition("\n")[0]
        if deleted != step.before and rest.strip():
            return False
    return True


def _kept(step: ReplaceText) -> tuple[int, int]:
    """How much of both ends is whole rows that only anchor the edit."""
    old, new = (text.splitlines(keepends=True) for text in (step.before, step.after))
    head, tail = common_ends(old, new)
    return len("".join(old[:head])), len("".join(old[len(old) - tail :]))


def _undo(step: ReplaceText, result: Document, start: int) -> ReplaceText:
    if step.after:
        return fitted(replace(step, before=step.after, after=step.before), result, start)
    text = result.text
    low, high = text.rfind("\n", 0, max(start - 1, 0)) + 1, text.find("\n", start) + 1 or len(text)
    was = text[low:start] + step.before + text[start:high]
    return fitted(ReplaceText(file=step.file, before=text[low:high], after=was), result, low)
