"""A client of /v1/chat/completions that reads whole and streamed responses into one form."""

from dataclasses import dataclass, field

from harness.exchange import BaseServer, Exchange, Script

QUESTION = [{"role": "user", "content": "What is the answer to it all?"}]


@dataclass
class Choice:
    content: str = ""
    reasoning: str = ""
    calls: list[tuple[str, str]] = field(default_factory=list)
    """The name and arguments of each tool call."""
    finish_reason: str | None = "stop"


def post_chat(server: BaseServer, *scripts: Script, **fields) -> Exchange:
    body = {"model": "probe", "messages": QUESTION, **fields}
    return server.post("/v1/chat/completions", body, *scripts)


def choices(exchange: Exchange) -> list[Choice]:
    assert exchange.status == 200, exchange.text
    if exchange.text.startswith("data: "):
        return _streamed_choices(exchange.events())
    return [_whole_choice(choice) for choice in exchange.json()["choices"]]


def stream_steps(exchange: Exchange) -> list[dict]:
    """Each chunk's choice, in the order in which they came."""
    assert exchange.status == 200, exchange.text
    return _steps(exchange.events())


def _steps(events: list[dict]) -> list[dict]:
    assert not [event for event in events if "error" in event]
    return [step for event in events for step in event["choices"]]


def _whole_choice(choice: dict) -> Choice:
    message = choice["message"]
    functions = [call["function"] for call in message["tool_calls"] or ()]
    return Choice(
        message["content"] or "",
        message["reasoning_content"] or "",
        [(function["name"], function["arguments"]) for function in functions],
        choice["finish_reason"],
    )


def _streamed_choices(events: list[dict]) -> list[Choice]:
    by_index: dict[int, Choice] = {}
    for step in _steps(events):
        choice = by_index.setdefault(step["index"], Choice(finish_reason=None))
        assert choice.finish_reason is None, f"a chunk follows the finish reason: {step}"
        choice.content += step["delta"]["content"] or ""
        choice.reasoning += step["delta"]["reasoning_content"] or ""
        for call in step["delta"]["tool_calls"] or ():
            _join_call(choice.calls, call)
        choice.finish_reason = step["finish_reason"]
    return [by_index[index] for index in sorted(by_index)]


def _join_call(calls: list[tuple[str, str]], delta: dict) -> None:
    """Join deltas by their index, as OpenAI's client does."""
    assert delta["index"] in range(len(calls) + 1), delta
    is_new = delta["index"] == len(calls)
    assert bool(delta["id"]) == is_new, f"only a call's first delta has its id: {delta}"
    if is_new:
        calls.append(("", ""))
    name, arguments = calls[delta["index"]]
    function = delta["function"]
    calls[delta["index"]] = (
        name + (function["name"] or ""),
        arguments + (function["arguments"] or ""),
    )
