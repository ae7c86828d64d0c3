"""A plan for people: the state of every patch, and every reason to refuse."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from patchkit.edits.result import Cause, Place
from patchkit.plan.model import EditResult, EditState, PatchResult, PatchState, Plan, Problem
from patchkit.report.text import (
    bad,
    count,
    faint,
    field,
    good,
    notable,
    prose,
    safe,
    short_path,
    strong,
)

if TYPE_CHECKING:
    from patchkit.checks.static import Finding

_STYLES: dict[str, Callable[[object], str]] = {
    PatchState.PENDING: notable,
    PatchState.APPLIED: good,
    PatchState.PRESENT: good,
    PatchState.CONFLICT: bad,
    PatchState.PRUNED: notable,
    PatchState.PARKED: notable,
}
_WORDS: dict[str, str] = {
    PatchState.FIXED_UPSTREAM: "fixed upstream",
    PatchState.TOO_EARLY: "too early",
    EditState.LEFT_OUT: "left out",
}


def patch_lines(plan: Plan, words: Mapping[str, str] | None = None) -> list[str]:
    """A line for each patch, and for each edit where they differ. `words` renames states."""
    words = {**_WORDS, **(words or {})}
    width = max((len(words.get(result.state, result.state)) for result in plan.patches), default=0)
    lines = []
    for result in plan.patches:
        lines.append(f"  {_state(result.state, words, width)}  {strong(result.patch.name)}")
        indent = " " * (width + 4)
        lines += prose(result.reason or result.patch.summary, indent)
        if len({edit.state for edit in result.edits}) > 1:
            lines += (indent + _edit_line(edit, words) for edit in result.edits)
    return lines


def refusal_lines(plan: Plan, findings: Iterable["Finding"] = ()) -> list[str]:
    """Every conflict, problem and finding, each after a blank line."""
    blocks = [conflict_lines(result, edit) for result in plan.patches for edit in result.edits]
    blocks += [*map(problem_lines, plan.problems), *map(finding_lines, findings)]
    return [line for block in blocks if block for line in ("", *block)]


def conflict_lines(result: PatchResult, edit: EditResult, *, brief: bool = False) -> list[str]:
    """Empty for an edit that has no conflict. `brief` only says what and where."""
    if (conflict := edit.conflict) is None:
        return []
    patch, nearest = result.patch, conflict.nearest
    title = f"{patch.name}, edit {edit.index + 1} of {len(patch.edits)}"
    lines = [bad("conflict: ") + strong(title), *prose(conflict.message, "  ")]
    lines.append(field("spec", _spec_place(patch.spec_path, patch.line_of(edit.index))))
    places = conflict.places or tuple(Place(step.file, step.scope, 0) for step in edit.steps[:1])
    label = "match" if conflict.cause == Cause.AMBIGUOUS else "code"
    lines += (line for place in places for line in _place_lines(label, place))
    if brief:
        return lines + (_place_lines("moved to", conflict.moved_to) if conflict.moved_to else [])
    if nearest:
        from patchkit.report.diff_text import comparison_lines

        lines += _place_lines("nearest", nearest.place)
        lines += ["", *comparison_lines(nearest.expected, nearest.found, "    "), ""]
    if conflict.moved_to:
        lines += _place_lines("moved to", conflict.moved_to)
    lines += prose(conflict.hint, field("hint"))
    return lines if lines[-1] else lines[:-1]


def problem_lines(problem: Problem) -> list[str]:
    return [*prose(problem.message, bad("problem: ")), *prose(problem.hint, field("hint"))]


def finding_lines(finding: "Finding", *, brief: bool = False) -> list[str]:
    """`brief` leaves out the advice."""
    title = f"{finding.check}, in {finding.patch}" if finding.patch else finding.check
    label = notable("warning: ") if finding.is_warning else bad("failed check: ")
    lines = [(faint("waived: ") if finding.waived_because else label) + strong(title)]
    lines += [*prose(finding.message, "  "), *prose(finding.upstream, field("upstream"))]
    if finding.spec_file:
        lines.append(field("spec", _spec_place(Path(finding.spec_file), finding.spec_line)))
    place = place_text(Place(finding.file, finding.scope, finding.line))
    lines.append(field("code", f"{place}, once patched"))
    if finding.code:
        lines.append(field("", finding.code[:200]))
    if brief or finding.waived_because:
        return lines + prose(finding.waived_because, field("reason"))
    return lines + prose(finding.hint, field("hint")) + _waiver_lines(finding)


def _waiver_lines(finding: "Finding") -> list[str]:
    import json  # whose strings are TOML's too

    if not finding.can_be_waived:
        return []
    if finding.is_warning:  # which few will waive: the name is all that they lack for it
        return prose(finding.subject, field("name"))
    keys = {"check": finding.check, "file": finding.file, "scope": finding.scope}
    keys["name"] = finding.subject
    keys |= {"releases": f">={finding.new_in}"} if finding.new_in else {}
    keys["reason"] = ""
    rows = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items())
    advice = field("waive", "If it is harmless, end patch.toml with this, and give the reason:")
    return [advice, *(field("", row) for row in ("[[waive]]", *rows))]


def waived_lines(waived: Sequence["Finding"], flag: str = "--json") -> list[str]:
    text = f"{count(len(waived), 'finding')}, which {flag} lists with the reason"
    return prose(text, faint("waived: ")) if waived else []


def place_text(place: Place) -> str:
    where = f"{place.file}:{place.line}" if place.line else place.file
    return f"{where} in {place.scope}" if place.scope else where


def _place_lines(label: str, place: Place) -> list[str]:
    return prose(safe(place_text(place)), field(label))


def _spec_place(file: Path, line: int) -> str:
    return f"{short_path(file)}:{line}"


def _state(state: str, words: Mapping[str, str], width: int) -> str:
    word = words.get(state, state)
    return _STYLES.get(state, faint)(word) + " " * (width - len(word))


def _edit_line(edit: EditResult, words: Mapping[str, str]) -> str:
    width = max(len(words.get(state, state)) for state in EditState)
    where = safe(edit.steps[0].scope or edit.steps[0].file) if edit.steps else ""
    return f"{faint(f'edit {edit.index + 1:<2}')} {_state(edit.state, words, width)}  {where}"
