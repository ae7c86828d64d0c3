"""A greedy language model that plays out a scenario, with its drafter and rejection sampler."""

import numpy as np

from harness.model import END_OF_TEXT, encode
from harness.scenario import DRAFTS_PER_STEP

(PROSE,) = encode("Here")
(END,) = encode(END_OF_TEXT)


class Speaker:
    def __init__(self, scenario):
        self.scenario = scenario
        self.reasoning = encode(scenario.reasoning)
        (self.marker,) = encode(scenario.opener or "</think>")
        self.answer = encode(scenario.answer)
        self.said = []
        self.drafts = []

    def step(self, draft_count, masks):
        """Keep drafts while the model agrees, and one token more. `masks` has a row for each."""
        tokens = []
        for draft, mask in zip([*self.drafts[:draft_count], None], masks, strict=False):
            tokens.append(self._choose(self.said + tokens, mask))
            if tokens[-1] != draft:
                break
        self.said += tokens
        self.drafts = self._draft()
        return tokens

    def _draft(self):
        """A drafter knows what the model likes, and nothing of the grammar."""
        drafts = []
        for _ in range(self.scenario.good_drafts):
            drafts.append(self._wishes(self.said + drafts)[0])
        return drafts + encode(self.scenario.wrong_draft) * (DRAFTS_PER_STEP - len(drafts))

    def _choose(self, said, mask):
        allowed = np.unpackbits(mask.view(np.uint8), bitorder="little")
        return next(
            (token for token in self._wishes(said) if allowed[token]), int(allowed.argmax())
        )

    def _wishes(self, said):
        """What the model would like to say next, best first."""
        if len(said) < len(self.reasoning):
            return [self.reasoning[len(said)]]
        done = max(n for n in range(len(self.answer) + 1) if _ends_with(said, self.answer[:n]))
        if said[-1:] == [PROSE] and _ends_with(said[:-1], self.answer):
            return [END]
        # A grammar that has lost its place makes the model start its answer again.
        wishes = [[*self.answer, END][done], self.answer[0]]
        at_edge = said[-1:] == [self.marker] or done == len(self.answer)
        return [PROSE, *wishes] if self.scenario.prose and at_edge else wishes


def _ends_with(tokens, tail):
    return tokens[len(tokens) - len(tail) :] == tail
