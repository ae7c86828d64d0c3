"""Either name turns thinking on or off, in the prompt and in how the reply is split."""

import pytest
from harness.deepseek_v41 import APIS, deepseek_server, other_server, prompt_of

NAMES = ("thinking", "enable_thinking")
each_name = pytest.mark.parametrize("name", NAMES)
on_and_off = pytest.mark.parametrize("on", [True, False])


@pytest.fixture(scope="module")
def server():
    return deepseek_server()


@pytest.fixture(params=APIS)
def api(request):
    return APIS[request.param]


def thinks(server, api, switches, **fields) -> bool:
    exchange = api.ask(server, chat_template_kwargs=switches, **fields)
    assert exchange.status == 200, exchange.text
    prompt = prompt_of(server, exchange)
    assert prompt.endswith(("<think>", "</think>"))
    return prompt.endswith("<think>")


def disagreements(caplog) -> list[str]:
    return [message for message in caplog.messages if "enable_thinking=" in message]


@each_name
def test_either_name_gives_reasoning_and_an_answer(server, api, name):
    exchange = api.ask(server, reply="Hm.</think>Hello", chat_template_kwargs={name: True})
    assert prompt_of(server, exchange).endswith("<think>")
    assert api.reasoning_and_answer(exchange) == ("Hm.", "Hello")


@each_name
def test_either_name_gives_a_plain_answer(server, api, name, monkeypatch):
    monkeypatch.setenv("SGLANG_DEFAULT_THINKING", "1")
    exchange = api.ask(server, reply="Hello", chat_template_kwargs={name: False})
    assert prompt_of(server, exchange).endswith("</think>")
    assert api.reasoning_and_answer(exchange) == ("", "Hello")


def test_a_stream_is_split_too(server):
    exchange = APIS["chat"].ask(
        server, reply="Hm.</think>Hi", stream=True, chat_template_kwargs={"enable_thinking": True}
    )
    deltas = [choice["delta"] for event in exchange.events() for choice in event["choices"]]
    assert "".join(delta.get("reasoning_content") or "" for delta in deltas) == "Hm."
    assert "".join(delta.get("content") or "" for delta in deltas) == "Hi"


@on_and_off
def test_thinking_wins_and_the_disagreement_is_logged(server, api, on, caplog):
    assert thinks(server, api, {"enable_thinking": not on, "thinking": on}) is on
    assert disagreements(caplog) == [
        f"chat_template_kwargs has thinking={on} but enable_thinking={not on}; thinking is used."
    ]


def test_agreement_is_not_logged(server, api, caplog):
    assert thinks(server, api, {"thinking": True, "enable_thinking": "true"})
    assert disagreements(caplog) == []


@on_and_off
@pytest.mark.parametrize("switches", [None, {}, {"unrelated": 1}, {"enable_thinking": None}])
def test_with_no_switch_the_environment_decides(server, api, switches, on, monkeypatch):
    monkeypatch.setenv("SGLANG_DEFAULT_THINKING", str(on))
    assert thinks(server, api, switches) is on


def test_null_does_not_overrule_the_other_name(server, api):
    assert thinks(server, api, {"thinking": None, "enable_thinking": True})


@each_name
@pytest.mark.parametrize(
    ("value", "on"), [("false", False), ("False", False), (0, False), ("true", True), (1, True)]
)
def test_a_switch_is_read_by_its_meaning(server, api, name, value, on):
    assert thinks(server, api, {name: value}) is on


@each_name
@pytest.mark.parametrize("value", ["maybe", {"type": "disabled"}])
def test_a_value_with_no_meaning_is_refused(server, api, name, value):
    exchange = api.ask(server, chat_template_kwargs={name: value})
    assert exchange.status == 400
    assert f"{name} in chat_template_kwargs must be true or false" in exchange.text


@each_name
def test_a_switch_overrules_what_an_effort_implies(server, api, name, caplog):
    assert thinks(server, api, None, **api.effort("high"))
    assert not thinks(server, api, {name: False}, **api.effort("high"))
    assert disagreements(caplog) == []


@each_name
@on_and_off
def test_a_server_default_holds_until_the_request_uses_either_name(api, name, on, monkeypatch):
    monkeypatch.setenv("SGLANG_DEFAULT_THINKING", str(not on))
    server = deepseek_server(default_chat_template_kwargs={name: on})
    for own_name in NAMES:
        assert thinks(server, api, {own_name: not on}) is not on
    assert thinks(server, api, None) is on


def test_other_models_get_their_switches_as_sent(api):
    server = other_server()
    exchange = api.ask(server, chat_template_kwargs={"enable_thinking": "false"})
    assert prompt_of(server, exchange) == "[thinking= enable_thinking=false]Hi"


def test_the_alias_is_logged_once_at_start_up(caplog):
    with caplog.at_level("INFO"):
        other_server()
        APIS["chat"].ask(deepseek_server())
    assert len([message for message in caplog.messages if "means thinking" in message]) == 1
