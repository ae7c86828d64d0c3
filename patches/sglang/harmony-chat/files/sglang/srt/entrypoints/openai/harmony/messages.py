"""Finds the messages in a model's tokens.

Harmony's own parser raises on a token that is out of place. A model may write anything, and its
client still needs a response, so this one accepts every sequence.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass

from sglang.srt.entrypoints.openai.harmony.vocabulary import MESSAGE_ENDS, Control, text_bytes

_MARKS: dict[int, bytes] = {
    Control.START: b"<|start|>",
    Control.CHANNEL: b"<|channel|>",
    Control.CONSTRAIN: b"<|constrain|>",
}
_ANY_MARK = re.compile("|".join(re.escape(mark.decode()) for mark in _MARKS.values()))
_AUTHOR = re.compile(r"<\|start\|>\s*([\w.-]*)")
_CHANNEL = re.compile(r"<\|channel\|>\s*(\w*)")
_RECIPIENT = re.compile(r"\bto=([^\s<]*)")
_CONTENT_TYPE = re.compile(r"<\|constrain\|>\s*\w*")
_FIELDS = "|".join(field.pattern for field in (_AUTHOR, _CHANNEL, _RECIPIENT, _CONTENT_TYPE))
_LEADING_FIELDS = re.compile(rf"(?:\s*(?:{_FIELDS})\s*)+")


@dataclass(frozen=True)
class Header:
    author: str
    channel: str | None
    recipient: str | None

    @classmethod
    def parse(cls, text: str) -> Header:
        author, channel, recipient = (
            (field.findall(text) or [None])[-1] for field in (_AUTHOR, _CHANNEL, _RECIPIENT)
        )
        return cls(author or "assistant", channel or None, recipient or None)


class MessageParser:
    """Yields each message's header, and then its text piece by piece."""

    def __init__(self) -> None:
        self._header = bytearray()
        self._in_body = False
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def feed(self, token: int) -> Iterator[Header | str]:
        # A new header also ends a message that lacks its end token.
        if token in MESSAGE_ENDS or token == Control.START:
            yield from self._end_message()
        elif token == Control.CHANNEL and self._in_body:
            yield from self._end_body()

        if self._in_body:
            yield self._decoder.decode(text_bytes(token))
        elif token == Control.MESSAGE:
            self._in_body = True
            yield Header.parse(self._take_header())
        else:
            self._header += _MARKS.get(token) or text_bytes(token)

    def finish(self) -> Iterator[Header | str]:
        """The tokens are over. If they broke off in a header, that is no text for the client."""
        text = self._header.decode(errors="replace")
        if not _LEADING_FIELDS.match(text) and not " to=".startswith(text):
            yield from self._end_message()
        elif self._in_body:
            yield from self._end_body()

    def _end_message(self) -> Iterator[Header | str]:
        if self._in_body:
            yield from self._end_body()
            return
        # No token marked the body's start, so it lies between the header's fields and any others.
        text = self._take_header()
        fields = found.group() if (found := _LEADING_FIELDS.match(text)) else ""
        if body := _ANY_MARK.split(text[len(fields) :])[0]:
            yield Header.parse(fields)
            yield body

    def _end_body(self) -> Iterator[str]:
        self._in_body = False
        yield self._decoder.decode(b"", final=True)

    def _take_header(self) -> str:
        text = self._header.decode(errors="replace")
        self._header.clear()
        return text
