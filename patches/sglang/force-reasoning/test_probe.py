"""A reply that starts inside <think> is split at </think>, though it has no opening tag."""

from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import pytest
from harness.byte_model import LLAMA, write_model
from harness.chat import QUESTION, Choice, choices, post_chat
from harness.exchange import Script
from harness.server_0_4 import Server

beyond_upstream = pytest.mark.beyond_upstream
both_ways = pytest.mark.parametrize("stream", [False, True])

UNOPENED = "Hm.</think>Yes."
SPLIT = Choice("Yes.", "Hm.")
CHATML = (
    "{% for message in messages %}"
    "<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n"
    "{% endfor %}"
    "{{ '<|im_start|>assistant\\n' }}"
)
THINKING = CHATML.replace("assistant\\n", "assistant\\n<think>\\n")
NOT_THINKING = CHATML.replace("assistant\\n", "assistant\\n<think>\\n\\n</think>\\n\\n")


@cache
def serve(template=CHATML, reasoning_parser="qwen3", **server_args):
    model = write_model(Path(mkdtemp(dir=Path.cwd())), LLAMA, template)
    return Server(model, reasoning_parser=reasoning_parser, **server_args)


def ask(server, output, enable_thinking=None, **fields):
    """Return the prompt and the choice."""
    if enable_thinking is not None:
        fields["chat_template_kwargs"] = {"enable_thinking": enable_thinking}
    exchange = post_chat(server, Script(server.tokenizer.encode(output)), **fields)
    (choice,) = choices(exchange)
    return server.tokenizer.decode(exchange.requests[0].input_ids), choice


@both_ways
@pytest.mark.parametrize("parser", ["qwen3", "glm45"])
def test_enable_thinking_starts_the_reply_in_reasoning(parser, stream):
    server = serve(reasoning_parser=parser)
    assert ask(server, UNOPENED, True, stream=stream)[1] == SPLIT


@both_ways
@pytest.mark.parametrize("enable_thinking", [None, False])
def test_thinking_is_off_unless_asked_for(enable_thinking, stream):
    prompt, choice = ask(serve(chat_template="chatml"), "Yes.", enable_thinking, stream=stream)
    assert prompt.endswith("<|im_start|>assistant\n")
    assert choice == Choice("Yes.")


@both_ways
@pytest.mark.parametrize("enable_thinking", [None, False, True])
def test_the_model_may_still_open_the_block_itself(enable_thinking, stream):
    assert ask(serve(), f"<think>{UNOPENED}", enable_thinking, stream=stream)[1] == SPLIT


@both_ways
@pytest.mark.parametrize("enable_thinking", [True, "true", 1])
def test_enable_thinking_opens_the_block_in_a_conversation_template(enable_thinking, stream):
    prompt, choice = ask(serve(chat_template="chatml"), UNOPENED, enable_thinking, stream=stream)
    assert prompt.endswith("<|im_start|>assistant\n<think>")
    assert choice == SPLIT


def test_a_jinja_template_is_left_to_open_the_block():
    assert ask(serve(), UNOPENED, True)[0].endswith("<|im_start|>assistant\n")


@beyond_upstream
def test_no_block_is_opened_in_a_continued_message():
    messages = [*QUESTION, {"role": "assistant", "content": "It is"}]
    server = serve(chat_template="chatml")
    prompt, choice = ask(server, " 42.", True, messages=messages, continue_final_message=True)
    assert "<|im_start|>assistant\nIt is" in prompt
    assert "<think>" not in prompt
    assert choice == Choice(" 42.")


@both_ways
@pytest.mark.parametrize("parser", ["deepseek-r1", "qwen3-thinking", "step3"])
def test_parsers_that_always_reason_still_do(parser, stream):
    assert ask(serve(reasoning_parser=parser), UNOPENED, False, stream=stream)[1] == SPLIT


@both_ways
def test_a_parser_with_other_tags_is_not_forced(stream):
    assert ask(serve(reasoning_parser="kimi"), "Yes.", True, stream=stream)[1] == Choice("Yes.")


def test_reasoning_stays_in_the_content_if_the_request_says_so():
    assert ask(serve(), UNOPENED, True, separate_reasoning=False)[1] == Choice(UNOPENED)


@beyond_upstream
@both_ways
@pytest.mark.parametrize("enable_thinking", [None, False])
def test_the_models_template_opens_the_block(enable_thinking, stream):
    prompt, choice = ask(serve(THINKING), UNOPENED, enable_thinking, stream=stream)
    assert prompt.endswith("<think>\n")
    assert choice == SPLIT


@beyond_upstream
def test_a_template_file_opens_the_block(tmp_path):
    template = tmp_path / "thinking.jinja"
    template.write_text(THINKING)
    assert ask(serve(chat_template=str(template)), UNOPENED)[1] == SPLIT


@beyond_upstream
def test_of_several_templates_the_default_decides():
    templates = [{"name": "default", "template": THINKING}, {"name": "rag", "template": CHATML}]
    assert ask(serve.__wrapped__(templates), UNOPENED)[1] == SPLIT


def test_a_template_that_closes_the_block_forces_nothing():
    assert ask(serve(NOT_THINKING), "Yes.")[1] == Choice("Yes.")


@beyond_upstream
def test_a_template_that_is_not_in_use_forces_nothing():
    assert ask(serve(THINKING, chat_template="chatml"), "Yes.")[1] == Choice("Yes.")


@beyond_upstream
def test_false_as_text_is_false():
    prompt, choice = ask(serve(chat_template="chatml"), "Yes.", "false")
    assert not prompt.endswith("<think>")
    assert choice == Choice("Yes.")
