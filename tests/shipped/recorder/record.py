"""Runs in a probe environment, and writes down how a gpt-oss server answers each case."""

import json
import os
from pathlib import Path

from harness.exchange import Script
from harness.gpt_oss import encoding, tokens
from harness.harmony_chat import post, server
from patchkit_probe import target_version

FOLDER = Path(os.environ["HARMONY_RECORDS"])


def test_record():
    cases = json.loads((FOLDER / "cases.json").read_bytes())
    records = {name: record(**case) for name, case in cases.items()}
    (FOLDER / f"{target_version()}.json").write_text(json.dumps(records))


def record(outputs, fields, pace, route):
    scripts = [Script(tokens(output), **pace) for output in outputs]
    exchange = server().post(route, fields, *scripts) if route else post(*scripts, **fields)
    streamed = exchange.text.startswith("data: ")
    return {
        "status": exchange.status,
        "body": exchange.events() if streamed else exchange.json(),
        "prompts": [request.input_ids for request in exchange.requests],
        "prompt_texts": [encoding().decode(request.input_ids) for request in exchange.requests],
        "sampling": [sampling(request.sampling_params) for request in exchange.requests],
    }


def sampling(params):
    return {
        name: sorted(value) if isinstance(value, set) else value
        for name, value in vars(params).items()
    }
