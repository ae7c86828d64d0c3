"""Which patches a release gets, and in what order."""

import pytest

from patchkit.errors import InputError
from tests.support.planning import Tree, patch, states, swap

SOURCE = "a = 1\nb = 1\nc = 1\n"


def bump(name, **header):
    return patch(name, swap(f"{name} = 1", f"{name} = 2"), **header)


@pytest.mark.parametrize(
    ("version", "state"),
    [
        ("0.23.9", "too-early"),
        ("0.23.9.post1", "too-early"),
        ("0.24.0.dev5+g1234", "pending"),
        ("0.24.0rc1", "pending"),
        ("0.24", "pending"),
        ("0.26.0+cu130", "pending"),
        ("0.27.0.dev5+g1234", "pending"),
        ("0.27.0rc1", "pending"),
        ("0.27.0", "fixed-upstream"),
        ("0.27.0+cu130", "fixed-upstream"),
        ("0.27.1.dev0", "fixed-upstream"),
        ("0.100.0", "fixed-upstream"),
    ],
)
def test_bounds(version, state):
    planned = Tree(SOURCE, version).plan(bump("a", since="0.24.0", fixed_in="0.27.0"))
    assert states(planned) == {"a": state}
    assert bool(planned.changes) == (state == "pending")
    assert planned.ok == (state != "too-early")
    assert bool(planned.patches[0].reason) == (state != "pending")


@pytest.mark.parametrize(
    ("version", "state"), [("0.4.10", "too-early"), ("0.4.10.post2.dev1", "pending")]
)
def test_a_bound_may_be_a_post_release(version, state):
    assert states(Tree(SOURCE, version).plan(bump("a", since="0.4.10.post2"))) == {"a": state}


@pytest.mark.parametrize("version", [None, "0.0.0", "0.1.dev8666+g0e3bb54", "0.0.0.dev0", "dev"])
def test_a_bound_needs_a_real_version(version):
    tree, bounded = Tree(SOURCE, version), bump("a", fixed_in="2")
    with pytest.raises(InputError) as error:
        tree.plan(bounded)
    assert "--assume-version" in error.value.hint
    assert states(tree.plan(bounded, assume_version="2")) == {"a": "fixed-upstream"}
    assert states(tree.plan(bounded, bump("b"), skip=("a",))) == {"a": "skipped", "b": "pending"}


@pytest.mark.parametrize(
    ("selection", "named"),
    [({"only": ("aa",)}, "'aa'"), ({"skip": ("z",)}, "'z'"), ({"assume_version": "x"}, "'x'")],
)
def test_a_bad_selection_is_named(selection, named):
    with pytest.raises(InputError, match=named):
        Tree(SOURCE).plan(bump("a"), **selection)


def test_only_and_skip():
    tree, patches = Tree(SOURCE), [bump(name) for name in "abc"]
    planned = tree.apply(*patches, only=("a", "b"), skip=("b",))
    assert states(planned) == {"a": "pending", "b": "skipped", "c": "skipped"}
    assert tree.text == "a = 2\nb = 1\nc = 1\n"
    assert not Tree(SOURCE).plan(*patches, skip=("a", "b", "c")).ok


def test_patches_go_by_name_and_after_what_they_require():
    planned = Tree(SOURCE).plan(bump("c"), bump("b"), bump("a", requires=["c"]))
    assert list(states(planned)) == ["b", "c", "a"]


def test_a_requirement_counts_through_a_patch_that_upstream_has_fixed():
    tree = Tree(SOURCE)
    top = patch("a", swap("c = 2", "c = 3"), requires=["b"])
    tree.apply(top, bump("b", requires=["c"], fixed_in="1.0"), bump("c"))
    assert tree.text == "a = 1\nb = 1\nc = 3\n"


@pytest.mark.parametrize(
    ("source", "header", "skip", "met"),
    [
        ("a = 1\nb = 2\n", {}, (), True),
        ("a = 1\n", {"fixed_in": "1.0"}, (), True),
        (SOURCE, {}, ("b",), False),
        (SOURCE, {"since": "2.0"}, (), False),
    ],
)
def test_when_a_requirement_is_met(source, header, skip, met):
    planned = Tree(source).plan(bump("a", requires=["b"]), bump("b", **header), skip=skip)
    assert planned.ok == met
    assert ["a requires b" in problem.message for problem in planned.problems] == [True] * (not met)


def test_a_requirement_that_does_not_exist_gets_a_suggestion():
    with pytest.raises(InputError, match="'bb' does not exist") as error:
        Tree(SOURCE).plan(bump("a", requires=["bb"]), bump("b"))
    assert "Did you mean 'b'?" in error.value.hint


def test_a_circle_is_spelled_out():
    patches = bump("a", requires=["b"]), bump("b", requires=["c"]), bump("c", requires=["b"])
    with pytest.raises(InputError, match=r"circle: b -> c -> b$"):
        Tree(SOURCE).plan(*patches)


@pytest.mark.parametrize(
    ("version", "edits"),
    [
        ("1.9", ["pending", "left-out"]),
        ("2.0rc1", ["pending", "left-out"]),
        ("2.0+cpu", ["left-out", "pending"]),
        ("3.0", ["left-out", "left-out"]),
    ],
)
def test_an_edit_may_have_bounds_of_its_own(version, edits):
    both = patch(
        "a", swap("a = 1", "a = 2", releases="<2"), swap("b = 1", "b = 2", releases=">=2,<3")
    )
    for planned in (
        Tree(SOURCE, version).plan(both),
        Tree(SOURCE, "0.1").plan(both, assume_version=version),
    ):
        assert [edit.state for edit in planned.patches[0].edits] == edits
    with pytest.raises(InputError, match="only for some releases"):
        Tree(SOURCE, None).plan(both)


@pytest.mark.parametrize(
    ("version", "skip", "state"),
    [("1.0", (), "pending"), ("1.1", (), "parked"), ("1.1", ("a",), "skipped")],
)
def test_a_parked_patch_is_refused_past_its_base_unless_it_is_skipped(version, skip, state):
    planned = Tree(SOURCE, version).plan(
        bump("a", parked="Later", parked_at="1.0"), bump("b"), skip=skip
    )
    assert (states(planned)["a"], planned.ok) == (state, state != "parked")
