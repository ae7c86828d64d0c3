"""A removed import is judged by what the rest of the patch does with its name."""

import pytest

from tests.support.planning import FILE, Tree, conflicts, patch, state_of, swap

DROP = [{"remove": "from a import x"}]
MOVE = [{"remove": "from a import x, y"}, {"add": "from b import x, y"}]

STATES = {
    "dropped here": ("from a import w, x\n", DROP, "pending"),
    "dropped upstream": ("from a import w\n", DROP, "present"),
    "defined upstream": ("x = 1\n", DROP, "present"),
    "taken from another module": ("from c import w, x\n", DROP, "differs"),
    "taken under that alias": ("import c as x\n", DROP, "differs"),
    "taken under another alias": ("from c import x as z\n", DROP, "present"),
    "imported a second time": ("from a import x\nfrom c import x\n", DROP, "differs"),
    "the second is needed": ("from a import x\nfrom c import x\nx()\n", DROP, "pending"),
    "needed in a function": ("from c import x\ndef f():\n    return x\n", DROP, "present"),
    "one of two is not needed": ("from b import x\nfrom c import x\nx()\n", DROP, "differs"),
    "only named": ("from c import x\nf('x', o.x, x=xs)  # x\n", DROP, "differs"),
    "still hides a builtin": (
        "from c import open\nopen()\n",
        [{"remove": "from a import open"}],
        "differs",
    ),
    "still hides a global": (
        "from g import x\ndef f():\n    from c import x\n    x()\n",
        [{**DROP[0], "scope": "f"}],
        "differs",
    ),
    "imported in a function": ("def f():\n    from c import x\n", DROP, "present"),
    "both modules are named": (
        "from c import x\n",
        [*DROP, {"remove": "from c import x"}],
        "pending",
    ),
    "the second is meant to stay": (
        "from a import x\nfrom c import x\n",
        [*DROP, {"add": "from c import x"}],
        "pending",
    ),
    "brought in by a quoted edit": (
        "from c import w, x\n",
        [*DROP, swap("from c import w", "from c import w, x")],
        "present",
    ),
    "another star": ("from c import *\n", [{"remove": "from a import *"}], "present"),
    "moved here": ("from a import x, y\n", MOVE, "pending"),
    "moved upstream": ("from b import x, y\n", MOVE, "present"),
    "moved in part": ("from a import x\nfrom b import y\n", MOVE, "pending"),
    "one to move is gone": ("from a import x\n", MOVE, "missing-anchor"),
    "all to move are gone": ("import os\n", MOVE, "missing-anchor"),
    "moved in a renamed scope": (
        "def f():\n    from a import x, y\n    run()\n",
        [swap("def f():", "def g():"), *({**edit, "scope": "g"} for edit in MOVE)],
        "pending",
    ),
}


@pytest.mark.parametrize(("source", "edits", "state"), STATES.values(), ids=STATES)
def test_the_state_and_that_of_the_result(source, edits, state):
    assert state_of(source, *edits) == state
    if state == "pending":
        (tree := Tree(source)).apply(patch("p", *edits))
        assert state_of(tree.files, *edits) == "present"


def test_the_refusal_points_at_the_import_that_stays():
    (conflict,) = conflicts(Tree("import os\nfrom c import x\n").plan(patch("p", *DROP)))
    assert conflict.message == "`x` would stay imported, from another module"
    assert [(place.file, place.line) for place in conflict.places] == [(FILE, 2)]
