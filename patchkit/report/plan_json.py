"""A plan for machines. docs/commands.md describes these keys."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from patchkit.edits.result import Conflict, Place
from patchkit.plan.model import EditResult, PatchResult, Plan, PlannedFile, Problem
from patchkit.source import sha256
from patchkit.spec.model import Patch

if TYPE_CHECKING:
    from patchkit.checks.result import CheckResult
    from patchkit.checks.static import Finding

Fields = dict[str, object]


def plan_fields(
    plan: Plan, findings: Iterable["Finding"] = (), waived: Iterable["Finding"] = ()
) -> Fields:
    return {
        "patches": [patch_fields(result) for result in plan.patches],
        "problems": [problem_fields(problem) for problem in plan.problems],
        "findings": [finding_fields(finding) for finding in findings],
        "waived": [finding_fields(finding) for finding in waived],
        "changes": [change_fields(file) for file in plan.changes],
    }


def patch_fields(result: PatchResult) -> Fields:
    return {
        "name": result.patch.name,
        "summary": result.patch.summary,
        "state": result.state.value,
        "reason": result.reason or None,
        "edits": [edit_fields(result.patch, edit) for edit in result.edits],
    }


def edit_fields(patch: Patch, edit: EditResult) -> Fields:
    return {
        "number": edit.index + 1,
        "state": edit.state.value,
        "file": edit.steps[0].file if edit.steps else None,
        "scope": edit.steps[0].scope if edit.steps else None,
        "spec": {"file": patch.spec_path.absolute(), "line": patch.line_of(edit.index)},
        "conflict": edit.conflict and conflict_fields(edit.conflict),
    }


def conflict_fields(conflict: Conflict) -> Fields:
    nearest = conflict.nearest
    return {
        "cause": conflict.cause.value,
        "message": conflict.message,
        "hint": conflict.hint or None,
        "places": [place_fields(place) for place in conflict.places],
        "nearest": nearest
        and {**place_fields(nearest.place), "expected": nearest.expected, "found": nearest.found},
        "moved_to": conflict.moved_to and place_fields(conflict.moved_to),
    }


def problem_fields(problem: Problem) -> Fields:
    return {"message": problem.message, "hint": problem.hint or None}


def place_fields(place: Place) -> Fields:
    return {"file": place.file, "scope": place.scope, "line": place.line}


def check_fields(checks: "CheckResult") -> Fields:
    return {
        "findings": list(map(finding_fields, checks.failures)),
        "check_warnings": list(map(finding_fields, checks.warnings)),
        "waived": list(map(finding_fields, checks.waived)),
    }


def finding_fields(finding: "Finding") -> Fields:
    spec = {"file": finding.spec_file, "line": finding.spec_line}
    return {
        "check": finding.check,
        "message": finding.message,
        "hint": finding.hint or None,
        "file": finding.file,
        "line": finding.line,
        "code": finding.code,
        "name": finding.subject or None,
        "scope": finding.scope,
        "upstream": finding.upstream or None,
        "renamed_to": finding.renamed_to or None,
        "moved_to": finding.moved_to or None,
        "patch": finding.patch or None,
        "spec": spec if finding.spec_file else None,
        **({"reason": finding.waived_because} if finding.waived_because else {}),
    }


def change_fields(file: PlannedFile) -> Fields:
    kind = "create" if file.current is None else "delete" if file.patched is None else "modify"
    return {
        "file": file.path,
        "action": kind,
        "old_sha256": None if file.current is None else sha256(file.current),
        "new_sha256": None if file.patched is None else sha256(file.patched),
    }
