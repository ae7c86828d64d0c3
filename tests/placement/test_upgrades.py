"""Small upgrades with known answers, through the command line. upgrades.toml has the cases."""

import ast
import shutil
from pathlib import Path

import pytest

from patchkit.compat import tomllib
from tests.support.cli import patchkit
from tests.support.trees import write_files
from tests.support.wheels import build_wheel

CASES = tomllib.loads(Path(__file__).with_name("upgrades.toml").read_text())


def changed(text, swaps):
    for old, new in swaps:
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


class Upgrade:
    """A patch that was written for demo 1.0, and demo 2.0."""

    def __init__(self, case):
        self.path = f"demo/{case.get('file', 'core.py')}"
        self.theirs = changed(case["base"], case["theirs"])
        self.wheel = build_wheel(".", version="2.0", files=self.files(self.theirs))
        patchkit("pin", build_wheel(".", files=self.files(case["base"]))).expect(0)
        if "edits" in case:
            tables = (f'[[edit]]\nfile = "{self.path}"\n{edit}\n' for edit in case["edits"])
            spec = 'summary = "A fix"\n' + "".join(tables)
            write_files(Path("patches/demo/fix"), {"patch.toml": spec})
            patchkit("lock").expect(case.get("lock-exits", 0))
        else:
            self.lay_out(changed(case["base"], case["ours"]))
            self.run("capture", "fix", "--tree", "tree").expect(0)

    def files(self, text):
        return {"demo/__init__.py": "", self.path: text}

    def lay_out(self, text):
        shutil.rmtree("tree", ignore_errors=True)
        write_files(Path("tree"), self.files(text))

    def run(self, *words):
        return patchkit(*words, "--target", "demo")

    def applied(self, text):
        """The file after `apply`, or None if that refuses."""
        self.lay_out(text)
        code = self.run("apply", "--tree", "tree", "--no-checks", "--assume-version", "2.0").code
        result = Path("tree", self.path).read_text()
        assert code == 0 or (code, result) == (1, text)
        return None if code else result

    def meaning(self, text):
        return ast.dump(ast.parse(text)) if text and self.path.endswith(".py") else text


@pytest.mark.parametrize("name", CASES)
def test_upgrade(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATCHKIT_CACHE", str(tmp_path / "cache"))
    case = CASES[name]
    upgrade = Upgrade(case)
    right = changed(upgrade.theirs, case["right"]) if "right" in case else None
    is_applied = right is not None and not case.get("needs-rebase")

    result = upgrade.applied(upgrade.theirs)
    assert upgrade.meaning(result) == (upgrade.meaning(right) if is_applied else None)
    if is_applied:
        assert upgrade.applied(result) == result  # with no receipt
    upgrade.run("gate", "--to", upgrade.wheel, "--no-probes").expect(0 if is_applied else 1)

    upgrade.run("rebase", "--to", upgrade.wheel).expect(1 if right is None else 0)
    if right is not None:
        assert upgrade.meaning(upgrade.applied(upgrade.theirs)) == upgrade.meaning(right)
        upgrade.run("gate", "--to", upgrade.wheel, "--no-probes").expect(0)
