"""The scheduler of 0.5.21 and later, with a script in place of the model.

Admitting a request, deciding that it has finished and building its outputs are upstream's code.
"""

from collections.abc import Iterator
from inspect import signature
from types import SimpleNamespace

import harness.cpu_0_5  # noqa: F401

# isort: split
from sglang.srt.disaggregation.utils import DisaggregationMode
from sglang.srt.managers.schedule_batch import FINISH_ABORT
from sglang.srt.managers.scheduler import Scheduler
from sglang.srt.managers.scheduler_components.output_streamer import SchedulerOutputStreamer
from sglang.srt.speculative.spec_info import SpeculativeAlgorithm

from harness.exchange import Script, logprob_at


class _Off(SimpleNamespace):
    """A part of the scheduler with every feature turned off: its flags and answers are false."""

    def __getattr__(self, name):
        return _Off()

    def __call__(self, *args, **keywords):
        return 0

    def __bool__(self):
        return False


def _all_wanted(input_tokens, max_new_tokens, **limits):
    """Memory is never short."""
    return max_new_tokens


class ScriptedScheduler(Scheduler):
    disaggregation_mode = DisaggregationMode.NULL  # a property from 1.0.1

    def __init__(self, server_args, model_config, tokenizer):
        # Upstream's constructor loads the model, so set only what the methods in use need.
        self.server_args = server_args
        self.model_config = model_config
        self.tokenizer = tokenizer
        self.max_req_len = model_config.context_len - 1
        self.max_req_input_len = self.max_req_len - 5
        self.max_total_num_tokens = model_config.context_len
        self.page_size = self.kv_shard_widening = 1
        self.spec_algorithm = SpeculativeAlgorithm.NONE
        self.metrics_reporter = _Off()
        self.kv_events_publisher = self.invariant_checker = _Off()
        self.tree_cache = _Off(cache_controller=None)
        self.token_to_kv_pool_allocator = SimpleNamespace(max_new_tokens_for_memory=_all_wanted)
        # A grammar acts on the model's logits, so the script is trusted to obey it.
        self.grammar_manager = SimpleNamespace(process_req_with_grammar=lambda req: False)
        self._admitted = []
        self._outputs = []
        settings = {
            "send_to_detokenizer": SimpleNamespace(send_output=self._outputs.append),
            "tree_cache": self.tree_cache,
            "server_args": server_args,
            "is_generation": True,
            "spec_algorithm": self.spec_algorithm,
            "disaggregation_mode": self.disaggregation_mode,
            "skip_tokenizer_init": False,
            "enable_hicache_storage": lambda: False,
        }
        taken = signature(SchedulerOutputStreamer).parameters  # which differ between releases
        self.output_streamer = SchedulerOutputStreamer(
            **{name: value for name, value in settings.items() if name in taken}
        )

    def __getattr__(self, name):
        """Every optional feature is off, those that later releases add included."""

    def _add_request_to_queue(self, req):
        self._admitted.append(req)

    def generate(self, tokenized_request, script: Script) -> Iterator[object]:
        """Run one request to its end, and yield what is sent to the detokenizer."""
        tokenized_request.unwrap_pickle_fields()
        self.handle_generate_request(tokenized_request)
        req = self._admitted.pop()
        if req.return_logprob:
            self._add_prompt_logprobs(req)
        steps = iter(script.steps)
        while not req.finished_output:
            for _ in range(next(steps, 1)):
                if not req.finished():
                    self._add_token(req, script)
            self.output_streamer.stream_output([req], req.return_logprob)
            while self._outputs:
                yield self._outputs.pop(0)

    def _add_token(self, req, script: Script) -> None:
        position = len(req.output_ids)
        in_script = position < len(script.tokens)
        token = script.tokens[position] if in_script else self.tokenizer.eos_token_id
        req.output_ids.append(token)
        if req.return_logprob:
            logprob = req.logprob
            logprob.output_token_logprobs_val.append(logprob_at(position))
            logprob.output_token_logprobs_idx.append(token)
            if ranks := range(logprob.top_logprobs_num):
                logprob.output_top_logprobs_val.append([logprob_at(position, r) for r in ranks])
                logprob.output_top_logprobs_idx.append([token + rank for rank in ranks])
        if len(req.output_ids) == script.abort_after:
            req.to_finish = FINISH_ABORT()
        req.update_finish_state()

    @staticmethod
    def _add_prompt_logprobs(req) -> None:
        tokens = list(req.origin_input_ids[req.logprob_start_len :])
        logprob = req.logprob
        # Nothing predicts the first token, so it has no logprob.
        logprob.input_token_logprobs_val = [None, *map(logprob_at, range(len(tokens)))][:-1]
        logprob.input_token_logprobs_idx = tokens
        logprob.input_top_logprobs_val = [None] * len(tokens)
        logprob.input_top_logprobs_idx = [None] * len(tokens)
        logprob.input_token_ids_logprobs_val = []
        logprob.input_token_ids_logprobs_idx = []
