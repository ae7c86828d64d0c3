"""Code that upstream has changed in a word is not mistaken for other code in its scope."""

import pytest

from patchkit.capturing.file import capture_file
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


LONG = (
    "cache = torch.empty(size=shape, dtype=dtype, device=device).permute(*stride_order)\n"
    "cache.uniform_(-scale, scale, generator=self.generator)\n"
    "self.caches.append(cache)\n"
)
CHANGED = LONG.replace("-scale", "-bound")
LONG_EDIT = swap(LONG, "self.caches.append(random_cache(shape))")


@pytest.mark.parametrize("source", [LONG + CHANGED, CHANGED + LONG])
def test_a_long_anchor_beside_a_changed_copy_is_a_conflict(source):
    assert state_of(source, LONG_EDIT) == "ambiguous"
    assert state_of(source, {**LONG_EDIT, "copies": 1}) == "pending"


def test_a_short_anchor_beside_a_sibling_is_pending():
    assert state_of(f"{BEFORE.replace('total', 'count')}\n{BEFORE}\n", EDIT) == "pending"


def test_twins_that_match_counts_are_no_lookalikes():
    assert state_of(LONG + LONG, {**LONG_EDIT, "match": "2 of 2"}) == "pending"


@pytest.mark.parametrize("target", ["self.weights", "shared, routed"])
def test_a_use_of_a_new_variable_does_not_pass_for_its_captured_assignment(target):
    value = "torch.stack(\n    [layer.projection.weight[layer.size :] for layer in layers],\n"
    value += "    dim=self.stacking_dimension,\n    out=self.preallocated_buffer,\n)\n"
    old, new = (f"{name} = {value}".encode() for name in (target, "stacked"))
    [step] = capture_file("m.py", old, new).steps
    upstream = f"other = {value}log(stacked)\n"
    assert state_of(upstream, swap(step.before, step.after)) == "missing-anchor"


def test_a_renamed_callee_is_captured_without_its_tall_arguments():
    call = "(\n    input_tokens=chunk.usage.prompt_tokens if chunk.usage else 0,\n"
    call += "    output_tokens=chunk.usage.completion_tokens,\n)\n"
    old, new = (f"usage = {name}{call}".encode() for name in ("Usage", "build_usage"))
    [step] = capture_file("m.py", old, new).steps
    assert (step.before, step.after) == ("Usage", "build_usage")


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
