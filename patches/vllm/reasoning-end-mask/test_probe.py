"""The bitmask starts right after the end marker, and the grammar never sees reasoning.

The rest of an answer is right only with reasoning-end-advance too, whose probe checks it.
"""

import logging

import pytest
from harness.generation import generate_one
from harness.scenario import GRAMMARS, PARSERS, SCHEDULERS, Scenario

pytestmark = [
    pytest.mark.parametrize("scheduler", SCHEDULERS),
    pytest.mark.parametrize("parser", PARSERS),
]


@pytest.mark.parametrize("grammar", GRAMMARS)
def test_drafts_after_the_marker_are_constrained(parser, scheduler, grammar):
    scenario = Scenario(grammar, reasoning_tokens=1, prose=True)
    assert generate_one(parser, scheduler, scenario).answer[:2] == scenario.answer[:2]


@pytest.mark.parametrize("grammar", GRAMMARS)
def test_bonus_token_after_the_marker_is_constrained(parser, scheduler, grammar):
    scenario = Scenario(grammar, reasoning_tokens=4, prose=True)
    assert generate_one(parser, scheduler, scenario).answer[:2] == scenario.answer[:2]


def test_structural_tag_is_not_fed_reasoning(parser, scheduler):
    scenario = Scenario("structural_tag", reasoning_tokens=5)
    assert generate_one(parser, scheduler, scenario) == (scenario.answer, "stop")


@pytest.mark.beyond_upstream
def test_rejected_draft_after_the_marker_logs_no_error(parser, scheduler, caplog):
    scenario = Scenario("json", reasoning_tokens=1, prose=True)
    result = generate_one(parser, scheduler, scenario)
    assert not result.answer.startswith("Here"), "the draft was not rejected"
    assert [record.message for record in caplog.records if record.levelno >= logging.ERROR] == []
