"""`prepend` and `append`."""

import pytest

from patchkit.errors import InputError
from tests.support.planning import assert_gives, state_of

F = "def f():\n    a()\n"
START, END = {"prepend": "new()", "scope": "f"}, {"append": "new()", "scope": "f"}

# name: (source, edit, result)
RESULTS = {
    "start": (F, START, "def f():\n    new()\n    a()\n"),
    "start, below the docstring": (
        'def f():\n    """Doc."""\n    # Of a.\n    a()\n',
        START,
        'def f():\n    """Doc."""\n    new()\n    # Of a.\n    a()\n',
    ),
    "start of a module": (
        "# Licence\nfrom __future__ import annotations\na()\n",
        {"prepend": "new()"},
        "# Licence\nfrom __future__ import annotations\nnew()\na()\n",
    ),
    "start of a one-line body": ("def f(): a()\n", START, "def f():\n    new()\n    a()\n"),
    "end": (f"{F}\n\nb()\n", END, f"{F}    new()\n\n\nb()\n"),
    "end, outside the last block": (
        "def f():\n\tif x:\n\t\treturn\n\t\t# Of the block.\n",
        END,
        "def f():\n\tif x:\n\t\treturn\n\t\t# Of the block.\n\tnew()\n",
    ),
    "end, with no last newline": ("a()", {"append": "new()"}, "a()\nnew()"),
    "an empty file": ("", {"append": "new()"}, "new()\n"),
    "an expected copy": (
        f"{F}    new()\n",
        {**START, "copies": 1},
        "def f():\n    new()\n    a()\n    new()\n",
    ),
}

# name: (source, edit, state or cause)
UNCHANGED = {
    "at the start": ("def f():\n    'Doc.'\n    new( )\n    a()\n", START, "present"),
    "at the end": (f"{F}    new()\n", END, "present"),
    "at the other end": (f"{F}    new()\n", START, "duplicate"),
    "at the end of an inner block": (f"{F}    if x:\n        new()\n", END, "duplicate"),
    "below return": ("def f():\n    return 1\n", END, "misfit"),
    "below raise": ("def f():\n    raise E\n", END, "misfit"),
    "two functions of the name": (F * 2, END, "ambiguous"),
}


@pytest.mark.parametrize("name", RESULTS)
def test_result(name):
    assert_gives(*RESULTS[name])


@pytest.mark.parametrize("name", UNCHANGED)
def test_unchanged(name):
    source, edit, state = UNCHANGED[name]
    assert state_of(source, edit) == state


@pytest.mark.parametrize("code", ["", "# only a comment", "if a:", "else:\n    a()", "k=1, j=2"])
def test_anything_but_whole_statements_is_a_bad_spec(code):
    with pytest.raises(InputError):
        state_of(F, {"append": code})
