"""Which of a release's reasoning parsers can end on a token of the answer."""

from contextlib import suppress
from itertools import product

from transformers import AutoTokenizer
from vllm.reasoning import ReasoningParserManager

from harness.model import CALL_STARTS, REASONING_MARKERS, encode, model_path
from harness.scenario import PROMPT, THOUGHT


def parsers_ended_by_a_call():
    """By name, one for each class: the tokens that start its reasoning and its tool calls."""
    tokenizer, found = AutoTokenizer.from_pretrained(model_path()), {}
    for name in sorted(ReasoningParserManager.list_registered(), key=lambda name: name != "qwen3"):
        # A parser refuses a tokenizer that lacks its tokens, or is not of its model's own class.
        with suppress(RuntimeError, ValueError, ImportError, KeyError, AssertionError):
            kind = ReasoningParserManager.get_reasoning_parser(name)
            for start, opener in product(REASONING_MARKERS, CALL_STARTS):
                if _is_ended_by(opener, start, kind(tokenizer=tokenizer)):
                    found.setdefault(kind, (name, {"start": start, "opener": opener}))
                    break
    return dict(found.values())


def _is_ended_by(opener, start, parser):
    prompt, thought, call = encode(PROMPT + start), encode(THOUGHT), encode(opener)
    return (
        not parser.is_reasoning_end(prompt)
        and not parser.is_reasoning_end_streaming(prompt + thought, thought)
        and parser.is_reasoning_end_streaming(prompt + thought + call, call)
    )
