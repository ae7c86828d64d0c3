"""`after` elsewhere in the scope does not pass for a change to code that upstream has changed."""

import pytest

from patchkit.author.capture.file import capture_file
from tests.support.planning import state_of, swap

BEFORE = "total = torch.add(reduce_all(hidden), residual, alpha=1)"
AFTER = "total = fused_add(hidden, residual)"
EDIT = swap(BEFORE, AFTER)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("total", "result"),
        ("torch", "numpy"),
        ("alpha=1", "alpha=2"),
        ("residual, ", ""),
        ("residual, ", "residual, out=buffer, "),
        ("hidden)", "-hidden)"),
        ("residual, ", "# Not in place any more.\n    rest, "),
    ],
)
def test_changed_code_beside_after_is_a_conflict(old, new):
    source = f"if fast:\n    {AFTER}\nelse:\n    {BEFORE.replace(old, new)}\n"
    assert state_of(source, EDIT) == "ambiguous"
    assert state_of(source, {**EDIT, "copies": 1}) == "present"


@pytest.mark.parametrize(
    ("other", "edit"),
    [
        ("count = torch.add(reduce_all(lengths), residual, alpha=1)", EDIT),
        ("self.inbox.get()", swap("self.queue.get()", "self.queue.pop()")),
        (BEFORE.replace("total", "count"), swap(BEFORE, f"{BEFORE}\nlog(total)")),
    ],
    ids=["two words apart", "short code", "an insertion"],
)
def test_innocent_siblings_do_not_count(other, edit):
    assert state_of(f"{other}\n{edit['after']}\n", edit) == "present"


def test_a_sibling_that_became_after_does_not_excuse_changed_code():
    source = f"{BEFORE.replace('total', 'count')}\n{AFTER}\n{AFTER}\n"
    assert state_of(source, {**EDIT, "copies": 1}) == "ambiguous"
    assert state_of(source, {**EDIT, "copies": 2}) == "present"
    assert state_of(f"{AFTER}\n{AFTER}\n", EDIT) == "present"


def test_capture_accounts_for_a_sibling():
    old = f"{BEFORE.replace('total', 'count')}\n{BEFORE}\n"
    [step] = capture_file("m.py", old.encode(), old.replace(BEFORE, AFTER).encode()).steps
    assert (step.before, step.copies) == (BEFORE, 1)


INSERTIONS = [swap("start()", f"start()\n{BEFORE}"), {"prepend": BEFORE}, {"append": BEFORE}]


@pytest.mark.parametrize("edit", INSERTIONS, ids=["before and after", "prepend", "append"])
@pytest.mark.parametrize(("old", "new"), [("total", "result"), ("alpha=1", "alpha=2")])
def test_an_insertion_that_upstream_took_with_a_change_is_a_conflict(edit, old, new):
    source = f"start()\n{BEFORE.replace(old, new)}\n"
    assert state_of(source, edit) == "duplicate"
    assert state_of(source, {**edit, "copies": 1}) == "pending"


def test_a_sibling_that_is_the_anchor_is_no_copy():
    sibling = BEFORE.replace("total", "count")
    assert state_of(f"{sibling}\n", swap(sibling, f"{sibling}\n{BEFORE}")) == "pending"
