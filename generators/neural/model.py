"""Every architecture: an encoder of segments, perhaps an LSTM over them, and the decoder."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from generators.neural.architectures import ARCHITECTURES
from generators.neural.batch import Batch, collate
from generators.neural.decoder import Decoder, Memory, Prediction
from generators.neural.encoders import BertEncoder, LstmEncoder, take
from generators.neural.manifest import Manifest
from generators.neural.reader import NOTHING, ModelInput
from generators.neural.vocabulary import END, START

if TYPE_CHECKING:
    from transformers import PreTrainedModel


class Network(nn.Module):
    """What decoding, tracing and scoring need of any architecture.

    `encode` gives a named tuple of tensors with a row for each example, `units` among them.
    `decoder` is called on it as `Decoder` is on a `Memory`.
    """

    encoder: Any  # each architecture has a module of its own kind
    decoder: nn.Module
    # Taken off the log-probability of each copied word, times its place among them.
    tie_break = 0.0

    def collate(self, sources: Sequence[ModelInput], device: torch.device) -> Any:
        return collate(sources, device)

    def encode(self, batch: Any) -> Any:
        raise NotImplementedError

    def predict(
        self, batch: Any, targets: Tensor, unseen: Tensor | None = None
    ) -> tuple[Prediction, Tensor]:
        """At the N steps of `targets` [B, T] that are not padding, with each step's units.

        The decoder reads back targets in `unseen` [B, T] as if the vocabulary lacked them.
        """
        wanted = targets != NOTHING
        previous = functional.pad(targets.masked_fill(~wanted, END)[:, :-1], (1, 0), value=START)
        unseen = None if unseen is None else functional.pad(unseen[:, :-1], (1, 0))
        prediction, memory = self.decoder(self.encode(batch), previous, wanted, unseen)
        return prediction, memory.units[wanted.nonzero()[:, 0]]

    def forward(self, batch: Any, targets: Tensor, must_copy: Tensor | None = None) -> Tensor:
        """-log P of each target [B, T], and 0 where NOTHING pads them.

        Targets in `must_copy` [B, T] are treated as if the vocabulary lacked them.
        """
        wanted = targets != NOTHING
        prediction, units = self.predict(batch, targets, must_copy)
        log_p = prediction.of(
            targets[wanted], units, None if must_copy is None else must_copy[wanted]
        )
        return log_p.new_zeros(targets.shape).masked_scatter(wanted, -log_p)


class Model(Network):
    encoder: LstmEncoder | BertEncoder

    def __init__(
        self, manifest: Manifest, bert: "PreTrainedModel | None" = None, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.architecture = ARCHITECTURES[manifest.architecture]
        width = manifest.width
        self.encoder = (
            LstmEncoder(manifest, dropout) if bert is None else BertEncoder(manifest, bert)
        )
        if self.architecture.hierarchical:
            self.context = nn.LSTM(width, width, batch_first=True)
        self.bridge = nn.Linear(width, 2 * width)
        self.decoder = Decoder(manifest, self.architecture.copy, dropout)

    def encode(self, batch: Batch) -> Memory:
        encoded = [self.encoder(group) for group in batch.groups]
        summaries = take(
            torch.cat([summary for _, summary in encoded]), batch.segments
        )  # [B, U, D]
        summary = summaries[:, 0]
        if self.architecture.hierarchical:
            context, _ = self.context(summaries)
            last = (batch.segments != NOTHING).sum(1) - 1
            summary = context[torch.arange(len(last), device=last.device), last]

        if self.architecture.hierarchical and not self.architecture.copy:
            # Section 3.6: the decoder sees one vector for each utterance, and no words.
            states, present = summaries, batch.segments != NOTHING
        else:
            pieces = torch.cat([states.flatten(0, 1) for states, _ in encoded])
            states, present = take(pieces, batch.tokens), batch.tokens != NOTHING
        hidden, cell = self.bridge(summary).chunk(2, -1)
        said = torch.zeros_like(batch.units, dtype=torch.float)
        return Memory(
            states, present, batch.units, batch.mentions, said, hidden.tanh(), cell.contiguous()
        )
