"""Kills, full disks, missing permissions and other workers, at every step of a write."""

import compileall
import errno
import io
import itertools
import os
import resource
import shutil
import signal
import tempfile
import time
from pathlib import Path

import pytest

from patchkit.source import sha256
from tests.support.trees import FILES, LIMIT, TIMEOUT, Demo, identities, in_child, snapshot

NEVER_STRUCK = 50
NOBODY = 65534
CHANGING_CALLS = (
    *("rename", "replace", "link", "symlink", "unlink", "mkdir", "rmdir"),
    *("chmod", "chown", "utime", "fsync"),
)


class Scene:
    """A tree that can be put back into its original or its patched state."""

    def __init__(self, folder):
        self.demo = demo = Demo.make(folder)
        gone = {"file": "demo/old/legacy.py", "delete": True}
        gone["sha256"] = sha256(FILES[gone["file"]].encode())
        demo.patch("all-kinds", TIMEOUT, LIMIT, gone, files={"demo/new/extra.py": "X = 1\n"})
        compileall.compile_file(demo.tree / "demo/util.py", quiet=2)
        # Going there and back gives the original the bytecode that patchkit builds.
        self.states = {}
        for command in ("apply", "revert"):
            demo.run(command).expect(0)
            self.states[command] = snapshot(demo.tree)
            shutil.copytree(demo.tree, folder / command)

    def prepare_for(self, command):
        shutil.rmtree(self.demo.tree)
        shutil.copytree(self.demo.tree.parent / opposite(command), self.demo.tree)

    def is_after(self, command):
        return snapshot(self.demo.tree) == self.states[command]

    def run_with(self, command, step, fault, *, lasting=False):
        """Call `fault` in place of the run's `step`th change to the disk, or of all from there."""

        def run():
            numbers = itertools.count()

            def strike():
                number = next(numbers)
                if number == step or (lasting and number > step):
                    fault()

            for name in CHANGING_CALLS:
                setattr(os, name, preceded(getattr(os, name), strike))
            io.open = preceded(io.open, strike, lambda file, mode="r", *_: "r" not in mode)
            code = self.demo.run(command).code
            return code if next(numbers) > step else NEVER_STRUCK

        return in_child(run)

    def every_step(self, command, fault, **options):
        for step in itertools.count():
            self.prepare_for(command)
            code = self.run_with(command, step, fault, **options)
            if code == NEVER_STRUCK:
                assert step > 25  # or else the faults no longer reach the writes
                return
            yield step, code

    def assert_check_is_truthful(self):
        before = identities(self.demo.tree)
        assert self.demo.run("status", "--check").code == (0 if self.is_after("apply") else 1)
        assert identities(self.demo.tree) == before

    def assert_reaches(self, command):
        self.demo.run(command).expect(0)
        assert self.is_after(command)


def opposite(command):
    return "revert" if command == "apply" else "apply"


def preceded(function, action, applies=lambda *args: True):
    def call(*args, **keywords):
        if applies(*args):
            action()
        return function(*args, **keywords)

    return call


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def failing_with(number):
    def fail():
        raise OSError(number, os.strerror(number))

    return fail


def press_ctrl_c():
    raise KeyboardInterrupt


@pytest.fixture
def scene(monkeypatch):
    # Waiting for the disk changes nothing that these tests can see.
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    # Unlike tmp_path, this folder can be opened to another user.
    with tempfile.TemporaryDirectory() as folder:
        yield Scene(Path(folder).resolve())


@pytest.mark.parametrize("command", ["apply", "revert"])
@pytest.mark.parametrize("following", ["apply", "revert"])
def test_a_kill_at_every_step(scene, command, following):
    for _, code in scene.every_step(command, kill):
        assert code == -signal.SIGKILL
        scene.assert_check_is_truthful()
        scene.assert_reaches(following)


@pytest.mark.parametrize("command", ["apply", "revert"])
@pytest.mark.parametrize(
    ("number", "lasting"), [(errno.ENOSPC, False), (errno.EACCES, False), (errno.EROFS, True)]
)
def test_an_error_at_every_step(scene, command, number, lasting):
    codes = set()
    for _, code in scene.every_step(command, failing_with(number), lasting=lasting):
        codes.add(code)
        if code == 0:  # a step that can be done without, or one after the commit
            files = snapshot(scene.demo.tree)
            assert scene.states[command].items() <= files.items()
        elif not lasting:
            assert scene.is_after(opposite(command))
        scene.assert_check_is_truthful()
        scene.assert_reaches(command)
    assert codes == {0, 3}


def test_ctrl_c_at_every_step(scene):
    for _, code in scene.every_step("apply", press_ctrl_c):
        assert code in (0, 130)
        assert scene.is_after("apply" if code == 0 else "revert")


def half_written(scene):
    """Kill `apply` once it has put a patched file in place."""
    for step, _ in scene.every_step("apply", kill):
        if "LIMIT = 2" in scene.demo.read("demo/util.py"):
            return step
    raise AssertionError("no file was ever replaced")


def test_a_kill_at_every_step_of_recovering(scene, tmp_path):
    half_written(scene)
    shutil.copytree(scene.demo.tree, tmp_path / "broken")
    for step in itertools.count():
        shutil.rmtree(scene.demo.tree)
        shutil.copytree(tmp_path / "broken", scene.demo.tree)
        if scene.run_with("revert", step, kill) == NEVER_STRUCK:
            break
        scene.assert_check_is_truthful()
        scene.assert_reaches("revert")
    assert step > 5


def test_a_half_written_tree_is_reported_as_such(scene):
    half_written(scene)
    for args in (["status", "--check"], ["apply", "--dry-run"], ["revert", "--dry-run"]):
        report = scene.demo.refuses(*args, "--json").json
        assert (report["outcome"], report["patches"]) == ("interrupted", [])
    assert "recovered from an interrupted run" in scene.demo.run("apply").expect(0).out


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_recovering_never_lays_old_files_over_a_new_install(scene, version):
    half_written(scene)
    demo = scene.demo
    shutil.rmtree(demo.tree / "demo-1.0.dist-info")
    # The new release has merged the patch; a rebuild of the same one differs in some other way.
    util = "LIMIT = 2\n" if version == "2.0" else "LIMIT = 1  # rebuilt\n"
    Demo.make(demo.tree.parent, {"demo/util.py": util}, version)
    demo.run("revert").expect(0)
    assert demo.read("demo/util.py") == util
    assert not list(demo.tree.rglob(".patchkit-*"))


@pytest.mark.parametrize("command", ["apply", "revert"])
@pytest.mark.parametrize("most_bytes", [0, 100, 1000])
def test_a_write_that_the_kernel_cuts_short(scene, command, most_bytes):
    scene.prepare_for(command)
    scene.demo.write("demo-1.0.dist-info/RECORD", scene.demo.read("demo-1.0.dist-info/RECORD") * 3)
    before = snapshot(scene.demo.tree)

    def run():
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
        return scene.demo.run(command).code

    assert in_child(run) == 3
    assert snapshot(scene.demo.tree) == before


def as_another_user(scene, *args, says=""):
    """Root ignores modes, so the run gives up its rights. Its modules are already loaded."""

    def run():
        if os.geteuid() == 0:
            os.setgid(NOBODY)
            os.setuid(NOBODY)
        result = scene.demo.run(*args)
        assert says in result.text, result.text
        return result.code

    scene.demo.tree.parent.chmod(0o755)
    os.chdir(scene.demo.tree.parent)
    return in_child(run)


def set_folder_modes(tree, mode):
    for folder in [tree, *filter(Path.is_dir, tree.rglob("*"))]:
        folder.chmod(mode)


def test_a_patched_tree_that_is_read_only_needs_no_write(scene, monkeypatch):
    monkeypatch.chdir("/")
    scene.prepare_for("revert")
    scene.demo.run("status").expect(0)
    set_folder_modes(scene.demo.tree, 0o555)
    before = identities(scene.demo.tree)
    assert as_another_user(scene, "apply", says="Nothing to do") == 0
    assert as_another_user(scene, "status", "--check") == 0
    assert as_another_user(scene, "revert", says="Permission denied") == 3
    assert identities(scene.demo.tree) == before


@pytest.mark.parametrize("command", ["apply", "revert"])
@pytest.mark.parametrize("folder", ["demo", "demo/__pycache__", "demo-1.0.dist-info"])
def test_one_unwritable_folder(scene, monkeypatch, command, folder):
    monkeypatch.chdir("/")
    scene.prepare_for(command)
    set_folder_modes(scene.demo.tree, 0o777)
    (scene.demo.tree / folder).chmod(0o555)
    before = snapshot(scene.demo.tree)
    assert as_another_user(scene, command, says=f"{scene.demo.tree / folder}") == 3
    assert snapshot(scene.demo.tree) == before


def test_eight_workers_and_their_readers_at_once(scene, tmp_path):
    scene.prepare_for("apply")
    gate, opener = os.pipe()

    def work(number):
        os.close(opener)
        os.read(gate, 1)
        os.replace = preceded(os.replace, lambda: time.sleep(0.01))  # so that the runs overlap
        result = scene.demo.run("apply" if number < 8 else "status", "--json").expect(0)
        (tmp_path / str(number)).write_text(result.json["outcome"])

    children = []
    for number in range(12):
        if (child := os.fork()) == 0:
            try:
                work(number)
            finally:
                os._exit(0)
        children.append(child)
    os.close(opener)
    os.close(gate)
    for child in children:
        os.waitpid(child, 0)

    outcomes = [(tmp_path / str(number)).read_text() for number in range(12)]
    assert sorted(outcomes[:8]) == ["unchanged"] * 7 + ["written"]
    assert set(outcomes[8:]) <= {"pending", "unchanged"}
    assert scene.is_after("apply")
