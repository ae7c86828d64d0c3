"""`within` narrows an edit to the body of a block."""

import pytest

from patchkit.edits import replace
from patchkit.errors import InputError
from patchkit.syntax.document import Document
from tests.support.planning import Tree, assert_gives, conflicts, patch, state_of, swap

SOURCE = "a()\nif (x):\n    a()\nelse:\n    a()\n"
TWICE = "if x:\n    a()\na()\nif x:\n    a()\n"
EDIT = swap("a()", "b()", within="if x:")
END = {"append": "b()", "within": "if x:"}

# name: (source, edit, result)
RESULTS = {
    "if": (SOURCE, EDIT, "a()\nif (x):\n    b()\nelse:\n    a()\n"),
    "else": (SOURCE, {**EDIT, "within": "else:"}, "a()\nif (x):\n    a()\nelse:\n    b()\n"),
    "not the header": ("if x:\n    x\n", swap("x", "y", within="if x:"), "if x:\n    y\n"),
    "case": (
        "match x:\n    case 1: a()\n    case 2: a()\n",
        {**EDIT, "within": "case 2:"},
        "match x:\n    case 1: a()\n    case 2: b()\n",
    ),
    "blocks are searched together": (
        TWICE,
        {**EDIT, "match": "2 of 2"},
        "if x:\n    a()\na()\nif x:\n    b()\n",
    ),
    "a block in its like counts once": (
        "if x:\n    if x:\n        a()\n",
        EDIT,
        "if x:\n    if x:\n        b()\n",
    ),
    "append": (SOURCE, END, "a()\nif (x):\n    a()\n    b()\nelse:\n    a()\n"),
    "append to one row": ("if x: a()\nc()\n", END, "if x:\n    a()\n    b()\nc()\n"),
    "prepend, with a copy outside": (
        "b()\nif x:\n    a()\n",
        {"prepend": "b()", "within": "if x:", "copies": 1},
        "b()\nif x:\n    b()\n    a()\n",
    ),
}

# name: (source, edit, state or cause)
UNCHANGED = {
    "no such block": ("if y:\n    a()\n", EDIT, "missing-anchor"),
    "no such block to append to": ("while x:\n    a()\n", END, "missing-anchor"),
    "a block of another scope": ("def f():\n    if x:\n        a()\n", EDIT, "missing-anchor"),
    "`after` outside the block": ("b()\nif x:\n    c()\n", EDIT, "missing-anchor"),
    "a match in each block": (TWICE, EDIT, "ambiguous"),
    "two blocks to append to": (TWICE, END, "ambiguous"),
    "a copy outside": ("if x:\n    a()\nb()\n", END, "duplicate"),
    "a copy at the end of another block": ("if x:\n    a()\nelse:\n    b()\n", END, "duplicate"),
    "an inserted copy outside": (f"b()\n{SOURCE}", {**EDIT, "after": "a()\nb()"}, "duplicate"),
    "below continue": ("for _ in y:\n    if x:\n        continue\n", END, "misfit"),
}


@pytest.mark.parametrize("name", RESULTS)
def test_result(name):
    assert_gives(*RESULTS[name])


@pytest.mark.parametrize("name", UNCHANGED)
def test_unchanged(name):
    source, edit, state = UNCHANGED[name]
    assert state_of(source, edit) == state


@pytest.mark.parametrize("header", ["if x", "a()", "def f():", "if x:\n    a()", "if (:", " "])
@pytest.mark.parametrize("edit", [EDIT, END], ids=["replace", "append"])
def test_anything_but_one_header_is_a_bad_spec(edit, header):
    with pytest.raises(InputError, match="`within`"):
        state_of(SOURCE, {**edit, "within": header})


def test_a_missing_block_shows_the_nearest_header():
    [conflict] = conflicts(Tree("a()\nif x and y:\n    a()\n").plan(patch("p", END)))
    assert (conflict.nearest.found, conflict.nearest.place.line) == ("if x and y:", 2)


def test_a_fitted_match_counts_inside_the_blocks():
    [step] = patch("p", EDIT).edits
    match = replace.fitted(step, Document(TWICE), TWICE.rindex("a()")).match
    assert (match.index, match.total) == (2, 2)
