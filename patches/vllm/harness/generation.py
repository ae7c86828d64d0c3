"""Scenarios run through a real EngineCore, with speculative decoding and a grammar."""

from functools import cache
from typing import NamedTuple

from vllm import EngineArgs, LLMEngine, SamplingParams
from vllm.sampling_params import StructuredOutputsParams
from vllm.v1.outputs import DraftTokenIds

from harness.executor import ScriptedExecutor, ScriptedWorker, runner_output
from harness.model import decode, encode, model_path, tokenizer
from harness.scenario import DRAFTS_PER_STEP, PROMPT
from harness.speaker import Speaker


class Result(NamedTuple):
    answer: str  # all that follows the reasoning
    finish_reason: str


def generate(parser, scheduler, scenarios, speculative=True, backend="xgrammar"):
    """The result of each scenario. They run together, so they share each step's bitmask."""
    engine = _engine(parser, scheduler, speculative, backend)
    for index, scenario in enumerate(scenarios):
        params = SamplingParams(
            temperature=0,
            max_tokens=40,
            structured_outputs=StructuredOutputsParams(
                **scenario.constraint(backend, tokenizer().token_to_id)
            ),
            extra_args={"scenario": scenario},
        )
        engine.add_request(
            str(index), {"prompt_token_ids": encode(PROMPT + scenario.start)}, params
        )
    outputs = finished_outputs(engine)
    return [_result(outputs[str(index)], each) for index, each in enumerate(scenarios)]


def finished_outputs(engine):
    outputs = {}
    while engine.has_unfinished_requests():
        outputs.update((output.request_id, output.outputs[0]) for output in engine.step())
    return outputs


def generate_one(parser, scheduler, scenario):
    return generate(parser, scheduler, [scenario])[0]


def wrong_ones(scenarios, results):
    pairs = zip(scenarios, results, strict=True)
    return [f"{each}: {result}" for each, result in pairs if result != (each.answer, "stop")]


def _result(output, scenario):
    return Result(decode(output.token_ids).removeprefix(scenario.reasoning), output.finish_reason)


@cache
def _engine(*settings):
    def speaker_for(request):
        return Speaker(request.sampling_params.extra_args["scenario"])

    return build_engine(model_path(), speaker_for, *settings)


def build_engine(
    model, speaker_for, parser, scheduler="sync", speculative=True, backend="xgrammar"
):
    """`speaker_for` gives the model's side of a new request: its `step` and its `drafts`."""
    _Worker.speaker_for = staticmethod(speaker_for)
    # This method needs no draft model, and unlike `ngram` it allows async scheduling.
    drafting = {"method": "ngram_gpu", "num_speculative_tokens": DRAFTS_PER_STEP}
    arguments = EngineArgs(
        model=model,
        dtype="float32",
        distributed_executor_backend=_Executor,
        async_scheduling=scheduler == "async",
        speculative_config=drafting if speculative else None,
        reasoning_parser=parser,
        max_num_seqs=256,
        max_num_batched_tokens=4096,
        enable_prefix_caching=False,
        enforce_eager=True,
        disable_log_stats=True,
    )
    arguments.structured_outputs_config.backend = backend
    return LLMEngine.from_engine_args(arguments)


class _Worker(ScriptedWorker):
    def __init__(self):
        self._speaker_for = self.speaker_for  # as it is when this engine is built
        self.speakers = {}
        self.scheduled = None
        self.sampled = []

    def get_supported_tasks(self):
        return ("generate",)

    def execute_model(self, scheduled):
        for request in scheduled.scheduled_new_reqs:
            self.speakers[request.req_id] = self._speaker_for(request)
        if not scheduled.total_num_scheduled_tokens:
            return runner_output([])
        self.scheduled = scheduled
        return None  # asks the engine for the bitmask

    def sample_tokens(self, grammar_output):
        self.sampled = list(self.scheduled.num_scheduled_tokens)
        drafts = self.scheduled.scheduled_spec_decode_tokens
        draft_counts = {name: len(drafts.get(name, ())) for name in self.sampled}
        masks = _masks_by_request(grammar_output, draft_counts)
        tokens = [
            # A request has no masks if it ended after this step was scheduled.
            self.speakers[name].step(draft_counts[name], masks.get(name, ()))
            for name in self.sampled
        ]
        return runner_output(self.sampled, sampled_token_ids=tokens)

    def take_draft_token_ids(self):
        drafts = [list(self.speakers[name].drafts) for name in self.sampled]
        return DraftTokenIds(list(self.sampled), drafts)


def _masks_by_request(grammar_output, draft_counts):
    if grammar_output is None:
        return {}
    names, rows = grammar_output.structured_output_request_ids, grammar_output.grammar_bitmask
    # By 0.35.0 a request has rows for the most drafts that it could have, not for those it has.
    padded = len(rows) == len(names) * (DRAFTS_PER_STEP + 1)
    masks = {}
    for name in names:
        count = 1 + (DRAFTS_PER_STEP if padded else draft_counts[name])
        masks[name], rows = rows[:count], rows[count:]
    return masks


class _Executor(ScriptedExecutor):
    worker_class = _Worker
