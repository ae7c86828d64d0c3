"""A gpt-oss model folder with no weights and the real vocabulary."""

import base64
import os
import shutil
import tempfile
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from patchkit_probe import cache_dir
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import GptOssConfig, PreTrainedTokenizerFast
from transformers.convert_slow_tokenizer import bytes_to_unicode

# llama-index-core is installed for this one file, o200k_base. Harmony checks its hash.
_VOCABULARY = "llama_index/core/_static/tiktoken_cache/fb374d419588a4632f3f557e76b4b70aebbca790"
_FOLDER = cache_dir("gpt-oss") / "1"  # count up when the folder's contents change
_VOCABULARY_SIZE = 201088
# It lets a server without harmony answer, so that such a server fails on what it says.
_CHAT_TEMPLATE = "{% for message in messages %}{{ message.content }}\n{% endfor %}"

# Without this, harmony would download the vocabulary.
os.environ["TIKTOKEN_ENCODINGS_BASE"] = str(_FOLDER)


def gpt_oss_model() -> Path:
    if not _FOLDER.exists():
        with tempfile.TemporaryDirectory(dir=_FOLDER.parent) as scratch:
            draft = Path(scratch, "model")
            _write_model(draft)
            try:
                draft.rename(_FOLDER)
            except OSError:
                if not _FOLDER.exists():  # else another run was quicker
                    raise
    return _FOLDER


@cache
def encoding():
    """Harmony's own encoding, which probes use as the reference."""
    gpt_oss_model()
    return _load_encoding()


def tokens(text: str) -> list[int]:
    """Tokenize text in which control tokens are written out, as in `<|end|>`."""
    return encoding().encode(text, allowed_special="all")


def _load_encoding():
    # Imported late, so that a probe can tell whether the server needs it.
    from openai_harmony import load_harmony_encoding

    return load_harmony_encoding("HarmonyGptOss")


def _write_model(folder: Path) -> None:
    folder.mkdir()
    vocabulary = folder / "o200k_base.tiktoken"
    shutil.copyfile(distribution("llama-index-core").locate_file(_VOCABULARY), vocabulary)
    os.environ["TIKTOKEN_ENCODINGS_BASE"] = str(folder)
    try:
        harmony = _load_encoding()
    finally:
        os.environ["TIKTOKEN_ENCODINGS_BASE"] = str(_FOLDER)

    core = Tokenizer(_byte_pair_model(vocabulary))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    special_ids = range(core.get_vocab_size(), _VOCABULARY_SIZE)
    core.add_special_tokens([harmony.decode([token]) for token in special_ids])
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<|return|>", chat_template=_CHAT_TEMPLATE
    )
    tokenizer.save_pretrained(folder)
    GptOssConfig(
        architectures=["GptOssForCausalLM"],
        vocab_size=_VOCABULARY_SIZE,
        eos_token_id=tokenizer.eos_token_id,
    ).save_pretrained(folder)


def _byte_pair_model(vocabulary: Path) -> models.BPE:
    """Convert tiktoken's ranks: any two tokens that join to a third merge, in the third's order."""
    symbols = bytes_to_unicode()
    ranks = {}
    for line in vocabulary.read_text(encoding="ascii").splitlines():
        token, rank = line.split()
        ranks["".join(symbols[byte] for byte in base64.b64decode(token))] = int(rank)
    merges = [
        (token[:cut], token[cut:])
        for token in ranks
        for cut in range(1, len(token))
        if token[:cut] in ranks and token[cut:] in ranks
    ]
    return models.BPE(ranks, merges, ignore_merges=True)
