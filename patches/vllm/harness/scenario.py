"""One structured request, and what the scripted model says to it."""

import json
from dataclasses import dataclass
from itertools import product

PARSERS = ("glm45", "deepseek_r1")  # the first reads the whole text, the second each step's tokens
SCHEDULERS = ("sync", "async")
DRAFTS_PER_STEP = 4

_OBJECT = '{"a": 1}'
_SCHEMA = {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}
_TAG = {
    "type": "tag",
    "begin": "<tool_call>",
    "content": {"type": "json_schema", "json_schema": _SCHEMA},
    "end": "</tool_call>",
}
# Keyed by the argument of StructuredOutputsParams.
GRAMMARS = {
    "json": json.dumps(_SCHEMA),
    "regex": r'\{"a": [0-9]\}',
    "structural_tag": json.dumps({"type": "structural_tag", "format": _TAG}),
}


@dataclass(frozen=True)
class Scenario:
    """The model reasons, says `</think>`, and answers.

    The first token comes with the prompt. So if every draft is good, 1 to 4 reasoning tokens put
    the marker at that draft of the second step, and 5 make it the bonus token.
    """

    grammar: str
    reasoning_tokens: int
    good_drafts: int = DRAFTS_PER_STEP  # in each step; the rest are wrong
    prose: bool = False  # the model says "Here" before and after its answer, if the mask lets it

    @property
    def answer(self):
        return f"<tool_call>{_OBJECT}</tool_call>" if self.grammar == "structural_tag" else _OBJECT


def sweep():
    """Every grammar, place of the marker and number of good drafts, with and without prose."""
    axes = GRAMMARS, range(DRAFTS_PER_STEP + 2), range(DRAFTS_PER_STEP + 1), (False, True)
    return [Scenario(*values) for values in product(*axes)]
