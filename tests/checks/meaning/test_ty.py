"""A ty that cannot be trusted stops the gate, and never lets it pass."""

import json
import sys

import pytest
import ty

from patchkit.checks.meaning.reading import ty as runner
from tests.support.index import index  # noqa: F401
from tests.support.probing import BUGGY, project  # noqa: F401

PLACE = {"line": 1, "column": 1}


def entry(rule, path):
    location = {"path": path, "positions": {"begin": PLACE, "end": PLACE}}
    return json.dumps([{"check_name": rule, "description": f"{rule}: why", "location": location}])


@pytest.fixture
def gate(project):  # noqa: F811
    project.pin()
    project.patch()
    project.release("2.0", BUGGY + "\nLIMIT = 1\n")
    return lambda *words: project.gate("2.0", "--no-probes", *words)


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("echo 'thread panicked' >&2; exit 101", "ty exited 101: thread panicked"),
        ("kill -KILL $$", "ty exited -9"),
        ("exec sleep 30", "ty ran for over"),
        ("true", "not as expected"),
        ("echo 'All checks passed!'", "not as expected"),
        ("""echo '{"diagnostics": []}'""", "not as expected"),
        ("""echo '[{"rule": "missing-attribute"}]'""", "not as expected"),
        ("echo '[]'", "did not report a fault"),
        (f"echo '{entry('unresolved-attribute', 'patchkit_canary.py')}'", "unresolved-attribute"),
        (f"echo '{entry('missing-attribute', '/elsewhere/core.py')}'", "ty reports"),
    ],
)
def test_a_broken_ty_is_exit_3(gate, script, said, tmp_path, monkeypatch):
    program = tmp_path / "ty"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setattr(ty, "find_ty_bin", lambda: str(program))
    monkeypatch.setattr(runner, "MAX_TY_SECONDS", 0.2 if "sleep" in script else 60)
    assert said in gate().expect(3).err


def test_a_missing_ty_is_exit_3_unless_the_checks_are_off(gate, tmp_path, monkeypatch):
    gate().expect(0)
    monkeypatch.setattr(ty, "find_ty_bin", lambda: str(tmp_path / "absent"))
    assert "ty cannot be started" in gate().expect(3).err
    monkeypatch.setitem(sys.modules, "ty", None)
    assert "ty cannot be started" in gate().expect(3).err
    gate("--no-checks").expect(0)


def test_the_users_settings_do_not_reach_it(tmp_path, monkeypatch):
    settings = tmp_path / "config/ty/ty.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text("not TOML")
    (tmp_path / "ty.toml").write_text("not TOML")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("TY_CONFIG_FILE", str(settings))
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "absent"))
    checker = runner.Ty(tmp_path / "work", ["not-callable"])
    latin = "# coding: latin-1\n'é'()\n".encode("latin-1")
    checker.write({"demo/build/dist/-a b.py": latin, "demo/new.py": b"type A = int\n1()\n"})
    found = checker.check(["demo/build/dist/-a b.py", "demo/new.py"])
    assert [each.location.positions.begin.line for each in found] == [2, 2]
