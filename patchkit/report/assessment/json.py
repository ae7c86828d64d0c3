"""An assessment for machines. docs/gate.md describes these keys."""

from patchkit.actions.assessment import Assessment, EditFit, InstalledTree, PatchFit, ReleaseResult
from patchkit.checks.probes.model import ProbeRun, Proof
from patchkit.report.json import verdict_fields
from patchkit.report.plan_json import (
    Fields,
    check_fields,
    edit_fields,
    patch_fields,
    plan_fields,
    problem_fields,
)


def assessment_fields(assessment: Assessment) -> Fields:
    return {
        **verdict_fields(assessment.command, assessment.exit_code),
        "patch_folders": [folder.absolute() for folder in assessment.patch_folders],
        "releases": [release_fields(release) for release in assessment.releases],
        "milestones": [
            {"name": each.name, "breaks": each.breaks, "absorbed": each.absorbed}
            for each in assessment.milestones
        ],
        "warnings": assessment.warnings,
        "traffic": {"requests": assessment.traffic.requests, "bytes": assessment.traffic.bytes},
    }


def release_fields(release: ReleaseResult) -> Fields:
    return {
        "target": release.plan.target,
        "version": release.plan.version,
        "origin": release.origin,
        "build": release.build or None,
        "base": release.base,
        "exit_code": release.exit_code,
        **plan_fields(release.plan),
        **check_fields(release.checks),
        "patches": [_patch(patch, release) for patch in release.patches],
        "contracts": [{"name": proof.name, **_proof(proof)} for proof in release.contracts],
        "new_requirements": release.new_requirements,
        "tree": release.installed and _installed(release.installed),
        "not_checked": release.unchecked,
        "failure": release.failure and problem_fields(release.failure),
    }


def _patch(patch: PatchFit, release: ReleaseResult) -> Fields:
    return {
        **patch_fields(patch.result),
        "fit": patch.fit.value,
        "edits": [_edit(edit, patch) for edit in patch.edits],
        "probe": patch.proof and _proof(patch.proof),
        "needed_again_in": release.regressions.get(patch.name),
        "fixed_in_line": release.fixed_in_line(patch),
    }


def _edit(edit: EditFit, patch: PatchFit) -> Fields:
    return {
        **edit_fields(patch.result.patch, edit.result),
        "fit": edit.fit.value,
        "scope_changes": [{"file": c.file, "scope": c.scope, "diff": c.diff} for c in edit.changes],
    }


def _proof(proof: Proof) -> Fields:
    return {
        "verdict": proof.verdict.value,
        "message": proof.message,
        "hint": proof.hint or None,
        "before": proof.before and _run(proof.before),
        "after": proof.after and _run(proof.after),
    }


def _run(run: ProbeRun) -> Fields:
    tests = [
        {
            "name": test.name,
            "outcome": test.outcome.value,
            "message": test.message or None,
            "raised_at": test.raised_at or None,
        }
        for test in run.tests
    ]
    return {"trouble": run.trouble or None, "log": run.log, "tests": tests}


def _installed(tree: InstalledTree) -> Fields:
    differences = [{"file": each.path, "kind": each.kind} for each in tree.differences]
    return {"location": tree.location, "compared": tree.compared, "differences": differences}
