"""What the harmony probes share: one gpt-oss server, and its output written as text."""

from functools import cache

from harness.chat import Choice, choices, post_chat
from harness.exchange import Exchange, Script
from harness.gpt_oss import encoding, gpt_oss_model, tokens
from harness.server_0_4 import Server

NEXT = "<|end|><|start|>assistant"
ANALYSIS = "<|channel|>analysis<|message|>"
FINAL = "<|channel|>final<|message|>"
THOUGHT = f"{ANALYSIS}Let me think.{NEXT}"
ANSWER = f"{THOUGHT}{FINAL}The answer is forty two, friend.<|return|>"
ANSWERED = Choice("The answer is forty two, friend.", "Let me think.")
RETURN_TOKEN, CALL_TOKEN = 200002, 200012

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {
    "type": "function",
    "function": {"name": "get_weather", "description": "Look outside", "parameters": CITY},
}
CLOCK = {"type": "function", "function": {"name": "clock.now"}}
TOOLS = [WEATHER, CLOCK]


def call(name: str, arguments: str) -> str:
    """A tool call, without its end token."""
    return f"<|channel|>commentary to=functions.{name} <|constrain|>json<|message|>{arguments}"


@cache
def server() -> Server:
    return Server(gpt_oss_model(), enable_return_hidden_states=True)


def post(*outputs: str | Script, **fields) -> Exchange:
    scripts = [Script(tokens(output)) if isinstance(output, str) else output for output in outputs]
    return post_chat(server(), *scripts, **fields)


def ask(output: str | Script, **fields) -> Choice:
    found = choices(post(output, **fields))
    assert len(found) == 1
    return found[0]


def scheduled(**fields):
    """The request as it reaches the scheduler."""
    exchange = post(ANSWER, **fields)
    assert exchange.requests, exchange.text
    return exchange.requests[0]


def prompt(**fields) -> str:
    return encoding().decode(scheduled(**fields).input_ids)
