"""What vLLM's GPU worker does for one request: greedy decoding with n-gram drafts, under masks."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import torch
from harness.scenario import DRAFTS_PER_STEP
from transformers import DynamicCache, PreTrainedModel

_LONGEST_NGRAM = 4


class Prefix:
    """The last prompt and its keys and values. The next one mostly begins in the same way."""

    def __init__(self) -> None:
        self.tokens: Sequence[int] = ()
        self.cache = DynamicCache()


class Decoder:
    def __init__(self, model: PreTrainedModel, prompt: Sequence[int], prefix: Prefix) -> None:
        self._model, self._tokens = model, list(prompt)
        self.drafts: list[int] = []
        pairs = zip(prefix.tokens, prompt[:-1], strict=False)
        _keep(prefix.cache, next((n for n, (a, b) in enumerate(pairs) if a != b), 0))
        self._cache = prefix.cache
        self._logits(prompt[:-1], 1)
        prefix.tokens, self._cache = prompt, deepcopy(self._cache)

    def step(self, draft_count: int, masks: Sequence[np.ndarray]) -> list[int]:
        """Keep drafts while the model agrees, and one token more. `masks` has a row for each."""
        drafts, tokens = self.drafts[:draft_count], []
        rows = self._logits([*self._tokens, *drafts], len(drafts) + 1)
        for draft, logits, mask in zip([*drafts, None], rows, masks, strict=False):
            allowed = np.unpackbits(mask.view(np.uint8), bitorder="little")[: len(logits)]
            tokens.append(int(np.where(allowed, logits, -np.inf).argmax()))
            if tokens[-1] != draft:
                break
        self._tokens += tokens
        _keep(self._cache, len(self._tokens) - 1)
        self.drafts = _ngram_drafts(self._tokens)
        return tokens

    @torch.inference_mode()
    def _logits(self, tokens: Sequence[int], count: int) -> np.ndarray:
        new = torch.tensor([tokens[self._cache.get_seq_length() :]])
        output = self._model(new, past_key_values=self._cache, logits_to_keep=count)
        return output.logits[0].numpy()


def _keep(cache: DynamicCache, length: int) -> None:
    if (surplus := cache.get_seq_length() - length) > 0:
        cache.crop(-surplus)


def _ngram_drafts(tokens: Sequence[int]) -> list[int]:
    """What followed the last tokens when they last came up."""
    for size in range(_LONGEST_NGRAM, 0, -1):
        for end in range(len(tokens) - 1, size - 1, -1):
            if tokens[end - size : end] == tokens[-size:]:
                return list(tokens[end : end + DRAFTS_PER_STEP])
    return []
