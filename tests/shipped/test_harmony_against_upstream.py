"""The same requests and model output, sent through patched 0.4.10.post2 and through 0.5.0rc0.

Where upstream's harmony chat is right the two must agree. Where it is wrong, both outcomes are
written out, so that each test also shows that the fault is real.
"""

import json
from datetime import datetime, timezone
from pathlib import Path

import pytest

from patchkit.checks.probes.model import Verdict
from tests.support.shipped import copy_patches, replace_contracts, run_contracts

pytestmark = pytest.mark.probes

RECORDER = Path(__file__).parent / "recorder" / "record.py"

ANALYSIS, FINAL = "<|channel|>analysis<|message|>", "<|channel|>final<|message|>"
NEXT = "<|end|><|start|>assistant"
THOUGHT = f"{ANALYSIS}Let me think.{NEXT}"
TEXT = "The answer is forty two, friend."
ANSWER = f"{THOUGHT}{FINAL}{TEXT}<|return|>"
OTHER_ANSWER = f"{ANALYSIS}Größe? 大小?{NEXT}{FINAL}No.<|return|>"
CALL = (
    f"{THOUGHT}<|channel|>commentary to=functions.get_weather <|constrain|>json"
    '<|message|>{"city": "Oslo"}<|call|>'
)
RETURN_TOKEN, CALL_TOKEN = 200002, 200012
EMPTY_DEVELOPER_MESSAGE = [200006, 77944, 200008, 200007]
TOOLS = [{"type": "function", "function": {"name": "get_weather"}}]
CALLED = {"name": "get_weather", "arguments": '{"city": "Oslo"}'}
USAGE = {"stream_options": {"include_usage": True}}


def case(*outputs, pace=None, route=None, **fields):
    """A request's fields, what the model writes for each choice, and how that is delivered."""
    return {"outputs": outputs or [ANSWER], "fields": fields, "pace": pace or {}, "route": route}


def says(role, content, **fields):
    return {"role": role, "content": content, **fields}


ASKING = says("user", "What is the weather in Oslo?")
WHOLE_AND_STREAMED = {
    "an answer": case(**USAGE),
    "low effort": case(reasoning_effort="low"),
    "medium effort": case(reasoning_effort="medium"),
    "high effort": case(reasoning_effort="high"),
    "two questions": case(messages=[ASKING, says("user", "Wet? 雨 🌧")]),
    "content parts": case(
        messages=[says("user", [{"type": "text", "text": t} for t in ("Is it", " wet in Oslo?")])]
    ),
    "a control token as text": case(messages=[says("user", "What does <|end|> stand for?")]),
    "sampling parameters": case(temperature=0.3, top_p=0.5, top_k=7, frequency_penalty=0.5),
    "hidden tools": case(tools=TOOLS, tool_choice="none"),
    "three choices": case(ANSWER, OTHER_ANSWER, ANSWER, n=3, **USAGE),
    "cut in the reasoning": case(max_tokens=5),
    "cut in the answer": case(max_completion_tokens=16),
    "an abort": case(pace={"abort_after": 5}),
    "a long answer": case(f"{THOUGHT}{FINAL}{'word ' * 30}<|return|>"),
}
AGREED = {
    **WHOLE_AND_STREAMED,
    **{
        f"{name}, streamed": each | {"fields": each["fields"] | {"stream": True}}
        for name, each in WHOLE_AND_STREAMED.items()
    },
    "logprobs": case(logprobs=True, top_logprobs=2),
}
FAULTS = {
    "tools": case(CALL, tools=TOOLS, stop_token_ids=[CALL_TOKEN]),
    "chunks": case(stream=True, pace={"steps": [3] * 10}),
    "slow reader": case(stream=True, pace={"slow_reader": True}),
    "output ids": case("Yes.<|return|>", route="/generate", input_ids=list(range(10, 20))),
    "short question": case(messages=[says("user", "Hi")]),
    "streamed call": case(CALL, tools=TOOLS, stop_token_ids=[CALL_TOKEN], stream=True),
    "call in history": case(
        messages=[
            ASKING,
            says("assistant", None, tool_calls=[{"id": "a", "function": CALLED}]),
            says("tool", "rain", tool_call_id="a"),
        ]
    ),
    "three messages": case(f"{THOUGHT}{ANALYSIS}Again.{NEXT}{FINAL}{TEXT}<|return|>"),
    "no analysis": case(f"{FINAL}{TEXT}<|return|>"),
    "a conversation": case(
        messages=[says("system", "Be brief."), ASKING, says("assistant", "Wet."), ASKING]
    ),
    "stop string": case(stop="forty"),
}


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """For each case, the patched pin's record and then upstream's."""
    folder = tmp_path_factory.mktemp("harmony")
    (folder / "cases.json").write_text(json.dumps(AGREED | FAULTS))
    patches = copy_patches(folder / "patches", "sglang")
    replace_contracts(patches, [RECORDER])
    records = []
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("HARMONY_RECORDS", str(folder))
        # Prompts hold the date, so both servers run where it is noon.
        environment.setenv("TZ", f"NOON{datetime.now(timezone.utc).hour - 12:+}")
        for version in ("0.4.10.post2", "0.5.0rc0"):
            (proof,) = run_contracts(patches, version)
            assert proof.verdict == Verdict.HOLDS, proof
            records.append(json.loads((folder / f"{version}.json").read_bytes()))
    return {name: [each[name] for each in records] for name in AGREED | FAULTS}


def comparable(value):
    """Ids and times are new in each response, and upstream's `reasoning_tokens` is always 0."""
    if isinstance(value, list):
        return [comparable(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: type(item) if key in ("id", "created") else comparable(item)
        for key, item in value.items()
        if (key, item) != ("reasoning_tokens", 0)
    }


def response(record):
    """A whole response, or each choice's chunks without the empty ones that upstream sends."""
    assert record["status"] == 200, record
    body = comparable(record["body"])
    if isinstance(body, dict):
        return body
    telling = [chunk for chunk in body if not chunk["choices"] or tells(chunk["choices"][0])]
    return sorted(telling, key=lambda chunk: [step["index"] for step in chunk["choices"]])


def tells(step):
    return step["finish_reason"] or any(step["delta"].values())


def spelt(tokens):
    return "".join(f"[{token}]" for token in tokens)


def choice(record):
    return response(record)["choices"][0]


def streamed(record, field):
    steps = [step for chunk in response(record) for step in chunk["choices"]]
    return [step["delta"][field] for step in steps if step["delta"][field]]


@pytest.mark.parametrize("name", AGREED)
def test_the_responses_are_the_same(both, name):
    ours, upstream = map(response, both[name])
    for body in upstream if isinstance(upstream, list) else [upstream]:
        for count in ("prompt_tokens", "total_tokens") if body.get("usage") else ():
            body["usage"][count] -= len(EMPTY_DEVELOPER_MESSAGE)
    assert ours == upstream


def test_a_whole_tool_call_is_the_same(both):
    ours, upstream = map(choice, both["tools"])
    assert ours["message"]["tool_calls"][0]["function"] == CALLED
    assert ours == upstream


@pytest.mark.parametrize("name", AGREED)
def test_the_model_gets_the_same_tokens_and_parameters(both, name):
    ours, upstream = both[name]
    assert ours["prompts"]
    assert list(map(spelt, ours["prompts"])) == [
        spelt(prompt).replace(spelt(EMPTY_DEVELOPER_MESSAGE), "") for prompt in upstream["prompts"]
    ]
    assert [each | {"stop_token_ids": None} for each in ours["sampling"]] == upstream["sampling"]


def test_upstream_keeps_only_the_last_token_of_a_chunk(both):
    ours, upstream = both["chunks"]
    assert "".join(streamed(ours, "content")) == TEXT
    assert "".join(streamed(upstream, "content")) == " answer two."


def test_upstream_loses_the_tokens_of_a_slow_reader(both):
    ours, upstream = both["slow reader"]
    assert streamed(ours, "content") == [TEXT]
    assert streamed(upstream, "content") == []


def test_upstream_starts_the_output_ids_with_the_prompt(both):
    ours, upstream = (response(record) for record in both["output ids"])
    assert len(ours["output_ids"]) == ours["meta_info"]["completion_tokens"]
    assert upstream["output_ids"] == [15, 16, 17, 18, 19, *ours["output_ids"]]


def test_upstream_streams_a_tool_call_as_content(both):
    ours, upstream = both["streamed call"]
    arguments = [call["function"]["arguments"] for (call,) in streamed(ours, "tool_calls")]
    assert "".join(arguments) == "".join(streamed(upstream, "content")) == CALLED["arguments"]
    assert streamed(ours, "content") == streamed(upstream, "tool_calls") == []
    last = [response(record)[-1]["choices"][0] for record in (ours, upstream)]
    assert [step["finish_reason"] for step in last] == ["tool_calls", "stop"]


def test_upstream_leaves_the_tools_out_of_the_prompt(both):
    shown = ["get_weather" in record["prompt_texts"][0] for record in both["tools"]]
    assert shown == [True, False]


@pytest.mark.parametrize("name", ["short question", "call in history", "three messages"])
def test_upstream_fails_with_a_server_error(both, name):
    ours, upstream = both[name]
    assert choice(ours)["message"]["content"] == TEXT
    assert upstream["status"] == 500


def test_upstream_takes_an_answer_without_analysis_for_reasoning(both):
    ours, upstream = (choice(record)["message"] for record in both["no analysis"])
    assert (ours["content"], ours["reasoning_content"]) == (TEXT, None)
    assert (upstream["content"], upstream["reasoning_content"]) == ("", TEXT)


def test_upstream_renders_a_conversation_against_the_format_guide(both):
    ours, upstream = (record["prompt_texts"][0] for record in both["a conversation"])
    for text in ("<|start|>developer<|message|># Instructions\n\nBe brief.", f"{FINAL}Wet."):
        assert (text in ours, text in upstream) == (True, False)


def test_upstream_sets_no_stop_tokens(both):
    stops = [record["sampling"][0]["stop_token_ids"] for record in both["an answer"]]
    assert stops == [[RETURN_TOKEN, CALL_TOKEN], None]


def test_upstream_does_not_trim_a_stop_string(both):
    contents = [choice(record)["message"]["content"] for record in both["stop string"]]
    assert contents == ["The answer is ", "The answer is forty"]
