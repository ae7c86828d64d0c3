"""What `capture --git` has written."""

from collections.abc import Sequence

from patchkit.actions.capture_commits import CapturedCommit, CommitsResult
from patchkit.report.drafts import draft_fields, draft_lines
from patchkit.report.findings import check_lines
from patchkit.report.json import verdict_fields
from patchkit.report.plan_json import Fields, check_fields
from patchkit.report.text import (
    command_line,
    faint,
    good,
    heading,
    next_lines,
    notable,
    prose,
    safe,
    spaced,
    strong,
    warning_lines,
)


def commits_lines(result: CommitsResult, flags: Sequence[str], verbose: bool) -> list[str]:
    rows = [line for each in result.commits for line in _commit_lines(each)]
    rows += (f"  {notable('removed'.ljust(9))}  {strong(patch.name)}" for patch in result.removed)
    verdict = prose("The patches give these commits.", good("Nothing to do. "))
    if result.written:
        verdict = prose("The patches give the last commit byte for byte.", good("Captured. "))
        verdict += next_lines([command_line("verify", "--target", result.target, *flags)])
    elif result.has_changes:
        verdict = prose("Nothing was written.", good("Dry run. "))
    return spaced(
        heading(f"{result.target} {result.version}"),
        rows,
        check_lines(result.checks, verbose=verbose),
        warning_lines(*result.warnings),
        verdict,
    )


def commits_fields(result: CommitsResult) -> Fields:
    return {
        **verdict_fields("capture", 0),
        "target": result.target,
        "version": result.version,
        "written": result.written,
        "commits": [
            {
                "commit": each.commit.id,
                "name": each.patch.name,
                "spec": each.patch.spec_path,
                "state": each.state.value,
                "patch": each.draft and draft_fields(each.draft),
            }
            for each in result.commits
        ],
        "removed": [patch.name for patch in result.removed],
        **check_fields(result.checks),
        "warnings": result.warnings,
    }


def _commit_lines(each: CapturedCommit) -> list[str]:
    title = (
        f"  {good(each.state.ljust(9))}  {strong(each.patch.name)}  {faint(each.commit.id[:10])}"
    )
    details = draft_lines(each.draft)[1:] if each.draft else []
    details += (f"  | {safe(row)}".rstrip() for row in each.spec_text.split("\n")[:-1])
    return [title, *(" " * 11 + line for line in details)]
