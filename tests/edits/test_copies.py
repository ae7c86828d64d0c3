"""`copies` is accepted on every edit that took it, and similar code no longer asks for it."""

import pytest

from tests.support.planning import state_of, swap

BEFORE = "total = torch.add(reduce_all(hidden), residual, alpha=1)"
AFTER = "total = fused_add(hidden, residual)"
SIMILAR = BEFORE.replace("total", "count")


@pytest.mark.parametrize("keys", [{}, {"copies": 1}], ids=["without", "with"])
@pytest.mark.parametrize(
    ("source", "edit", "state"),
    [
        (f"{SIMILAR}\n{BEFORE}\n", swap(BEFORE, AFTER), "pending"),
        (f"{SIMILAR}\n{AFTER}\n", swap(BEFORE, AFTER), "present"),
        (f"start()\n{SIMILAR}\n", swap("start()", f"start()\n{BEFORE}"), "pending"),
        (f"start()\n{SIMILAR}\n", {"prepend": BEFORE}, "pending"),
        (f"start()\n{SIMILAR}\n", {"append": BEFORE}, "pending"),
    ],
    ids=["a change", "a change that is made", "an insertion", "prepend", "append"],
)
def test_similar_code_is_no_copy(source, edit, state, keys):
    assert state_of(source, {**edit, **keys}) == state
