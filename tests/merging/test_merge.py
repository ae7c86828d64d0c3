"""The three-way merge, on the tables beside this file.

A case has `base`, `ours`, `theirs` and, unless it clashes, `result`. With
`python = false`, it is merged by rows.
"""

from pathlib import Path

import pytest

from patchkit.compat import tomllib
from patchkit.merging.excerpts import merge
from patchkit.merging.rows import is_clean, merged
from patchkit.placement.excerpt import Excerpt
from patchkit.syntax.document import Document


def cases(file):
    tables = tomllib.loads(Path(__file__).with_name(file).read_text())
    return [pytest.param(case, id=name) for name, case in tables.items()]


def text_of(case, key):
    return case[key].removesuffix("\n") + "\n"


def merge_of(case):
    """The text, and whether it is clean."""
    base, ours, theirs = (
        Excerpt.of(Document(text_of(case, side)), "", case.get("python", True))
        for side in ("base", "ours", "theirs")
    )
    pieces = merge(base, ours, theirs)
    return merged(theirs.document, pieces).text, is_clean(pieces)


@pytest.mark.parametrize("case", cases("clean.toml"))
def test_changes_to_different_code_merge(case):
    assert merge_of(case) == (text_of(case, "result"), True)


@pytest.mark.parametrize("case", cases("clashes.toml"))
def test_changes_to_the_same_code_clash(case):
    text, is_merged = merge_of(case)
    assert not is_merged, text
