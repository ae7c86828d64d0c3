"""The README, followed as it is written, and the links between the pages."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.trees import write_files

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.wheels
def test_your_own_patch(tmp_path):
    section = PAGES[0].read_text().partition("## Your own patch")[2].partition("\n## ")[0]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    printed = []
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL):
        if kind == "python":
            write_files(tmp_path, {block.split()[1]: block})
        for command in re.findall(r"^\$ (.*)", block, re.MULTILINE):
            done = subprocess.run(
                command,
                shell=True,
                cwd=tmp_path,
                env={**os.environ, "PATH": path},
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, done.stdout + done.stderr
            printed.append(done.stdout)
    assert all(re.search("instant: applies.*proven", report) for report in printed[-3:]), printed[
        -2:
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / path if path else page).read_text()
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        slugs = {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings}
        assert not anchor or anchor in slugs, f"{path}#{anchor}"
