"""Models that are not gpt-oss."""

import sys

import pytest
from harness.byte_model import EOS, LLAMA, write_model
from harness.chat import Choice, choices, post_chat
from harness.exchange import Script
from harness.server_0_4 import MODULES_AT_START, Server

beyond_upstream = pytest.mark.beyond_upstream


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return Server(write_model(tmp_path_factory.mktemp("llama"), LLAMA))


def says(server, text, **options):
    return Script(server.tokenizer.encode(text), **options)


@pytest.mark.parametrize("stream", [False, True])
def test_chat_is_as_before(llama, stream):
    exchange = post_chat(llama, says(llama, "Süß! Yes."), stop="!", stream=stream)
    assert choices(exchange) == [Choice("Süß")]
    (sent,) = exchange.requests
    assert llama.tokenizer.decode(sent.input_ids) == (
        "[thinking= enable_thinking=]What is the answer to it all?"
    )
    assert sent.sampling_params.stop_token_ids is None


def test_use_harmony_is_false(llama):
    assert getattr(llama.app_state.openai_serving_chat, "use_harmony", None) is False


@beyond_upstream
@pytest.mark.parametrize("effort", ["minimal", 3])
def test_any_reasoning_effort_is_still_ignored(llama, effort):
    exchange = post_chat(llama, says(llama, "Yes."), reasoning_effort=effort)
    assert choices(exchange) == [Choice("Yes.")]


@beyond_upstream
def test_openai_harmony_is_not_needed(monkeypatch, tmp_path):
    assert "openai_harmony" not in MODULES_AT_START
    for name in [name for name in sys.modules if name.startswith("sglang.") and "harmony" in name]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "openai_harmony", None)  # importing it now fails
    server = Server(write_model(tmp_path, LLAMA))
    for stream in (False, True):
        assert choices(post_chat(server, says(server, "Yes."), stream=stream)) == [Choice("Yes.")]


@beyond_upstream
@pytest.mark.parametrize("text", ["Hi", "A prompt of more than five tokens"])
def test_output_ids_hold_no_prompt_tokens(llama, text):
    script = says(llama, "x" * 60 + EOS)
    body = {"text": text, "rid": "used twice"}
    for _ in range(2):
        assert llama.post("/generate", body, script).json().get("output_ids") == script.tokens


@beyond_upstream
def test_streamed_output_ids_grow_with_the_text(llama):
    script = says(llama, f"abcde{EOS}", steps=[1, 3, 2])
    events = llama.post("/generate", {"text": "Go on, then", "stream": True}, script).events()
    assert [(event["text"], event.get("output_ids")) for event in events] == [
        ("a", script.tokens[:1]),
        ("abcd", script.tokens[:4]),
        ("abcde", script.tokens),
    ]
