"""What a receipt may decide, and where the code overrules it."""

import pytest

from patchkit.plan import replan
from tests.support.planning import FILE, Tree, conflicts, patch, states, swap

SOURCE = "a(1)\nb(1)\n"
A, B = patch("a", swap("a(1)", "a(2)")), patch("b", swap("b(1)", "b(2)"))
ON_A = patch("c", swap("a(2)", "a(3)"), requires=["a"])


def patched(*patches, source=SOURCE):
    tree = Tree(source)
    tree.apply(*patches)
    return tree


def test_a_second_run_parses_nothing(monkeypatch):
    tree = patched(A, ON_A)
    monkeypatch.delattr(replan, "replan")
    planned = tree.plan(A, ON_A)
    assert (states(planned), planned.changes) == ({"a": "applied", "c": "applied"}, ())


BOUNDED = patch("a", swap("a(1)", "a(2)", releases="<2"), swap("b(1)", "b(2)", releases=">=2"))


def test_a_second_run_parses_nothing_for_edits_with_bounds(monkeypatch):
    tree = patched(BOUNDED)
    monkeypatch.delattr(replan, "replan")
    planned = tree.plan(BOUNDED)
    assert [edit.state for edit in planned.patches[0].edits] == ["applied", "left-out"]
    assert planned.changes == ()


@pytest.mark.parametrize(
    ("first", "second", "text"),
    [("1.0", "2.0", "a(1)\nb(2)\nc(2)\n"), ("2.0", "1.0", "a(2)\nb(1)\nc(2)\n")],
)
def test_a_second_run_follows_another_assumed_version(first, second, text):
    tree, other = Tree(SOURCE + "c(1)\n"), patch("c", swap("c(1)", "c(2)"))
    tree.apply(BOUNDED, other, assume_version=first)
    tree.apply(BOUNDED, other, assume_version=second)
    assert tree.text == text


def test_an_edit_that_was_left_out_is_not_taken_for_present():
    later = patch("a", swap("a(1)", "a(2)"), swap("b(1)", "b(2)", releases=">=2"))
    tree = patched(later)
    tree.apply(later, assume_version="2.0")
    assert tree.text == "a(2)\nb(2)\n"


def test_no_receipt_is_left_where_upstream_has_everything():
    assert patched(A, source="a(2)\n").receipt is None


def test_a_receipt_of_another_version_is_void():
    tree = patched(A)
    tree.version = "2.0"
    assert states(tree.plan(A)) == {"a": "present"}
    assert states(tree.plan(B)) == {"b": "pending"}
    assert tree.plan_revert().changes == ()


def test_a_reinstalled_file_is_patched_again():
    tree = patched(A, B)
    tree.files[FILE] = SOURCE.encode()
    assert states(tree.apply(A)) == {"a": "pending"}
    assert tree.text == "a(2)\nb(1)\n"


def test_a_formatted_stack_is_still_applied_and_stays_formatted():
    tree = patched(A, ON_A)
    tree.edit("a(3)", "a(\n    3,\n)")
    receipt, planned = tree.receipt, tree.apply(A, ON_A)
    assert (states(planned), planned.changes) == ({"a": "applied", "c": "applied"}, ())
    assert tree.receipt == receipt


def test_a_new_patch_keeps_an_edit_by_hand_and_never_records_patched_code_as_original():
    tree = patched(A)
    tree.edit("b(1)\n", "b(1)\nmine()\n")
    assert states(tree.apply(A, B)) == {"a": "applied", "b": "pending"}
    assert tree.text == "a(2)\nb(2)\nmine()\n"
    tree.revert()
    assert tree.text == "a(1)\nb(1)\nmine()\n"


# name: (source, edit, text in the result, what someone turns that into)
PARTLY_UNDONE = {
    "one of two names": ("", {"add": "A = 1\nB = 2"}, "B = 2\n", ""),
    "the name that was upstream's": ("A = 1\n", {"add": "A = 1\nB = 2"}, "A = 1\n", ""),
    "one of two imports": ("", {"add": "from m import a, b"}, ", b", ""),
    "one of all matches": ("f(1)\nf(1)\n", swap("1", "2", match="all of 2"), "2", "1"),
    "one of two steps": (
        SOURCE,
        {"either": [{"edit": [swap("a(1)", "a(2)"), swap("b(1)", "b(2)")]}]},
        "b(2)",
        "b(1)",
    ),
}


@pytest.mark.parametrize("name", PARTLY_UNDONE)
def test_an_edit_that_was_partly_undone_by_hand_is_applied_again(name):
    source, edit, old, new = PARTLY_UNDONE[name]
    tree = patched(change := patch("p", edit), source=source)
    whole = sorted(tree.text.split())
    tree.edit(old, new)
    assert states(tree.apply(change)) == {"p": "pending"}
    assert sorted(tree.text.split()) == whole


def test_patched_code_that_was_changed_by_hand_is_neither_overwritten_nor_reverted():
    tree = patched(A)
    tree.edit("a(2)", "a(7)")
    assert [conflict.cause for conflict in conflicts(tree.plan(A))] == ["edited"]
    [problem] = tree.plan_revert(keep_edits=True).problems
    assert "the code that a wrote" in problem.message


def test_a_comment_in_patched_code_is_not_lost():
    tree = patched(patch("p", {"add": "def f():\n    return 1"}))
    tree.edit("return 1", "return 1  # mine")
    changed = patch("p", {"add": "def f():\n    return 2"})
    for planned in (tree.plan(changed), tree.plan_revert(keep_edits=True)):
        assert [problem.message[-6:] for problem in planned.problems] == ["# mine"]


def test_a_comment_that_revert_would_bring_back_is_no_obstacle():
    tree = patched(A)
    tree.edit("b(1)", "b(1)  # mine")
    tree.apply(A, patch("b", swap("b(1)", "")))
    tree.revert()
    assert tree.text == "a(1)\nb(1)  # mine\n"


@pytest.mark.parametrize(("now", "state"), [("X = (1)\n", "applied"), ("X = 2\n", "conflict")])
def test_a_new_file_may_be_formatted_but_not_changed(now, state):
    new = patch("p", files={FILE: "X = 1\n"})
    tree = patched(new, source={})
    tree.files[FILE] = now.encode()
    planned = tree.plan(new)
    assert states(planned) == {"p": state}
    assert tree.plan_revert(keep_edits=True).ok == (state == "applied")


@pytest.mark.parametrize("mine", ["", "mine()\n"])
def test_a_changed_spec_replaces_its_old_form(mine):
    tree = patched(patch("a", swap("a(1)", "a(2)"), swap("b(1)", "b(2)")))
    tree.files[FILE] += mine.encode()
    [result] = tree.apply(A).patches
    assert (result.state, result.reason) == ("pending", "the spec has changed since it was applied")
    assert tree.text == "a(2)\nb(1)\n" + mine


def test_a_skipped_patch_stays_as_it_was_applied_even_if_its_spec_has_changed():
    tree = patched(A)
    planned = tree.apply(patch("a", swap("a(1)", "a(9)")), B, skip=("a",), prune=True)
    assert states(planned) == {"a": "applied", "b": "pending"}
    assert tree.text == "a(2)\nb(2)\n"


@pytest.mark.parametrize("others", [(), (patch("a", swap("a(1)", "a(2)"), fixed_in="1.0"),)])
def test_a_patch_that_is_no_longer_asked_for_goes_only_with_prune(others):
    tree = patched(A, B)
    [problem] = tree.plan(B, *others).problems
    assert "--prune" in problem.hint
    assert states(tree.apply(B, *others, prune=True)) == {"a": "pruned", "b": "applied"}
    assert tree.text == "a(1)\nb(2)\n"


def test_a_patch_whose_code_was_changed_by_hand_is_forgotten_only_with_prune():
    tree = patched(A, B)
    tree.edit("a(2)", "a(7)")
    assert tree.plan(A, B, skip=("a",)).ok
    assert "--prune" in tree.plan(B).problems[0].hint
    forgotten = tree.apply(B, prune=True).patches[0]
    assert (forgotten.state, forgotten.reason[-5:]) == ("pruned", "stays")
    assert tree.text == "a(7)\nb(2)\n"


def test_a_patch_that_another_requires_cannot_be_pruned():
    needy = patch("b", swap("b(1)", "b(2)"), requires=["a"])
    [problem] = patched(A, needy).plan(needy, prune=True).problems
    assert problem.message == "b requires a, which is not among the given patches"


def test_a_recorded_patch_may_outlive_the_spec_of_a_requirement_that_upstream_has():
    tree = patched(A, ON_A, source="a(2)\nb(1)\n")
    [problem] = tree.plan(B).problems
    assert problem.message.startswith("c was applied earlier")


IMPORTS = "import re\nimport sys\n\nimport numpy\n"


def test_a_removed_import_is_not_put_back_inside_an_earlier_edit():
    wedge = swap("import re\nimport sys", "import re\nimport torch\nimport sys")
    change = patch("p", wedge, {"remove": "import numpy"})
    tree = patched(change, source=IMPORTS)
    tree.files[FILE] += b"# mine\n"
    assert states(tree.plan(change)) == {"p": "applied"}
    tree.revert(keep_edits=True)
    assert tree.text.split() == (IMPORTS + "# mine").split()


def test_a_removed_import_is_put_back_though_its_neighbour_is_gone():
    tree = patched(patch("p", {"remove": "import sys"}), source=IMPORTS)
    tree.edit("import re", "import os")
    tree.revert(keep_edits=True)
    assert tree.text == IMPORTS.replace("import re", "import os")
