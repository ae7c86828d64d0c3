import pytest

from patchkit.checks.probes.judge import judge_change, judge_untouched
from patchkit.checks.probes.model import CaseOutcome, CaseResult, ProbeRun
from patchkit.plan.model import PatchResult, PatchState
from patchkit.spec.model import Patch

OUTCOMES = {outcome[0]: outcome for outcome in CaseOutcome}


def run(letters):
    """A test for each letter, by its outcome's initial. A capital is marked `beyond_upstream`."""
    if letters == "!":
        return ProbeRun(trouble="it crashed")
    tests = [
        CaseResult(str(n), OUTCOMES[c.lower()], "", c.isupper()) for n, c in enumerate(letters)
    ]
    return ProbeRun(tests=tuple(tests))


def result(state):
    return PatchResult(patch=Patch(name="fix"), state=state)


@pytest.mark.parametrize(
    ("before", "after", "on_a_pin", "on_an_upgrade"),
    [
        ("fp", "pp", "proven", "proven"),
        ("fs", "ps", "proven", "proven"),
        ("F", "P", "proven", "proven"),
        ("pF", "pP", "proven", "not-needed"),
        ("pp", "pp", "proves-nothing", "not-needed"),
        ("fp", "fp", "fails", "fails"),
        ("fp", "pe", "fails", "fails"),
        ("pp", "pf", "fails", "harmful"),
        ("fe", "pp", "could-not-run", "could-not-run"),
        ("fp", "sp", "could-not-run", "could-not-run"),
        ("pf", "p", "could-not-run", "could-not-run"),
        ("!", "p", "could-not-run", "could-not-run"),
        ("f", "!", "could-not-run", "could-not-run"),
    ],
)
def test_a_patch_that_changes_the_release(before, after, on_a_pin, on_an_upgrade):
    runs = result(PatchState.PENDING), run(before), run(after)
    assert judge_change(*runs, pinned=True).verdict == on_a_pin
    assert judge_change(*runs, pinned=False).verdict == on_an_upgrade


@pytest.mark.parametrize(
    ("state", "passing", "failing"),
    [
        (PatchState.PRESENT, "holds", "false-fix"),
        (PatchState.FIXED_UPSTREAM, "holds", "false-fix"),
        (PatchState.CONFLICT, "not-needed", "still-needed"),
    ],
)
def test_a_patch_that_does_not(state, passing, failing):
    found = [judge_untouched(result(state), run(each)).verdict for each in ("p", "pf", "fe", "!")]
    assert found == [passing, failing, "could-not-run", "could-not-run"]
