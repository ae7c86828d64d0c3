"""A checkpoint without weights whose tokenizer has one token for each byte."""

import json
from pathlib import Path

from tokenizers import Tokenizer, decoders, models, pre_tokenizers

# DeepSeek spells its control tokens with full-width bars and low blocks.
BAR = "\N{FULLWIDTH VERTICAL LINE}"
BLOCK = "\N{LOWER ONE EIGHTH BLOCK}"
BOS = f"<{BAR}begin{BLOCK}of{BLOCK}sentence{BAR}>"
EOS = f"<{BAR}end{BLOCK}of{BLOCK}sentence{BAR}>"
IMAGE = f"<{BAR}deepseek_image{BAR}>"
MARKERS = [
    *(f"<{BAR}{name}{BAR}>" for name in ("User", "Assistant", "System")),
    IMAGE,
    f"{BAR}DSML{BAR}",
    "<think>",
    "</think>",
]

LLAMA = {"model_type": "llama", "architectures": ["LlamaForCausalLM"]}
DEEPSEEK_V41 = {
    "model_type": "deepseek_v41",
    "architectures": ["DeepseekV41ForCausalLM"],
    # No layer is ever built, but SGLang reads these shapes as it starts.
    "head_dim": 128,
    "index_head_dim": 128,
    "sliding_window": 128,
    "compress_ratios": [0],
}

# Shows in the prompt which switches reached the template.
CHAT_TEMPLATE = (
    "[thinking={{ thinking }} enable_thinking={{ enable_thinking }}]"
    "{% for message in messages %}{{ message.content }}{% endfor %}"
)


def write_model(folder: Path, config: dict, chat_template: str = CHAT_TEMPLATE) -> Path:
    """Write the checkpoint. `config` names the model's family and may override any size."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({char: i for i, char in enumerate(alphabet)}, merges=[]))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens([BOS, EOS])
    tokenizer.add_tokens(MARKERS)

    defaults = {
        "vocab_size": tokenizer.get_vocab_size(),
        "bos_token_id": tokenizer.token_to_id(BOS),
        "eos_token_id": tokenizer.token_to_id(EOS),
        "hidden_size": 64,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
        "max_position_embeddings": 4096,
        "torch_dtype": "bfloat16",
    }
    tokenizer_config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "bos_token": BOS,
        "eos_token": EOS,
        "chat_template": chat_template,
    }
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "config.json").write_text(json.dumps(defaults | config))
    (folder / "tokenizer_config.json").write_text(json.dumps(tokenizer_config))
    return folder
