"""Two patches on one file: either both changes end up in it, or both patches are named."""

import pytest

from patchkit.source import sha256
from tests.support.planning import FILE, Tree, conflicts, patch, states, swap

SOURCE = "import os\n\n\ndef f():\n    a(1)\n    b(1)\n    c(1)\n"


def in_f(before, after):
    return swap(before, after, scope="f")


A = in_f("a(1)", "a(2)")
DROP_B = in_f("a(1)\nb(1)\nc(1)", "a(1)\nc(1)")
UPSTREAM = in_f("a(0)", "a(1)")

# name: (first, second), where the second fits the result of the first
OVERLAPS = {
    "new code is changed": (A, in_f("a(2)", "a(3)")),
    "new code is deleted": (A, {"remove": "f"}),
    "new code is split": (in_f("c(1)", "d()\ne()"), in_f("d()", "d()\nx()")),
    "the same edit": (A, A),
    "deleted code is put back": (DROP_B, in_f("a(1)", "a(1)\nb(1)")),
    "an import is removed": ({"add": "import re"}, {"remove": "import re"}),
    "an import is put back": ({"remove": "import os"}, {"add": "import os"}),
    "upstream's form of a change is changed": (UPSTREAM, A),
    "upstream's form of a change is reversed": (UPSTREAM, in_f("a(1)", "a(0)")),
    "upstream's import is removed": ({"add": "import os"}, {"remove": "import os"}),
    "the scope is renamed": (UPSTREAM, swap("def f():", "def g():")),
    "the scope is changed from outside": (
        UPSTREAM,
        swap("def f():\n    a(1)\n    b(1)\n    c(1)", "def f():\n    b(1)\n    c(1)"),
    ),
    "the file is deleted": (UPSTREAM, {"sha256": sha256(SOURCE.encode()), "delete": True}),
}

# name: (first, second, what the result holds)
NEIGHBOURS = {
    "the next line": (A, in_f("b(1)", "b(2)"), "a(2)\n    b(2)\n"),
    "one line": (in_f("a", "x"), in_f("c", "y"), "x(1)\n    b(1)\n    y(1)\n"),
    "one import": ({"add": "import re"}, {"add": "import re"}, "import os\nimport re\n\n"),
    "one import statement": (
        {"add": "from m import x"},
        {"add": "from m import y"},
        "from m import x, y\n",
    ),
    "the start of one scope": (
        {"scope": "f", "prepend": "x()"},
        {"scope": "f", "prepend": "y()"},
        "y()\n    x()\n    a(1)",
    ),
    "below one statement": (
        in_f("a(1)", "a(1)\nx()"),
        in_f("a(1)", "a(1)\ny()"),
        "a(1)\n    y()\n    x()",
    ),
}


@pytest.mark.parametrize("name", OVERLAPS)
def test_patches_that_overlap_need_requires(name):
    first, second = OVERLAPS[name]
    [conflict] = conflicts(Tree(SOURCE).plan(patch("p", first), patch("q", second)))
    assert (conflict.cause, conflict.message) == ("overlap", "q and p change the same code")

    tree, stack = Tree(SOURCE), (patch("p", first), patch("q", second, requires=["p"]))
    tree.apply(*stack)
    assert not tree.apply(*stack).changes
    tree.revert()
    assert tree.text == SOURCE


def test_a_patch_whose_anchor_another_took_is_told_so():
    planned = Tree(SOURCE).plan(patch("p", A), patch("q", in_f("a(1)", "a(3)")))
    assert [conflict.cause for conflict in conflicts(planned)] == ["overlap"]


def test_a_new_file_belongs_to_its_patch():
    new, change = patch("p", files={FILE: SOURCE}), patch("q", A)
    assert [conflict.cause for conflict in conflicts(Tree({}).plan(new, change))] == ["overlap"]


@pytest.mark.parametrize("name", NEIGHBOURS)
def test_neighbours_do_not(name):
    first, second, result = NEIGHBOURS[name]
    tree = Tree(SOURCE)
    tree.apply(patch("p", first), patch("q", second))
    assert result in tree.text


def test_an_edit_sees_the_result_of_those_above_it_and_one_conflict_hides_no_other():
    edits = A, in_f("z(1)", "z(2)"), in_f("a(2)", "a(3)"), UPSTREAM | {"file": "demo/gone.py"}
    planned = Tree(SOURCE).plan(patch("p", *edits))
    assert [edit.state for edit in planned.patches[0].edits] == ["pending", "conflict"] * 2
    assert states(planned) == {"p": "conflict"}


@pytest.mark.parametrize("end", ["", "\n"], ids=["no last newline", "a last newline"])
def test_removing_the_last_function_leaves_the_patched_one_above_alone(end):
    tree = Tree("def f():\n    a()\n\n\ndef g():\n    b()" + end)
    tree.apply(patch("p", {"scope": "f", "append": "c()"}), patch("q", {"remove": "g"}))
    assert tree.text == "def f():\n    a()\n    c()" + end
