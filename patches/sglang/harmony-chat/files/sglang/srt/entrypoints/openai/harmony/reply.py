"""One choice of a response, read from the model's tokens.

Whole and streamed responses are both read here, a token at a time, so they cannot disagree.
"""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import groupby
from typing import Any

from sglang.srt.entrypoints.openai.harmony.messages import Header, MessageParser
from sglang.srt.entrypoints.openai.harmony.opening import offered_functions, opening_tokens
from sglang.srt.entrypoints.openai.harmony.stops import StopTrimmer, stop_strings
from sglang.srt.entrypoints.openai.harmony.vocabulary import MESSAGE_ENDS, TURN_ENDS
from sglang.srt.entrypoints.openai.protocol import (
    ChatCompletionRequest,
    ChatMessage,
    DeltaMessage,
    FunctionResponse,
    ToolCall,
)


class _Kind(Enum):
    REASONING = auto()
    CONTENT = auto()
    CALL = auto()
    FOREIGN = auto()  # the model spoke as the user or as a tool, or made a call too many


@dataclass(eq=False)
class _Part:
    """What one message adds to the reply."""

    kind: _Kind
    call: ToolCall | None = None
    separator: str = ""
    pieces: list[str] = field(default_factory=list)
    announced: bool = False


class Reply:
    def __init__(self, request: ChatCompletionRequest) -> None:
        self._trims = not request.no_stop_trim
        self._trimmer = StopTrimmer(stop_strings(request) if self._trims else [])
        self._may_call = bool(offered_functions(request))
        self._may_call_again = request.parallel_tool_calls is not False
        self._parser = MessageParser()
        self._opening = opening_tokens(request)
        self._parts: list[_Part] = []
        self._tokens_read = 0
        self._turn_ended = False
        self._finish: Mapping[str, Any] | None = None

    def read(self, output: Mapping[str, Any]) -> list[DeltaMessage]:
        """Take an output of the tokenizer manager, and return what is new in it.

        It holds all the tokens so far, or with --stream-output, all that are new.
        """
        self._finish = output["meta_info"]["finish_reason"]
        count = output["meta_info"].get("completion_tokens", 0) - self._tokens_read
        tokens = output.get("output_ids", [])[-count:] if count > 0 else []
        self._tokens_read += len(tokens)
        if tokens:
            self._turn_ended = tokens[-1] in TURN_ENDS
            if self._trims and tokens[-1] == self.matched_stop and tokens[-1] not in MESSAGE_ENDS:
                tokens.pop()  # one of the request's own stop_token_ids
        tokens, self._opening = self._opening + tokens, []
        return [
            self._delta(part, "".join(text for _, text in additions))
            for part, additions in groupby(self._additions(tokens), key=lambda pair: pair[0])
            if part.kind is not _Kind.FOREIGN
        ]

    @property
    def finish_reason(self) -> str | None:
        if self._finish is None:
            return None
        if self._trimmer.matched is not None:
            return "stop"
        # The scheduler reports "length" even if the last token that it allowed ended the turn.
        complete = self._turn_ended or isinstance(self._finish.get("matched"), int)
        return "tool_calls" if complete and self._of(_Kind.CALL) else self._finish["type"]

    @property
    def matched_stop(self) -> int | str | None:
        if self._finish is None:
            return None
        return self._trimmer.matched or self._finish.get("matched")

    def message(self) -> ChatMessage:
        calls = [
            ToolCall(
                id=part.call.id,
                function=FunctionResponse(name=part.call.function.name, arguments=_text([part])),
            )
            for part in self._parts
            if part.call
        ]
        return ChatMessage(
            role="assistant",
            content=_text(self._of(_Kind.CONTENT)),
            reasoning_content=_text(self._of(_Kind.REASONING)),
            tool_calls=calls or None,
        )

    def _of(self, kind: _Kind) -> list[_Part]:
        return [part for part in self._parts if part.kind is kind]

    def _additions(self, tokens: Iterable[int]) -> Iterator[tuple[_Part, str]]:
        for token in tokens:
            yield from self._route(self._parser.feed(token))
        if self._finish is not None:
            yield from self._route(self._parser.finish())
            yield from self._add(self._trimmer.flush())

    def _route(self, events: Iterable[Header | str]) -> Iterator[tuple[_Part, str]]:
        for event in events:
            if isinstance(event, str):
                yield from self._add(self._trimmer.push(event))
            elif self._trimmer.matched is None:
                yield from self._add(self._trimmer.flush())
                part = self._new_part(event)
                self._parts.append(part)
                if part.call:
                    yield part, ""  # a call is news before it has any arguments

    def _add(self, text: str) -> Iterator[tuple[_Part, str]]:
        if text:
            part = self._parts[-1]
            part.pieces.append(text if part.pieces else part.separator + text)
            yield part, part.pieces[-1]

    def _new_part(self, header: Header) -> _Part:
        namespace, _, name = (header.recipient or "").partition(".")
        if not header.author.startswith("assistant"):
            return _Part(_Kind.FOREIGN)
        if self._may_call and namespace == "functions" and name:
            if self._of(_Kind.CALL) and not self._may_call_again:
                return _Part(_Kind.FOREIGN)
            call = ToolCall(
                id=f"call_{uuid.uuid4().hex[:24]}",
                index=len(self._of(_Kind.CALL)),
                function=FunctionResponse(name=name),
            )
            return _Part(_Kind.CALL, call)
        # Commentary to nobody is meant for the user. To a tool that is not on offer, it is not.
        for_user = header.channel == "final" or (
            header.channel in ("commentary", None) and header.recipient is None
        )
        kind = _Kind.CONTENT if for_user else _Kind.REASONING
        follows_text = any(part.pieces for part in self._of(kind))
        return _Part(kind, separator="\n" if follows_text else "")

    @staticmethod
    def _delta(part: _Part, text: str) -> DeltaMessage:
        if part.call is None:
            is_content = part.kind is _Kind.CONTENT
            return (
                DeltaMessage(content=text) if is_content else DeltaMessage(reasoning_content=text)
            )
        # Clients join every string of a call's deltas, so the id and name are sent once.
        first, part.announced = not part.announced, True
        call = ToolCall(
            id=part.call.id if first else None,
            index=part.call.index,
            function=FunctionResponse(
                name=part.call.function.name if first else None, arguments=text
            ),
        )
        return DeltaMessage(tool_calls=[call])


def _text(parts: list[_Part]) -> str | None:
    return "".join(piece for part in parts for piece in part.pieces) if parts else None
