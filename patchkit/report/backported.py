"""What `backport` took and why, or why it wrote nothing."""

from collections.abc import Iterator, Sequence

from patchkit.actions.backport import BackportResult
from patchkit.actions.backport_probe import Search
from patchkit.backporting.growing import Growth, Taken
from patchkit.checks.result import CheckResult
from patchkit.report.drafts import draft_fields, draft_lines
from patchkit.report.findings import finding_remark
from patchkit.report.json import verdict_fields
from patchkit.report.plan_json import Fields, check_fields
from patchkit.report.text import (
    command_line,
    count,
    error_lines,
    faint,
    next_lines,
    prose,
    safe,
    spaced,
    strong,
    warning_lines,
)

_MOST_PIECES, _MOST_FINDINGS = 40, 5  # --verbose and --json have all of them


def backport_lines(result: BackportResult, flags: Sequence[str], verbose: bool) -> list[str]:
    growth = result.growth
    title = strong(f"{result.target}: from {result.later_version or 'the later release'} onto ")
    lines = [title + strong(result.base_version or "the base")]
    if growth.is_too_large:
        return lines + _too_large(growth, result.max_lines)
    lines += (f"  {safe(path)}  {faint('the diff fits')}" for path in result.applied)
    lines += _shortened(list(_tree(growth)), None if verbose else _MOST_PIECES, "piece")
    findings = sorted(growth.findings, key=lambda each: each.is_warning)
    blocks = [list(finding_remark(each).brief) for each in findings]
    if not verbose and len(blocks) > _MOST_FINDINGS:
        blocks[_MOST_FINDINGS:] = [[_more(len(blocks) - _MOST_FINDINGS, "finding")]]
    if result.draft is None:
        message = "nothing was written: the later release has no piece that mends these faults"
        hint = "Name what else is needed, or write it with --no-checks and mend it by hand."
        return spaced(lines, *blocks, error_lines(message, hint))
    written = draft_lines(result.draft)
    if needs := result.draft.patch.needs:
        written += prose(f"needs {', '.join(needs)}", "  ")
    written += prose(f"It changes {count(growth.size, 'line')}. {_evidence(result.search)}")
    end = [*warning_lines(*result.warnings), *next_lines(_next(result, flags))]
    return spaced(lines, *blocks, written + end)


def backport_fields(result: BackportResult, flags: Sequence[str]) -> Fields:
    growth, search = result.growth, result.search
    checks = CheckResult(
        failures=tuple(each for each in growth.findings if not each.is_warning),
        warnings=tuple(
            each for each in growth.findings if each.is_warning and not each.waived_because
        ),
        waived=tuple(each for each in growth.findings if each.waived_because),
    )
    return {
        **verdict_fields("backport", 0 if result.ok else 1),
        "target": result.target,
        "version": result.base_version,
        "from": result.later_version,
        "outcome": "written" if result.ok else "too-large" if growth.is_too_large else "unsound",
        "patch": result.draft and {**draft_fields(result.draft), "needs": result.draft.patch.needs},
        "lines": growth.size,
        "diff_fits": result.applied,
        "pieces": list(map(_taken_fields, growth.taken)),
        "chain": [str(each.piece) for each in growth.heaviest_chain() if growth.is_too_large],
        "search": search and _search_fields(search),
        **check_fields(checks),
        "warnings": result.warnings,
        "next": _next(result, flags),
    }


def _tree(growth: Growth, above: Taken | None = None, depth: int = 1) -> Iterator[str]:
    """Each piece under the one that needs it."""
    for each in growth.taken:
        if each.needed_by == (above and above.piece):
            yield _row(each, above, depth, each.size)
            yield from _tree(growth, each, depth + 1)


def _row(taken: Taken, above: Taken | None, depth: int, size: int) -> str:
    piece = taken.piece
    name = piece.name if above and above.piece.path == piece.path and piece.name else piece
    note = f"{count(size, 'line')}; {taken.why}"
    return f"{'  ' * depth}{safe(name)}  {faint(note)}"


def _too_large(growth: Growth, max_lines: int) -> list[str]:
    chain, weights = growth.heaviest_chain(), growth.weights()
    rows = [
        _row(each, above, depth, weights[each.piece])
        for depth, (above, each) in enumerate(zip([None, *chain], chain, strict=False), 1)
    ]
    lead = (
        prose("This chain brought the most. Each count includes what came along:") if rows else []
    )
    message = f"nothing was written: the backport grew past {count(max_lines, 'line')}"
    hint = "Raise --max-lines, name less, or take only the fix with --diff or --probe."
    return spaced(lead + rows, error_lines(message, hint))


def _evidence(search: Search | None) -> str:
    if search is None:
        return "Nothing was run: only a probe shows that it works."
    found = (
        f"The probe goes from {search.before.tally} to {search.after.tally}. It runs "
        f"{count(search.suspects, 'changed piece')}, and the search took "
        f"{count(search.runs, 'run')} in {search.seconds:.0f} s."
    )
    return found + ("" if search.is_finished else " Time ran out, so fewer pieces may do.")


def _shortened(rows: list[str], most: int | None, noun: str) -> list[str]:
    if most is None or len(rows) <= most:
        return rows
    return [*rows[:most], "  " + _more(len(rows) - most, noun)]


def _more(number: int, noun: str) -> str:
    return faint(f"... and {count(number, f'more {noun}')}; --verbose shows all")


def _next(result: BackportResult, flags: Sequence[str]) -> list[str]:
    if result.draft is None or not result.is_pinned:
        return []
    only = ("--only", result.draft.patch.name)
    return [command_line("verify", "--target", result.target, *only, *flags)]


def _taken_fields(taken: Taken) -> Fields:
    return {
        "piece": str(taken.piece),
        "file": taken.piece.path,
        "name": taken.piece.name or None,
        "lines": taken.size,
        "needed_by": taken.needed_by and str(taken.needed_by),
        "why": taken.why,
    }


def _search_fields(search: Search) -> Fields:
    return {
        "suspects": search.suspects,
        "runs": search.runs,
        "seconds": round(search.seconds, 1),
        "finished": search.is_finished,
        "before": search.before.tally,
        "after": search.after.tally,
    }
