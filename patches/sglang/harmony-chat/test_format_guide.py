"""The real `openai` client, and prompts as openai-harmony and OpenAI's format guide have them."""

import json
from typing import Literal

import httpx
import openai
import pytest
from harness.chat import QUESTION
from harness.exchange import Script
from harness.gpt_oss import encoding, tokens
from harness.harmony_chat import ANSWER, CITY, FINAL, NEXT, THOUGHT, WEATHER, call, server
from pydantic import BaseModel

pytestmark = pytest.mark.beyond_upstream

OSLO = '{"city": "Oslo"}'
WEATHER_CALL = f"{THOUGHT}{call('get_weather', OSLO)}<|call|>"
CITY_FORMAT = {
    "type": "json_schema",
    "json_schema": {"name": "place", "description": "Where it rains", "schema": CITY},
}
CITY_SECTION = (
    "# Response Formats\n\n## place\n\n// Where it rains\n"
    '{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}'
)


class Client:
    """Its `sent` is the last request, as that reached the scheduler."""

    def __init__(self, output=ANSWER):
        self._output = output
        transport = httpx.MockTransport(self._pass_on)
        api = openai.OpenAI(
            base_url="http://probe/v1",
            api_key="none",
            max_retries=0,
            http_client=httpx.Client(transport=transport),
        )
        self.completions = api.chat.completions

    def _pass_on(self, request):
        script = Script(tokens(self._output))
        exchange = server().post(request.url.path, json.loads(request.content), script)
        self.sent = next(iter(exchange.requests), None)
        kind = "text/event-stream" if exchange.text.startswith("data: ") else "application/json"
        return httpx.Response(exchange.status, text=exchange.text, headers={"content-type": kind})

    def ask(self, stream=False, messages=QUESTION, **fields):
        """The reply's message. A probe must fail by assertion, so a refusal becomes one."""
        try:
            if not stream:
                reply = self.completions.create(model="probe", messages=messages, **fields)
                return reply.choices[0].message
            with self.completions.stream(model="probe", messages=messages, **fields) as events:
                return events.get_final_completion().choices[0].message
        except openai.APIStatusError as error:
            raise AssertionError(f"{error.status_code}: {error.message}") from error

    def prompt(self, **fields):
        """Its tokens after the system message."""
        self.ask(**fields)
        sent, (end,) = self.sent.input_ids, tokens("<|end|>")
        assert end in sent, "the prompt is not in the harmony format"
        return sent[sent.index(end) + 1 :]


def test_instructions_and_earlier_turns_are_as_the_library_renders_them():
    from openai_harmony import Conversation, DeveloperContent, Message, Role

    turns = [("system", "Be brief."), ("developer", "Be kind."), ("user", "A?")]
    turns += [("assistant", "B."), ("user", "C?")]
    said = Message.from_role_and_content
    conversation = Conversation.from_messages(
        [
            said(Role.DEVELOPER, DeveloperContent.new().with_instructions("Be brief.\n\nBe kind.")),
            said(Role.USER, "A?"),
            said(Role.ASSISTANT, "B.").with_channel("final"),
            said(Role.USER, "C?"),
        ]
    )
    sent = Client().prompt(messages=[{"role": role, "content": text} for role, text in turns])
    assert sent == encoding().render_conversation_for_completion(conversation, Role.ASSISTANT)


def test_with_nothing_to_say_there_is_no_developer_message():
    assert encoding().decode(Client().prompt()).startswith("<|start|>user")


@pytest.mark.parametrize(
    ("fields", "above"),
    [
        ({}, "<|message|>"),
        ({"messages": [{"role": "system", "content": "Go."}, *QUESTION]}, "\n\nGo.\n\n"),
        ({"tools": [WEATHER]}, "} // namespace functions\n\n"),
    ],
)
def test_a_response_format_ends_the_developer_message(fields, above):
    sent = Client().prompt(response_format=CITY_FORMAT, **fields)
    assert f"{above}{CITY_SECTION}<|end|><|start|>user" in encoding().decode(sent)
    assert sent == tokens(encoding().decode(sent))


@pytest.mark.parametrize("rest", [{}, {"json_schema": {"name": "empty"}}])
def test_a_response_format_without_its_schema_is_a_bad_request(rest):
    with pytest.raises(AssertionError) as refusal:
        Client().ask(response_format={"type": "json_schema", **rest})
    assert str(refusal.value).startswith("400")


class Place(BaseModel):
    city: str


def test_the_client_parses_a_formatted_answer():
    reply = Client(OSLO).completions.parse(model="probe", messages=QUESTION, response_format=Place)
    assert reply.choices[0].message.parsed == Place(city="Oslo")


@pytest.mark.parametrize("stream", [False, True])
def test_with_tools_and_a_format_the_model_may_call_or_answer(stream):
    fields = {"stream": stream, "tools": [WEATHER], "response_format": CITY_FORMAT}
    assert Client(f"{THOUGHT}{FINAL}{OSLO}").ask(**fields).content == OSLO
    for choice, output in (("auto", WEATHER_CALL), ("required", f"{OSLO}<|call|>")):
        (made,) = Client(output).ask(tool_choice=choice, **fields).tool_calls or [None]
        assert made and (made.function.name, made.function.arguments) == ("get_weather", OSLO)


def test_with_tools_the_grammar_holds_only_the_answer_to_the_format():
    client = Client()
    client.ask(tools=[WEATHER], response_format=CITY_FORMAT)
    tag = client.sent.sampling_params.structural_tag
    assert tag and not client.sent.sampling_params.json_schema

    from sglang.srt.constrained.xgrammar_backend import XGrammarGrammarBackend

    manager = server().manager
    backend = XGrammarGrammarBackend(manager.tokenizer, manager.model_config.vocab_size)
    grammar = backend.dispatch_structural_tag(tag)

    def allows(output):
        return all(map(grammar.copy().matcher.accept_token, tokens(output)))

    assert allows(WEATHER_CALL)
    assert allows(f"{THOUGHT}{FINAL}{OSLO}<|return|>")
    assert not allows(f"{THOUGHT}{FINAL}It is Oslo.<|return|>")
    assert not allows(f'{THOUGHT}{FINAL}{{"town": "Oslo"}}<|return|>')


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("parallel", "count"), [(True, 2), (False, 1)])
def test_parallel_tool_calls(stream, parallel, count):
    client = Client(f"{call('get_weather', OSLO)}{NEXT}{call('get_weather', '{}')}<|call|>")
    message = client.ask(stream, tools=[WEATHER], parallel_tool_calls=parallel)
    assert [made.function.arguments for made in message.tool_calls or ()] == [OSLO, "{}"][:count]
    assert not message.content


def test_the_clients_own_message_goes_back_as_history():
    message = Client(WEATHER_CALL).ask(tools=[WEATHER])
    assert message.tool_calls
    result = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "rain"}
    sent = Client().prompt(messages=[*QUESTION, message, result], tools=[WEATHER])
    ending = tokens(
        f"<|start|>assistant{THOUGHT} to=functions.get_weather<|channel|>commentary "
        f"<|constrain|>json<|message|>{OSLO}<|call|><|start|>functions.get_weather to=assistant"
        "<|channel|>commentary<|message|>rain<|end|><|start|>assistant"
    )
    assert sent[-len(ending) :] == ending


class Trip(BaseModel):
    start: Place
    stops: list[Place]
    end: Place | None
    nights: int | str | None
    pace: Literal["slow"]
    then: "Trip | None"


def described(parameters):
    tool = {"type": "function", "function": {"name": "plan", "parameters": parameters}}
    lines = encoding().decode(Client().prompt(tools=[tool])).splitlines()
    text = " ".join(line.strip() for line in lines if not line.strip().startswith("//"))
    return text.partition("type plan = ")[2].partition(" => any;")[0]


def test_references_and_choices_in_parameters_are_spelt_out():
    assert described(Trip.model_json_schema()) == (
        "(_: { start: { city: string, }, stops: { city: string, }[], "
        "end: { city: string, } | null, nights: | number | string | null , "
        'pace: "slow", then: any | null, })'
    )


def test_references_that_multiply_are_refused():
    def doubling(level):
        below = {"$ref": f"#/$defs/{level + 1}"}
        return {"properties": {"a": below, "b": below}}

    with pytest.raises(AssertionError) as refusal:
        described({"$ref": "#/$defs/0", "$defs": {str(n): doubling(n) for n in range(40)}})
    assert "more than 20,000 parts" in str(refusal.value)
