"""Harmony's tokens."""

from __future__ import annotations

from enum import IntEnum
from functools import cache

from openai_harmony import (
    HarmonyEncoding,
    HarmonyEncodingName,
    HarmonyError,
    load_harmony_encoding,
)


class Control(IntEnum):
    """The tokens that give a conversation its structure."""

    RETURN = 200002
    CONSTRAIN = 200003
    CHANNEL = 200005
    START = 200006
    END = 200007
    MESSAGE = 200008
    CALL = 200012


TURN_ENDS = frozenset({Control.RETURN, Control.CALL})
MESSAGE_ENDS = TURN_ENDS | {Control.END}


@cache
def encoding() -> HarmonyEncoding:
    return load_harmony_encoding(HarmonyEncodingName.HARMONY_GPT_OSS)


def encode_text(text: str) -> list[int]:
    """Tokenize text as text, even where it spells a control token."""
    return encoding().encode(text, disallowed_special=())


@cache
def text_bytes(token: int) -> bytes:
    """A token's text, which may be part of a character. Special and unknown tokens have none."""
    if encoding().is_special_token(token):
        return b""
    try:
        text = encoding().decode([token], errors="surrogateescape")
    except HarmonyError:
        return b""
    return text.encode(errors="surrogateescape")
