"""Each named effort puts the publisher's budget into the prompt."""

import re

import pytest
from harness.deepseek_v41 import APIS, deepseek_server, prompt_of


@pytest.fixture(scope="module")
def server():
    return deepseek_server()


@pytest.fixture(params=APIS)
def api(request):
    return APIS[request.param]


def budgets(server, exchange):
    assert exchange.status == 200, exchange.text
    return [int(n) for n in re.findall(r"Reasoning Effort: (\d+)", prompt_of(server, exchange))]


@pytest.mark.parametrize(
    ("level", "budget"), [("low", 50), ("high", 75), ("xhigh", 75), ("max", 100)]
)
def test_budget_of_each_effort(server, api, level, budget):
    assert budgets(server, api.ask(server, **api.effort(level))) == [budget]


def test_thinking_with_no_effort_gets_the_high_budget(server, api):
    assert budgets(server, api.ask(server, chat_template_kwargs={"thinking": True})) == [75]
