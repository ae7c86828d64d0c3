"""Where a tool call ends reasoning, its first token is said once and the rest is constrained."""

from itertools import product

import pytest
from harness.generation import generate, generate_one, wrong_ones
from harness.parsers import parsers_ended_by_a_call
from harness.scenario import BACKENDS, DRAFTS_PER_STEP, SCHEDULERS, Scenario

on_each_scheduler = pytest.mark.parametrize("scheduler", SCHEDULERS)

PARSERS = parsers_ended_by_a_call()
QWEN = PARSERS["qwen3"]


def test_the_known_parsers_are_swept():
    assert {"qwen3", "kimi_k2", "gemma4"} <= PARSERS.keys()


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("parser", "scheduler"), [*product(PARSERS, ["sync"]), ("qwen3", "async")])
def test_sweep(parser, scheduler, backend):
    axes = product(range(DRAFTS_PER_STEP + 2), range(DRAFTS_PER_STEP + 1), (False, True))
    scenarios = [Scenario("tool_call", *values, **PARSERS[parser]) for values in axes]
    wrong = wrong_ones(scenarios, generate(parser, scheduler, scenarios, backend=backend))
    assert not wrong, f"{len(wrong)} of {len(scenarios)} scenarios failed, first {wrong[0]}"


@on_each_scheduler
def test_without_speculative_decoding(scheduler):
    scenario = Scenario("tool_call", reasoning_tokens=2, prose=True, **QWEN)
    assert generate("qwen3", scheduler, [scenario], speculative=False) == [
        (scenario.answer, "stop")
    ]


@on_each_scheduler
def test_a_wrong_draft_of_a_call_does_not_cut_reasoning_short(scheduler):
    scenario = Scenario("tool_call", 5, good_drafts=1, wrong_draft=QWEN["opener"], **QWEN)
    assert generate_one("qwen3", scheduler, scenario) == (scenario.answer, "stop")


@on_each_scheduler
def test_the_end_marker_still_counts_as_reasoning(scheduler):
    # This grammar would take the marker for eight of its characters.
    scenario = Scenario("any_text", reasoning_tokens=2, prose=True)
    assert len(generate_one("qwen3", scheduler, scenario).answer) == 10


@pytest.mark.beyond_upstream
def test_a_model_that_does_not_reason_at_all():
    # This parser ends reasoning at the first token, unless that starts it.
    scenario = Scenario("tool_call", reasoning_tokens=0, start="", opener="<tool_call>")
    assert generate_one("minimax_m3", "sync", scenario) == (scenario.answer, "stop")
