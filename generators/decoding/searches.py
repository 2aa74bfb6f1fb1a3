"""Greedy, sampled and beam search."""

from collections.abc import Collection, Sequence

import numpy as np
import torch
from torch import Tensor

from generators.decoding.loop import Hypothesis, Options, Search
from generators.settings import Decoding


class Greedy(Search):
    def advance(self, options: Sequence[Options]) -> None:
        self.best = (*self.best, next(iter(options[0])))
        self.live = [] if self.has_ended(self.best) else [Hypothesis(self.best)]


class Sampling(Greedy):
    """Greedy over scores with Gumbel noise, which draws exactly from their distribution.

    Rounding differs a little from batch to batch. That moves a draw from the cumulative
    distribution far more often than it changes this maximum.
    """

    def __init__(self, stop_tokens: Collection[int], decoding: Decoding, seed: int) -> None:
        super().__init__(stop_tokens, decoding.token_limit)
        self.decoding = decoding
        self.seed = seed

    def perturb(self, log_probs: Tensor) -> None:
        scores = log_probs[0].div_(self.decoding.temperature)
        if self.decoding.top_p < 1:
            probs, order = scores.softmax(0).sort(descending=True, stable=True)
            scores[order[probs.cumsum(0) - probs >= self.decoding.top_p]] = -torch.inf
        # Seeded afresh at each step, since a copy model's vocabulary is as wide as its batch needs.
        noise = np.random.default_rng([self.seed, len(self.best)]).gumbel(size=len(scores))
        scores += torch.from_numpy(noise).to(scores)


class Beam(Search):
    """Ranks ended hypotheses by log-probability per token, as transformers does by default."""

    def __init__(self, stop_tokens: Collection[int], decoding: Decoding) -> None:
        super().__init__(stop_tokens, decoding.token_limit)
        self.beams = decoding.beams
        self.width = 2 * decoding.beams
        self.ended: list[Hypothesis] = []

    def advance(self, options: Sequence[Options]) -> None:
        extended = self.extensions(options)
        self.ended += [h for h in extended[: self.beams] if self.has_ended(h.tokens)]
        self.ended = sorted(self.ended, key=_per_token, reverse=True)[: self.beams]
        self.live = [h for h in extended if not self.has_ended(h.tokens)][: self.beams]
        if self.ended:
            self.best = self.ended[0].tokens
        full = len(self.ended) == self.beams
        if full and self.live and _per_token(self.live[0]) <= _per_token(self.ended[-1]):
            self.live = []


def _per_token(hypothesis: Hypothesis) -> float:
    return hypothesis.score / len(hypothesis.tokens)
