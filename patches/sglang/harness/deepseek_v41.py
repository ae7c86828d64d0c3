"""Servers for a DeepSeek V4.1 model and for another one, and the two APIs that reach them."""

import tempfile
from pathlib import Path

from harness.byte_model import DEEPSEEK_V41, LLAMA, write_model
from harness.exchange import Exchange, Script
from harness.server_0_5 import Server

CONTEXT = 65536


def deepseek_server(config: dict | None = None, **server_args) -> Server:
    """V4.1's model type, encoder and parsers, on a tokenizer with one token for each byte."""
    parsers = {"reasoning_parser": "deepseek-v41", "tool_call_parser": "deepseekv41"}
    return Server(_model(DEEPSEEK_V41 | (config or {})), **parsers, **server_args)


def other_server() -> Server:
    return Server(_model(LLAMA))


def _model(config: dict) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="model-", dir=Path.cwd()))  # scratch space in a probe run
    return write_model(folder, config | {"max_position_embeddings": CONTEXT})


def prompt_of(server: Server, exchange: Exchange) -> str:
    return server.tokenizer.decode(list(exchange.requests[0].input_ids))


class Chat:
    limit_field = "max_completion_tokens"

    def ask(self, server: Server, text="Hi", reply="", **fields) -> Exchange:
        body = {"messages": [{"role": "user", "content": text}], **fields}
        return _post(server, "/v1/chat/completions", body, reply)

    def effort(self, level: str) -> dict:
        return {"reasoning_effort": level}

    def reasoning_and_answer(self, exchange: Exchange) -> tuple[str, str]:
        message = exchange.json()["choices"][0]["message"]
        return message["reasoning_content"] or "", message["content"] or ""

    def was_cut_short(self, exchange: Exchange) -> bool:
        return exchange.json()["choices"][0]["finish_reason"] == "length"


class Responses:
    limit_field = "max_output_tokens"

    def ask(self, server: Server, text="Hi", reply="", **fields) -> Exchange:
        return _post(server, "/v1/responses", {"input": text, **fields}, reply)

    def effort(self, level: str) -> dict:
        return {"reasoning": {"effort": level}}

    def reasoning_and_answer(self, exchange: Exchange) -> tuple[str, str]:
        texts = {item["type"]: item["content"][0]["text"] for item in exchange.json()["output"]}
        return texts.get("reasoning", ""), texts.get("message", "")

    def was_cut_short(self, exchange: Exchange) -> bool:
        return exchange.json()["status"] == "incomplete"


APIS = {"chat": Chat(), "responses": Responses()}


def _post(server: Server, path: str, body: dict, reply: str) -> Exchange:
    script = Script(server.tokenizer.encode(reply, add_special_tokens=False))
    body = {"model": server.manager.served_model_name, **body}
    return server.post(path, body, *[script] * body.get("n", 1))
