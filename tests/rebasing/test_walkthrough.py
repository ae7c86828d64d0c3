"""The walkthrough of docs/upgrades.md, run as it is written there, on the real wheels."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support.cli import patchkit

PAGE = Path(__file__).parents[2] / "docs/upgrades.md"


@pytest.mark.wheels
@pytest.mark.slow
def test_every_command_prints_what_the_page_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    codes, markers = [], ""
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text(), re.DOTALL):
        if kind == "diff":
            Path("our-defaults.diff").write_text(block)
        elif kind == "text":
            markers = block
        elif kind == "python":
            file = Path("patches/_upgrade/vllm/vllm/config/model.py")
            assert markers in file.read_text()
            file.write_text(file.read_text().replace(markers, block))
        for command, shown in re.findall(
            r"^\$ patchkit (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE
        ):
            run = patchkit(*shlex.split(command))
            codes.append(run.code)
            printed = iter(run.text.splitlines())
            assert all(line in printed for line in shown.splitlines()), run.text
    assert codes == [0, 0, 1, 0, 0]
