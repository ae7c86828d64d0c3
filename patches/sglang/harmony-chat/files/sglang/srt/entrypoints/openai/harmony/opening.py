"""How a request is made to get the kind of reply that it asks for.

Left alone, the model writes its own message headers. A grammar would act on those too, and no
grammar can force a tool call. So the prompt ends with the header, and the model writes the body.
"""

from __future__ import annotations

import json

from sglang.srt.entrypoints.openai.harmony.vocabulary import Control, encode_text
from sglang.srt.entrypoints.openai.protocol import (
    ChatCompletionRequest,
    Function,
    StructuralTagResponseFormat,
    ToolChoice,
)


def offered_functions(request: ChatCompletionRequest) -> list[Function]:
    if request.tool_choice == "none":
        return []
    return [tool.function for tool in request.tools or ()]


def forces_call(request: ChatCompletionRequest) -> bool:
    return request.tool_choice == "required" or isinstance(request.tool_choice, ToolChoice)


def forced_function(request: ChatCompletionRequest) -> Function | None:
    """The function that must be called, if the request leaves only one."""
    functions = offered_functions(request) if forces_call(request) else []
    if isinstance(choice := request.tool_choice, ToolChoice):
        functions = [function for function in functions if function.name == choice.function.name]
    return functions[0] if len(functions) == 1 else None


def continues_message(request: ChatCompletionRequest) -> bool:
    return request.continue_final_message and request.messages[-1].role == "assistant"


def answer_schema(request: ChatCompletionRequest) -> dict[str, object] | None:
    """Raises ValueError, with a message for the client, if the format lacks the one it needs."""
    kind = request.response_format and request.response_format.type
    if kind != "json_schema":
        return {"type": "object"} if kind == "json_object" else None
    if (named := request.response_format.json_schema) is None or named.schema_ is None:
        raise ValueError("A response_format of type json_schema needs json_schema.schema.")
    return named.schema_


def forces_answer(request: ChatCompletionRequest) -> bool:
    """Where tools are on offer, a format leaves the model free to call one."""
    formatted = request.response_format is not None and request.response_format.type != "text"
    is_forced = request.regex or request.ebnf or continues_message(request)
    return bool(is_forced or (formatted and not offered_functions(request)))


def opening_tokens(request: ChatCompletionRequest) -> list[int]:
    """The start of the reply's first header, which the prompt already holds."""
    if function := forced_function(request):
        return [
            Control.CHANNEL,
            *encode_text(f"commentary to=functions.{function.name} "),
            Control.CONSTRAIN,
            *encode_text("json"),
            Control.MESSAGE,
        ]
    if forces_call(request):
        # The dot is left to the model, as it shares a token with the start of the name.
        return [Control.CHANNEL, *encode_text("commentary to=functions")]
    if forces_answer(request):
        return [Control.CHANNEL, *encode_text("final"), Control.MESSAGE]
    return []


def constraint(request: ChatCompletionRequest) -> tuple[str, object] | None:
    """The sampling parameter for a reply that may be a call. It replaces the `response_format`."""
    function, schema = forced_function(request), answer_schema(request)
    if function and function.strict and function.parameters:
        return "json_schema", json.dumps(function.parameters)
    if schema is None or forces_call(request) or forces_answer(request):
        return None
    # The grammar waits until the model opens the final channel.
    answer = {"begin": "<|channel|>final<|message|>", "schema": schema, "end": ""}
    return "structural_tag", StructuralTagResponseFormat(
        type="structural_tag", structures=[answer], triggers=["<|channel|>final"]
    )
