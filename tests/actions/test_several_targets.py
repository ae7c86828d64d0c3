"""Several targets in one run: all of them change, or none."""

import errno
import itertools
import os
import pickle
import shutil

import pytest

import patchkit as api
from tests.support.cli import patchkit
from tests.support.kills import killed_at
from tests.support.trees import (
    LIMIT,
    Demo,
    assert_record_agrees,
    identities,
    snapshot,
    write_files,
    write_patch,
)
from tests.support.wheels import build_wheel, unpack_wheel

SIZE = {"file": "other/__init__.py", "before": "SIZE = 1", "after": "SIZE = 2"}
BOTH = ("--target", "demo", "--target", "other")


class Pair(Demo):
    def args(self, command, *more):
        return [*map(str, (command, "--tree", self.tree, "--patches", self.patches, *more))]

    def install(self, name, version, files):
        unpack_wheel(build_wheel(self.tree.parent / "dist", name, version, files), self.tree)

    def patched(self):
        return "= 2" in self.read("demo/util.py"), "= 2" in self.read("other/__init__.py")


@pytest.fixture
def pair(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    pair = Pair.make(tmp_path)
    pair.install("other", "2.0", {"other/__init__.py": "SIZE = 1\n"})
    pair.patch("limit", LIMIT)
    pair.patch("size", SIZE, target="other")
    return pair


@pytest.mark.parametrize("which", [BOTH, ("--all",)])
def test_both_are_patched_and_reverted(pair, which):
    (pair.patches / "pinned-only").mkdir()
    original = snapshot(pair.tree)
    pair.refuses("status", "--check", *which)
    report = pair.run("apply", "--json", *which).expect(0).json
    assert (report["ok"], report["outcome"], report["next"]) == (True, "written", [])
    found = [(each["target"], each["version"], each["outcome"]) for each in report["targets"]]
    assert found == [("demo", "1.0", "written"), ("other", "2.0", "written")]
    assert pair.patched() == (True, True)
    assert_record_agrees(pair.tree, "other")
    pair.run("status", "--check", *which).expect(0)
    assert "Restored 2 files of 2 targets" in pair.run("revert", *which).expect(0).out
    assert snapshot(pair.tree) == original


@pytest.mark.parametrize(
    ("edit", "code", "said"),
    [
        ({**SIZE, "before": "GONE = 1"}, 1, "patchkit rebase --target other"),
        ({**SIZE, "after": "SIZE = unknown"}, 1, "1 failed check in other. Nothing was written"),
        ({**SIZE, "befor": ""}, 2, "unknown key"),
        ({**LIMIT, "after": "LIMIT = 3"}, 2, "demo and other would both change"),
    ],
)
def test_a_fault_of_the_second_leaves_the_first_alone(pair, edit, code, said):
    pair.patch("size", edit, target="other")
    (pair.patches / "other/target.toml").touch()  # It is no misspelling of demo.
    assert said in pair.refuses("apply", *BOTH, code=code).text


def test_a_target_that_is_not_installed_is_not_passed_over(pair):
    pair.patch("any", {**SIZE, "file": "third/a.py"}, target="third")
    assert "no package third" in pair.refuses("apply", "--all", code=2).err


def test_a_refusal_to_revert_one_reverts_none(pair):
    pair.run("apply", "--all").expect(0)
    pair.write("other/__init__.py", "SIZE = 2\nMINE = 1\n")
    assert "--all" in pair.refuses("revert", "--all").out.splitlines()[-1]


def test_revert_all_finds_targets_by_their_receipts(pair):
    pair.run("apply", "--all").expect(0)
    shutil.rmtree(pair.patches / "other")
    pair.run("revert", "--all").expect(0)
    assert pair.patched() == (False, False)


def test_each_option_goes_to_the_target_that_it_is_for(pair):
    pair.patch("later", {**SIZE, "before": "GONE = 1"}, target="other", since="2.0")
    for flags, said in [
        (["--all", "--skip", "latr"], "Did you mean 'later'?"),
        ([*BOTH, "--only", "limit"], "names no patch of other"),
        (["--all", "--assume-version", "1.5"], "demo==1.5"),
        (["--all", "--assume-version", "othr==1.5"], "Did you mean 'other'?"),
        (["--all", "--assume-version", "1.5", "--assume-version", "1.6"], "once"),
    ]:
        assert said in pair.refuses("apply", *flags, code=2).err
    pair.run("apply", "--all", "--only", "limit").expect(0)
    assert pair.patched() == (True, False)
    pair.refuses("apply", "--all", "--dry-run", "--skip", "later", code=0)
    pair.run("apply", "--all", "--assume-version", "other==1.5").expect(0)
    assert pair.patched() == (True, True)


def test_from_python(pair):
    places = {"tree": pair.tree, "patches": [pair.patches]}
    pair.patch("size", {**SIZE, "before": "GONE = 1"}, target="other")
    with pytest.raises(api.TreeRefusalError) as error:
        api.apply_all(**places)
    refusal = pickle.loads(pickle.dumps(error.value))
    assert [result.outcome for result in refusal.results] == ["pending", "refused"]
    assert refusal.result.plan.target == "other"
    for targets in ("demo", []):
        with pytest.raises(api.InputError):
            api.apply_all(targets, **places)


@pytest.mark.parametrize(
    "order", [("other", "demo"), pytest.param(("demo", "other"), marks=pytest.mark.slow)]
)
def test_after_a_kill_at_any_step_each_tree_recovers_to_the_same_side(pair, order):
    pair.run("apply", "--all", "--dry-run").expect(0)  # loads the modules before each fork
    clean, seen = shutil.copytree(pair.tree, pair.tree.with_name("clean")), set()
    for step in itertools.count():
        shutil.rmtree(pair.tree)
        shutil.copytree(clean, pair.tree)
        if not killed_at(step, lambda: pair.run("apply", "--all", "--no-checks")):
            break
        for name in order:  # Each recovers in a run of its own, which then fails to change it.
            pair.run("revert", "--target", name, "--layer", "absent").expect(2)
        assert not list(pair.tree.rglob(".patchkit-*"))
        seen.add(pair.patched())
    assert seen == {(False, False), (True, True)}


def test_an_error_at_any_rename_changes_both_or_neither(pair, monkeypatch):
    original, real, codes = snapshot(pair.tree), os.replace, set()
    for step in range(11):
        numbers = itertools.count()

        def failing(*args, step=step, numbers=numbers):
            if next(numbers) == step:
                raise OSError(errno.ENOSPC, "No space left on device")
            real(*args)

        with monkeypatch.context() as patch:
            patch.setattr("pathlib.Path.replace", failing)
            codes.add(code := pair.run("apply", "--all", "--no-checks").code)
        if code == 0:
            pair.run("status", "--all", "--check").expect(0)
            pair.run("revert", "--all").expect(0)
        assert snapshot(pair.tree) == original
    assert codes == {0, 3}


EXTENDING = "__path__ = __import__('pkgutil').extend_path(__path__, __name__)\n"


@pytest.mark.parametrize("init", [None, "", EXTENDING])
@pytest.mark.parametrize("runs", [[("--all",)], [("--target", "ns-b"), ("--target", "ns-a")]])
@pytest.mark.parametrize("import_name", ["ns", "ns.{}"])
def test_each_part_of_a_namespace_package_has_its_own_receipt(tmp_path, init, runs, import_name):
    pair = Pair(tmp_path / "tree", tmp_path / "patches")
    for part, version in (("a", "1.0"), ("b", "2.0")):
        files = {f"ns/{part}/__init__.py": "SIZE = 1\n"}
        pair.install(
            f"ns-{part}", version, files if init is None else {**files, "ns/__init__.py": init}
        )
        pair.patch("size", {**SIZE, "file": f"ns/{part}/__init__.py"}, target=f"ns-{part}")
        settings = f'import-name = "{import_name.format(part)}"'
        write_files(pair.patches, {f"ns-{part}/target.toml": settings})
    original = snapshot(pair.tree)
    for which in runs:
        pair.run("apply", *which).expect(0)
    records = [file.read_text() for file in pair.tree.glob("*/RECORD")]
    assert [record.count("patchkit-receipt.json") for record in records] == [1, 1]
    assert len(list(pair.tree.rglob("*patchkit-receipt.json"))) == 2
    for part, other in ("ab", "ba"):
        pair.run("revert", "--target", f"ns-{part}").expect(0)
        assert pair.read(f"ns/{part}/__init__.py") == "SIZE = 1\n"
        [patch] = pair.run("status", "--target", f"ns-{other}", "--json").json["patches"]
        assert patch["state"] == "applied"
        pair.run("apply", "--all").expect(0)
    shutil.rmtree(pair.patches)
    patchkit("revert", "--target", "ns-a", "--target", "ns-b", "--tree", pair.tree).expect(0)
    assert snapshot(pair.tree) == original


def test_two_names_for_one_package_are_refused(pair):
    write_patch(pair.patches, "again", {**LIMIT, "after": "LIMIT = 3"}, target="demo-cpu")
    write_files(pair.patches, {"demo-cpu/target.toml": 'import-name = "demo"'})
    before = identities(pair.tree)
    assert "are the same package" in pair.run("apply", "--all").expect(2).err
    assert identities(pair.tree) == before
