"""One thinking switch under two names, for DeepSeek V4.1.

SGLang's encoder reads `thinking` from `chat_template_kwargs`, while clients written for vLLM send
`enable_thinking`.
"""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from pydantic import TypeAdapter, ValidationError

if TYPE_CHECKING:
    from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest
    from sglang.srt.managers.tokenizer_manager import TokenizerManager

logger = logging.getLogger(__name__)

SWITCHES = ("thinking", "enable_thinking")  # in order of precedence

# Reads a switch as the API reads its typed fields, so that the string "false" is false.
_BOOLEAN = TypeAdapter(bool)


@cache  # since a server has a handler for each API
def log_thinking_alias(manager: TokenizerManager) -> None:
    logger.info("DeepSeek V4.1: enable_thinking in chat_template_kwargs means thinking.")


def switches_in_body(body: object) -> tuple[str, ...]:
    """The switches that a request body sets. The body is not validated yet."""
    kwargs = body.get("chat_template_kwargs") if isinstance(body, dict) else None
    if not isinstance(kwargs, dict):
        return ()
    return tuple(name for name in SWITCHES if kwargs.get(name) is not None)


def align_thinking_switches(
    request: ChatCompletionRequest, server_defaults: Mapping[str, object]
) -> None:
    """Set both switches to what the request asks for, or else to the server's default.

    If neither says, the request is left alone, so that SGLANG_DEFAULT_THINKING still applies.
    """
    kwargs = request.chat_template_kwargs or {}
    # A switch that the client sent outranks one that its reasoning effort implies.
    names = request._sent_thinking_switches or SWITCHES
    thinking = _choice(kwargs, names, "chat_template_kwargs")
    if thinking is None:
        thinking = _choice(server_defaults, SWITCHES, "--default-chat-template-kwargs")
    if thinking is not None:
        request.chat_template_kwargs = kwargs | dict.fromkeys(SWITCHES, thinking)


def _choice(kwargs: Mapping[str, object], names: Sequence[str], origin: str) -> bool | None:
    choices = [_read(kwargs, name, origin) for name in names if kwargs.get(name) is not None]
    if len(set(choices)) > 1:
        logger.warning(
            "%s has thinking=%s but enable_thinking=%s; thinking is used.", origin, *choices
        )
    return choices[0] if choices else None


def _read(kwargs: Mapping[str, object], name: str, origin: str) -> bool:
    try:
        return _BOOLEAN.validate_python(kwargs[name])
    except ValidationError:
        raise ValueError(
            f"{name} in {origin} must be true or false, not {kwargs[name]!r}."
        ) from None
