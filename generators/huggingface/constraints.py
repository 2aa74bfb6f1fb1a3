"""What a variant's settings rule out or discourage at each step, as transformers defines them."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence
from transformers import NoRepeatNGramLogitsProcessor, RepetitionPenaltyLogitsProcessor

from generators.decoding.model import DecodingState, Tokens
from generators.settings import Decoding


class ConstrainedRows:
    """Turns rows that give logits into rows that give log-probabilities.

    `before` is what precedes each response and counts as a repetition: a causal model's prompt.
    `has_stopped` tells whether a response holds a stop string, after which it must end.
    """

    def __init__(
        self,
        rows: DecodingState,
        before: Sequence[Tokens],
        decoding: Decoding,
        stop_tokens: Collection[int],
        has_stopped: Callable[[Tokens], bool],
    ) -> None:
        self.rows, self.decoding, self.has_stopped = rows, decoding, has_stopped
        self.stop_tokens = sorted(stop_tokens)
        self.steps = 0
        self.penalties: list[Any] = []
        if decoding.repetition_penalty != 1:
            self.penalties.append(
                RepetitionPenaltyLogitsProcessor(float(decoding.repetition_penalty))
            )
        if decoding.no_repeat_ngram:
            self.penalties.append(NoRepeatNGramLogitsProcessor(decoding.no_repeat_ngram))
        # [rows, tokens], where -1 pads on the left. It is kept only if something reads it.
        self.history: Tensor | None = None
        if self.penalties or decoding.stop:
            each = [torch.tensor(tokens) for tokens in before]
            self.history = pad_sequence(each, True, -1, padding_side="left")

    def step(self, tokens: Tensor | None) -> Tensor:
        logits = self.rows.step(tokens)
        if self.history is not None:
            self.history = self.history.to(logits.device)
            if tokens is not None:
                self.history = torch.cat([self.history, tokens[:, None].to(logits.device)], 1)
        # As in transformers, beam search penalises log-probabilities, and the others logits.
        if self.decoding.strategy == "beam":
            log_probs = self._constrained(logits.log_softmax(-1))
        else:
            log_probs = self._constrained(logits).log_softmax(-1)
        if self.decoding.stop and self.history is not None and self.steps:
            written = self.history[:, -self.steps :].tolist()
            stopped = [row for row, own in enumerate(written) if self.has_stopped(tuple(own))]
            log_probs[stopped] = -torch.inf
            log_probs[stopped, self.stop_tokens[0]] = 0
        self.steps += 1
        return log_probs

    def select(self, rows: Tensor) -> None:
        self.rows.select(rows)
        if self.history is not None:
            self.history = self.history[rows.to(self.history.device)]

    def _constrained(self, scores: Tensor) -> Tensor:
        if self.penalties and self.history is not None:
            # The padding stands for one more token past the vocabulary, so it changes no real one.
            history = self.history.where(self.history >= 0, scores.shape[1])
            scores = pad(scores, (0, 1))
            for penalty in self.penalties:
                scores = penalty(history, scores)
            scores = scores[:, :-1]
        if self.steps < self.decoding.min_new_tokens:
            scores[:, self.stop_tokens] = -torch.inf
        return scores
