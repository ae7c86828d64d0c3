"""Cutting files into pieces, and delta debugging."""

import ast
from pathlib import Path

import pytest

from patchkit.backporting.grafting import FileChange
from patchkit.backporting.shrinking import Trial, first_passing, shrunk
from patchkit.backporting.units import cut
from patchkit.compat import tomllib

CASES = tomllib.loads(Path(__file__).with_name("grafts.toml").read_text())


def change_of(old, new):
    return FileChange(*(cut(ast.parse(text.encode()), text.encode()) for text in (old, new)))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("name", CASES)
def test_graft(name, ending):
    old, new, result = (CASES[name][key].replace("\n", ending) for key in ("old", "new", "result"))
    change = change_of(old, new)
    assert set(CASES[name]["take"]) <= set(change.pieces)
    assert change.grafted(CASES[name]["take"]).decode().splitlines() == result.splitlines()
    assert change.grafted([]).decode() == old
    assert change_of(change.grafted(change.pieces).decode(), new).pieces == []


def test_statements_that_share_a_row_are_not_cut():
    assert cut(ast.parse("a = 1; b = 2"), b"a = 1; b = 2") is None


def trial(needed, harmful=()):
    def test(items):
        if set(harmful) & set(items):
            return Trial.BREAKS
        return Trial.PASSES if set(needed) <= set(items) else Trial.FAILS

    return test


@pytest.mark.parametrize("harmful", [(), (1,), (2, 5, 30)])
@pytest.mark.parametrize("needed", [[0], [39], [3, 4], [0, 17, 38]])
def test_the_search_ends_with_what_is_needed(needed, harmful):
    test = trial(needed, harmful)
    assert shrunk(first_passing(range(40), test), test) == needed


def test_items_that_only_work_together_are_found():
    def test(items):
        return [Trial.FAILS, Trial.BREAKS, Trial.PASSES][len({0, 3} & set(items))]

    assert shrunk(first_passing(range(4), test), test) == [0, 3]


def test_nothing_passes():
    assert first_passing(range(5), trial([9], [2])) is None
