"""The developer message: instructions, tools, and the format of the answer."""

from __future__ import annotations

import json
import re

from openai_harmony import DeveloperContent, Message, Role, TextContent, ToolDescription
from sglang.srt.entrypoints.openai.harmony.opening import answer_schema, offered_functions
from sglang.srt.entrypoints.openai.harmony.parameters import plain_parameters
from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest, Function

_FUNCTION_NAME = re.compile(r"[^\s<]+")  # a space or a control token ends it in a header


def developer_message(request: ChatCompletionRequest, instructions: str) -> Message | None:
    response_format = _response_format(request)
    if functions := offered_functions(request):
        content = DeveloperContent.new().with_function_tools(list(map(_describe, functions)))
        parts = [content.with_instructions(instructions) if instructions else content]
        parts += [TextContent(text=f"\n\n{response_format}")] if response_format else []
        return Message.from_role_and_contents(Role.DEVELOPER, parts)
    # As one text, since the end of the instructions may share a token with the blank line.
    sections = (instructions and f"# Instructions\n\n{instructions}", response_format)
    text = "\n\n".join(filter(None, sections))
    return Message.from_role_and_content(Role.DEVELOPER, text) if text else None


def checked_name(name: str | None) -> str:
    if name is None or not _FUNCTION_NAME.fullmatch(name):
        raise ValueError(f"A function needs a name without spaces or '<', not {name!r}.")
    return name


def _describe(function: Function) -> ToolDescription:
    name, parameters = checked_name(function.name), function.parameters
    if parameters is not None and not isinstance(parameters, dict):
        raise ValueError(f"The parameters of {name!r} must be a JSON Schema object.")
    plain = parameters and plain_parameters(parameters)
    return ToolDescription.new(name, function.description or "", plain)


def _response_format(request: ChatCompletionRequest) -> str:
    """openai-harmony has no renderer for this section of the format guide."""
    if (schema := answer_schema(request)) is None:
        return ""
    named = request.response_format.json_schema
    description = (named and named.description) or ""
    lines = [f"// {line}" for line in description.splitlines()]
    lines.append(json.dumps(schema, separators=(",", ":"), ensure_ascii=False))
    title = named.name if named else "json_object"
    return f"# Response Formats\n\n## {title}\n\n" + "\n".join(lines)
