"""SmolLM2, with four spare tokens spelt as the markers that vLLM's `qwen3` parser knows."""

import json
from pathlib import Path

from harness.model import ScriptedModel
from huggingface_hub import snapshot_download
from patchkit_probe import cache_dir

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
_MARKERS = ("<think>", "</think>", "<tool_call>", "</tool_call>")
_SPARE = ("<filename>", "<jupyter_text>", "<jupyter_code>", "<issue_closed>")


def download() -> Path:
    files = ["config.json", "tokenizer.json", "model.safetensors"]
    cache = cache_dir("huggingface")
    return Path(snapshot_download(REPOSITORY, allow_patterns=files, cache_dir=cache, token=False))


def write_for_vllm(weights: Path, marker: str, folder: Path) -> None:
    """All that the engine reads of the model. Only the executor loads its weights.

    `marker` ends reasoning. It takes the one spare token that the model copies from examples.
    """
    tokenizer = (weights / "tokenizer.json").read_text("utf-8")
    for old, new in zip(_SPARE, dict.fromkeys((marker, *_MARKERS)), strict=True):
        tokenizer = tokenizer.replace(f'"{old}"', f'"{new}"')
    table = json.loads(tokenizer)
    for token in table["added_tokens"]:  # A grammar can hold only ordinary tokens.
        token["special"] &= token["content"] not in _MARKERS
    config = json.loads((weights / "config.json").read_bytes())
    files = {
        "tokenizer.json": table,
        "tokenizer_config.json": {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "eos_token": "<|im_end|>",
        },
        "config.json": config | {"architectures": [ScriptedModel.__name__]},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
