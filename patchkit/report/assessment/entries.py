"""What there is to say about a release, worded once for every format."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from pathlib import Path

import click
from msgspec import Struct

from patchkit.actions.assessment import Fit, InstalledTree, PatchFit, ReleaseResult, ScopeChange
from patchkit.checks.probes.model import CaseResult, Outcome, ProbeRun, Proof, Verdict
from patchkit.plan.model import Problem
from patchkit.report.plan_text import conflict_lines, finding_lines, problem_lines
from patchkit.report.text import bad, count, faint, good, notable, prose, safe, short_path, strong

_MOST_TESTS = 5
_MOST_LINES = 200  # of a diff
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_WORDS: dict[str, str] = {
    Fit.SCOPE_CHANGED: "applies, scope changed",
    Verdict.NOT_NEEDED: "no longer needed",
    Verdict.HOLDS: "confirmed",
    Verdict.FALSE_FIX: "disproved",
    Verdict.HARMFUL: "no longer needed and harmful",
    Verdict.FAILS: "probe fails",
    Verdict.PROVES_NOTHING: "unproven",
}


class Level(IntEnum):
    LEFT_OUT = 0
    GOOD = 1
    NOTICE = 2  # worth a look, but no reason to fail
    UNKNOWN = 3  # exit 3
    BAD = 4  # exit 1

    def style(self, text: str) -> str:
        return (faint, good, notable, bad, bad)[self](text)


class Remark(Struct, frozen=True):
    """One thing that a person should read, and the place in the patches that it is about."""

    level: Level
    lines: Sequence[str]  # styled for a terminal; the first is a title
    file: Path | None = None
    line: int = 1

    @property
    def text(self) -> str:
        return click.unstyle("\n".join(self.lines))


class Entry(Struct, frozen=True):
    """A patch, a contract, or another check."""

    name: str
    status: str
    level: Level
    evidence: Sequence[str] = ()
    remarks: Sequence[Remark] = ()


def title_of(release: ReleaseResult) -> str:
    return f"{release.plan.target} {release.label}"


def entries_of(release: ReleaseResult) -> list[Entry]:
    entries = [_patch_entry(patch, release) for patch in release.patches]
    entries += map(_contract_entry, release.contracts)
    if problems := [Remark(Level.BAD, problem_lines(each)) for each in _problems(release)]:
        entries.append(Entry("the set of patches", "refused", Level.BAD, (), problems))
    if findings := [
        Remark(Level.BAD, finding_lines(f), Path(f.spec_file) if f.spec_file else None, f.spec_line)
        for f in release.findings
    ]:
        entries.append(Entry("static checks", "failed", Level.BAD, (), findings))
    if release.installed:
        entries.append(_installed_entry(release.installed))
    if release.failure:
        entries.append(_failure_entry(release.failure))
    return entries


def _problems(release: ReleaseResult) -> Sequence[Problem]:
    if release.patches and all(patch.fit == Fit.TOO_EARLY for patch in release.patches):
        message = "every patch is for later releases, so `apply` would refuse this one"
        return [Problem(message, "To try a patch here, lower its `since`.")]
    return release.plan.problems


def notes_of(release: ReleaseResult) -> list[tuple[str, str]]:
    """Labelled facts about the release as a whole."""
    added = ", ".join(release.new_requirements)
    notes = [("new requirements", added)] if added else []
    return notes + [("not checked", what) for what in release.unchecked]


def _words(value: str) -> str:
    return _WORDS.get(value, value.replace("-", " "))


def _patch_entry(patch: PatchFit, release: ReleaseResult) -> Entry:
    spec = patch.result.patch
    words, evidence = [_words(patch.fit)], list(filter(None, [patch.result.reason]))
    if patch.fit == Fit.FIXED_UPSTREAM:
        evidence = [f'fixed-in = "{spec.fixed_in}"']
    remarks = list(_edit_remarks(patch, release))
    if patch.proof:
        words.append(_words(patch.proof.verdict))
        evidence += _runs(patch.proof)
        remarks += _proof_remarks(patch.proof, spec.spec_path)
    if len({edit.fit for edit in patch.edits}) > 1:
        evidence += _edits_by_fit(patch)
    if line := release.fixed_in_line(patch):
        remarks.insert(0, _absorbed_remark(patch, line))
    idle = patch.fit in (Fit.FIXED_UPSTREAM, Fit.TOO_EARLY, Fit.SKIPPED) and not patch.proof
    least = Level.BAD if patch.broken else Level.LEFT_OUT if idle else Level.GOOD
    level = max([least, *(remark.level for remark in remarks)])
    return Entry(spec.name, ", ".join(words), level, evidence, remarks)


def _absorbed_remark(patch: PatchFit, line: str) -> Remark:
    spec = patch.result.patch
    proof = patch.proof if patch.verdict != Verdict.NO_PROBE else None
    where = "in place of the one in" if spec.fixed_in else "at the top of"
    lines = [
        notable("absorbed: ") + strong(spec.name),
        *prose(proof.message if proof else "Upstream has every edit.", "  "),
        *prose(f"Put this line {where} {safe(short_path(spec.spec_path))}:", "  "),
        f"    {strong(line)}",
    ]
    return Remark(Level.NOTICE, lines, spec.spec_path)


def _edits_by_fit(patch: PatchFit) -> Iterator[str]:
    for fit in dict.fromkeys(edit.fit for edit in patch.edits):
        numbers = [str(edit.result.index + 1) for edit in patch.edits if edit.fit == fit]
        yield f"{_words(fit)}: edit{'s' * (len(numbers) > 1)} {', '.join(numbers)}"


def _edit_remarks(patch: PatchFit, release: ReleaseResult) -> Iterator[Remark]:
    spec, shown = patch.result.patch, set()
    for edit in patch.edits:
        line = spec.line_of(edit.result.index)
        if edit.result.conflict:
            yield Remark(Level.BAD, conflict_lines(patch.result, edit.result), spec.spec_path, line)
        # How the code around a patch has changed does not matter once the patch can go.
        changes = () if patch.absorbed else edit.changes
        for change in (change for change in changes if change not in shown):
            shown.add(change)
            title = f"{spec.name}, edit {edit.result.index + 1} of {len(spec.edits)}"
            lines = [notable("scope changed: ") + strong(title), *_change_lines(change, release)]
            yield Remark(Level.NOTICE, lines, spec.spec_path, line)


def _change_lines(change: ScopeChange, release: ReleaseResult) -> list[str]:
    where = f"{change.scope} in {change.file}" if change.scope else change.file
    diff = [
        click.style(safe(line), fg=_DIFF_COLOURS.get(line[0])) for line in change.diff.split("\n")
    ]
    return [*prose(f"Since {release.base}, upstream changed {where}:", "  "), *_listing(diff)]


def _listing(lines: Sequence[str]) -> list[str]:
    """The bar keeps a CI runner from taking a line of someone's code as a command."""
    more = len(lines) - _MOST_LINES
    rest = [faint(f"... and {count(more, 'more line')}, which --json has")] * (more > 0)
    return [f"  {faint('|')} {line}" for line in (*lines[:_MOST_LINES], *rest)]


def _contract_entry(proof: Proof) -> Entry:
    status = {Verdict.FAILS: "broken", Verdict.HOLDS: "holds"}.get(proof.verdict, "could not run")
    remarks = _proof_remarks(proof, proof.path)
    level = max((remark.level for remark in remarks), default=Level.GOOD)
    return Entry(proof.name, status, level, _runs(proof), remarks)


def _labelled_runs(proof: Proof) -> list[tuple[str, ProbeRun]]:
    labels = ("before", "after") if proof.before and proof.after else ("untouched", "patched")
    runs = zip(labels, (proof.before, proof.after), strict=True)
    return [(label, run) for label, run in runs if run]


def _runs(proof: Proof) -> list[str]:
    lines = []
    for label, run in _labelled_runs(proof):
        lines.append(f"{label}: {run.tally or 'no result'}")
        if label == "before" and proof.verdict == Verdict.PROVEN:
            # One line for each test function, however many parameters it has.
            failed = (test.name.partition("[")[0] for test in run.having(Outcome.FAILED))
            names = [name.partition("::")[2] for name in dict.fromkeys(failed)]
            lines += (
                f"  {name}" for name in (*names[:_MOST_TESTS], *_more(len(names[_MOST_TESTS:])))
            )
    return lines


def _more(tests: int) -> list[str]:
    return [f"... and {count(tests, 'more test')}"] if tests else []


def _proof_remarks(proof: Proof, file: Path) -> list[Remark]:
    if proof.verdict == Verdict.NO_PROBE:
        level, label = Level.NOTICE, "no probe: "
    elif proof.verdict == Verdict.COULD_NOT_RUN:
        level, label = Level.UNKNOWN, "could not run: "
    elif proof.verdict.exit_code:
        level, label = Level.BAD, "failed: "
    else:
        return []
    lines = [level.style(label) + strong(proof.name), *prose(proof.message, "  ")]
    lines += _culprit_lines(proof.culprits)
    for label, run in _labelled_runs(proof):
        lines.append(f"{_label('log')}{safe(run.log)} {faint(f'({label})')}")
    return [Remark(level, lines + prose(proof.hint, _label("hint")), file)]


def _culprit_lines(tests: Sequence[CaseResult]) -> Iterator[str]:
    """One fault often fails dozens of tests, and must not crowd out the next."""
    alike: dict[tuple[str, str], list[CaseResult]] = {}
    for test in tests:
        alike.setdefault((test.message, test.raised_at), []).append(test)
    groups = list(alike.values())
    for first, *rest in groups[:_MOST_TESTS]:
        others = f", and {len(rest)} more alike" if rest else ""
        yield from prose(first.name + others, _label(first.outcome))
        yield from _listing([safe(line[:200]) for line in first.message.splitlines()[:3]])
        if first.raised_at:
            yield _label("raised") + safe(first.raised_at)
    yield from (faint(f"  {more}") for more in _more(sum(map(len, groups[_MOST_TESTS:]))))


def _installed_entry(tree: InstalledTree) -> Entry:
    evidence = [f"{tree.location}: {count(tree.compared, 'file')} compared"]
    if not tree.differences:
        return Entry("the tree", "the pin plus the patches", Level.GOOD, evidence)
    lines = [bad("differs: ") + strong(tree.location)]
    lines += (f"  {each.kind:<9}  {safe(each.path)}" for each in tree.differences)
    unpatched = all(each.kind == "unpatched" for each in tree.differences)
    hint = "Run `patchkit apply` on it." if unpatched else "Reinstall the package, and patch it."
    remark = Remark(Level.BAD, lines + prose(hint, _label("hint")))
    return Entry("the tree", "differs", Level.BAD, evidence, [remark])


def _failure_entry(failure: Problem) -> Entry:
    lines = [bad("could not run: ") + strong("probes and contracts")]
    lines += [*prose(failure.message, "  "), *prose(failure.hint, _label("hint"))]
    remark = Remark(Level.UNKNOWN, lines)
    return Entry("probes and contracts", "could not run", Level.UNKNOWN, (), [remark])


def _label(text: str) -> str:
    return f"  {faint(text.ljust(8))}  "
