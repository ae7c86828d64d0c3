import re
import shutil
from pathlib import Path

import pytest

PATCHES = Path(__file__).parents[2] / "patches"


@pytest.fixture(autouse=True)
def outside_github(monkeypatch):
    """Or each expected failure would annotate the project's own run."""
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)


@pytest.fixture
def without_fixed_in(tmp_path):
    """The shipped patches as they were before anyone knew of upstream's fixes."""
    folder = shutil.copytree(PATCHES, tmp_path / "patches")
    for spec in folder.glob("*/*/patch.toml"):
        spec.write_text(re.sub(r"(?m)^fixed-in = .*\n", "", spec.read_text()))
    return folder
