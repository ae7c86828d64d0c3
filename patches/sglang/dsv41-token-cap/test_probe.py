"""DSV41_MAX_NEW_TOKENS limits what the scheduler generates, and gets no request rejected."""

import pytest
from harness.byte_model import IMAGE
from harness.deepseek_v41 import APIS, CONTEXT, deepseek_server, other_server

# isort: split
from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest

SETTING = "DSV41_MAX_NEW_TOKENS"
DEFAULT = 32768
CHAT = APIS["chat"]


@pytest.fixture(scope="module")
def server():
    return deepseek_server()


@pytest.fixture(params=APIS)
def api(request):
    return APIS[request.param]


@pytest.fixture(autouse=True)
def no_inherited_setting(monkeypatch):
    monkeypatch.delenv(SETTING, raising=False)


def limit_of(exchange) -> int | None:
    assert exchange.status == 200, exchange.text
    (limit,) = {request.sampling_params.max_new_tokens for request in exchange.requests}
    return limit


def is_uncapped(exchange) -> bool:
    """Some releases spell "the rest of the context" as a number, and others as no limit."""
    limit = limit_of(exchange)
    return limit is None or limit > CONTEXT - 100


@pytest.mark.parametrize("stream", [False, True])
def test_no_limit_gets_the_default(server, api, stream):
    assert limit_of(api.ask(server, stream=stream)) == DEFAULT


def test_a_higher_limit_is_lowered(server, api):
    assert limit_of(api.ask(server, **{api.limit_field: 50_000})) == DEFAULT


def test_a_lower_limit_is_kept(server, api, monkeypatch):
    capped = limit_of(api.ask(server, **{api.limit_field: 100}))
    monkeypatch.setenv(SETTING, "0")
    assert capped == limit_of(api.ask(server, **{api.limit_field: 100}))
    assert capped <= 100


def test_the_reply_stops_at_the_cap(server, api, monkeypatch):
    monkeypatch.setenv(SETTING, " 5 ")
    exchange = api.ask(server, reply="one two three")
    assert api.reasoning_and_answer(exchange) == ("", "one t")
    assert api.was_cut_short(exchange)


@pytest.mark.parametrize(
    ("fields", "limit"),
    [
        ({"max_tokens": 50_000}, DEFAULT),
        ({"max_completion_tokens": 10, "max_tokens": 50_000}, 10),
        ({"max_completion_tokens": 50_000, "max_tokens": 10}, DEFAULT),
        ({"n": 2}, DEFAULT),
        ({"min_tokens": 40_000, "max_tokens": 50_000, "stop": "!"}, DEFAULT),
    ],
)
def test_the_other_chat_fields(server, fields, limit):
    assert limit_of(CHAT.ask(server, reply="!", **fields)) == limit


@pytest.mark.parametrize("max_tokens", [None, 0, 50_000])
def test_zero_does_not_escape_the_cap(server, max_tokens):
    limit = limit_of(CHAT.ask(server, max_completion_tokens=0, max_tokens=max_tokens))
    assert limit is not None
    assert limit <= DEFAULT


@pytest.mark.parametrize("off", ["0", "-1"])
def test_the_cap_can_be_turned_off(server, api, off, monkeypatch):
    monkeypatch.setenv(SETTING, off)
    assert is_uncapped(api.ask(server))
    assert limit_of(api.ask(server, **{api.limit_field: 50_000})) > DEFAULT


def test_a_bad_setting_is_reported_once_and_the_default_is_used(server, monkeypatch, caplog):
    monkeypatch.setenv(SETTING, "32k")
    assert [limit_of(api.ask(server)) for api in APIS.values()] == [DEFAULT, DEFAULT]
    assert len([message for message in caplog.messages if f"{SETTING}='32k'" in message]) == 1


def test_a_context_below_the_cap_still_serves(api):
    server = deepseek_server(context_length=2048)
    exchange = api.ask(server, reply="Hello")
    assert exchange.status == 200, exchange.text
    assert api.reasoning_and_answer(exchange) == ("", "Hello")


@pytest.mark.parametrize("spare", range(-3, 4))
def test_a_prompt_that_leaves_about_the_cap_is_served_and_stays_within_it(
    server, api, spare, monkeypatch
):
    prompt_tokens = len(api.ask(server).requests[0].input_ids)
    cap = CONTEXT - prompt_tokens - spare
    monkeypatch.setenv(SETTING, str(cap))
    limit = limit_of(api.ask(server))
    assert (CONTEXT - prompt_tokens if limit is None else limit) <= cap


@pytest.mark.parametrize(("images", "fits"), [(1, True), (2, False)])
def test_each_image_is_given_room_to_grow(images, fits, monkeypatch):
    # V4.1's image processor needs the model's GPU code, so this stops short of the manager.
    server = deepseek_server({"vision_max_n_token": 2000})
    server.manager.model_config.is_multimodal = True
    server.manager.image_token_id = server.tokenizer.convert_tokens_to_ids(IMAGE)
    cap = CONTEXT - 3000
    monkeypatch.setenv(SETTING, str(cap))
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    request = ChatCompletionRequest(messages=[{"role": "user", "content": [image] * images}])
    converted, _ = server.app_state.openai_serving_chat._convert_to_internal_request(request)
    assert converted.sampling_params["max_new_tokens"] == (cap if fits else None)


def test_other_models_are_not_capped(api):
    server = other_server()
    assert is_uncapped(api.ask(server))
    assert limit_of(api.ask(server, **{api.limit_field: 50_000})) > DEFAULT


@pytest.mark.parametrize(("setting", "words"), [("500", "default to 500"), ("0", "not capped")])
def test_the_cap_is_logged_once_at_start_up(setting, words, monkeypatch, caplog):
    monkeypatch.setenv(SETTING, setting)
    with caplog.at_level("INFO"):
        other_server()
        APIS["chat"].ask(deepseek_server())
    assert [words in message for message in caplog.messages if SETTING in message] == [True]
