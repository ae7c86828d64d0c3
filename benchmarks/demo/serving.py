"""Runs in the environment of the probes: sends each request through vLLM, and saves the replies."""

import harness  # noqa: F401  (it must come before vLLM)

# isort: split
import json
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import torch
from harness.generation import build_engine, finished_outputs
from transformers import AutoModelForCausalLM
from vllm import LLMEngine, SamplingParams
from vllm.sampling_params import StructuredOutputsParams

from benchmarks.demo.decoding import Decoder, Prefix
from benchmarks.demo.model import download, write_for_vllm
from benchmarks.demo.requests import CITIES, KINDS, THOUGHTS, Kind

_TURN = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n<think>{}"


def replies(engine: LLMEngine, kind: Kind) -> list[str]:
    cases = list(product(THOUGHTS, CITIES))
    for number, case in enumerate(cases):
        prompt = "<|im_end|>\n".join(_TURN.format(*turn) for turn in kind.turns(*case))
        constraint = StructuredOutputsParams(**kind.constraint)
        params = SamplingParams(temperature=0, max_tokens=60, structured_outputs=constraint)
        tokens = engine.tokenizer.encode(prompt)
        engine.add_request(str(number), {"prompt_token_ids": tokens}, params)
    outputs = finished_outputs(engine)
    return [outputs[str(number)].text for number in range(len(cases))]


def main(out: Path) -> None:
    weights = download()
    model = AutoModelForCausalLM.from_pretrained(weights, dtype=torch.float32)
    decoder = partial(Decoder, model, prefix=Prefix())
    found = {}
    for name, kind in KINDS.items():
        with tempfile.TemporaryDirectory() as folder:
            write_for_vllm(weights, kind.marker, Path(folder))
            engine = build_engine(folder, lambda new: decoder(new.prompt_token_ids), "qwen3")
            found[name] = replies(engine, kind)
    out.write_text(json.dumps(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
