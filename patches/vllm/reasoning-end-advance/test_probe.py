"""Wherever the end marker falls in a step, the answer is exactly what the grammar allows."""

import pytest
from harness.generation import generate, generate_one, wrong_ones
from harness.scenario import GRAMMARS, PARSERS, SCHEDULERS, Scenario, sweep

pytestmark = pytest.mark.parametrize("scheduler", SCHEDULERS)


@pytest.mark.parametrize("grammar", GRAMMARS)
def test_answer_in_the_markers_step_advances_the_grammar(scheduler, grammar):
    # glm45 always finds the marker. A grammar left behind demands the answer's start again.
    scenario = Scenario(grammar, reasoning_tokens=2)
    assert generate_one("glm45", scheduler, scenario) == (scenario.answer, "stop")


@pytest.mark.parametrize("grammar", GRAMMARS)
def test_marker_among_accepted_drafts_is_found(scheduler, grammar):
    # deepseek_r1 sees only the tokens that it is shown. If it misses the marker, prose follows.
    scenario = Scenario(grammar, reasoning_tokens=2, prose=True)
    assert generate_one("deepseek_r1", scheduler, scenario) == (scenario.answer, "stop")


@pytest.mark.parametrize("parser", PARSERS)
def test_sweep(parser, scheduler):
    scenarios = sweep()
    wrong = wrong_ones(scenarios, generate(parser, scheduler, scenarios))
    assert not wrong, f"{len(wrong)} of {len(scenarios)} scenarios failed, first {wrong[0]}"


@pytest.mark.parametrize("parser", PARSERS)
def test_nothing_changes_without_speculative_decoding(parser, scheduler):
    # The marker is then a step of its own, and leaves the grammar nothing to advance by.
    scenarios = [Scenario(grammar, reasoning_tokens=2, prose=True) for grammar in GRAMMARS]
    results = generate(parser, scheduler, scenarios, speculative=False)
    assert results == [(scenario.answer, "stop") for scenario in scenarios]
