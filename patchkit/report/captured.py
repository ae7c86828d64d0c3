"""What `capture` has written."""

from collections.abc import Sequence

from patchkit.actions.capture import CaptureResult
from patchkit.report.drafts import draft_fields, draft_lines
from patchkit.report.findings import check_lines
from patchkit.report.json import verdict_fields
from patchkit.report.plan_json import Fields, check_fields
from patchkit.report.text import (
    command_line,
    listed,
    next_lines,
    prose,
    safe,
    spaced,
    warning_lines,
)


def capture_lines(result: CaptureResult, flags: Sequence[str], verbose: bool) -> list[str]:
    base = " ".join(filter(None, (result.target, result.base_version)))
    if result.draft is None:
        nothing = prose(f"Nothing to capture: the package is the base, {base}, and its patches.")
        return nothing + _left_out_lines(result.left_out) + warning_lines(*result.warnings)
    verb = ("updated" if result.is_update else "wrote") if result.written else "would write"
    lines = draft_lines(result.draft, verb)
    lines += prose(f"Applied to {base}, it gives the captured files byte for byte.")
    lines += _left_out_lines(result.left_out)
    if not result.written:
        lines += ["", *map(safe, result.spec_text.split("\n"))]
    lines = spaced(lines, check_lines(result.checks, verbose=verbose))
    lines += warning_lines(*result.warnings)
    check = command_line("verify", "--target", result.target, *flags)
    return lines + next_lines([check] if result.written and result.is_pinned else [])


def capture_fields(result: CaptureResult) -> Fields:
    return {
        **verdict_fields("capture", 0),
        "target": result.target,
        "version": result.base_version,
        "written": result.written,
        "updated": result.is_update,
        "patch": result.draft and draft_fields(result.draft),
        "left_out": result.left_out,
        **check_fields(result.checks),
        "warnings": result.warnings,
    }


def _left_out_lines(paths: Sequence[str]) -> list[str]:
    title = prose("Left out as backups or litter; --only PATH takes one:")
    return [*title, *listed(paths)] if paths else []
