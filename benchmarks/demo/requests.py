"""What is asked, and which replies are valid.

The model is too small to reason of its own accord, so each prompt shows it a few examples.
"""

import json
from collections.abc import Callable
from typing import NamedTuple

EXAMPLES = ("Paris", "Cairo", "Tokyo")
CITIES = ("Rome", "Oslo", "Lima")
# Of several lengths, since the faults depend on where in a step the reasoning ends.
THOUGHTS = (
    "The city is %s.",
    "%s is the city.",
    "They name %s, so I use that.",
    "It must be %s, as the user has just said.",
)
_SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string", "pattern": "^[A-Za-z ]{1,20}$"}},
    "required": ["city"],
    "additionalProperties": False,
}
_CALL_START, _CALL_END = '<tool_call>{"name": "get_weather", "arguments": ', "}</tool_call>"
_CALL = {
    "type": "tag",
    "begin": _CALL_START,
    "content": {"type": "json_schema", "json_schema": _SCHEMA},
    "end": _CALL_END,
}


class Kind(NamedTuple):
    question: str
    answer: str  # of an example, after its reasoning
    marker: str  # the token at which its reasoning ends
    constraint: dict[str, str]  # the argument of StructuredOutputsParams
    is_valid: Callable[[str], bool]

    def turns(self, thought: str, city: str) -> list[tuple[str, str]]:
        """Each question with its reply. The last has only begun."""
        shown = [
            (self.question % each, (thought + self.answer) % (each, each)) for each in EXAMPLES
        ]
        return [*shown, (self.question % city, "")]


def _is_city(text: str) -> bool:
    try:
        value = json.loads(text)
    except ValueError:
        return False
    return isinstance(value, dict) and list(value) == ["city"] and isinstance(value["city"], str)


def _is_json_answer(reply: str) -> bool:
    return _is_city(reply.partition("</think>")[2])


def _is_offered_call(reply: str) -> bool:
    reasoning, start, rest = reply.partition(_CALL_START)
    is_framed = bool(start) and "<tool_call>" not in reasoning and rest.endswith(_CALL_END)
    return is_framed and _is_city(rest.removesuffix(_CALL_END))


KINDS = {
    "JSON": Kind(
        "I live in %s. Where do I live?",
        '</think>{"city": "%s"}',
        "</think>",
        {"json": json.dumps(_SCHEMA)},
        _is_json_answer,
    ),
    "strict tool calls": Kind(
        "Is it raining in %s?",
        f'{_CALL_START}{{"city": "%s"}}{_CALL_END}',
        "<tool_call>",
        {"structural_tag": json.dumps({"type": "structural_tag", "format": _CALL})},
        _is_offered_call,
    ),
}
