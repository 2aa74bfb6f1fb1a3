"""The decoder of Ahmad et al. (2023): an LSTM that attends (section 3.2) and may copy (3.3).

B: examples, S: source positions, T: target steps, D: width, V: vocabulary.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from evalsite.inference.cpu import trainable_linear
from generators.neural.manifest import Manifest
from generators.neural.reader import NOTHING
from generators.neural.vocabulary import RESERVED_TARGET, UNKNOWN

IMPOSSIBLE = -1e9  # a log-probability; finite, so that a row with nothing to copy gives no NaN


class Memory(NamedTuple):
    """What the decoder reads, and where it has got to. Every field has a row for each example."""

    states: Tensor  # [B, S, D]
    present: Tensor  # [B, S]
    units: Tensor  # [B, S] the target id that copying each position gives
    mentions: Tensor  # [B, S]
    said: Tensor  # [B, S] how often each position's unit has been produced
    hidden: Tensor  # [B, D]
    cell: Tensor  # [B, D]


class Prediction(NamedTuple):
    """The parts of equation 1, for N steps, as logarithms."""

    vocabulary: Tensor  # [N, V]
    gate: Tensor | None = None  # [N] the logit of generating rather than copying
    pointer: Tensor | None = None  # [N, S]
    sentient: Tensor | None = None  # [N] the logit of a gate that is not itself P(copy)

    def of(self, targets: Tensor, units: Tensor, must_copy: Tensor | None = None) -> Tensor:
        """log P(target), given targets [N] and each step's units [N, S]."""
        if self.gate is None:
            return self._generated(targets)
        return torch.logaddexp(*self.ways(targets, units, must_copy))

    def ways(
        self, targets: Tensor, units: Tensor, must_copy: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """log P(target, generated) and log P(target, copied)."""
        assert self.gate is not None and self.pointer is not None
        size, generated = self.vocabulary.shape[1], self._generated(targets)
        barred = targets >= size if must_copy is None else must_copy | (targets >= size)
        copied = self.pointer.masked_fill(units != targets[:, None], IMPOSSIBLE).logsumexp(-1)
        return (
            functional.logsigmoid(self.gate) + generated.masked_fill(barred, IMPOSSIBLE),
            functional.logsigmoid(-self.gate) + copied,
        )

    def _generated(self, targets: Tensor) -> Tensor:
        known = targets.clamp(max=self.vocabulary.shape[1] - 1)
        return self.vocabulary.gather(1, known[:, None])[:, 0]

    def distribution(self, units: Tensor, size: int) -> Tensor:
        """log P over the vocabulary and then each example's own words, [N, size]."""
        if self.gate is None or self.pointer is None:
            return self.vocabulary
        # Equation 1: P = p_gen * P_vocab + (1 - p_gen) * P_copy.
        generating = torch.sigmoid(self.gate)[:, None]
        mixed = functional.pad(
            generating * self.vocabulary.exp(), (0, size - self.vocabulary.shape[1])
        )
        copied = torch.sigmoid(-self.gate)[:, None] * self.pointer.exp() * (units != NOTHING)
        return mixed.scatter_add(1, units.clamp(min=0), copied).log()


class Decoder(nn.Module):
    def __init__(self, manifest: Manifest, copy: bool, dropout: float) -> None:
        super().__init__()
        width, size = manifest.width, manifest.target_embedding
        self.copy = copy
        self.checklist = copy and manifest.whole_values
        self.words = nn.Embedding(RESERVED_TARGET + len(manifest.vocabulary.target), size)
        nn.init.normal_(self.words.weight, std=size**-0.5)
        self.lstm = nn.LSTM(size, width, batch_first=True)
        self.query = nn.Linear(width, width)
        self.combine = nn.Linear(2 * width, width)
        self.output = nn.Linear(width, size)
        self.bias = nn.Parameter(torch.zeros(self.words.num_embeddings))
        self.dropout = nn.Dropout(dropout)
        if copy:
            self.read_copied = nn.Linear(width, size, bias=False)
            self.pointer_query = nn.Linear(width, width)
            self.gate = nn.Linear(width, 1)
        if self.checklist:
            self.read_pending = nn.Linear(width, size, bias=False)
            self.favour_pending = nn.Linear(width, 2)

    def forward(
        self, memory: Memory, previous: Tensor, wanted: Tensor, unseen: Tensor | None = None
    ) -> tuple[Prediction, Memory]:
        """Reads `previous` [B, T] and predicts what follows it, at the steps in `wanted` [B, T].

        No input depends on an earlier output, so a whole reference takes one call of the LSTM.
        """
        states, said = memory.states, memory.said
        unknown = previous >= self.words.num_embeddings
        unknown = unknown if unseen is None else unknown | unseen
        inputs = self.words(previous.masked_fill(unknown, UNKNOWN))
        inputs = inputs * (0.5 * self.words.embedding_dim**0.5)
        if self.copy:
            # A copied word may have no embedding, so the decoder is told where it came from.
            origin = (memory.units[:, None] == previous[..., None]).to(states.dtype)  # [B, T, S]
            share = origin / origin.sum(-1, keepdim=True).clamp(min=1)
            inputs = inputs + self.read_copied(share @ states)
        if self.checklist:
            counts = said[:, None] + origin.cumsum(1)
            pending = (counts <= memory.mentions[:, None]).to(states.dtype)  # [B, T, S]
            inputs = inputs + self.read_pending(pending @ states)
            said = counts[:, -1]

        start = (memory.hidden[None].to(inputs.dtype), memory.cell[None].to(inputs.dtype))
        outputs, (hidden, cell) = self.lstm(self.dropout(inputs), start)  # [B, T, D]
        scores = self._scores(self.query(outputs), states)
        if self.checklist:
            favour = 4 * self.favour_pending(outputs)
            scores = scores + favour[..., :1] * pending
        attention = scores.masked_fill(~memory.present[:, None], IMPOSSIBLE).softmax(-1)
        context = attention.to(states.dtype) @ states
        features = self.dropout(torch.tanh(self.combine(torch.cat([outputs, context], -1))))

        steps = wanted.flatten().nonzero()[:, 0]
        chosen = features.flatten(0, 1).index_select(0, steps)  # [N, D]
        logits = trainable_linear(self.output(chosen), self.words.weight, self.bias)
        prediction = Prediction(logits.float().log_softmax(-1))
        if self.copy:
            scores = self._scores(self.pointer_query(features), states)
            if self.checklist:
                scores = scores + favour[..., 1:] * pending
            copyable = memory.units != NOTHING
            scores = scores.masked_fill(~copyable[:, None], IMPOSSIBLE)
            gate = self.gate(features)[..., 0].float()
            gate = gate.masked_fill(~copyable.any(-1, keepdim=True), -IMPOSSIBLE)
            prediction = prediction._replace(
                gate=gate.flatten().index_select(0, steps),
                pointer=scores.flatten(0, 1).index_select(0, steps).log_softmax(-1),
            )
        return prediction, memory._replace(said=said, hidden=hidden[0], cell=cell[0])

    @staticmethod
    def _scores(queries: Tensor, states: Tensor) -> Tensor:
        """Scaled dot products [B, T, S]. The keys' projection is folded into the queries'."""
        return (queries @ states.transpose(1, 2)).float() * (2 * states.shape[-1] ** -0.5)
