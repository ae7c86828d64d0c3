"""The steps of `OpenAIServingChat` that differ for harmony."""

from __future__ import annotations

import time
from collections.abc import AsyncIterator, Iterator, Mapping
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from fastapi import HTTPException, Request
from sglang.srt.entrypoints.openai.harmony.opening import answer_schema, constraint, forces_answer
from sglang.srt.entrypoints.openai.harmony.prompt import render_prompt
from sglang.srt.entrypoints.openai.harmony.reply import Reply
from sglang.srt.entrypoints.openai.harmony.stops import stop_strings
from sglang.srt.entrypoints.openai.harmony.vocabulary import encoding
from sglang.srt.entrypoints.openai.protocol import (
    ChatCompletionRequest,
    ChatCompletionResponse,
    ChatCompletionResponseChoice,
    ChatCompletionResponseStreamChoice,
    ChatCompletionStreamResponse,
    ChoiceLogprobs,
    DeltaMessage,
    MessageProcessingResult,
    UsageInfo,
)
from sglang.srt.entrypoints.openai.usage_processor import UsageProcessor
from sglang.srt.entrypoints.openai.utils import (
    process_hidden_states_from_ret,
    to_openai_style_logprobs,
)

if TYPE_CHECKING:
    from sglang.srt.entrypoints.openai.serving_chat import OpenAIServingChat
    from sglang.srt.managers.io_struct import GenerateReqInput

Output = Mapping[str, Any]
"""What the tokenizer manager has for one choice so far."""


class HarmonyChat:
    def __init__(self, chat: OpenAIServingChat) -> None:
        self._chat = chat
        self._manager = chat.tokenizer_manager
        # Loading the vocabulary here makes a missing one stop the server, not each request.
        self._stop_tokens = encoding().stop_tokens_for_assistant_actions()

    def process_messages(self, request: ChatCompletionRequest) -> MessageProcessingResult:
        """Render the prompt, and give the request harmony's stop tokens and constraint."""
        if self._manager.tokenizer is None:
            raise HTTPException(HTTPStatus.BAD_REQUEST.value, "Chat needs the server's tokenizer.")
        try:
            prompt_ids = render_prompt(request)
        except ValueError as error:
            raise HTTPException(HTTPStatus.BAD_REQUEST.value, str(error)) from error
        request.stop_token_ids = [*(request.stop_token_ids or ()), *self._stop_tokens]
        tool_call_constraint = constraint(request)
        if answer_schema(request) is not None and not forces_answer(request):
            request.response_format = None  # or it would act on the headers and on a call too
        return MessageProcessingResult(
            prompt="",
            prompt_ids=prompt_ids,
            image_data=None,
            audio_data=None,
            video_data=None,
            modalities=[],
            stop=stop_strings(request),
            tool_call_constraint=tool_call_constraint,
        )

    def build_response(
        self, request: ChatCompletionRequest, outputs: list[Output], created: int
    ) -> ChatCompletionResponse:
        choices = []
        for index, output in enumerate(outputs):
            reply = Reply(request)
            reply.read(output)
            choices.append(
                ChatCompletionResponseChoice(
                    index=index,
                    message=reply.message(),
                    logprobs=self._logprobs(output) if request.logprobs else None,
                    finish_reason=reply.finish_reason,
                    matched_stop=reply.matched_stop,
                    hidden_states=process_hidden_states_from_ret(output, request),
                )
            )
        return ChatCompletionResponse(
            id=outputs[0]["meta_info"]["id"],
            created=created,
            model=request.model,
            choices=choices,
            usage=self._usage(request, outputs),
        )

    async def stream(
        self, generation: GenerateReqInput, request: ChatCompletionRequest, raw_request: Request
    ) -> AsyncIterator[str]:
        """Yield the response as server-sent events."""
        try:
            async for chunk in self._chunks(generation, request, raw_request):
                yield f"data: {chunk.model_dump_json()}\n\n"
        except ValueError as error:
            yield f"data: {self._chat.create_streaming_error_response(str(error))}\n\n"
        except HTTPException as error:  # the scheduler's queue is full
            status = int(error.status_code)
            event = self._chat.create_streaming_error_response(error.detail, str(status), status)
            yield f"data: {event}\n\n"
        yield "data: [DONE]\n\n"

    async def _chunks(
        self, generation: GenerateReqInput, request: ChatCompletionRequest, raw_request: Request
    ) -> AsyncIterator[ChatCompletionStreamResponse]:
        replies: dict[int, Reply] = {}
        latest: dict[int, Output] = {}
        envelope: dict[str, Any] = {"model": request.model, "created": int(time.time())}
        async for output in self._manager.generate_request(generation, raw_request):
            envelope.setdefault("id", output["meta_info"]["id"])
            index = output.get("index", 0)
            if index not in replies:
                replies[index] = Reply(request)
            for step in self._steps(request, replies[index], output, latest.get(index)):
                choice = ChatCompletionResponseStreamChoice(index=index, **step)
                yield ChatCompletionStreamResponse(choices=[choice], **envelope)
            latest[index] = output
        if request.stream_options and request.stream_options.include_usage:
            usage = self._usage(request, [latest[index] for index in sorted(latest)])
            yield ChatCompletionStreamResponse(choices=[], usage=usage, **envelope)

    def _steps(
        self, request: ChatCompletionRequest, reply: Reply, output: Output, previous: Output | None
    ) -> Iterator[dict[str, Any]]:
        """The fields of each chunk that one output adds to its choice."""
        if previous is None:
            yield {"delta": DeltaMessage(role="assistant", content="")}
        deltas = reply.read(output)
        if request.logprobs:
            # Every token has its logprob, even one that adds no text.
            sent = previous["meta_info"]["completion_tokens"] if previous else 0
            first = deltas.pop(0) if deltas else DeltaMessage()
            yield {"delta": first, "logprobs": self._logprobs(output, sent)}
        for delta in deltas:
            yield {"delta": delta}
        if reply.finish_reason:
            yield {
                "delta": DeltaMessage(),
                "finish_reason": reply.finish_reason,
                "matched_stop": reply.matched_stop,
            }
            if hidden_states := process_hidden_states_from_ret(output, request):
                yield {"delta": DeltaMessage(hidden_states=hidden_states)}

    def _logprobs(self, output: Output, start: int = 0) -> ChoiceLogprobs:
        meta = output["meta_info"]
        logprobs = to_openai_style_logprobs(
            output_token_logprobs=meta.get("output_token_logprobs", [])[start:],
            output_top_logprobs=meta.get("output_top_logprobs", [])[start:],
        )
        tokens = self._chat._process_logprobs_tokens(logprobs, use_token_index=True)
        return ChoiceLogprobs(content=tokens)

    def _usage(self, request: ChatCompletionRequest, outputs: list[Output]) -> UsageInfo:
        return UsageProcessor.calculate_response_usage(
            outputs,
            n_choices=request.n,
            enable_cache_report=self._manager.server_args.enable_cache_report,
        )
