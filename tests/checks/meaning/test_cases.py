"""Small upgrades on which the patch fits. Each TOML file in this folder is a table of `[[case]]`.

name     what the case shows
base     demo 1.0. It is m.py, and a line `-- name --` starts another file.
ours     the patch, as pairs of old and new text, made in both releases
spec     in place of `ours`: `[[edit]]` tables, whose `file` is demo/m.py unless they name one
theirs   upstream's change, as such pairs, which makes 2.0
run      code that works on the patched 1.0, after `from demo.m import *`
expect   "fail", "warn" or "pass". `run` must work on the patched 2.0 only for a pass,
works    unless this says otherwise,
works-from  or names a Python from which it works: 3.14 evaluates no annotation by itself.
says     words that one finding must have, in its place, message, hint or `upstream`
successor  its `renamed_to` and `moved_to`
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from patchkit.checks.meaning import Patched, check_meaning
from patchkit.compat import tomllib
from patchkit.plan.model import Plan, PlannedFile
from patchkit.source import MemorySource
from patchkit.spec.tables import WAIVABLE_CHECKS
from tests.support.planning import Tree, conflicts, patch

CASES = [
    pytest.param(case, id=f"{table.stem}: {case['name']}")
    for table in sorted(Path(__file__).parent.glob("*.toml"))
    for case in tomllib.loads(table.read_text())["case"]
]
KEYS = {"name", "base", "ours", "spec", "theirs", "run", "expect", "says", "successor"}
KEYS |= {"works", "works-from"}


def changed(text, swaps):
    for old, new in swaps:
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


def files_of(text):
    first, *rest = re.split(r"(?m)^-- (\S+) --\n", text)
    named = {"__init__.py": "", "m.py": first} | dict(zip(rest[::2], rest[1::2], strict=True))
    return {f"demo/{name}": content.encode() for name, content in named.items()}


def patched(case, text, version):
    old = files_of(text)
    if "spec" in case:
        edits = ({"file": "demo/m.py", **edit} for edit in tomllib.loads(case["spec"])["edit"])
        plan = Tree(old, version).plan(patch("fix", *edits))
        assert plan.ok, conflicts(plan)
    else:
        new = files_of(changed(text, case["ours"]))
        paths = sorted(path for path in old | new if old.get(path) != new.get(path))
        files = (PlannedFile(path, old.get(path), old.get(path), new.get(path)) for path in paths)
        plan = Plan(target="demo", version=version, patches=(), files=tuple(files))
    return Patched(plan, MemorySource(old, version=version), "demo")


def error_of(code, release, folder):
    """What running the code on the patched release prints as it fails. Empty if it works."""
    for path in release.after.files.paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(release.after.files.read(path))
    command = [sys.executable, "-SB", "-c", f"from demo.m import *\n{code}"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
    return (done.stderr or "It failed.") if done.returncode else ""


@pytest.mark.parametrize("case", CASES)
def test_case(case, tmp_path, monkeypatch):
    assert case.keys() <= KEYS
    monkeypatch.setenv("PATCHKIT_CACHE", str(tmp_path / "cache"))
    pin = patched(case, case["base"], "1.0")
    release = patched(case, changed(case["base"], case["theirs"]), "2.0")
    assert error_of(case["run"], pin, tmp_path / "pin") == ""
    error = error_of(case["run"], release, tmp_path / "release")
    works = case.get("works", case["expect"] == "pass")
    if "works-from" in case:
        works = sys.version_info >= tuple(case["works-from"])
    assert (not error) == works, error

    findings = check_meaning(release, pin)
    assert {finding.check for finding in findings} <= set(WAIVABLE_CHECKS)
    failing = [finding for finding in findings if not finding.is_warning]
    assert ("fail" if failing else "warn" if findings else "pass") == case["expect"], findings
    assert all(f.upstream and "no change nearby" not in f.upstream for f in findings), findings
    if "successor" in case:
        assert {(f.renamed_to, f.moved_to) for f in findings} == {tuple(case["successor"])}
    if findings:
        says = [case["says"]] if isinstance(case["says"], str) else case["says"]
        texts = [
            f"{f.file}:{f.line} {f.message} {f.hint} {f.upstream}" for f in failing or findings
        ]
        assert any(all(words in text for words in says) for text in texts), texts
