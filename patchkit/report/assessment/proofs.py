"""What a probe or a contract showed, in words."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from patchkit.checks.probes.model import CaseOutcome, CaseResult, ProbeRun, Proof, Verdict
from patchkit.report.remark import Level, Remark, listing
from patchkit.report.text import count, faint, field, prose, safe, strong

_MOST_TESTS = 5


def run_lines(proof: Proof) -> list[str]:
    lines = []
    for label, run in _labelled_runs(proof):
        lines.append(f"{label}: {run.tally or 'no result'}")
        if label == "before" and proof.verdict == Verdict.PROVEN:
            # One line for each test function, however many parameters it has.
            failed = (test.name.partition("[")[0] for test in run.having(CaseOutcome.FAILED))
            names = [name.partition("::")[2] for name in dict.fromkeys(failed)]
            lines += (
                f"  {name}" for name in (*names[:_MOST_TESTS], *_more(len(names[_MOST_TESTS:])))
            )
    return lines


def proof_remarks(proof: Proof, file: Path) -> list[Remark]:
    if proof.verdict == Verdict.NO_PROBE:
        level, label, kind = Level.NOTICE, "no probe: ", "missing probe"
    elif proof.verdict == Verdict.COULD_NOT_RUN:
        level, label, kind = Level.UNKNOWN, "could not run: ", "unfinished probe"
    elif proof.verdict.exit_code:
        level, label, kind = Level.BAD, "failed: ", "failed probe"
    else:
        return []
    lines = [level.style(label) + strong(proof.name), *prose(proof.message, "  ")]
    lines += _culprit_lines(proof.culprits)
    for label, run in _labelled_runs(proof):
        lines.append(f"{field('log')}{safe(run.log)} {faint(f'({label})')}")
    lines += prose(proof.hint, field("hint"))
    return [Remark(level, lines, file, kind=kind, is_minor=level == Level.NOTICE)]


def _labelled_runs(proof: Proof) -> list[tuple[str, ProbeRun]]:
    labels = ("before", "after") if proof.before and proof.after else ("untouched", "patched")
    runs = zip(labels, (proof.before, proof.after), strict=True)
    return [(label, run) for label, run in runs if run]


def _culprit_lines(tests: Sequence[CaseResult]) -> Iterator[str]:
    """List the tests, grouped by fault: one that fails dozens must not crowd out the next."""
    alike: dict[tuple[str, str], list[CaseResult]] = {}
    for test in tests:
        alike.setdefault((test.message, test.raised_at), []).append(test)
    groups = list(alike.values())
    for first, *rest in groups[:_MOST_TESTS]:
        others = f", and {len(rest)} more alike" if rest else ""
        yield from prose(first.name + others, field(first.outcome))
        yield from listing([safe(line[:200]) for line in first.message.splitlines()[:3]])
        if first.raised_at:
            yield field("raised", first.raised_at)
    yield from (faint(f"  {more}") for more in _more(sum(map(len, groups[_MOST_TESTS:]))))


def _more(tests: int) -> list[str]:
    return [f"... and {count(tests, 'more test')}"] if tests else []
