"""The drift benchmark's trap."""

from types import SimpleNamespace

from benchmarks.drift.__main__ import tally
from benchmarks.drift.kinds import TRAP


def test_traps_are_counted_apart():
    cases = [SimpleNamespace(kind=kind) for kind in ("far", "clash", TRAP, TRAP, TRAP)]
    counts = tally(cases, ["right", "wrong", "right", "wrong", "crashed"])
    assert counts == {"right": 1, "wrong": 1, "avoided": 1, "trapped": 1, "crashed": 1}
