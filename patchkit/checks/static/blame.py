"""Which edit a finding most likely comes from."""

from msgspec.structs import replace

from patchkit.checks.static.finding import Finding
from patchkit.plan.model import EditState, Plan
from patchkit.spec.model import Add, Insert, Remove, Replace, ReplaceText, Step, WholeFile


def with_cause(finding: Finding, plan: Plan) -> Finding:
    candidates = [
        (score, result.patch, edit.index, step)
        for result in plan.patches
        for edit in result.edits
        if edit.state in (EditState.PENDING, EditState.APPLIED)
        for step in edit.steps
        if (score := _likelihood(finding, step))
    ]
    if not candidates:
        return finding
    _, patch, index, step = max(reversed(candidates), key=lambda candidate: candidate[0])
    file, line = patch.spec_path, patch.line_of(index)
    if isinstance(step, WholeFile) and step.content is not None and step.file == finding.file:
        file, line = patch.folder / "files" / step.file, finding.line
    return replace(finding, patch=patch.name, spec_file=str(file), spec_line=line)


def _likelihood(finding: Finding, step: Step) -> int:
    old, new = _texts(step)
    here = step.file == finding.file
    names_it = bool(finding.subject) and (finding.subject in old) != (finding.subject in new)
    deletes = isinstance(step, WholeFile) and finding.check == "imports"
    wrote_line = here and bool(finding.code) and finding.code in new
    return 8 * wrote_line + 4 * names_it + 2 * here + deletes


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
