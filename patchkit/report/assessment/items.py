"""What there is to say about a release, worded once for every format."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from patchkit.actions.assessment import Fit, InstalledTree, PatchFit, ReleaseResult, ScopeChange
from patchkit.checks.probes.model import Proof, Verdict
from patchkit.plan.model import Problem
from patchkit.report.assessment.proofs import proof_remarks, run_lines
from patchkit.report.diff_text import coloured
from patchkit.report.findings import finding_remark
from patchkit.report.plan_text import conflict_lines, problem_lines
from patchkit.report.remark import Level, Remark, listing
from patchkit.report.text import bad, count, field, notable, prose, safe, short_path, strong
from patchkit.spec.load import SHIPPED

_WORDS: dict[str, str] = {
    Fit.SCOPE_CHANGED: "applies, scope changed",
    Verdict.NOT_NEEDED: "no longer needed",
    Verdict.HOLDS: "confirmed",
    Verdict.FALSE_FIX: "disproved",
    Verdict.HARMFUL: "no longer needed and harmful",
    Verdict.FAILS: "probe fails",
    Verdict.PROVES_NOTHING: "unproven",
}
_CHECK_WORDS = {
    Level.BAD: "fails a check",
    Level.NOTICE: "with a warning",
    Level.GOOD: "with a waiver",
}


class Item(Struct, frozen=True):
    """A patch, a contract, or another check."""

    name: str
    status: str
    level: Level
    evidence: Sequence[str] = ()
    remarks: Sequence[Remark] = ()


def title_of(release: ReleaseResult) -> str:
    return f"{release.plan.target} {release.label}"


def items_of(release: ReleaseResult) -> list[Item]:
    checks, findings = release.checks, defaultdict[str, list[Remark]](list)
    for finding in (*checks.failures, *checks.warnings, *checks.waived):
        findings[finding.patch].append(finding_remark(finding))
    items = [_patch_item(patch, release, findings[patch.name]) for patch in release.patches]
    items += map(_contract_item, release.contracts)
    if problems := [Remark(Level.BAD, problem_lines(each)) for each in _problems(release)]:
        items.append(Item("the set of patches", "refused", Level.BAD, (), problems))
    if remarks := findings[""]:
        level = max(remark.level for remark in remarks)
        items.append(Item("checks", ", ".join(_check_words(remarks)), level, (), remarks))
    if release.installed:
        items.append(_installed_item(release.installed))
    if release.failure:
        items.append(_failure_item(release.failure))
    return items


def spec_to_edit(path: Path) -> str:
    """Name the spec to edit. For a shipped one that is a copy, as an install undoes any edit."""
    return "your own copy of " * path.is_relative_to(SHIPPED) + safe(short_path(path))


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


def _check_words(findings: Sequence[Remark]) -> list[str]:
    levels = {finding.level for finding in findings}
    return [words for level, words in _CHECK_WORDS.items() if level in levels][:1]


def _patch_item(patch: PatchFit, release: ReleaseResult, findings: Sequence[Remark]) -> Item:
    spec = patch.result.patch
    words, evidence = [_words(patch.fit)], list(filter(None, [patch.result.reason]))
    if patch.fit == Fit.FIXED_UPSTREAM:
        evidence = [f'fixed-in = "{spec.fixed_in}"']
    remarks = [*findings, *_edit_remarks(patch, release)]
    if patch.proof:
        words.append(_words(patch.proof.verdict))
        evidence += run_lines(patch.proof)
        remarks += proof_remarks(patch.proof, spec.spec_path)
    words += _check_words(findings)
    if len({edit.fit for edit in patch.edits}) > 1:
        evidence += _edits_by_fit(patch)
    if later := release.regressions.get(patch.name):
        evidence.append(f"{later} has lost the fix, and needs the patch again")
    if line := release.fixed_in_line(patch):
        remarks.insert(0, _absorbed_remark(patch, line))
    idle = patch.fit in (Fit.FIXED_UPSTREAM, Fit.TOO_EARLY, Fit.SKIPPED) and not patch.proof
    least = Level.BAD if patch.broken else Level.LEFT_OUT if idle else Level.GOOD
    least = Level.NOTICE if patch.fit == Fit.PARKED else least
    level = max([least, *(remark.level for remark in remarks)])
    return Item(spec.name, ", ".join(words), level, evidence, remarks)


def _absorbed_remark(patch: PatchFit, line: str) -> Remark:
    spec = patch.result.patch
    proof = patch.proof if patch.verdict != Verdict.NO_PROBE else None
    where = "in place of the one in" if spec.fixed_in else "at the top of"
    lines = [
        notable("absorbed: ") + strong(spec.name),
        *prose(proof.message if proof else "Upstream has every edit.", "  "),
        *prose(f"Put this line {where} {spec_to_edit(spec.spec_path)}:", "  "),
        f"    {strong(line)}",
    ]
    return Remark(Level.NOTICE, lines, spec.spec_path, kind="`fixed-in` line", is_minor=True)


def _edits_by_fit(patch: PatchFit) -> Iterator[str]:
    for fit in dict.fromkeys(edit.fit for edit in patch.edits):
        numbers = [str(edit.result.index + 1) for edit in patch.edits if edit.fit == fit]
        yield f"{_words(fit)}: edit{'s' * (len(numbers) > 1)} {', '.join(numbers)}"


def _edit_remarks(patch: PatchFit, release: ReleaseResult) -> Iterator[Remark]:
    spec, shown = patch.result.patch, set()
    for edit in patch.edits:
        line = spec.line_of(edit.result.index)
        if edit.result.conflict:
            lines = conflict_lines(patch.result, edit.result)
            brief = conflict_lines(patch.result, edit.result, brief=True)
            yield Remark(Level.BAD, lines, spec.spec_path, line, kind="conflict", brief=brief)
        # How the code around a patch has changed does not matter once the patch can go.
        changes = () if patch.absorbed else edit.changes
        for change in (change for change in changes if change not in shown):
            shown.add(change)
            title = f"{spec.name}, edit {edit.result.index + 1} of {len(spec.edits)}"
            lines = [notable("scope changed: ") + strong(title), *_change_lines(change, release)]
            yield Remark(
                Level.NOTICE, lines, spec.spec_path, line, kind="changed scope", is_minor=True
            )


def _change_lines(change: ScopeChange, release: ReleaseResult) -> list[str]:
    where = f"{change.scope} in {change.file}" if change.scope else change.file
    diff = list(map(coloured, change.diff.split("\n")))
    return [*prose(f"Since {release.base}, upstream changed {where}:", "  "), *listing(diff)]


def _contract_item(proof: Proof) -> Item:
    status = {Verdict.FAILS: "broken", Verdict.HOLDS: "holds"}.get(proof.verdict, "could not run")
    remarks = proof_remarks(proof, proof.path)
    level = max((remark.level for remark in remarks), default=Level.GOOD)
    return Item(proof.name, status, level, run_lines(proof), remarks)


def _installed_item(tree: InstalledTree) -> Item:
    evidence = [f"{tree.location}: {count(tree.compared, 'file')} compared"]
    if not tree.differences:
        return Item("the tree", "the pin plus the patches", Level.GOOD, evidence)
    lines = [bad("differs: ") + strong(tree.location)]
    lines += (f"  {each.kind:<9}  {safe(each.path)}" for each in tree.differences)
    unpatched = all(each.kind == "unpatched" for each in tree.differences)
    hint = "Run `patchkit apply` on it." if unpatched else "Reinstall the package, and patch it."
    remark = Remark(Level.BAD, lines + prose(hint, field("hint")))
    return Item("the tree", "differs", Level.BAD, evidence, [remark])


def _failure_item(failure: Problem) -> Item:
    lines = [bad("could not run: ") + strong("probes and contracts")]
    lines += [*prose(failure.message, "  "), *prose(failure.hint, field("hint"))]
    remark = Remark(Level.UNKNOWN, lines)
    return Item("probes and contracts", "could not run", Level.UNKNOWN, (), [remark])
