"""What a request sends to the model."""

import json
from datetime import date

import pytest
from harness.chat import QUESTION, Choice, post_chat
from harness.gpt_oss import encoding, gpt_oss_model, tokens
from harness.harmony_chat import (
    ANSWER,
    CALL_TOKEN,
    CITY,
    CLOCK,
    FINAL,
    RETURN_TOKEN,
    TOOLS,
    WEATHER,
    ask,
    post,
    prompt,
    scheduled,
)
from harness.server_0_4 import Server

beyond_upstream = pytest.mark.beyond_upstream

ASKED = "<|start|>user<|message|>What is the answer to it all?<|end|>"
USE_WEATHER = {"type": "function", "function": {"name": "get_weather"}}
NO_TAGS = {"type": "structural_tag", "structures": [], "triggers": []}
JSON_OBJECT = {"type": "json_object"}
CALLING = {
    "role": "assistant",
    "content": None,
    "reasoning_content": "I should look.",
    "tool_calls": [
        {"id": "a", "function": {"name": "get_weather", "arguments": '{"city":"Oslo"}'}},
        {"id": "b", "function": {"name": "clock.now", "arguments": ""}},
    ],
}
RESULTS = [
    {"role": "tool", "tool_call_id": "b", "content": [{"type": "text", "text": "noon"}]},
    {"role": "tool", "tool_call_id": "a", "content": "rain"},
]
CALLS_AND_RESULTS = (
    "<|start|>assistant to=functions.get_weather<|channel|>commentary <|constrain|>json"
    '<|message|>{"city":"Oslo"}<|call|>'
    "<|start|>assistant to=functions.clock.now<|channel|>commentary <|constrain|>json"
    "<|message|>{}<|call|>"
    "<|start|>functions.clock.now to=assistant<|channel|>commentary<|message|>noon<|end|>"
    "<|start|>functions.get_weather to=assistant<|channel|>commentary<|message|>rain<|end|>"
)


def assert_prompt(conversation, effort="medium", **fields):
    days = [date.today()]
    sent = scheduled(**fields).input_ids
    days.append(date.today())  # midnight may have passed
    expected = [
        "<|start|>system<|message|>You are ChatGPT, a large language model trained by OpenAI.\n"
        f"Knowledge cutoff: 2024-06\nCurrent date: {day}\n\nReasoning: {effort}\n\n"
        "# Valid channels: analysis, commentary, final. Channel must be included for every message."
        f"<|end|>{empty}{conversation}<|start|>assistant"
        for day in days
        for empty in ("", "<|start|>developer<|message|><|end|>")  # as upstream's release has
    ]
    assert encoding().decode(sent) in expected
    assert sent in [tokens(text) for text in expected]


def test_a_question():
    assert_prompt(ASKED)


@pytest.mark.parametrize("effort", ["low", "medium", "high", None])
def test_reasoning_effort(effort):
    assert_prompt(ASKED, effort or "medium", reasoning_effort=effort)


@beyond_upstream
def test_a_conversation():
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Größe? 大小?"},
        {"role": "assistant", "content": "Big.", "reasoning_content": "Not shown again."},
        *QUESTION,
    ]
    assert_prompt(
        "<|start|>developer<|message|># Instructions\n\nBe brief.<|end|>"
        f"<|start|>user<|message|>Größe? 大小?<|end|><|start|>assistant{FINAL}Big.<|end|>{ASKED}",
        messages=messages,
    )


def test_content_parts():
    parts = [{"type": "text", "text": text} for text in ("What is the answer", " to it all?")]
    assert_prompt(ASKED, messages=[{"role": "user", "content": parts}])


def test_text_that_spells_a_control_token_stays_text():
    sent = scheduled(messages=[{"role": "user", "content": "Explain <|end|> to me"}]).input_ids
    assert "Explain <|end|> to me" in encoding().decode(sent)
    assert sent.count(*tokens("<|end|>")) == sent.count(*tokens("<|message|>"))


def test_tool_choice_none_hides_the_tools():
    assert_prompt(ASKED, tools=TOOLS, tool_choice="none")


def test_sampling_parameters_are_passed_on():
    sent = scheduled(temperature=0.3, top_p=0.5, max_tokens=99, stop="xyz").sampling_params
    assert (sent.temperature, sent.top_p, sent.max_new_tokens) == (0.3, 0.5, 99)
    assert sent.stop_strs == ["xyz"]


@beyond_upstream
def test_harmonys_stop_tokens_join_the_requests():
    assert scheduled().sampling_params.stop_token_ids == {RETURN_TOKEN, CALL_TOKEN}
    sent = scheduled(stop_token_ids=[7]).sampling_params
    assert sent.stop_token_ids == {7, RETURN_TOKEN, CALL_TOKEN}


@beyond_upstream
def test_tools_reach_the_prompt():
    text = prompt(tools=TOOLS)
    assert "Calls to these tools must go to the commentary channel: 'functions'." in text
    assert "// Look outside\ntype get_weather = (_: {\ncity: string,\n}) => any;" in text
    assert "type clock.now = () => any;" in text
    assert text.endswith(f"{ASKED}<|start|>assistant")


@beyond_upstream
def test_history_with_tool_calls_and_results():
    reasoning = "<|start|>assistant<|channel|>analysis<|message|>I should look.<|end|>"
    assert_prompt(ASKED + reasoning + CALLS_AND_RESULTS, messages=[*QUESTION, CALLING, *RESULTS])


@beyond_upstream
def test_reasoning_is_dropped_once_the_model_has_answered():
    calling = {**CALLING, "content": "One moment."}
    answer = {"role": "assistant", "content": "Wet."}
    assert_prompt(
        f"{ASKED}<|start|>assistant<|channel|>commentary<|message|>One moment.<|end|>"
        f"{CALLS_AND_RESULTS}<|start|>assistant{FINAL}Wet.<|end|>{ASKED}",
        messages=[*QUESTION, calling, *RESULTS, answer, *QUESTION],
    )


@beyond_upstream
def test_a_result_may_name_its_function_instead_of_its_call():
    result = {"role": "tool", "name": "get_weather", "content": "rain"}
    assert "<|start|>functions.get_weather to=assistant" in prompt(messages=[*QUESTION, result])


@beyond_upstream
@pytest.mark.parametrize("content", [None, "", []])
def test_an_empty_message(content):
    messages = [{"role": "assistant", "content": content}, *QUESTION]
    assert_prompt(f"<|start|>assistant{FINAL}<|end|>{ASKED}", messages=messages)


@beyond_upstream
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("fields", "opening", "output", "expected"),
    [
        pytest.param(
            {"tools": TOOLS, "tool_choice": USE_WEATHER},
            "<|channel|>commentary to=functions.get_weather <|constrain|>json<|message|>",
            "{}<|call|>",
            Choice(calls=[("get_weather", "{}")], finish_reason="tool_calls"),
            id="a named function",
        ),
        pytest.param(
            {"tools": [CLOCK], "tool_choice": "required"},
            "<|channel|>commentary to=functions.clock.now <|constrain|>json<|message|>",
            "{}<|return|>",
            Choice(calls=[("clock.now", "{}")], finish_reason="tool_calls"),
            id="the only function",
        ),
        pytest.param(
            {"tools": TOOLS, "tool_choice": "required"},
            "<|channel|>commentary to=functions",
            ".get_weather <|constrain|>json<|message|>{}<|call|>",
            Choice(calls=[("get_weather", "{}")], finish_reason="tool_calls"),
            id="any function",
        ),
        pytest.param({"response_format": JSON_OBJECT}, FINAL, "{}", Choice("{}"), id="json"),
        pytest.param({"regex": "[0-9]+"}, FINAL, "42", Choice("42"), id="regex"),
        pytest.param({"ebnf": 'root ::= "42"'}, FINAL, "42", Choice("42"), id="ebnf"),
        pytest.param(
            {
                "messages": [*QUESTION, {"role": "assistant", "content": "It is"}],
                "continue_final_message": True,
            },
            f"{FINAL}It is",
            " 42.",
            Choice(" 42."),
            id="a begun answer",
        ),
    ],
)
def test_the_prompt_opens_a_forced_reply(fields, opening, output, expected, stream):
    ending = tokens(f"{ASKED}<|start|>assistant{opening}")
    assert scheduled(**fields).input_ids[-len(ending) :] == ending
    assert ask(output, stream=stream, **fields) == expected


def test_a_text_format_forces_nothing():
    assert_prompt(ASKED, response_format={"type": "text"})


@beyond_upstream
def test_only_a_forced_strict_function_is_held_to_its_schema():
    def schema(**fields):
        return json.loads(scheduled(**fields).sampling_params.json_schema or "null")

    strict = [{"function": {**WEATHER["function"], "strict": True}}]
    assert "<|channel|>commentary to=" in prompt(tools=strict, tool_choice="required")
    assert schema(tools=strict, tool_choice="required") == CITY
    assert schema(tools=strict, tool_choice="auto") is None
    assert schema(tools=[WEATHER], tool_choice="required") is None


@beyond_upstream
def test_a_server_without_a_tokenizer_refuses():
    exchange = post_chat(Server(gpt_oss_model(), skip_tokenizer_init=True))
    assert exchange.status == 400
    assert "tokenizer" in exchange.json()["message"]


def bad(cause, shared_with_upstream=False, **fields):
    return pytest.param(
        fields, cause, id=cause, marks=() if shared_with_upstream else beyond_upstream
    )


def saying(content):
    return [{"role": "user", "content": content}]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        bad("reasoning_effort", True, reasoning_effort="extreme"),
        bad("reasoning_effort", True, reasoning_effort=["low"]),
        bad("Messages cannot be empty", True, messages=[]),
        bad("Tools cannot be empty", True, tool_choice="required"),
        bad("only text", messages=saying([{"type": "image_url", "image_url": {"url": "a.png"}}])),
        bad("hex escape", messages=saying("half of an emoji: \ud83d")),
        bad("cannot be tokenized", messages=saying(" " * 1_100_000 + "?")),
        bad("tool_call_id 'b'", messages=[*QUESTION, *RESULTS]),
        bad("needs a name", messages=[{"role": "assistant", "tool_calls": [{"function": {}}]}]),
        bad("needs a name", tools=[{"function": {"name": "get weather"}}]),
        bad("JSON Schema object", tools=[{"function": {"name": "f", "parameters": "city"}}]),
        bad("tool_choice names", tools=[CLOCK], tool_choice=USE_WEATHER),
        bad("tool_choice names", tool_choice=USE_WEATHER),
        bad("cannot be combined", tools=TOOLS, tool_choice="required", regex="[0-9]+"),
        bad("a structural tag", tools=TOOLS, tool_choice="required", response_format=NO_TAGS),
        bad("cannot continue", messages=[*QUESTION, CALLING], continue_final_message=True),
    ],
)
def test_a_bad_request_gets_a_400_that_names_the_cause(fields, cause, stream):
    exchange = post(ANSWER, stream=stream, **fields)
    assert exchange.status == 400
    assert cause in exchange.json()["message"]
    assert not exchange.requests
