"""Which edit a finding most likely comes from."""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from patchkit.checks.static.finding import Finding
from patchkit.checks.static.scopes import lies_in, scope_of
from patchkit.plan.model import EditState, PatchState, Plan
from patchkit.spec.model import (
    Add,
    Insert,
    Patch,
    Remove,
    Replace,
    ReplaceText,
    Step,
    WholeFile,
    steps_of,
)

_WORD = re.compile(r"[^\W\d]\w*")
_DEFINED = re.compile(r"^\s*(?:async +)?(?:def|class) +(\w+)", re.MULTILINE)
_MOST_STEPS = 4096  # whose words are remembered from one finding to the next


def placed(finding: Finding, plan: Plan, data: bytes) -> Finding:
    """Name its scope in `data`, the patched file, and the patch and the line of its spec.

    Where nothing points to one of several patches, none is named.
    """
    finding = replace(finding, scope=scope_of(data, finding.line))
    clues, steps = _Clues(finding, data), list(_written_steps(plan))
    if not steps:
        return finding
    # Of steps that are equally likely, the last has had the last word on the code.
    patch, index, step = max(reversed(steps), key=lambda each: clues.about(each[2]))
    line = patch.line_of(index)
    if not any(clues.about(step)):
        if any(other.name != patch.name for other, _, _ in steps):
            return finding
        line = line if len(patch.edits) == 1 else 1
    file = patch.spec_path
    if isinstance(step, WholeFile) and step.content is not None and step.file == finding.file:
        file, line = patch.folder / "files" / step.file, finding.line
    return replace(finding, patch=patch.name, spec_file=str(file), spec_line=line)


def _written_steps(plan: Plan) -> Iterator[tuple[Patch, int, Step]]:
    for result in plan.patches:
        for edit in result.edits:
            if edit.state in (EditState.PENDING, EditState.APPLIED):
                yield from ((result.patch, edit.index, step) for step in edit.steps)
        if result.state == PatchState.APPLIED and not result.edits:  # by an earlier run
            for index, kept in enumerate(result.patch.edits):
                yield from ((result.patch, index, step) for step in steps_of(kept))


class _Clues:
    def __init__(self, finding: Finding, data: bytes) -> None:
        self._finding, self._data = finding, data
        is_path = "/" in finding.subject
        self._subject = set() if is_path else set(_WORD.findall(finding.subject)[-1:])
        self._named = set(_WORD.findall(" ".join([finding.subject, finding.code, *finding.owners])))
        self._named -= {"self", "cls", "__init__"}

    def about(self, step: Step) -> tuple[bool, int, bool, bool, bool]:
        """What speaks for this step, strongest first.

        It wrote the line; or it took the name away, or changed what the line uses. To bring the
        name in counts for less, since the step may be just another user of it.
        """
        old, new = _texts(step)
        here = step.file == self._finding.file
        in_scope = here and self._lies_in(step)
        had, has = (bool(self._subject & words) for words in _words_of(step))
        defines = bool(self._named & _defined_names(step))
        wrote = here and self._wrote(old, new)
        return (
            wrote and (in_scope or isinstance(step, Add)),
            2 * ((had and not has) + defines) + (has and not had) + wrote + in_scope,
            in_scope and has,
            defines and bool(_DEFINED.search(f"{old}\n{new}")),
            here,
        )

    def _wrote(self, old: str, new: str) -> bool:
        """A fragment may be less than the line, or more."""
        code = self._finding.code
        if code and new.count(code) > old.count(code):
            return True
        rows = (row.strip() for row in new.splitlines() if self._subject & _words(row))
        return any(row in code and row not in old for row in rows)

    def _lies_in(self, step: Step) -> bool:
        if isinstance(step, WholeFile):
            return True
        return lies_in(step.scope, self._data, self._finding.line)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text))


@lru_cache(_MOST_STEPS)
def _words_of(step: Step) -> list[set[str]]:
    return [_words(text) for text in _texts(step)]


@lru_cache(_MOST_STEPS)
def _defined_names(step: Step) -> set[str]:
    """The functions, classes and module that it changes, as their users would name them."""
    path = step.file.removesuffix(".py").removesuffix("/__init__")
    module = [path.rpartition("/")[2]] if isinstance(step, WholeFile | Remove) else []
    return {*_words(step.scope), *_DEFINED.findall("\n".join(_texts(step))), *module}


def _texts(step: Step) -> tuple[str, str]:
    """What the step takes out, and what it puts in."""
    match step:
        case Replace() | ReplaceText():
            return step.before, step.after
        case Add() | Insert():
            return "", step.code
        case Remove():
            return step.code, ""
        case WholeFile():
            return "", (step.content or b"").decode(errors="replace")
