"""How a request is made to get the kind of reply that it asks for.

Left alone, the model writes its own message headers. A grammar would act on those too, and no
grammar can force a tool call. So the prompt ends with the header, and the model writes the body.
"""

from __future__ import annotations

import json

from sglang.srt.entrypoints.openai.harmony.vocabulary import Control, encode_text
from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest, Function, ToolChoice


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


def forces_answer(request: ChatCompletionRequest) -> bool:
    formatted = request.response_format is not None and request.response_format.type != "text"
    return bool(formatted or request.regex or request.ebnf or continues_message(request))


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


def argument_constraint(request: ChatCompletionRequest) -> tuple[str, str] | None:
    """The sampling parameter that holds a forced, strict function to its schema."""
    function = forced_function(request)
    if function and function.strict and function.parameters:
        return "json_schema", json.dumps(function.parameters)
    return None
