"""What each command makes of the findings of the checks, and of waivers."""

import gc
import re
import subprocess
from xml.etree import ElementTree

import pytest

from patchkit.actions import checking
from patchkit.actions.gate import gate
from patchkit.checks.meaning import Patched
from patchkit.compat import tomllib
from patchkit.errors import SurroundingsError
from tests.support.cli import COMMAND, patchkit
from tests.support.probing import BUGGY, CENTS, STRIP
from tests.support.trees import write_files
from tests.support.wheels import unpack_wheel

HIDING = {"demo/core/__init__.py": ""}  # a package that takes the place of the patched module
TRACED = CENTS.replace("amount, 2", "amount, digits")
DIFF = """\
--- a/demo/core.py
+++ b/demo/core.py
@@ -7 +7 @@
-    return name.lower()
+    return name
"""


def waiver(check="names", name="digits", file="demo/core.py"):
    return (
        f'\n[[waive]]\ncheck = "{check}"\nfile = "{file}"\nname = "{name}"\nreason = "It is fine"\n'
    )


HIDDEN = waiver("hidden", "demo/core.py")


def run(*words, code=0):
    return patchkit(*words, "--target", "demo").expect(code)


def quick_gate(project, to, *words, code=0, **options):
    return project.gate(to, "--no-probes", *words, **options).expect(code)


def counts(report):
    """Of failures, warnings, waived findings and unused waivers."""
    found = report["releases"][-1] if "releases" in report else report
    unused = sum("matches no finding" in warning for warning in report["warnings"])
    return (*(len(found.get(key, ())) for key in ("findings", "check_warnings", "waived")), unused)


def specs(project):
    return {path: path.read_bytes() for path in project.patches.rglob("*") if path.is_file()}


@pytest.fixture
def tree(project):
    return unpack_wheel(project.pin(), project.root / "tree")


def test_what_the_upgrade_breaks_fails_its_patch_in_every_format(project, tree):
    project.patch()
    project.patch("other", '[[edit]]\nfile = "demo/__init__.py"\nadd = "A = 1"')
    project.release("2.0", files=HIDING)
    report = quick_gate(project, "1.0..2.0", "--json", "--junit", "gate.xml", code=1).json
    [finding] = report["releases"][1]["findings"]
    assert (finding["patch"], finding["spec"]["line"]) == ("cents", 4)
    assert report["milestones"] == [{"name": "cents", "breaks": "2.0", "absorbed": None}]
    failed = ElementTree.parse("gate.xml").findall(".//failure/..")
    assert [case.get("name") for case in failed] == ["cents"]
    out = quick_gate(project, "2.0", code=1, env={"GITHUB_ACTIONS": "true"}).out
    assert "cents: applies, fails a check" in out
    assert re.search(
        r"(?m)^::error file=patches/demo/cents/patch.toml,line=4,.*never imported", out
    )
    assert "$ patchkit upgrade --target demo --to 2.0" in out
    out = quick_gate(project, "2.0", "--no-checks").out
    assert out.endswith("before you pin.\nNext:\n  $ patchkit pin demo==2.0\n")


def test_what_the_pin_has_too_is_only_a_warning(project):
    project.pin(files=HIDING)
    project.patch()
    project.release("2.0", files=HIDING)
    assert counts(quick_gate(project, "2.0", "--json").json) == (0, 1, 0, 0)
    assert counts(run("verify", "--no-probes", "--json").json) == (0, 1, 0, 0)
    assert "warning: hidden, in cents" in run("verify", "--no-probes").out
    assert counts(run("verify", "--no-probes", "--no-checks", "--json").json) == (0, 0, 0, 0)


MODES = "import enum\n\n\nclass Mode(enum.Enum):\n    FAST = 2\n\n\n" + BUGGY


def test_every_format_says_what_upstream_did_and_where_the_spec_uses_it(project):
    project.pin(core=MODES)
    project.patch(edits=STRIP + CENTS.replace("amount, 2", "amount, Mode.FAST.value"))
    project.release("2.0", MODES.replace("FAST", "FASTER"))
    files = ("--junit", "gate.xml", "--markdown", "gate.md")
    out = quick_gate(project, "2.0", *files, code=1, env={"GITHUB_ACTIONS": "true"}).out
    report, _, annotations = out.partition("\n::error")
    texts = [report, annotations, *((project.root / name).read_text() for name in files[1::2])]
    said = "`Mode.FAST` was in 1.0 and is not in 2.0; the nearest is `Mode.FASTER`"
    for text in texts:
        assert said in text
        assert "patches/demo/cents/patch.toml:10" in text
    [finding] = quick_gate(project, "2.0", "--json", code=1).json["releases"][0]["findings"]
    assert (finding["name"], finding["upstream"], finding["scope"]) == ("FAST", said, "total")
    assert (finding["renamed_to"], finding["moved_to"]) == ("FASTER", None)


def test_the_gates_waiver_is_for_the_new_release_and_not_stale_on_the_pin(project):
    project.pin(files={"demo/a.py": "LIMIT = 8\n"})
    edits = '[[edit]]\nfile = "demo/core.py"\nadd = "from demo.a import LIMIT"\n'
    project.patch(edits=edits)
    project.release("2.0", files={"demo/b.py": "LIMIT = 8\n"})
    [finding] = quick_gate(project, "2.0", "--json", code=1).json["releases"][0]["findings"]
    assert (finding["renamed_to"], finding["moved_to"]) == (None, "demo.b")
    printed = re.search(r'(?s)\[\[waive.*reason = "', quick_gate(project, "2.0", code=1).out)[0]
    assert 'releases = ">=2.0"' in printed
    project.patch(edits=f'{edits}{printed}Our image adds it"')
    assert counts(quick_gate(project, "2.0", "--json").json) == (0, 0, 1, 0)
    assert counts(run("verify", "--no-probes", "--json").json) == (0, 0, 0, 0)


@pytest.mark.parametrize("code", ["from demo.util import LIMIT", "import demo.absent", "A = LIMIT"])
def test_a_fault_that_two_checks_see_is_shown_once(project, code):
    project.pin(files={"demo/util.py": ""})
    project.patch(edits=f'[[edit]]\nfile = "demo/core.py"\nadd = "{code}"')
    assert counts(run("verify", "--no-probes", "--json", code=1).json) == (1, 0, 0, 0)


def test_a_waiver_of_a_comparison_is_not_unused_without_a_pin(project, tree):
    project.patch(edits=CENTS + waiver("bypass", "total"))
    assert counts(run("verify", "--no-probes", "--json").json) == (0, 0, 0, 0)
    assert counts(quick_gate(project, "1.0", "--json").json) == (0, 0, 0, 1)


def test_with_no_pin_the_gate_only_warns(project):
    project.patch()
    project.release("2.0", files=HIDING)
    assert counts(quick_gate(project, "2.0", "--json").json) == (0, 1, 0, 0)


def test_a_range_reads_its_pin_once_and_keeps_no_release(project, tree, monkeypatch):
    project.patch()
    for version in ("2.0", "3.0"):
        project.release(version)
    made, alive = [], []

    class Counted(Patched):
        def __init__(self, plan, *rest):
            made.append(plan.version)
            alive.append(
                [
                    each.version
                    for each in gc.get_objects()
                    if type(each) is Counted and each is not self
                ]
            )
            super().__init__(plan, *rest)
            self.cycle = self

    monkeypatch.setattr(checking, "Patched", Counted)
    assert gate("demo", "2.0..3.0", probes=None).ok
    assert (made, alive[-1]) == (["2.0", "1.0", "3.0"], ["1.0"])


def test_rebase_shows_what_the_gate_will_fail_on_at_the_new_lines(project, tree):
    project.patch(edits=STRIP.replace('"label"', '"label"\n\n\n') + TRACED)
    project.release("2.0", BUGGY.replace("def label", "def title"), HIDING)
    shown = run("rebase", "--to", "2.0", "--json").json["findings"]
    assert {finding["check"] for finding in shown} == {"hidden", "names"}
    assert shown == quick_gate(project, "2.0", "--json", code=1).json["releases"][0]["findings"]


AUTHORING = [
    ("rebase", "--to", "2.0"),
    ("capture", "new", "--tree", "tree"),
    ("import", "new.diff"),
]


@pytest.mark.parametrize("words", [*AUTHORING, ("gate", "--to", "2.0", "--no-probes")], ids=str)
def test_a_check_that_cannot_run_is_exit_3_and_nothing_is_written(
    project, tree, words, monkeypatch
):
    def crash(*releases):
        raise SurroundingsError("the checker crashed")

    monkeypatch.setattr(checking, "check_meaning", crash)
    project.patch()
    project.release(
        "2.0", BUGGY.replace("def total", "def grand_total") if "rebase" in words else BUGGY
    )
    write_files(project.root, {"new.diff": DIFF, "tree/demo/new.py": "A = 1\n"})
    before = specs(project)
    assert "the checker crashed" in run(*words, code=3).err
    assert specs(project) == before
    run(*words, "--no-checks")


@pytest.mark.parametrize(
    "words", [("apply", "--tree", "tree"), ("vendor", "--tree", "v"), ("export", "--help")], ids=str
)
def test_applying_never_loads_the_checks_of_meaning(project, tree, words):
    project.patch()
    args = [COMMAND[0], "-X", "importtime", *COMMAND[1:], *words, "--target", "demo"]
    log = subprocess.run(args, capture_output=True, text=True, check=True).stderr
    assert "patchkit.checks.static" in log
    assert "patchkit.checks.meaning" not in log


CHECKING = [
    ("apply", "--tree", "tree"),
    ("vendor", "--tree", "vendored"),
    ("export", "--format", "diff", "--out", "out.diff"),
    ("verify", "--no-probes"),
    ("gate", "--to", "1.0", "--no-probes"),
]


@pytest.mark.parametrize("words", CHECKING, ids=lambda words: words[0])
def test_the_printed_waiver_lifts_the_refusal_once_it_has_a_reason(project, tree, words):
    project.patch(edits=TRACED)
    assert counts(run(*words, "--json", code=1).json) == (1, 0, 0, 0)
    printed = re.search(r'\[\[waive.*reason = ""', run(*words, code=1).out, re.DOTALL)[0]
    project.patch(edits=TRACED + printed)
    assert "`reason` is empty" in run(*words, code=2).err
    project.patch(edits=TRACED + printed.replace('""', '"A builtin"') + waiver(name="other"))
    report = run(*words, "--json").json
    assert counts(report) == (0, 0, 1, 1)
    assert report.get("releases", [report])[0]["waived"][0]["reason"] == "A builtin"


@pytest.mark.parametrize(
    "wrong",
    [
        waiver("imports"),
        waiver(name="digit"),
        waiver(file="demo/other.py"),
        waiver() + 'scope = ""',
    ],
    ids=str.split,
)
def test_a_waiver_covers_nothing_else(project, tree, wrong):
    project.patch(edits=TRACED + wrong)
    assert counts(run("apply", "--tree", "tree", "--json", code=1).json) == (1, 0, 0, 1)


def test_a_waiver_covers_one_scope_or_else_says_so(project, tree):
    edits = TRACED + STRIP.replace("strip()", "strip(digits)") + waiver()
    project.patch(edits=edits + 'scope = "label"')
    report = run("apply", "--tree", "tree", "--json", code=1).json
    assert [[f["scope"] for f in report[k]] for k in ("findings", "waived")] == [
        ["total"],
        ["label"],
    ]
    project.patch(edits=edits)
    warnings = run("apply", "--tree", "tree", "--json").json["warnings"]
    assert any("several scopes: total, label" in warning for warning in warnings)


def test_a_waiver_covers_only_its_own_patch_also_once_that_is_applied(project, tree):
    project.patch(edits=TRACED + waiver())
    project.patch("strip", STRIP.replace("strip()", "strip(digits)"))
    run("apply", "--tree", "tree", "--only", "cents")
    for only in ([], ["--only", "strip"]):
        report = run("apply", "--tree", "tree", "--json", *only, code=1).json
        assert [[f["patch"] for f in report[key]] for key in ("findings", "waived")] == [
            ["strip"],
            ["cents"],
        ]


def test_a_waiver_is_unused_only_where_its_check_ran_and_on_every_release(project, tree):
    project.patch(edits=CENTS + HIDDEN)
    project.release("2.0", files=HIDING)
    assert counts(run("apply", "--tree", "tree", "--json").json) == (0, 0, 0, 0)
    assert counts(quick_gate(project, "1.0", "--json", "--no-checks").json) == (0, 0, 0, 0)
    assert counts(quick_gate(project, "1.0..2.0", "--json").json) == (0, 0, 1, 0)
    assert "patch.toml:10: the waiver of `demo/core.py`" in quick_gate(project, "1.0").out


def test_a_waiver_stays_in_use_once_its_release_is_pinned(project):
    project.pin(files=HIDING)
    project.patch(edits=CENTS + HIDDEN)
    project.release("2.0", files=HIDING)
    assert counts(quick_gate(project, "2.0", "--json").json) == (0, 0, 1, 0)
    assert counts(run("verify", "--no-probes", "--json").json) == (0, 0, 1, 0)
    out = run("verify", "--no-probes").out
    assert "waived: 1 finding" in out
    assert "It is fine" not in out
    assert "It is fine" in run("verify", "--no-probes", "--verbose").out


def test_a_waiver_is_no_part_of_a_receipt_or_a_context(project, tree):
    project.patch(edits=TRACED)
    run("lock")
    run("apply", "--tree", "tree", "--no-checks")
    receipt = (tree / "demo/patchkit-receipt.json").read_bytes()
    project.patch(edits=TRACED + waiver())
    run("lock", "--check")
    run("revert", "--tree", "tree")
    run("apply", "--tree", "tree")
    assert (tree / "demo/patchkit-receipt.json").read_bytes() == receipt


NOTE = "\n# Ask the launcher's owner." + waiver()
INLINE = 'waive = [{check = "names", file = "demo/core.py", name = "digits", reason = "Fine"}]\n'


@pytest.mark.parametrize(
    "edits",
    [NOTE + TRACED + STRIP, TRACED + NOTE + STRIP, TRACED + STRIP + NOTE, INLINE + TRACED + STRIP],
    ids=["above", "between", "below", "inline"],
)
def test_a_waiver_outlives_the_rewriting_of_its_spec(project, tree, edits):
    project.patch(edits=edits)
    spec = project.patches / "demo/cents/patch.toml"
    waivers = tomllib.loads(spec.read_text())["waive"]
    run("apply", "--tree", "tree")
    core = tree / "demo/core.py"
    core.write_text(core.read_text().replace("digits", "digits + 1").replace("strip", "lstrip"))
    project.release("2.0", BUGGY.replace("def total", "def grand_total"))
    for words in [("capture", "cents", "--tree", "tree"), ("rebase", "--to", "2.0")]:
        before = spec.read_text()
        assert counts(run(*words, "--json").json) == (0, 0, 1, 0)
        assert spec.read_text() != before
        assert tomllib.loads(spec.read_text())["waive"] == waivers
        assert (NOTE in spec.read_text()) == (NOTE in edits)
