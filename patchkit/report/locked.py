"""What `lock` has recorded, or would have to."""

from collections.abc import Sequence

from patchkit.actions.lock import LockResult
from patchkit.report.json import verdict_fields
from patchkit.report.plan_json import Fields
from patchkit.report.text import (
    bad,
    command_line,
    faint,
    good,
    next_lines,
    notable,
    safe,
    strong,
    warning_lines,
)
from patchkit.spec.context import ContextState


def lock_lines(results: Sequence[LockResult], flags: Sequence[str]) -> list[str]:
    lines = []
    for result in results:
        lines.append(strong(result.target))
        for each in result.patches:
            style, state = (notable, "written") if result.written else (bad, each.was)
            if each.was is ContextState.CURRENT:
                style, state = good, each.was
            bases = faint(safe(", ".join(each.bases) or "needs none"))
            lines.append(f"  {style(state.ljust(7))}  {safe(each.patch.name)}  {bases}")
        lines += warning_lines(*result.warnings)
    behind = (result.target for result in results if not result.ok)
    return lines + next_lines([command_line("lock", "--target", name, *flags) for name in behind])


def lock_fields(results: Sequence[LockResult]) -> Fields:
    ok = all(result.ok for result in results)
    patches = [
        {"target": r.target, "name": each.patch.name, "was": each.was.value, "bases": each.bases}
        for r in results
        for each in r.patches
    ]
    written = any(result.written for result in results)
    return {
        **verdict_fields("lock", 0 if ok else 1),
        "written": written,
        "patches": patches,
        "warnings": [warning for result in results for warning in result.warnings],
    }
