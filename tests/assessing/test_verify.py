import random
import venv

import pytest

from tests.support.cli import patchkit
from tests.support.probing import (
    BUGGY,
    CENTS,
    CENTS_PROBE,
    FIXED,
    STRIP,
    STRIP_PROBE,
    patches_in,
    verdicts,
)
from tests.support.wheels import unpack_wheel

THOUSANDTHS = CENTS.replace("amount, 2", "amount, 3").replace("round(amount)", "round(amount, 2)")
BEYOND = """
import pytest

@pytest.mark.beyond_upstream
def test_more_than_upstream_does():
    assert total([0.125]) == 0.125
"""


def test_shows_the_probe_failing_before_and_passing_after(project):
    project.pin()
    project.patch()
    project.write("contracts/test_total.py", CENTS_PROBE)  # passes only on the patched pin
    out = project.verify().expect(0).out
    assert "cents: applies, proven" in out
    assert "before: 1 failed, 1 passed\n      test_keeps_cents\n    after: 2 passed" in out
    assert "contracts/test_total.py: holds" in out
    assert "Passed: demo 1.0." in out


def test_a_probe_that_passes_without_the_patch_proves_nothing(project):
    project.pin()
    project.patch(probe="import demo\ndef test_nothing(): assert demo")
    assert verdicts(project.verify("--json").expect(1)) == {"cents": "proves-nothing"}


@pytest.mark.parametrize("after", ["round(amount, 1)", "round(amount, '2')"])
def test_a_patch_that_fits_and_does_not_work_fails(project, after):
    project.pin()
    project.patch(edits=CENTS.replace("round(amount, 2)", after))
    out = project.verify().expect(1).out
    assert "The probe fails with the patch." in out
    assert "test_probe.py::test_keeps_cents" in out


def test_tests_that_fail_alike_are_shown_once_and_the_rest_are_counted(project):
    project.pin()
    probe = """
        import demo, pytest

        @pytest.mark.parametrize("why", "aaaaaaabcdeffg")
        def test_it(why): pytest.fail(why)
    """
    project.patch(probe=probe)
    out = project.verify().expect(1).out
    assert "test_it[a0], and 6 more alike\n  | Failed: a\n" in out
    assert "| Failed: e\n  ... and 3 more tests\n" in out


def test_a_crash_without_the_patch_is_not_the_expected_failure(project):
    project.pin()
    project.patch(probe="import demo.new\ndef test_it(): assert demo.new.VALUE")
    project.write("cents/files/demo/new.py", "VALUE = 1\n")
    out = project.verify().expect(3).out
    assert "No module named 'demo.new'" in out
    assert "Only a failed assertion shows the bug" in out


def test_before_means_the_requirements_and_no_other_patch(project):
    project.pin()
    project.patch(probe=None)
    project.patch("strip", STRIP, probe=None)
    probe = """
        import pytest
        from demo.core import label, total

        @pytest.fixture(autouse=True)
        def the_right_stack():
            assert total([1.25]) == 1.25 and label(" a") == " a"

        def test_keeps_thousandths():
            assert total([0.125]) == 0.125
    """
    project.patch("thousandths", THOUSANDTHS, probe, 'requires = ["cents"]')
    run = project.verify("--json", "--jobs", "2").expect(0)
    assert verdicts(run) == {"cents": "no-probe", "strip": "no-probe", "thousandths": "proven"}


def test_where_upstream_has_the_change_the_probe_passes_untouched_without_marked_tests(project):
    project.pin(core=FIXED)
    project.patch(probe=CENTS_PROBE + BEYOND)
    patch = patches_in(project.verify("--json").expect(0))["cents"]
    assert (patch["fit"], patch["probe"]["verdict"]) == ("upstream", "holds")
    assert len(patch["probe"]["before"]["tests"]) == 2
    assert patch["probe"]["after"] is None
    assert patch["fixed_in_line"] is None


def test_takes_every_pin_and_narrows_by_pin_and_by_patch(project):
    project.pin("1.0")
    project.pin("2.0", FIXED)
    project.patch(probe=None, header='fixed-in = "2.0"')
    project.patch("strip", STRIP, None, 'since = "2.0"')

    def versions(*args):
        run = patchkit("verify", "--json", *args).expect(0)
        return [release["version"] for release in run.json["releases"]]

    assert versions() == ["1.0", "2.0"]
    assert versions("--pin", "1.0") == ["1.0"]
    assert versions("--only", "strip") == ["2.0"]
    assert verdicts(project.verify("--json", "--pin", "2.0")) == {
        "cents": None,
        "strip": "no-probe",
    }


def test_only_leaves_out_other_probes_and_the_contracts(project):
    project.pin()
    project.patch(probe="raise SystemExit")
    project.patch("strip", STRIP, STRIP_PROBE)
    project.write("contracts/test_total.py", CENTS_PROBE)
    run = project.verify("--json", "--only", "strip").expect(0)
    assert verdicts(run) == {"cents": None, "strip": "proven"}
    assert run.json["releases"][0]["contracts"] == []
    run = project.verify("--json", "--only", "contracts").expect(0)
    assert verdicts(run) == {"cents": None, "strip": None}
    assert [each["verdict"] for each in run.json["releases"][0]["contracts"]] == ["holds"]


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        (CENTS.replace('"round(amount)"', '"floor(amount)"'), "conflict: cents, edit 1 of 1"),
        (CENTS.replace("amount, 2", "amount, DIGITS"), "failed check:"),
    ],
)
def test_a_conflict_or_a_failed_check_stops_it_before_any_probe(project, edits, message):
    project.pin()
    project.patch(edits=edits)
    run = project.verify().expect(1)
    assert message in run.out
    assert "not checked: probes and contracts" in run.out
    assert "Probing" not in run.err


def test_no_checks_leaves_out_all_but_compiling(project):
    project.pin()
    project.patch(edits=CENTS.replace("amount, 2", "amount, DIGITS"))
    assert "(--no-checks)" in project.verify("--no-probes", "--no-checks").expect(0).out


def test_no_probes_reads_parts_of_the_wheel_and_then_works_offline(project, tmp_path):
    wheel = project.pin(files={"demo/kernels.so": random.Random(0).randbytes(4_000_000)})
    project.patch()
    project.index.sent = 0
    cold = {"PATCHKIT_CACHE": str(tmp_path / "cold")}
    report = project.verify("--no-probes", "--json", env=cold).expect(0).json
    assert report["releases"][0]["not_checked"] == ["probes and contracts (--no-probes)"]
    assert 0 < project.index.sent == report["traffic"]["bytes"] < wheel.stat().st_size / 10
    project.index.requests.clear()
    project.verify("--no-probes", env=cold).expect(0)
    assert project.index.requests == []


def test_a_wheel_that_is_not_the_pinned_one_is_never_probed(project, tmp_path):
    project.pin()
    project.patch()
    project.release("1.0", BUGGY + "# replaced on the index\n")
    run = project.verify(env={"PATCHKIT_CACHE": str(tmp_path / "cold")}).expect(3)
    assert "sha256" in run.err


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--pin", "9.0"], "pinned at 1.0"),
        (["--only", "cent"], "no patch named 'cent'"),
        (["--only", "contracts", "--only", "cent"], "no patch named 'cent'"),
        (["--only", "contracts"], "no contracts"),
        (["--probe-python", "absent/python"], "is not a program"),
        (["--assume-version", "1.0"], "only with a tree"),
        (["--json", "--junit", "-"], "only one report"),
    ],
)
def test_bad_usage(project, args, message):
    project.pin()
    project.patch()
    assert message in project.verify(*args).expect(2).err


def test_without_a_pin_it_says_how_to_make_one(project):
    project.patch()
    assert "patchkit pin demo==" in project.verify().expect(2).err


class TestInstalledTree:
    @pytest.fixture
    def tree(self, project):
        project.patch()
        project.write("cents/files/demo/new.py", "NEW = 1\n")
        wheel = project.pin(files={"demo/data.bin": b"\0\1", "demo/other.py": "A = 1\n"})
        return unpack_wheel(wheel, project.root / "site")

    def differences(self, project, tree, code):
        run = project.verify("--tree", tree, "--no-probes", "--json").expect(code)
        return {d["file"]: d["kind"] for d in run.json["releases"][0]["tree"]["differences"]}

    def test_is_proven_only_once_it_is_patched(self, project, tree):
        unpatched = {"demo/core.py": "unpatched", "demo/new.py": "unpatched"}
        assert self.differences(project, tree, 1) == unpatched
        patchkit("apply", "--target", "demo", "--tree", tree).expect(0)
        (tree / "demo/__pycache__").mkdir(exist_ok=True)
        (tree / "demo/__pycache__/other.cpython-311.pyc").write_bytes(b"bytecode")
        (tree / "neighbour.py").write_text("")
        assert self.differences(project, tree, 0) == {}

    def test_lists_every_other_file_that_differs(self, project, tree):
        patchkit("apply", "--target", "demo", "--tree", tree).expect(0)
        (tree / "demo/data.bin").write_bytes(b"\0\2")
        (tree / "demo/other.py").unlink()
        (tree / "demo/hack.py").write_text("")
        (tree / "demo/core.py").write_text(FIXED + "# by hand\n")
        assert self.differences(project, tree, 1) == {
            "demo/core.py": "changed",
            "demo/data.bin": "changed",
            "demo/hack.py": "extra",
            "demo/other.py": "missing",
        }
        assert "extra      demo/hack.py" in project.verify("--tree", tree, "--no-probes").out

    def test_of_another_release_is_refused(self, project, tree):
        other = unpack_wheel(project.release("2.0"), project.root / "other")
        assert "2.0, which is not pinned" in project.verify("--tree", other).expect(1).err

    def test_is_found_through_its_interpreter(self, project, tree):
        venv.create(project.root / "env", symlinks=True)
        [site] = (project.root / "env").glob("lib/*/site-packages")
        for entry in tree.iterdir():
            entry.rename(site / entry.name)
        python = project.root / "env/bin/python"
        patchkit("apply", "--target", "demo", "--python", python).expect(0)
        out = project.verify("--python", python, "--no-probes").expect(0).out
        assert "the tree: the pin plus the patches" in out
        assert str(site / "demo") in out
