"""A small package with a bug, a patch for it and a probe, on the loopback index."""

import sys
import textwrap

import pytest

from tests.support.cli import patchkit

BUGGY = """\
def total(prices):
    amount = sum(prices)
    return round(amount)


def label(name):
    return name.lower()
"""
FIXED = BUGGY.replace("round(amount)", "round(amount, 2)")
FIXED_ANOTHER_WAY = BUGGY.replace("return round(amount)", "return float(f'{amount:.2f}')")

CENTS = """
[[edit]]
file = "demo/core.py"
scope = "total"
before = "round(amount)"
after = "round(amount, 2)"
"""
CENTS_PROBE = """
from demo.core import total

def test_keeps_cents():
    assert total([1.25]) == 1.25

def test_whole_numbers():
    assert total([1, 2]) == 3
"""
STRIP = """
[[edit]]
file = "demo/core.py"
scope = "label"
before = "name.lower()"
after = "name.strip().casefold()"
"""
STRIP_PROBE = """
from demo.core import label

def test_strips():
    assert label(" A ") == "a"
"""


class Project:
    def __init__(self, root, index):
        self.root = root
        self.index = index
        self.patches = root / "patches"

    def release(self, version, core=BUGGY, files=None, **options):
        files = {"demo/__init__.py": "", "demo/core.py": core, **(files or {})}
        present = {path: text for path, text in files.items() if text is not None}
        return self.index.publish("demo", version, present, **options)

    def pin(self, version="1.0", core=BUGGY, files=None, **options):
        wheel = self.release(version, core, files, **options)
        patchkit("pin", f"demo=={version}", "--patches", self.patches).expect(0)
        return wheel

    def write(self, path, text):
        file = self.patches / "demo" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text), encoding="utf-8")
        return file

    def patch(self, name="cents", edits=CENTS, probe=CENTS_PROBE, header=""):
        self.write(f"{name}/patch.toml", f'summary = "A fix"\n{header}\n{edits}')
        if probe is not None:
            self.write(f"{name}/test_probe.py", probe)

    def run(self, command, *args, env=None):
        """Probes run with the tests' own interpreter."""
        python = () if "--probe-python" in args else ("--probe-python", sys.executable)
        return patchkit(command, "--target", "demo", *python, *args, env=env)

    def verify(self, *args, **options):
        return self.run("verify", *args, **options)

    def gate(self, to, *args, **options):
        return self.run("gate", "--to", to, *args, **options)


def patches_in(run, release=0):
    return {patch["name"]: patch for patch in run.json["releases"][release]["patches"]}


def verdicts(run):
    return {name: p["probe"] and p["probe"]["verdict"] for name, p in patches_in(run).items()}


@pytest.fixture
def project(tmp_path, tmp_path_factory, index, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    # Every test has a cache of its own, but compiling pytest anew for each would take seconds.
    bytecode = tmp_path_factory.getbasetemp() / "probe-bytecode"
    bytecode.mkdir(exist_ok=True)
    probes = index.folder.parent / "cache" / "probes"
    probes.mkdir(parents=True)
    (probes / "bytecode").symlink_to(bytecode)
    return Project(tmp_path, index)
