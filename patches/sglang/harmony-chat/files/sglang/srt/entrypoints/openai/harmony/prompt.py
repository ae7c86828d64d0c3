"""From a chat request to prompt tokens."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import date

from openai_harmony import (
    Author,
    Conversation,
    Message,
    ReasoningEffort,
    Role,
    SystemContent,
    TextContent,
)
from sglang.srt.entrypoints.openai.harmony import opening
from sglang.srt.entrypoints.openai.harmony.instructions import checked_name, developer_message
from sglang.srt.entrypoints.openai.harmony.vocabulary import Control, encode_text, encoding
from sglang.srt.entrypoints.openai.protocol import (
    ChatCompletionMessageGenericParam,
    ChatCompletionMessageParam,
    ChatCompletionRequest,
    ToolChoice,
)

_EFFORTS = {effort.value.lower(): effort for effort in ReasoningEffort}


def render_prompt(request: ChatCompletionRequest) -> list[int]:
    """Raises ValueError, with a message for the client, if the request cannot be rendered."""
    _check_tool_choice(request)
    history, begun_answer = request.messages, ""
    if opening.continues_message(request):
        *history, last = history
        if last.tool_calls:
            raise ValueError("continue_final_message cannot continue a tool call.")
        begun_answer = _text(last)

    instructions = "\n\n".join(filter(None, (_text(m) for m in history if m.role == "system")))
    first = (_system_message(request), developer_message(request, instructions))
    messages = [*filter(None, first), *_history(history)]
    try:
        prompt = encoding().render_conversation_for_completion(
            Conversation.from_messages(messages), Role.ASSISTANT
        )
        prompt = _with_constrain_tokens(prompt)
        return [*prompt, *map(int, opening.opening_tokens(request)), *encode_text(begun_answer)]
    except BaseException as error:
        # The tokenizer panics on a vast run of spaces. A panic is not an Exception, and its class
        # cannot be imported.
        if type(error).__name__ != "PanicException":
            raise
        raise ValueError(f"The messages cannot be tokenized: {error}") from error


def _check_tool_choice(request: ChatCompletionRequest) -> None:
    choice = request.tool_choice
    if isinstance(choice, ToolChoice) and opening.forced_function(request) is None:
        raise ValueError(f"tool_choice names {choice.function.name!r}; tools must hold it once.")
    has_tags = request.response_format and request.response_format.type == "structural_tag"
    if opening.forces_call(request) and (has_tags or opening.forces_answer(request)):
        raise ValueError(
            "A tool_choice that forces a call cannot be combined with a structural tag, regex, "
            "ebnf or continue_final_message."
        )


def _system_message(request: ChatCompletionRequest) -> Message:
    effort = "medium" if request.reasoning_effort is None else request.reasoning_effort
    if not isinstance(effort, str) or effort not in _EFFORTS:
        raise ValueError(f"reasoning_effort must be low, medium or high, not {effort!r}.")
    content = SystemContent(
        reasoning_effort=_EFFORTS[effort], conversation_start_date=date.today().isoformat()
    )
    return Message.from_role_and_content(Role.SYSTEM, content)


def _history(messages: Sequence[ChatCompletionMessageParam]) -> Iterator[Message]:
    answers = [i for i, m in enumerate(messages) if m.role == "assistant" and not m.tool_calls]
    last_answer = max(answers, default=-1)
    called: dict[str | None, str | None] = {}
    for position, message in enumerate(messages):
        if message.role == "tool":
            yield _tool_result(message, called.get(message.tool_call_id) or message.name)
        elif message.role == "assistant" and message.tool_calls:
            called.update((call.id, call.function.name) for call in message.tool_calls)
            # The model expects to see its reasoning again only until it has answered.
            yield from _tool_calls(message, with_reasoning=position > last_answer)
        elif message.role == "assistant":
            answer = Message.from_role_and_contents(Role.ASSISTANT, _parts(message))
            yield answer.with_channel("final")
        elif message.role == "user":
            yield Message.from_role_and_contents(Role.USER, _parts(message))


def _tool_calls(
    message: ChatCompletionMessageGenericParam, with_reasoning: bool
) -> Iterator[Message]:
    if with_reasoning and message.reasoning_content:
        reasoning = Message.from_role_and_content(Role.ASSISTANT, message.reasoning_content)
        yield reasoning.with_channel("analysis")
    if message.content:
        preamble = Message.from_role_and_contents(Role.ASSISTANT, _parts(message))
        yield preamble.with_channel("commentary")
    for call in message.tool_calls or ():
        yield (
            Message.from_role_and_content(Role.ASSISTANT, call.function.arguments or "{}")
            .with_channel("commentary")
            .with_recipient(f"functions.{checked_name(call.function.name)}")
            .with_content_type("json")
        )


def _with_constrain_tokens(prompt: list[int]) -> list[int]:
    """Put `<|constrain|>` into the calls' headers. openai-harmony 0.0.3 would spell it as text."""
    channel, result = [Control.CHANNEL, *encode_text("commentary")], []
    plain, marked = (
        encode_text(" json"),
        [*encode_text(" "), Control.CONSTRAIN, *encode_text("json")],
    )
    for token in prompt:
        if token == Control.MESSAGE and result[-len(channel + plain) :] == channel + plain:
            result[-len(plain) :] = map(int, marked)
        result.append(token)
    return result


def _tool_result(message: ChatCompletionMessageGenericParam, name: str | None) -> Message:
    if name is None:
        raise ValueError(f"No earlier tool call has the tool_call_id {message.tool_call_id!r}.")
    return Message(
        author=Author.new(Role.TOOL, f"functions.{checked_name(name)}"),
        content=list(_parts(message)),
        channel="commentary",
        recipient="assistant",
    )


def _text(message: ChatCompletionMessageParam) -> str:
    return "".join(part.text for part in _parts(message))


def _parts(message: ChatCompletionMessageParam) -> list[TextContent]:
    if not message.content or isinstance(message.content, str):
        return [TextContent(text=message.content or "")]
    for part in message.content:
        if part.type != "text":
            raise ValueError(f"This model takes only text, not {part.type} content.")
    return [TextContent(text=part.text) for part in message.content]
