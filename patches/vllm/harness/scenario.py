"""One structured request, and what the scripted model says to it."""

import json
from dataclasses import dataclass
from itertools import product

PARSERS = ("glm45", "deepseek_r1")  # the first reads the whole text, the second each step's tokens
SCHEDULERS = ("sync", "async")
BACKENDS = ("xgrammar", "guidance")
GRAMMARS = ("json", "regex", "structural_tag")
DRAFTS_PER_STEP = 4
PROMPT, THOUGHT = "Give me an object.", " so"

_OBJECT = '{"a": 1}'
_SCHEMA = {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}


@dataclass(frozen=True)
class Scenario:
    """The model reasons, says `</think>`, and answers. With `opener`, it goes straight to a call.

    The first token comes with the prompt. So if every draft is good, 1 to 4 reasoning tokens put
    the marker at that draft of the second step, and 5 make it the bonus token.
    """

    grammar: str
    reasoning_tokens: int
    good_drafts: int = DRAFTS_PER_STEP  # in each step; the rest are wrong
    prose: bool = False  # the model says "Here" before and after its answer, if the mask lets it
    wrong_draft: str = " banana"
    start: str = "<think>"  # the end of the prompt
    opener: str = ""

    @property
    def reasoning(self):
        return THOUGHT * self.reasoning_tokens + ("" if self.opener else "</think>")

    @property
    def answer(self):
        is_call = self.grammar in ("structural_tag", "tool_call")
        return f"{self._opener}{_OBJECT}</tool_call>" if is_call else _OBJECT

    def constraint(self, backend, token_id):
        """The argument of StructuredOutputsParams. `token_id` gives that of a token's text."""
        if self.grammar == "json":
            return {"json": json.dumps(_SCHEMA)}
        if self.grammar in ("regex", "any_text"):
            return {"regex": r'\{"a": [0-9]\}' if self.grammar == "regex" else "[ -~]{10}"}
        if backend == "guidance":  # Its structural tags cannot require a call.
            first, last = (f"<[{token_id(text)}]>" for text in (self._opener, "</tool_call>"))
            return {"grammar": f"start: {first} body {last}\nbody: %json {json.dumps(_SCHEMA)}"}
        content = {"type": "json_schema", "json_schema": _SCHEMA}
        tag = {"type": "tag", "begin": self._opener, "content": content, "end": "</tool_call>"}
        return {"structural_tag": json.dumps({"type": "structural_tag", "format": tag})}

    @property
    def _opener(self):
        return self.opener or "<tool_call>"


def sweep():
    """Every grammar, place of the marker and number of good drafts, with and without prose."""
    axes = GRAMMARS, range(DRAFTS_PER_STEP + 2), range(DRAFTS_PER_STEP + 1), (False, True)
    return [Scenario(*values) for values in product(*axes)]
