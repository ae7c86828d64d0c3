"""Whole files, and edits with alternative forms."""

import pytest

from patchkit.source import sha256
from tests.support.planning import FILE, Tree, assert_gives, conflicts, patch, state_of, swap

OLD, NEW = b"X = 1\n", b"X = 'new'\n"
GUARD = {"sha256": sha256(OLD)}
CREATE = patch("p", files={FILE: NEW})
REPLACE = patch("p", GUARD, files={FILE: NEW})
DELETE = patch("p", {**GUARD, "delete": True})


@pytest.mark.parametrize(
    ("change", "found", "result"), [(CREATE, None, NEW), (REPLACE, OLD, NEW), (DELETE, OLD, None)]
)
def test_a_whole_file_is_written_seen_and_restored(change, found, result):
    tree = Tree({FILE: found})
    tree.apply(change)
    assert tree.files.get(FILE) == result
    assert Tree(tree.files).plan(change).patches[0].state == "present"
    tree.revert()
    assert tree.files.get(FILE) == found


@pytest.mark.parametrize(
    ("change", "found", "cause"),
    [
        (CREATE, OLD, "differs"),
        (CREATE, b"", "differs"),
        (CREATE, b"\xff(", "differs"),
        (REPLACE, OLD + b"# changed\n", "differs"),
        (REPLACE, None, "missing-file"),
        (DELETE, NEW, "differs"),
    ],
)
def test_a_whole_file_never_overwrites_other_content(change, found, cause):
    assert [c.cause for c in conflicts(Tree({FILE: found}).plan(change))] == [cause]


def test_a_new_file_that_was_only_reformatted_is_present():
    planned = Tree('X = "new"  # formatted\r\n').plan(CREATE)
    assert (planned.patches[0].state, planned.changes) == ("present", ())


EITHER = {"either": [swap("a(1)", "a(2)"), {"edit": [swap("b(1)", "b(2)"), swap("c(1)", "c(2)")]}]}


@pytest.mark.parametrize(
    ("source", "result"), [("a(1)\n", "a(2)\n"), ("b(1)\nc(1)\n", "b(2)\nc(2)\n")]
)
def test_the_code_chooses_the_form(source, result):
    assert_gives(source, EITHER, result)


@pytest.mark.parametrize(
    ("source", "state"),
    [
        ("b(2)\nc(1)\n", "pending"),
        ("b(1)\n", "missing-anchor"),
        ("a(1)\nb(1)\nc(1)\n", "ambiguous"),
        ("a(2)\nb(1)\nc(1)\n", "ambiguous"),
    ],
)
def test_exactly_one_form_must_fit(source, state):
    assert state_of(source, EITHER) == state


def test_forms_may_differ_only_in_their_count():
    forms = {"either": [swap("a", "b", match="1 of 2"), swap("a", "b", match="2 of 3")]}
    assert_gives("a\na\na\n", forms, "a\nb\na\n")


def test_forms_may_name_their_own_file_and_scope():
    edit = {"scope": "f", "either": [swap("1", "2"), swap("1", "2", file="demo/b.py", scope="")]}
    tree = Tree({"demo/b.py": "X = 1\n"})
    tree.apply(patch("p", edit))
    assert tree.files == {"demo/b.py": b"X = 2\n"}
