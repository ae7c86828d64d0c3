"""What the client gets for the model's tokens, streamed or not."""

from functools import cache

import pytest
from harness.chat import Choice, choices, post_chat, stream_steps
from harness.exchange import Script, logprob_at
from harness.gpt_oss import encoding, gpt_oss_model, tokens
from harness.harmony_chat import (
    ANALYSIS,
    ANSWER,
    ANSWERED,
    CALL_TOKEN,
    FINAL,
    NEXT,
    RETURN_TOKEN,
    THOUGHT,
    TOOLS,
    ask,
    call,
    post,
    server,
)
from harness.server_0_4 import Server

beyond_upstream = pytest.mark.beyond_upstream
both_ways = pytest.mark.parametrize("stream", [False, True])
upstream_only_whole = pytest.mark.parametrize(
    "stream", [False, pytest.param(True, marks=beyond_upstream)]
)

OSLO = '{"city": "Oslo"}'
WEATHER_CALL = f"{THOUGHT}{call('get_weather', OSLO)}<|call|>"
CALLED = Choice("", "Let me think.", [("get_weather", OSLO)], "tool_calls")


def whole(exchange):
    assert exchange.status == 200, exchange.text
    return exchange.json()


def test_every_field_of_an_answer():
    response = whole(post(ANSWER))
    assert (response["object"], response["model"]) == ("chat.completion", "probe")
    assert response["choices"] == [
        {
            "index": 0,
            "message": {
                "role": "assistant",
                "content": "The answer is forty two, friend.",
                "reasoning_content": "Let me think.",
                "tool_calls": None,
            },
            "logprobs": None,
            "finish_reason": "stop",
            "matched_stop": RETURN_TOKEN,
        }
    ]


def test_every_field_of_a_tool_call():
    (choice,) = whole(post(WEATHER_CALL, tools=TOOLS, stop_token_ids=[CALL_TOKEN]))["choices"]
    assert (choice["finish_reason"], choice["matched_stop"]) == ("tool_calls", CALL_TOKEN)
    (made,) = choice["message"].pop("tool_calls")
    assert made.pop("id").startswith("call_")
    assert made == {
        "index": None,
        "type": "function",
        "function": {"name": "get_weather", "arguments": OSLO},
    }
    assert choice["message"] == {
        "role": "assistant",
        "content": None,
        "reasoning_content": "Let me think.",
    }


def test_a_stream_sends_the_role_then_each_token_then_the_finish_reason():
    first, *middle, last = stream_steps(post(f"{THOUGHT}{FINAL}It is<|return|>", stream=True))
    assert (first["delta"]["role"], first["delta"]["content"]) == ("assistant", "")
    assert [item for step in middle for item in step["delta"].items() if item[1]] == [
        *(("reasoning_content", text) for text in ("Let", " me", " think", ".")),
        *(("content", text) for text in ("It", " is")),
    ]
    assert (last["finish_reason"], last["matched_stop"]) == ("stop", RETURN_TOKEN)


@both_ways
@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("<|channel|>analysis", Choice()),
        (f"{ANALYSIS}Let me", Choice("", "Let me")),
        (f"{THOUGHT}<|channel|>final", Choice("", "Let me think.")),
        (f"{THOUGHT}{FINAL}The answer", Choice("The answer", "Let me think.")),
    ],
)
def test_running_out_of_tokens(written, expected, stream):
    expected.finish_reason = "length"
    assert ask(ANSWER, max_tokens=len(tokens(written)), stream=stream) == expected


@both_ways
def test_an_aborted_request_keeps_what_was_written(stream):
    script = Script(tokens(ANSWER), abort_after=len(tokens(f"{ANALYSIS}Let me")))
    assert ask(script, stream=stream) == Choice("", "Let me", finish_reason="abort")


@both_ways
def test_several_choices_and_their_usage(stream):
    outputs = [ANSWER, f"{ANALYSIS}Hm.{NEXT}{FINAL}No.<|return|>", ANSWER]
    exchange = post(*outputs, n=3, stream=stream, stream_options={"include_usage": True})
    assert choices(exchange) == [ANSWERED, Choice("No.", "Hm."), ANSWERED]
    usage = (exchange.events()[-1] if stream else exchange.json())["usage"]
    asked, written = len(exchange.requests[0].input_ids), len(tokens("".join(outputs)))
    counts = [usage[f"{kind}_tokens"] for kind in ("prompt", "completion", "total")]
    assert counts == [asked, written, asked + written]


@beyond_upstream
def test_the_choices_of_a_stream_share_an_id_but_no_calls():
    exchange = post(WEATHER_CALL, ANSWER, WEATHER_CALL, n=3, tools=TOOLS, stream=True)
    assert choices(exchange) == [CALLED, ANSWERED, CALLED]
    assert len({event["id"] for event in exchange.events()}) == 1
    calls = [made for step in stream_steps(exchange) for made in step["delta"]["tool_calls"] or ()]
    assert len({made["id"] for made in calls} - {None}) == 2


@upstream_only_whole
@pytest.mark.parametrize("top", [0, 2])
def test_every_token_has_its_logprobs_once(stream, top):
    written = tokens(ANSWER)
    exchange = post(Script(written, [2, 1, 9]), logprobs=True, top_logprobs=top, stream=stream)
    assert choices(exchange) == [ANSWERED]
    steps = stream_steps(exchange) if stream else exchange.json()["choices"]
    entries = [entry for step in steps if step["logprobs"] for entry in step["logprobs"]["content"]]
    assert [(entry["token"], entry["logprob"]) for entry in entries] == [
        (encoding().decode([token]), logprob_at(position)) for position, token in enumerate(written)
    ]
    assert [[other["logprob"] for other in entry["top_logprobs"]] for entry in entries] == [
        [logprob_at(position, rank) for rank in range(top)] for position in range(len(written))
    ]


@pytest.mark.parametrize("stream", [pytest.param(False, marks=beyond_upstream), True])
def test_the_last_hidden_state(stream):
    exchange = post(ANSWER, return_hidden_states=True, stream=stream)
    last = stream_steps(exchange)[-1]["delta"] if stream else whole(exchange)["choices"][0]
    assert last.get("hidden_states") == [len(tokens(ANSWER)) - 1]


def test_the_tokenizer_managers_refusal_reaches_the_client():
    exchange = post(ANSWER, temperature=-1)
    assert (exchange.status, exchange.requests) == (400, [])
    (event,) = post(ANSWER, temperature=-1, stream=True).events()
    assert event["error"]["message"] == exchange.json()["message"]


def turn_away(monkeypatch, finish_reason):
    """Make the scheduler drop each request before the model sees it."""
    from sglang.srt.managers.io_struct import AbortReq  # loads only after the harness has

    async def drop(request, script):
        server().manager._result_dispatcher(AbortReq(request.rid, finished_reason=finish_reason))

    monkeypatch.setattr(server(), "_generate", drop)


@beyond_upstream
@both_ways
def test_an_abort_in_the_queue(monkeypatch, stream):
    turn_away(monkeypatch, None)
    assert ask(ANSWER, logprobs=True, stream=stream) == Choice(finish_reason="abort")


@beyond_upstream
def test_a_full_queue_is_an_error_in_the_stream(monkeypatch):
    turn_away(monkeypatch, {"type": "abort", "status_code": 503, "message": "The queue is full."})
    (event,) = post(ANSWER, stream=True).events()
    assert (event["error"]["code"], event["error"]["message"]) == (503, "The queue is full.")


@beyond_upstream
@both_ways
def test_the_shortest_question(stream):
    assert ask(ANSWER, messages=[{"role": "user", "content": "Hi"}], stream=stream) == ANSWERED


@beyond_upstream
@both_ways
def test_a_tool_call_ends_the_turn(stream):
    assert ask(f"{WEATHER_CALL}<|start|>assistant{ANSWER}", tools=TOOLS, stream=stream) == CALLED


@beyond_upstream
def test_a_streamed_tool_call_is_a_tool_call():
    assert ask(WEATHER_CALL, tools=TOOLS, stop_token_ids=[CALL_TOKEN], stream=True) == CALLED


@beyond_upstream
@both_ways
def test_a_tool_call_is_finished_only_if_it_is_whole(stream):
    size = len(tokens(WEATHER_CALL))
    assert ask(WEATHER_CALL, tools=TOOLS, max_tokens=size, stream=stream) == CALLED
    cut = Choice("", "Let me think.", [("get_weather", '{"city": "Oslo')], "length")
    assert ask(WEATHER_CALL, tools=TOOLS, max_tokens=size - 2, stream=stream) == cut


@beyond_upstream
@both_ways
@pytest.mark.parametrize("fields", [{}, {"tools": TOOLS, "tool_choice": "none"}])
def test_a_client_that_offers_no_tool_gets_no_call(fields, stream):
    assert ask(WEATHER_CALL, stream=stream, **fields) == Choice("", f"Let me think.\n{OSLO}")


OUTPUTS = {
    "no analysis": (f"{FINAL}Yes.<|return|>", Choice("Yes.")),
    "three messages": (
        f"{THOUGHT}{ANALYSIS}Again.{NEXT}{FINAL}Yes.<|return|>",
        Choice("Yes.", "Let me think.\nAgain."),
    ),
    "a preamble and two calls": (
        f"{THOUGHT}<|channel|>commentary<|message|>Looking.{NEXT}{call('get_weather', OSLO)}{NEXT}"
        f"{call('get_weather', '')}<|call|>",
        Choice("Looking.", "Let me think.", [*CALLED.calls, ("get_weather", "")], "tool_calls"),
    ),
    "the recipient first": (
        " to=functions.clock.now<|channel|>commentary json<|message|>{}<|call|>",
        Choice(calls=[("clock.now", "{}")], finish_reason="tool_calls"),
    ),
    "a call on the analysis channel": (
        "<|channel|>analysis to=functions.clock.now<|message|>{}<|call|>",
        Choice(calls=[("clock.now", "{}")], finish_reason="tool_calls"),
    ),
    "a built-in tool": ("<|channel|>commentary to=python<|message|>1+1<|call|>", Choice("", "1+1")),
    "nothing": ("<|return|>", Choice()),
    "no header": ("Mail it to=me.<|return|>", Choice("Mail it to=me.")),
    "no channel": ("<|message|>Yes.<|return|>", Choice("Yes.")),
    "an unknown channel": (
        f"<|channel|>notes<|message|>Hm.{NEXT}{FINAL}Yes.",
        Choice("Yes.", "Hm."),
    ),
    "no message token": (f"{THOUGHT}<|channel|>final Yes.", Choice("Yes.", "Let me think.")),
    "text, then a header": ("Yes.<|channel|>analysis<|end|>", Choice("Yes.")),
    "no start token": (f"{ANALYSIS}Hm.<|end|>{FINAL}Yes.", Choice("Yes.", "Hm.")),
    "no end token": (f"{ANALYSIS}Hm.<|start|>assistant{FINAL}Yes.", Choice("Yes.", "Hm.")),
    "neither": (f"{ANALYSIS}Hm.{FINAL}Yes.", Choice("Yes.", "Hm.")),
    "stray special tokens": (f"{FINAL}Y<|message|>e<|reserved_200013|>s.", Choice("Yes.")),
    "speaking as the user": (f"{FINAL}Yes.<|end|><|start|>user<|message|>Ta!", Choice("Yes.")),
}


@beyond_upstream
@both_ways
@pytest.mark.parametrize(("output", "expected"), OUTPUTS.values(), ids=OUTPUTS)
def test_unusual_and_malformed_output(output, expected, stream):
    assert ask(output, tools=TOOLS, stream=stream) == expected


@beyond_upstream
@both_ways
def test_a_broken_character_spoils_nothing_else(stream):
    half, *rest = tokens("🦩")
    assert rest
    script = Script([*tokens(f"{FINAL}a"), half, *tokens(" b"), half])
    assert ask(script, stream=stream) == Choice("a\ufffd b\ufffd")


@beyond_upstream
@both_ways
def test_a_header_that_breaks_off_is_never_shown(stream):
    for header in (call("get_weather", ""), " to=functions.f<|channel|>commentary json<|message|>"):
        for lead, reasoning in (("", ""), (THOUGHT, "Let me think.")):
            for size in range(len(tokens(lead)) + 1, len(tokens(lead + header))):
                choice = ask(lead + header, tools=TOOLS, max_tokens=size, stream=stream)
                assert choice == Choice("", reasoning, finish_reason="length")


@beyond_upstream
@both_ways
@pytest.mark.parametrize(
    ("fields", "content", "matched"),
    [
        ({"stop": "forty"}, "The answer is ", "forty"),
        ({"stop": "er is fo"}, "The answ", "er is fo"),
        ({"stop": ["rty", "is for"]}, "The answer ", "is for"),
        ({"stop": "forty three"}, ANSWERED.content, RETURN_TOKEN),
        ({"stop": [""]}, ANSWERED.content, RETURN_TOKEN),
        ({"stop": "friend.!"}, ANSWERED.content, RETURN_TOKEN),
        ({"stop": "forty", "no_stop_trim": True}, "The answer is forty", "forty"),
        ({"stop_token_ids": [11]}, "The answer is forty two", 11),
        ({"stop_token_ids": [11], "no_stop_trim": True}, "The answer is forty two,", 11),
    ],
)
def test_stops_are_trimmed(fields, content, matched, stream):
    exchange = post(ANSWER, stream=stream, **fields)
    assert choices(exchange) == [Choice(content, "Let me think.")]
    last = (stream_steps(exchange) if stream else exchange.json()["choices"])[-1]
    assert last["matched_stop"] == matched


@beyond_upstream
@both_ways
def test_a_stop_string_that_the_scheduler_misses_still_ends_the_text(stream):
    # The scheduler searches only about as many tokens as the stop string usually takes.
    spelled = [token for letter in "friend" for token in tokens(letter)]
    script = Script([*tokens(f"{FINAL}My "), *spelled, *tokens(f" is{NEXT}{FINAL}here")])
    assert ask(script, stop="friend", stream=stream) == Choice("My ")


@beyond_upstream
@pytest.mark.parametrize("slow_reader", [False, True])
def test_a_server_that_streams_only_new_ids(slow_reader):
    script = Script(tokens(ANSWER), [2, 1, 5], slow_reader)
    assert choices(post_chat(incremental_server(), script, stream=True)) == [ANSWERED]


@cache
def incremental_server():
    return Server(gpt_oss_model(), stream_output=True)
