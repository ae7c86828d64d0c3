"""The scheduler of 0.4.10.post2 with a script in place of the model.

Admitting a request, deciding that it has finished and building its outputs are upstream's code.
"""

import harness.cpu_0_4  # noqa: F401

# isort: split
from collections.abc import Iterator
from types import SimpleNamespace

from sglang.srt.disaggregation.utils import DisaggregationMode
from sglang.srt.managers.scheduler import Scheduler
from sglang.srt.speculative.spec_info import SpeculativeAlgorithm

from harness.exchange import Script, logprob_at


class ScriptedScheduler(Scheduler):
    def __init__(self, server_args, model_config, tokenizer):
        # Upstream's constructor loads the model, so set only what the methods in use read.
        self.server_args = server_args
        self.model_config = model_config
        self.tokenizer = tokenizer
        self.tp_rank = 0
        self.sessions = {}
        self.skip_tokenizer_init = server_args.skip_tokenizer_init
        self.stream_interval = server_args.stream_interval
        self.max_req_len = model_config.context_len - 1
        self.max_req_input_len = self.max_req_len - 5
        self.spec_algorithm = SpeculativeAlgorithm.NONE
        self.disaggregation_mode = DisaggregationMode.NULL
        # A grammar acts on the model's logits, so the script is trusted to obey it.
        self.grammar_backend = SimpleNamespace(get_cached_or_future_value=lambda key: (None, True))
        self._admitted = []
        self._outputs = []
        self.send_to_detokenizer = SimpleNamespace(send_pyobj=self._outputs.append)

    def _add_request_to_queue(self, req):
        self._admitted.append(req)

    def generate(self, tokenized_request, script: Script) -> Iterator[object]:
        """Run one request to its end, and yield what is sent to the detokenizer."""
        self.handle_generate_request(tokenized_request)
        req = self._admitted.pop()
        if req.return_logprob:
            self._add_prompt_logprobs(req)
        steps = iter(script.steps)
        while not req.finished_output:
            for _ in range(next(steps, 1)):
                if not req.finished():
                    self._add_token(req, script)
            self.stream_output_generation([req], req.return_logprob)
            while self._outputs:
                yield self._outputs.pop(0)

    def _add_token(self, req, script: Script) -> None:
        position = len(req.output_ids)
        in_script = position < len(script.tokens)
        token = script.tokens[position] if in_script else min(req.eos_token_ids)
        req.output_ids.append(token)
        if req.return_logprob:
            req.output_token_logprobs_val.append(logprob_at(position))
            req.output_token_logprobs_idx.append(token)
            if ranks := range(req.top_logprobs_num):
                req.output_top_logprobs_val.append([logprob_at(position, rank) for rank in ranks])
                req.output_top_logprobs_idx.append([token + rank for rank in ranks])
        if req.return_hidden_states:
            req.hidden_states.append([float(position)])
        req.to_abort = len(req.output_ids) == script.abort_after
        req.check_finished()

    @staticmethod
    def _add_prompt_logprobs(req) -> None:
        tokens = req.origin_input_ids[req.logprob_start_len :]
        # Nothing predicts the first token, so it has no logprob.
        req.input_token_logprobs_val = [None, *map(logprob_at, range(len(tokens) - 1))]
        req.input_token_logprobs_idx = tokens
        req.input_top_logprobs_val = [None] * len(tokens)
        req.input_top_logprobs_idx = [None] * len(tokens)
        req.input_token_ids_logprobs_val = []
        req.input_token_ids_logprobs_idx = []
