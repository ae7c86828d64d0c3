"""A model without weights: GPT-2's configuration and vocabulary, with reasoning tokens added."""

import json
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from patchkit_probe import cache_dir
from tokenizers import Tokenizer
from tokenizers.processors import TemplateProcessing
from vllm import ModelRegistry

REPOSITORY = "openai-community/gpt2"
REASONING_MARKERS = {
    "<think>": "</think>",
    "<|channel>": "<channel|>",
    "<seed:think>": "</seed:think>",
    "<mm:think>": "</mm:think>",
}
CALL_STARTS = [
    *("<tool_call>", "<|tool_call>", "<|tool_calls_section_begin|>", "<minimax:tool_call>"),
    *("<seed:tool_call>", "<\uff5cDSML\uff5ctool_calls>", "<\uff5cDSML\uff5c calls>"),
]
ADDED_TOKENS = [*REASONING_MARKERS, *REASONING_MARKERS.values(), *CALL_STARTS, "</tool_call>"]
END_OF_TEXT = "<|endoftext|>"


class ScriptedModel(torch.nn.Module):
    """Has the methods by which vLLM knows a language model. The executor never builds it."""

    def __init__(self, vllm_config, prefix=""): ...
    def embed_input_ids(self, input_ids): ...
    def forward(self, input_ids, positions): ...
    def compute_logits(self, hidden_states): ...


# vLLM would start a second interpreter to inspect one of its own models.
ModelRegistry.register_model(ScriptedModel.__name__, ScriptedModel)


@cache
def tokenizer():
    result = Tokenizer.from_file(str(_download("tokenizer.json")))
    result.add_tokens(ADDED_TOKENS)
    # Start each text with a special token, so that `add_special_tokens` has an effect.
    result.post_processor = TemplateProcessing(
        single=f"{END_OF_TEXT} $A", special_tokens=[(END_OF_TEXT, result.token_to_id(END_OF_TEXT))]
    )
    return result


def encode(text):
    return tokenizer().encode(text, add_special_tokens=False).ids


def decode(token_ids):
    return tokenizer().decode(list(token_ids))


def model_path():
    return _model_folder().name


@cache
def _model_folder():
    config = json.loads(_download("config.json").read_bytes())
    config.update(architectures=[ScriptedModel.__name__], vocab_size=tokenizer().get_vocab_size())
    tokenizer_config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "bos_token": END_OF_TEXT,
        "eos_token": END_OF_TEXT,
    }
    folder = tempfile.TemporaryDirectory()
    Path(folder.name, "config.json").write_text(json.dumps(config))
    Path(folder.name, "tokenizer_config.json").write_text(json.dumps(tokenizer_config))
    tokenizer().save(str(Path(folder.name, "tokenizer.json")))
    return folder


def _download(name):
    options = {"cache_dir": cache_dir("huggingface"), "token": False}
    with suppress(FileNotFoundError):
        return Path(hf_hub_download(REPOSITORY, name, local_files_only=True, **options))
    return Path(hf_hub_download(REPOSITORY, name, **options))
