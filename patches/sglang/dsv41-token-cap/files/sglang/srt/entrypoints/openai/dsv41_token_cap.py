"""A default and a ceiling for the length of DeepSeek V4.1's completions.

Without one, a request that names no limit may fill a context of a million tokens.
"""

from __future__ import annotations

import logging
import os
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sglang.srt.entrypoints.openai.protocol import MessageProcessingResult
    from sglang.srt.managers.tokenizer_manager import TokenizerManager

logger = logging.getLogger(__name__)

SETTING = "DSV41_MAX_NEW_TOKENS"
DEFAULT_CAP = 32768

# SGLang's default for `vision_max_n_token`, the most tokens that one image becomes.
_DEFAULT_IMAGE_TOKENS = 1024


@cache  # since a server has a handler for each API
def log_token_cap(manager: TokenizerManager) -> None:
    cap = _cap()
    effect = f"default to {cap} tokens, and are capped there" if cap > 0 else "are not capped"
    logger.info("DeepSeek V4.1: completions %s (%s).", effect, SETTING)


def cap_new_tokens(
    sampling_params: dict[str, Any], prompt: MessageProcessingResult, manager: TokenizerManager
) -> None:
    """Lower `max_new_tokens` to the cap, or fill the cap in where there is no limit."""
    if (cap := _cap()) <= 0:
        return
    requested = sampling_params.get("max_new_tokens")
    if requested is None:
        # A limit that overruns the context gets the request rejected, whereas with no limit
        # the scheduler stops at the end of the context.
        if cap > _room_after(prompt, manager):
            return
    elif requested <= cap:
        return
    sampling_params["max_new_tokens"] = cap
    # A minimum above the maximum would be rejected too.
    if sampling_params.get("min_new_tokens", 0) > cap:
        sampling_params["min_new_tokens"] = cap


def _cap() -> int:
    return _parse_cap(os.environ.get(SETTING, str(DEFAULT_CAP)))


@cache  # so that a bad value is reported once, not for every request
def _parse_cap(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        logger.warning("%s=%r is not a whole number; %d is used.", SETTING, text, DEFAULT_CAP)
        return DEFAULT_CAP


def _room_after(prompt: MessageProcessingResult, manager: TokenizerManager) -> int:
    """How many new tokens are sure to fit. Images are expanded later, so assume their largest."""
    config = manager.model_config
    image_tokens = getattr(config.hf_config, "vision_max_n_token", _DEFAULT_IMAGE_TOKENS)
    used = len(prompt.prompt_ids) + len(prompt.image_data or ()) * image_tokens
    # From 1.0.1 a request is held to what the scheduler has room for, which may be less.
    length = getattr(manager, "max_req_len", None) or config.context_len
    return int(length - manager.num_reserved_tokens - used)
