import sys

import pytest

from tests.support.cli import patchkit
from tests.support.probing import (
    BUGGY,
    CENTS,
    CENTS_PROBE,
    FIXED,
    FIXED_ANOTHER_WAY,
    STRIP,
    STRIP_PROBE,
    patches_in,
    verdicts,
)
from tests.support.wheels import unpack_wheel

EARLY_RETURN = BUGGY.replace(
    "    return round", "    if amount < 9:\n        return 1\n    return round"
)
REFORMATTED = BUGGY.replace("sum(prices)", "sum(\n        prices,  # in euros\n    )")
CHANGED_ANCHOR = BUGGY.replace("round(amount)", "round(amount + 0)")
RENAMED = BUGGY.replace("def total", "def grand_total")
WITHOUT_TOTAL = BUGGY[BUGGY.index("def label") :]


@pytest.fixture(autouse=True)
def pinned(project):
    project.pin()
    project.patch()


@pytest.mark.parametrize(
    ("core", "files", "fit", "code"),
    [
        (BUGGY, {}, "applies", 0),
        (REFORMATTED, {}, "applies", 0),
        (BUGGY.replace("lower", "upper"), {}, "applies", 0),
        (EARLY_RETURN, {}, "scope-changed", 0),
        (FIXED, {}, "upstream", 0),
        (CHANGED_ANCHOR, {}, "conflict", 1),
        (RENAMED, {}, "moved", 1),
        (None, {"demo/money.py": BUGGY}, "moved", 1),
        (WITHOUT_TOTAL, {}, "gone", 1),
        (None, {}, "gone", 1),
    ],
)
def test_says_how_each_edit_fits_and_exits_as_apply_would(project, core, files, fit, code):
    tree = unpack_wheel(project.release("2.0", core, files), project.root / "tree")
    patch = patches_in(project.gate("2.0", "--no-probes", "--json").expect(code))["cents"]
    assert (patch["fit"], [edit["fit"] for edit in patch["edits"]]) == (fit, [fit])
    patchkit("apply", "--target", "demo", "--tree", tree).expect(code)


@pytest.mark.parametrize(
    ("copy", "line"), [("round(amount)", 7), ("round(amount, 2)", 4)], ids=["matches", "present"]
)
def test_a_conflict_that_only_the_merge_sees_has_its_line(project, copy, line):
    branch = f"    if LEGACY:\n        return {copy}\n    return round(amount + 0)"
    project.release("2.0", "LEGACY = 0\n\n\n" + BUGGY.replace("    return round(amount)", branch))
    [edit] = patches_in(project.gate("2.0", "--no-probes", "--json").expect(1))["cents"]["edits"]
    assert "merged with 1.0 as its base" in edit["conflict"]["message"]
    assert [place["line"] for place in edit["conflict"]["places"]] == [line]


def test_a_conflict_shows_the_nearest_candidate_and_the_next_command(project):
    project.release("2.0", CHANGED_ANCHOR)
    out = project.gate("2.0").expect(1).out
    assert "cents: conflict, still needed" in out
    assert "patches/demo/cents/patch.toml:4" in out
    assert "round(amount + 0)" in out
    assert "$ patchkit upgrade --target demo --to 2.0" in out
    assert "fixed-in" not in out


def test_moved_code_is_followed_in_the_report_only(project):
    project.release("2.0", None, {"demo/money.py": BUGGY})
    assert "demo/money.py:3 in total" in project.gate("2.0", "--no-probes").expect(1).out


def test_a_copy_that_the_pin_had_too_is_not_where_the_code_moved(project):
    copy = "\n\ndef tip(amount):\n    return round(amount)\n"
    project.pin("1.5", BUGGY + copy)
    project.release("2.0", FIXED_ANOTHER_WAY + copy)
    [edit] = patches_in(project.gate("2.0", "--no-probes", "--json").expect(1))["cents"]["edits"]
    assert (edit["fit"], edit["conflict"]["moved_to"]) == ("gone", None)
    assert "tip in demo/core.py is another copy: 1.5 had both" in edit["conflict"]["hint"]


def test_partly_upstream_names_the_edits(project):
    project.patch(edits=CENTS + STRIP)
    project.release("2.0", FIXED)
    out = project.gate("2.0", "--no-probes").expect(0).out
    assert "cents: partly upstream\n    upstream: edit 1\n    applies: edit 2" in out


def test_the_first_of_two_patches_is_obsolete_and_both_are_reported(project):
    project.patch("strip", STRIP, STRIP_PROBE)
    project.release("2.0", FIXED)
    run = project.gate("2.0", "--json").expect(0)
    assert verdicts(run) == {"cents": "holds", "strip": "proven"}
    assert [p["fit"] for p in patches_in(run).values()] == ["upstream", "applies"]
    assert [p["fixed_in_line"] for p in patches_in(run).values()] == ['fixed-in = "2.0"', None]


def test_an_early_return_above_the_anchor_is_shown_and_caught(project):
    project.release("2.0", EARLY_RETURN)
    out = project.gate("2.0").expect(1).out
    assert "cents: applies, scope changed, probe fails" in out
    assert "Since 1.0, upstream changed total in demo/core.py" in out
    assert "| +    if amount < 9:\n  | +        return 1" in out


@pytest.mark.parametrize("head", ["class Limits:", "def limits():"])
def test_the_insides_of_a_closure_count_as_scope_and_those_of_a_method_do_not(project, head):
    core = f"{head}\n    most = 1\n    least = 0\n\n    def check(x):\n        return x < 5\n"
    scope = head.split()[1].rstrip("():")
    edit = f'file = "demo/core.py"\nscope = "{scope}"\nbefore = "most = 1"\nafter = "most = 2"'
    project.pin("1.5", core)
    project.patch(edits=f"[[edit]]\n{edit}")
    project.release("2.0", core.replace("5", "6"))
    project.release("3.0", core.replace("5", "6").replace("0", "-1"))
    inside, both = (project.gate(to, "--no-probes").expect(0).out for to in ("2.0", "3.0"))
    assert ("scope changed" in inside) == ("x < 6" in both) == head.startswith("def")
    assert "| -    least = 0\n  | +    least = -1" in both


def test_a_change_to_a_file_that_is_not_python_is_shown(project):
    project.pin("1.5", files={"demo/limits.cfg": "a = 1\nb = 1\n"})
    project.patch(edits='[[edit]]\nfile = "demo/limits.cfg"\nbefore = "b = 1"\nafter = "b = 2"')
    project.release("2.0", files={"demo/limits.cfg": "a = 5\nb = 1\n"})
    assert "| -a = 1\n  | +a = 5" in project.gate("2.0", "--no-probes").expect(0).out


def test_a_conflict_that_is_no_longer_needed_prints_the_line_that_settles_it(project):
    project.release("2.0", FIXED_ANOTHER_WAY)
    out = project.gate("2.0").expect(1).out
    assert "no longer needed" in out
    assert "rebase" not in out
    [line] = [line.strip() for line in out.splitlines() if line.strip().startswith("fixed-in")]
    project.patch(header=line)
    assert "cents: fixed upstream, confirmed" in project.gate("2.0").expect(0).out


def test_a_patch_that_still_applies_may_be_no_longer_needed(project):
    project.release("2.0", BUGGY + "\ndef round(value, digits=2):\n    return value\n")
    run = project.gate("2.0", "--json").expect(0)
    assert verdicts(run) == {"cents": "not-needed"}
    assert patches_in(run)["cents"]["fixed_in_line"] == 'fixed-in = "2.0"'


def test_a_patch_that_now_only_does_harm_fails_and_can_be_retired(project):
    project.patch(header='fixed-in = "3.0"')
    project.release("2.0", BUGGY + "\ndef round(value):\n    return value\n")
    out = project.gate("2.0").expect(1).out
    assert "cents: applies, no longer needed and harmful" in out
    assert 'in place of the one in patches/demo/cents/patch.toml:\n    fixed-in = "2.0"' in out


def test_nobody_is_told_to_edit_a_shipped_spec(project, monkeypatch):
    for module in ("spec.load", "actions.assessment", "report.assessment.items"):
        monkeypatch.setattr(f"patchkit.{module}.SHIPPED", project.patches)
    project.release("2.0", FIXED)
    project.release("3.0", FIXED_ANOTHER_WAY)
    assert "fixed-in" not in project.gate("2.0", "--patches=shipped").expect(0).out
    out = project.gate("3.0", "--patches=shipped").expect(1).out
    assert 'Set `fixed-in = "3.0"` in your own copy of patches/demo/cents/patch.toml.' in out


def test_no_bound_is_suggested_that_would_take_a_patch_off_the_pin(project):
    project.release("0.9", FIXED)
    out = project.gate("0.9", "--no-probes").expect(0).out
    assert "cents: upstream" in out
    assert "fixed-in" not in out


def test_of_several_releases_the_bound_is_the_first_after_the_last_that_needs_the_patch(project):
    for version, core in {"1.1": FIXED, "1.2": BUGGY, "1.3": FIXED, "1.4": FIXED}.items():
        project.release(version, core)
    closing = project.gate("1.1..", "--no-probes").expect(0).out.rpartition("\n\n")[2]
    assert closing.splitlines()[:2] == [
        "Passed, as far as checked: demo 1.1..1.4.",
        '  Set `fixed-in = "1.3"` in patches/demo/cents/patch.toml.',
    ]


def test_a_false_fixed_in_is_caught_by_the_probe(project):
    project.patch(header='fixed-in = "2.0"')
    project.release("2.0")
    assert '`fixed-in = "2.0"` is false' in project.gate("2.0").expect(1).out
    assert "whether each `fixed-in` is true" in project.gate("2.0", "--no-probes").expect(0).out


def test_a_fixed_in_is_tested_even_if_the_patch_is_younger_than_the_pin(project):
    project.patch(header='since = "1.5"\nfixed-in = "2.0"')
    project.release("2.0")
    assert verdicts(project.gate("2.0", "--json").expect(1)) == {"cents": "false-fix"}


def test_a_patch_that_the_nearest_pin_has_outgrown_is_not_probed(project):
    project.patch(header='fixed-in = "2.0"')
    project.pin("2.0", FIXED)
    project.release("3.0", WITHOUT_TOTAL)
    run = project.gate("3.0", "--json").expect(0)
    assert verdicts(run) == {"cents": None}
    assert run.json["releases"][0]["base"] == "2.0"


def test_a_release_that_cannot_be_imported_could_not_run_and_its_need_is_named(project):
    requires = ["shiny-new>=2; os_name == 'posix'", "docs-only; extra == 'docs'"]
    project.release("2.0", "import shiny_new\n" + FIXED_ANOTHER_WAY, requires=requires)
    project.patch(header='fixed-in = "2.0"')
    out = project.gate("2.0").expect(3).out
    assert "cents: fixed upstream, could not run" in out
    assert "new requirements: shiny-new>=2\n" in out
    assert "raised    demo/core.py:1\n" in out
    assert "requires `shiny-new>=2; os_name == 'posix'`: add it" in out
    assert f"to the environment of {sys.executable}." in out


def test_a_probe_that_skips_every_test_could_not_run(project):
    project.patch(probe=CENTS_PROBE + "import pytest\npytestmark = pytest.mark.skip('no GPU')")
    project.release("2.0", FIXED)
    out = project.gate("2.0").expect(3).out
    assert "every test was skipped" in out
    assert "fixed-in" not in out


def test_contracts_run_on_the_patches_that_fit_and_a_broken_one_outranks_an_unknown(project):
    project.patch(probe=None)
    project.patch("strip", STRIP, None)
    project.write("contracts/test_total.py", CENTS_PROBE)
    project.write("contracts/test_label.py", STRIP_PROBE)
    project.write("contracts/test_absent.py", "import demo.absent")
    project.write("contracts/test_empty.py", "")
    project.release("2.0", BUGGY.replace("lower", "upper"))
    run = project.gate("2.0", "--json").expect(1)
    assert {c["name"]: c["verdict"] for c in run.json["releases"][0]["contracts"]} == {
        "contracts/test_absent.py": "could-not-run",
        "contracts/test_empty.py": "could-not-run",
        "contracts/test_label.py": "fails",
        "contracts/test_total.py": "holds",
    }


def test_a_patch_whose_requirement_conflicts_is_probed_untouched(project):
    project.patch(probe=None)
    project.patch("strip", STRIP, STRIP_PROBE, 'requires = ["cents"]')
    project.release("2.0", CHANGED_ANCHOR)
    assert verdicts(project.gate("2.0", "--json").expect(1))["strip"] == "still-needed"


def test_a_conflict_does_not_hide_a_failed_check_in_another_patch(project):
    helper = '[[edit]]\nfile = "demo/core.py"\nadd = "from demo.util import helper"'
    project.patch("helper", helper, None)
    project.release("2.0", CHANGED_ANCHOR)
    out = project.gate("2.0", "--no-probes").expect(1).out
    assert "conflict: cents" in out
    assert "failed check:" in out


def test_releases_that_no_patch_is_for_are_refused_in_one_breath(project):
    project.patch(header='since = "1.0"')
    for version in ("0.7", "0.8", "0.9"):
        project.release(version)
    out = project.gate("0.1..", "--no-probes").expect(1).out
    assert out.count("every patch is for later releases") == 1
    assert "the same result: 0.8, 0.9\n" in out
    assert out.endswith("Failed: demo 0.7..0.9.\n")


def test_a_range_names_its_releases_and_tells_apart_those_that_break_differently(project):
    project.patch(edits=CENTS + STRIP)
    project.release("1.1", CHANGED_ANCHOR)
    project.release("1.2", CHANGED_ANCHOR, yanked=True)
    project.release("1.3rc1", CHANGED_ANCHOR)
    project.release("1.4", CHANGED_ANCHOR, requires=["newcomer"])
    project.release("1.5", BUGGY.replace("name.lower()", "name.upper()"))
    out = project.gate("1.1..", "--no-probes").expect(1).out
    assert "the same result: 1.4\n  more requirements by 1.4: newcomer\n" in out
    titles = [line for line in out.splitlines() if line.startswith(("demo ", "conflict: "))]
    assert titles == [
        "demo 1.1, against the pin 1.0",
        "conflict: cents, edit 1 of 2",
        "demo 1.5, against the pin 1.0",
        "conflict: cents, edit 2 of 2",
    ]


def test_takes_latest_a_wheel_and_a_folder(project):
    wheel = project.release("2.0", EARLY_RETURN)
    project.release("3.0", yanked=True)
    project.release("4.0rc1")
    for to in ("latest", wheel, unpack_wheel(wheel, project.root / "tree")):
        run = project.gate(to, "--no-probes", "--json").expect(0)
        assert run.json["releases"][0]["version"] == "2.0"
        assert patches_in(run)["cents"]["fit"] == "scope-changed"


def test_a_patched_folder_is_judged_as_upstream_made_it_and_left_alone(project):
    tree = unpack_wheel(project.release("2.0"), project.root / "tree")
    patchkit("apply", "--target", "demo", "--tree", tree).expect(0)
    files = {path: path.read_bytes() for path in tree.rglob("*") if path.is_file()}
    assert verdicts(project.gate(tree, "--json").expect(0)) == {"cents": "proven"}
    assert {path: path.read_bytes() for path in tree.rglob("*") if path.is_file()} == files


def test_a_checkout_without_a_version_needs_one_only_for_bounds(project):
    (project.root / "checkout/demo").mkdir(parents=True)
    (project.root / "checkout/demo/__init__.py").write_text("")
    (project.root / "checkout/demo/core.py").write_text(FIXED)
    out = project.gate("checkout").expect(0).out
    assert "cents: upstream, confirmed" in out
    assert "fixed-in" not in out
    project.patch(header='since = "1.0"')
    assert "--assume-version" in project.gate("checkout", "--no-probes").expect(2).err
    project.gate("checkout", "--no-probes", "--assume-version", "2.0").expect(0)


def test_works_without_a_lock_and_says_what_it_could_not_compare(project):
    (project.patches / "patchkit.lock").unlink()
    assert "not checked: what upstream changed" in project.gate("1.0", "--no-probes").expect(0).out


def test_a_range_prints_a_table_with_the_first_release_that_breaks_or_absorbs(project):
    project.patch("strip", STRIP, None)
    project.release("1.1")
    project.release("1.2", CHANGED_ANCHOR)
    project.release("1.10", FIXED)
    project.release("2.0", FIXED)
    out = project.gate("1.0..latest", "--no-probes").expect(1).out
    assert (
        "       1.0..1.1  1.2       1.10..2.0\n"
        "cents  applies   conflict  upstream\n"
        "strip  applies   applies   applies\n"
    ) in out
    assert "cents first breaks on 1.2 and is first absorbed by 1.10." in out

    run = project.gate("2.0", "--to", "1.0..1.1", "--to", "latest", "--no-probes", "--json")
    assert [release["version"] for release in run.expect(0).json["releases"]] == [
        "1.0",
        "1.1",
        "2.0",
    ]
    assert run.json["milestones"] == [{"name": "cents", "breaks": None, "absorbed": "2.0"}]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["7.0"], "no wheel of demo 7.0"),
        (["5.0..6.0"], "no release in 5.0..6.0"),
        (["2.0..1.0"], "Give 1.0..2.0."),
        (["1.0..soon"], "is not a range"),
        (["nonsense"], "is not a version"),
        (["1.0", "--to", "2.0", "--assume-version", "1.0"], "exactly one"),
    ],
)
def test_bad_usage(project, args, message):
    assert message in project.gate(*args).expect(2).err


def test_no_fixed_in_is_advised_where_a_later_release_has_lost_the_fix(project):
    project.release("2.0", FIXED)
    project.release("3.0")
    run = project.gate("2.0..3.0", "--no-probes", "--markdown", "gate.md").expect(0)
    for report in (run.out, (project.root / "gate.md").read_text()):
        assert "3.0 has lost the fix" in report
        assert "fixed-in =" not in report
    patch = patches_in(project.gate("2.0..3.0", "--no-probes", "--json"))["cents"]
    assert (patch["fixed_in_line"], patch["needed_again_in"]) == (None, "3.0")
