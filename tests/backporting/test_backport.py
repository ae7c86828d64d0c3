"""The command, by name, by diff and by probe."""

import difflib
import shutil
from pathlib import Path

import pytest

from patchkit.actions import backport_probe
from patchkit.compat import tomllib
from tests.support.cli import patchkit

OLD = """\
def total(prices):
    amount = sum(prices)
    return round(amount)


def label(name):
    return name.lower()


def receipt(name, prices):
    return f"{label(name)}: {total(prices)}"
"""
NEW = "from demo.money import DIGITS\n\n\n" + OLD.replace(
    "round(amount)", "round(amount, DIGITS)"
).replace("name.lower()", "name.strip().lower()")
MONEY = {"demo/money.py": "DIGITS = 2\n"}
PROBE = """\
from demo.core import receipt

def test_label_and_cents():
    assert receipt("A", [1.25]) == "a: 1.25"
"""
FOLDER = Path("patches/demo/fix")


@pytest.fixture
def demo(project):
    project.pin("1.0", OLD)
    project.release("2.0", NEW, MONEY)
    return project


def backport(project, *more, later="2.0"):
    words = ("backport", "fix", "--from", later, *more)
    return project.run(*words) if "--probe" in more else patchkit(*words, "--target", "demo")


def spec():
    return tomllib.loads((FOLDER / "patch.toml").read_text())


def patched():
    patchkit("vendor", "--target", "demo", "--tree", "work").expect(0)
    return Path("work/demo/core.py").read_text()


def diff_of(old, new):
    rows = (text.splitlines(keepends=True) for text in (old, new))
    lines = difflib.unified_diff(*rows, "a/demo/core.py", "b/demo/core.py", n=1)
    Path("fix.diff").write_text("".join(lines))
    return "--diff", "fix.diff"


def probe_of(text):
    Path("probe.py").write_text(text)
    return "--probe", "probe.py"


def refused(run, code, words):
    assert words in run.expect(code).text
    assert not FOLDER.exists()


def test_by_name(demo):
    run = backport(demo, "demo/core.py:total").expect(0)
    assert "\n    DIGITS  1 line; used as `DIGITS`\n      demo/money.py  1 line; imp" in run.out
    assert (spec()["since"], spec()["fixed-in"]) == ("1.0", "2.0")
    assert patched().strip().endswith(OLD.replace("(amount)", "(amount, DIGITS)").strip())
    patchkit("lock", "--target", "demo", "--check").expect(0)
    assert "is taken" in backport(demo, "demo/core.py:label").expect(2).err


def test_a_whole_file_onto_the_pin_below(demo):
    demo.pin("3.0", NEW, MONEY)
    report = backport(demo, "demo/core.py", "--json", "--no-checks").expect(0).json
    assert (report["version"], report["from"], report["outcome"]) == ("1.0", "2.0", "written")
    assert [each["needed_by"] for each in report["pieces"]] == [None, "demo/core.py"]
    patchkit("vendor", "--target", "demo", "--tree", "work", "--pin", "1.0").expect(0)
    assert Path("work/demo/core.py").read_text() == NEW


def test_new_packages_become_needs(demo):
    money = {"demo/money.py": "import os, fast_money, yaml\nDIGITS = 2\n"}
    demo.release("2.1", NEW, money, requires=['Fast-Money>=3; extra == "server"', "PyYAML"])
    run = backport(demo, "demo/core.py:total", "--no-checks", later="2.1").expect(0)
    assert spec()["needs"] == ["Fast-Money>=3"]
    assert "imports `yaml`, and the later release requires nothing of that name" in run.out


def test_past_the_size_it_shows_the_chain(demo):
    demo.release("2.1", NEW, {"demo/money.py": "DIGITS = 2\n" + "print()\n" * 30})
    arguments = "demo/core.py:label", "demo/core.py:total", "--max-lines", "20"
    refused(backport(demo, *arguments, later="2.1"), 1, "grew past 20 lines")
    chain = backport(demo, *arguments, "--json", later="2.1").expect(1).json["chain"]
    assert chain == ["demo/core.py:total", "demo/core.py:DIGITS", "demo/money.py"]


def test_a_fault_that_no_piece_mends(demo):
    demo.release("2.1", OLD.replace("round(amount)", "rounded(amount)"))
    refused(backport(demo, "demo/core.py:total", later="2.1"), 1, "`rounded` is not defined")


def test_a_name_that_upstream_defines_twice_is_waived(demo):
    demo.release("2.1", "from math import fsum as total\n" + OLD)
    backport(demo, "demo/core.py:total", later="2.1").expect(0)
    assert [waiver["name"] for waiver in spec()["waive"]] == ["total"]
    assert patched().startswith("from math")


def test_a_piece_that_would_land_in_another_block(project):
    project.pin("1.0", "if True:\n  def f():\n    pass\n")
    project.release("2.0", "if True:\n    def f():\n        pass\n    X = 1\n")
    run = backport(project, "demo/core.py:X", "--no-checks")
    refused(run, 1, "cannot be taken on its own")


def test_the_readers_of_a_new_field_are_named(project):
    old = "class Map:\n    size: int\n    def apply(self): ...\n"
    project.pin("1.0", old)
    project.release("2.0", old.replace("...", "return self.fused") + "    fused: bool = False\n")
    run = backport(project, "demo/core.py:Map.fused", "--no-checks").expect(0)
    assert "also reads it in demo/core.py:Map.apply;" in run.out


def test_it_must_fit_beside_the_other_patches(demo):
    edit = 'file = "demo/core.py"\nbefore = "round(amount)"\nafter = "int(amount)"'
    demo.patch("whole", f'[[edit]]\nscope = "total"\n{edit}', probe=None)
    run = backport(demo, "demo/core.py:total", "--no-checks")
    refused(run, 1, "not beside the other patches")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "exactly one way"),
        (["core.py"], "Did you mean demo/core.py?"),
        (["demo/core.py:totl"], "Did you mean total?"),
        (["demo/core.py:receipt"], "is the same in both releases"),
        (["demo/core.py", "--base", "2.0"], "is not later than the base"),
        (["--diff", __file__], "holds no unified diff"),
    ],
)
def test_bad_input(demo, arguments, words):
    refused(backport(demo, *arguments), 2, words)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("core.py:A.f", "Name demo/new.py:A.f,"),
        ("core.py:B.f", "the later release has no demo/core.py:B\n"),
        ("old.py", "has moved demo/old.py:g to demo/new.py"),
        ("old.py:X", "the later release has no demo/old.py\n"),
    ],
)
def test_a_name_from_the_base_deletes_no_more_than_it_names(project, name, words):
    cls, function = "class {}:\n    def f(self): ...\n".format, "def g(): ...\n"
    project.pin("1.0", cls("A") + cls("B"), {"demo/old.py": function + "X = 1\n"})
    project.release("2.0", "Y = 1\n", {"demo/new.py": cls("A") + function})
    refused(backport(project, f"demo/{name}", "--no-checks"), 2, words)


def test_a_diff_that_fits_brings_only_its_own_lines(demo):
    fixed = OLD.replace("(amount)", "(amount, DIGITS)")
    demo.release("2.1", NEW.replace("def total(prices)", "def total(prices=())"), MONEY)
    backport(demo, *diff_of(OLD, fixed), later="2.1").expect(0)
    assert patched().strip().endswith(fixed.strip())
    assert spec()["fixed-in"] == "2.1"


def test_a_diff_from_between_the_releases_brings_its_definitions(demo):
    between = OLD.replace("sum(prices)", "sum(list(prices))")
    fixed = between.replace("(amount)", "(amount, 2)")
    demo.release("2.1", fixed.replace("lower", "upper"))
    backport(demo, *diff_of(between, fixed), later="2.1").expect(0)
    assert patched() == fixed


def test_a_diff_from_between_the_releases_that_only_reorders(project):
    project.pin("1.0", "A = 0\nf(1)\ng(1)\n")
    project.release("2.0", fixed := "A = 1\ng(1)\nf(1)\n")
    backport(project, *diff_of("A = 1\nf(1)\ng(1)\n", fixed), "--no-checks").expect(0)
    assert patched() == fixed.replace("A = 1", "A = 0")


def test_a_diff_to_a_statement_that_the_base_has_in_another_form(project):
    old, between, fixed = (f"limit('size', {size})\n" for size in range(3))
    project.pin("1.0", old)
    project.release("2.0", fixed)
    run = backport(project, *diff_of(between, fixed), "--no-checks")
    refused(run, 1, "may be its <limit('size', 0)>")


def test_an_attribute_is_taken_with_the_methods_that_set_it(project):
    old = "class A:\n    def __init__(self):\n        self.size = 1\n"
    project.pin("1.0", old)
    project.release("2.0", old.replace("1", "2"))
    backport(project, "demo/core.py:A.size", "--no-checks").expect(0)
    assert patched() == old.replace("1", "2")


def test_a_diff_that_fits_only_a_twin_of_its_function(project):
    twin = "def {}():\n    a = 1\n    b = {}\n    return b\n".format
    project.pin("1.0", twin("f", 1))
    project.release("2.0", twin("f", 1) + twin("g", 2))
    diff = diff_of(twin("f", 1) + twin("g", 1), twin("f", 1) + twin("g", 2))
    refused(backport(project, *diff, "--no-checks"), 1, "changes f in the base, but g in the later")


def test_a_diff_to_a_function_that_the_base_has_under_another_name(demo):
    between = OLD.replace("total", "cost").replace("sum(", "max(")
    demo.release("2.1", fixed := between.replace("(amount)", "(amount, 2)"))
    run = backport(demo, *diff_of(between, fixed), "--no-checks", later="2.1")
    refused(run, 1, "demo/core.py:cost, which the base lacks")


@pytest.mark.parametrize("version", ["2.1", "2.1.dev3+g1a2b3c"])
def test_a_folder_or_a_build_is_no_release_with_the_fix(demo, version):
    later = demo.release(version, OLD if version == "2.1" else NEW, MONEY)
    if version == "2.1":
        shutil.unpack_archive(later, later := "fork", "zip")
        Path("fork/demo/core.py").write_text(NEW)
    run = backport(demo, "demo/core.py:label", "--no-checks", later=later).expect(0)
    assert "fixed-in" not in spec() and "no `fixed-in`" in run.out


def test_a_diff_that_neither_release_shows(demo):
    other = OLD.replace("sum(prices)", "max(prices)")
    run = backport(demo, *diff_of(other, other.replace("round", "int")))
    refused(run, 1, "do not fit the base, and are not in the later release")


def test_a_diff_that_the_later_release_lacks_is_not_said_to_be_fixed(demo):
    run = backport(demo, *diff_of(OLD, OLD.replace("round", "int")), "--no-checks").expect(0)
    assert "fixed-in" not in spec() and "no `fixed-in`" in run.out


def test_a_needed_piece_never_drops_a_part_of_the_diff(demo):
    def with_mode(text):
        return text.replace("def label(name)", "def label(name, mode)")

    demo.release("2.1", with_mode(OLD).replace("{label(name)}", "{label(name, 1)}"))
    diff = diff_of(OLD, with_mode(OLD).replace(": {total", " = {total"))
    refused(backport(demo, *diff, later="2.1"), 1, "does not show the diff's change")


def test_by_probe(demo):
    demo.write("harness.py", "from demo.core import receipt")
    beyond = "import pytest\n@pytest.mark.beyond_upstream\ndef test_more():\n    assert False\n"
    text = PROBE.replace("demo.core", "harness") + beyond
    report = backport(demo, *probe_of(text), "--json").expect(0).json
    pieces = [each["piece"] for each in report["pieces"]]
    assert pieces == ["demo/core.py:total", "demo/core.py:DIGITS", "demo/money.py"]
    assert report["search"]["finished"] and (FOLDER / "test_probe.py").read_text() == text
    assert "fix: applies, proven" in demo.verify("--no-checks").expect(0).out


def test_a_value_that_a_child_process_reads_is_written_though_time_runs_out(project, monkeypatch):
    def out_of_time(items, test):
        raise backport_probe._OutOfTimeError

    monkeypatch.setattr(backport_probe, "shrunk", out_of_time)
    project.pin("1.0", "LIMIT = 1\nOTHER = 1\n")
    project.release("2.0", "LIMIT = 2\nOTHER = 2\n")
    text = (
        "import demo, subprocess, sys\ndef test_limit():\n"
        "    code = 'import demo.core as c; exit(c.LIMIT)'\n"
        "    assert subprocess.call([sys.executable, '-c', code]) == 2\n"
    )
    report = backport(project, *probe_of(text), "--json", "--no-checks").expect(0).json
    assert [each["piece"] for each in report["pieces"]] == ["demo/core.py:LIMIT"]
    assert report["outcome"] == "written" and not report["search"]["finished"]


@pytest.mark.parametrize(
    ("text", "more", "code", "words"),
    [
        (PROBE.replace("a: 1.25", "a: 1"), [], 1, "passes on the base"),
        (PROBE.replace("a: 1.25", "never"), [], 1, "does not pass on the later release either"),
        ("import demo.money\n" + PROBE, [], 3, "could not run on demo 1.0: ModuleNotFoundError"),
        (PROBE, ["--budget", "0.01"], 1, "Raise --budget"),
    ],
    ids=["passes", "never passes", "crashes", "no time"],
)
def test_a_probe_that_shows_no_fix(demo, text, more, code, words):
    refused(backport(demo, *probe_of(text), *more), code, words)
