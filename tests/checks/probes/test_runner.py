"""Each way in which a run could mislead, on real pytest processes."""

import fcntl
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from threading import Event

import pytest
from msgspec.structs import replace

from patchkit.checks.probes.runner import Bench, Request, run_probe
from patchkit.checks.probes.workspace import claim_workspace
from patchkit.spec.model import Target
from patchkit.wheels.cache import cache_root
from tests.support.cli import COMMAND
from tests.support.probing import BUGGY
from tests.support.wheels import unpack_wheel

ASSERTS = "def needs_gpu():\n    assert False\n"


@pytest.fixture
def bench(project):
    root = unpack_wheel(project.release("1.0", BUGGY + ASSERTS), project.root / "release")
    return Bench(
        target=Target(name="demo", import_name="demo"),
        version="1.0",
        files={str(file.relative_to(root)): file for file in root.rglob("*") if file.is_file()},
        originals={},
        python=Path(sys.executable),
        cache=cache_root() / "probes",
        timeout=60,
        jobs=1,
    )


@pytest.fixture
def run(project, bench):
    def run_text(probe, overlay=None, **changes):
        folder = project.write("fix/test_probe.py", probe).parent
        request = Request(folder, frozenset((overlay or {}).items()))
        return run_probe(replace(bench, **changes), request, Event())

    return run_text


def outcomes(result):
    assert result.trouble == "", result.log.read_text()
    return {test.name.partition("::test_")[2]: test.outcome for test in result.tests}


def test_only_the_probes_own_assertion_in_a_tests_body_is_a_failure(project, run):
    project.write("harness/checks.py", "def check(value):\n    assert value == 2\n")
    result = run("""
        import pytest
        from demo.core import needs_gpu
        from harness.checks import check

        @pytest.fixture
        def bad_setup(): assert False
        @pytest.fixture
        def bad_teardown():
            yield
            raise OSError

        def test_passes(): pass
        def test_asserts(): assert False
        def test_fails(): pytest.fail("no")
        def test_in_harness(): check(1)
        def test_no_raise():
            with pytest.raises(OSError): pass
        def test_subtest(subtests):
            with subtests.test(): assert False
        def test_subtest_raises(subtests):
            with subtests.test(): raise OSError
        def test_raises(): raise TypeError("\\udc80")
        def test_in_target(): needs_gpu()
        def test_setup(bad_setup): pass
        def test_teardown(bad_teardown): pass
        def test_skips(): pytest.skip()
        @pytest.mark.xfail
        def test_xfails(): assert False
    """)
    assert outcomes(result) == {
        "passes": "passed",
        **dict.fromkeys(["asserts", "fails", "in_harness", "no_raise", "subtest"], "failed"),
        **dict.fromkeys(["subtest_raises", "raises", "in_target", "setup", "teardown"], "error"),
        **dict.fromkeys(["skips", "xfails"], "skipped"),
    }
    assert "assert 1 == 2" in result.tests[3].message
    places = {test.name.partition("::test_")[2]: test.raised_at for test in result.tests}
    assert (places["in_target"], places["setup"]) == ("demo/core.py:9", "fix/test_probe.py:7")


@pytest.mark.parametrize(
    ("probe", "trouble"),
    [
        ("import demo", "no test to run"),
        ("import pytest\npytest.importorskip('absent')", "every test was skipped"),
        ("def test_it(): pass", "never imported demo"),
        ("import demo, os\ndef test_it(): os._exit(0)", "ended with status 0"),
        (
            "import demo, pytest\ndef test_a(): pass\ndef test_b(): pytest.exit('', 0)",
            "interrupted",
        ),
    ],
)
def test_a_run_that_shows_nothing_is_trouble(run, probe, trouble):
    assert trouble in run(probe).trouble


def test_importing_another_copy_of_the_target_is_trouble(project, run):
    other = str(project.root / "release")
    result = run(f"import sys\nsys.path.insert(0, {other!r})\nimport demo\ndef test_it(): pass")
    assert f"imported {other}/demo/__init__.py" in result.trouble


def test_a_probe_sees_its_helpers_and_nothing_of_its_surroundings(project, run, monkeypatch):
    (project.root / "conftest.py").write_text("raise SystemExit")
    (project.root / "pytest.ini").write_text("[pytest]\naddopts = --absent")
    monkeypatch.setenv("PYTEST_ADDOPTS", "--absent")
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")
    monkeypatch.setenv("PYTHONPATH", str(project.root / "release"))
    monkeypatch.setenv("HF_ENDPOINT", "kept")
    project.write("fix/sibling.py", "")
    probe = """
        import importlib.metadata, os, demo, sibling
        from patchkit_probe import cache_dir, target_version

        def test_it():
            assert target_version() == importlib.metadata.version("demo") == "1.0"
            assert os.environ["HF_ENDPOINT"] == "kept"
            assert os.listdir() == []
            (cache_dir("words") / "kept").touch()
        def test_asserts():
            assert not __debug__
    """
    assert outcomes(run(probe)) == {"it": "passed", "asserts": "failed"}
    assert (cache_root() / "probes/data/words/kept").exists()
    left = {path.name for path in (project.patches / "demo/fix").iterdir()}
    assert left == {"sibling.py", "test_probe.py"}


def test_writing_to_the_tree_reaches_neither_the_release_nor_the_next_run(project, run):
    probe = """
        import pathlib, demo.core

        def test_it():
            file = pathlib.Path(demo.core.__file__)
            assert file.read_text()
            file.write_text("")
    """
    assert outcomes(run(probe)) == outcomes(run(probe)) == {"it": "passed"}
    assert (project.root / "release/demo/core.py").read_text() == BUGGY + ASSERTS


def test_bytecode_is_kept_but_never_stale(run, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    probe = """
        import os, pytest, demo.value

        def test_it():
            pytest.fail(f"{demo.value.VALUE} {os.stat(demo.__cached__).st_mtime_ns}")
    """
    first, second = (
        run(probe, {"demo/value.py": text}).tests[0].message.split()[1:]
        for text in (b"VALUE = 1", b"VALUE = 2")
    )
    assert (first[0], second[0]) == ("1", "2")
    assert first[1] == second[1]


HANGS = """
    import fcntl, subprocess, sys, time, demo
    from patchkit_probe import cache_dir

    def test_it():
        lock = open(cache_dir("hang") / "lock", "w")
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.Popen(["sleep", "60"], pass_fds=[lock.fileno()])
        (cache_dir("hang") / "started").touch()
        time.sleep(60)
"""


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def hung_processes_are_gone():
    with (cache_root() / "probes/data/hang/lock").open() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def test_a_run_that_hangs_is_stopped(run):
    assert run(HANGS, timeout=0.3).trouble.startswith("it was stopped after 0.3 seconds")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_probe_and_its_children_end_with_patchkit(project, number):
    project.pin()
    project.patch(probe=HANGS)
    command = [*COMMAND, "verify", "--probe-python", sys.executable]
    # A shell's background jobs inherit an ignored SIGINT.
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, preexec_fn=restore) as process:
        wait_for((cache_root() / "probes/data/hang/started").exists)
        assert not hung_processes_are_gone()
        os.kill(process.pid, number)
    wait_for(hung_processes_are_gone)


def test_runs_at_the_same_time_get_their_own_folders_and_later_ones_reuse_them(tmp_path):
    (tmp_path / "0").mkdir()
    (tmp_path / "0/left-by-a-killed-run").touch()
    with claim_workspace(tmp_path) as first, claim_workspace(tmp_path) as second:
        assert first != second
        assert list(first.iterdir()) == []
    with claim_workspace(tmp_path) as third:
        assert third == first
    assert not first.exists()


def test_contracts_share_one_process(project):
    project.pin()
    project.patch(probe=None)
    logs = "import demo, os\ndef test_it(): open({!r}, 'a').write(f'{{os.getpid()}} ')"
    for name in ("one", "two"):
        project.write(f"contracts/test_{name}.py", logs.format(str(project.root / "pids")))
    project.verify().expect(0)
    first, second = (project.root / "pids").read_text().split()
    assert first == second
