"""The report is short whatever the input, and says what it leaves out."""

import re

import click
import pytest
from msgspec.structs import replace

from patchkit.actions.gate import gate
from patchkit.checks.probes.model import Proof, Verdict
from patchkit.checks.result import CheckResult
from patchkit.checks.static import Finding
from patchkit.report.assessment import FILE_FORMATS
from patchkit.report.assessment.terminal import assessment_lines
from patchkit.report.findings import check_lines
from patchkit.report.text import wrapped
from tests.support.probing import BUGGY, CENTS

LONG = "many words " * 300
TALL = "a line\n" * 150
TWIN = Finding(
    check="reach",
    file="demo/core.py",
    line=1,
    subject="total",
    patch="p000",
    message="nothing calls `total` any more. " * 8,
    upstream="`FastTotal` has taken its place",
    is_warning=True,
)


@pytest.fixture
def upgrade(project):
    """Gate patches of one file each, of which the last `broken` have a huge conflict."""

    def assess(size, broken=0):
        paths = [f"demo/m{n}.py" for n in range(size)]
        project.pin(files=dict.fromkeys(paths, BUGGY))
        rows = "".join(f"    print(amount, {n})\n" for n in range(50))
        fitting = BUGGY.replace("    return round", "    print(amount)\n    return round")
        clashing = BUGGY.replace("    return round(amount)", f"{rows}    return round(amount + 0)")
        texts = [fitting] * (size - broken) + [clashing] * broken
        project.release("2.0", files=dict(zip(paths, texts, strict=True)))
        for n, path in enumerate(paths):
            project.patch(f"p{n:03}", CENTS.replace("demo/core.py", path), probe=None)
        return gate("demo", "2.0", probes=None, checks=False)

    return assess


def findings(number, **keys):
    keys = {"message": "it is missing", "patch": "p000", **keys}
    return tuple(
        Finding(check="any", file="demo/core.py", line=n, subject=f"name{n}", **keys)
        for n in range(number)
    )


def changed(assessment, **keys):
    return replace(assessment, releases=tuple(replace(r, **keys) for r in assessment.releases))


def text_of(assessment, **options):
    lines = assessment_lines(assessment, **options)
    assert options or len(list(wrapped(lines, 80))) < 95
    return click.unstyle("\n".join(lines))


def test_the_worst_of_300_patches_are_shown_and_the_rest_counted(upgrade):
    assessment = upgrade(300, broken=20)
    text = text_of(assessment)
    assert len(re.findall(r"(?m)^  p2[89]\d: (conflict|gone)", text)) == 20
    listed = len(re.findall(r"(?m)^  p\d+: ", text))
    assert f"... and {300 - listed} more: applies, scope changed" in text
    shown = text.count("\nconflict: ")
    assert shown and f"not shown: {20 - shown} conflicts, 300 changed scopes" in text
    assert "patches/demo/p280/patch.toml:4" in text
    assert text.endswith("Failed: demo 2.0.\nNext:\n  $ patchkit upgrade --target demo --to 2.0")
    for whole in (
        text_of(assessment, verbose=True),
        *(f(assessment) for f in FILE_FORMATS.values()),
    ):
        assert whole.count("conflict: p") == 20
        assert whole.count("scope changed: p") == 300

    [release] = assessment.releases
    releases = tuple(
        replace(
            release,
            plan=replace(release.plan, version=f"2.{n}"),
            patches=release.patches[240 + n :],
            checks=CheckResult(failures=findings(n % 2, patch="p299")),
        )
        for n in range(30)
    )
    for command in ("gate", "verify"):
        text = text_of(replace(assessment, command=command, releases=releases))
        assert "failed check: any, in p299 (demo 2.1)" in text
        assert "conflict: p280, edit 1 of 1 (demo 2.0)" in text


@pytest.mark.parametrize("size", [1, 40])
def test_no_input_makes_it_long(upgrade, size):
    assessment = upgrade(size, broken=1)
    for noise in (LONG, TALL):
        proof = Proof(
            name="p000",
            path=assessment.patch_folders[0],
            verdict=Verdict.FAILS,
            message=noise,
            hint=noise,
        )
        many = findings(100, message=noise, upstream=noise, hint=noise)
        for keys in [
            {"checks": CheckResult(failures=many)},
            {"checks": CheckResult(warnings=many)},
            {"contracts": (proof,) * 100},
            {"new_requirements": (noise,), "unchecked": (noise,)},
        ]:
            text = text_of(changed(assessment, **keys))
            assert "conflict: p" in text
            assert len(text) < 10_000


def test_a_flood_of_one_kind_hides_neither_another_nor_the_waiver(upgrade):
    checks = CheckResult(failures=findings(200), warnings=(TWIN,))
    text = text_of(changed(upgrade(40, broken=30), checks=checks))
    assert len(re.findall(r"(?m)^  p\d+: ", text)) == 40
    assert all(words in text for words in ("conflict: p", "failed check: any", "[[waive]]"))
    assert re.search(r"not shown: \d+ failed checks, \d+ conflicts, 1 warning", text)


def test_a_warning_comes_whole_after_the_failures_and_before_changed_scopes(upgrade):
    checks = CheckResult(failures=findings(1), warnings=(TWIN,))
    text = text_of(changed(upgrade(40), checks=checks))
    assert text.index("failed check:") < text.index(TWIN.message) < text.index(TWIN.upstream)


def test_the_findings_of_a_command_that_writes_specs_are_short_too():
    checks = CheckResult(failures=findings(100), warnings=findings(100, is_warning=True))
    short, whole = (click.unstyle("\n".join(check_lines(checks, verbose=v))) for v in (False, True))
    assert short.count("\n") < 50
    assert f"{100 - short.count('failed check: ')} failed checks, 100 warnings" in short
    assert whole.count("it is missing") == 200
