"""Runs a checkpoint that `evalsite train` wrote, through the shared decoding loop."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from evalsite.corpus.model import Example, Likelihood, Response, TracedToken
from evalsite.errors import InputError
from evalsite.inference.devices import best_device, describe_device, prepare
from generators.base import Generator, Setup
from generators.decoding.decoder import Decoder
from generators.decoding.model import Tokens
from generators.neural import checkpoint
from generators.neural.batch import pad
from generators.neural.model import Network
from generators.neural.reader import NOTHING, ModelInput, Reader
from generators.neural.trace import trace
from generators.neural.vocabulary import END, START, UNKNOWN, fingerprint
from generators.neural.words import split


class Trained(Generator):
    description = "A model that Evalsite trained"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        if setup.folder is None:
            raise InputError("A trained model needs its checkpoint.")
        device = best_device()
        self.device = describe_device(device)
        model, self.reader = checkpoint.load(setup.folder)
        self.decodable = Decodable(prepare(model), self.reader, device)
        self.decoder = Decoder(self.decodable, setup.settings)
        self.vocabulary = fingerprint(self.reader.manifest.vocabulary)
        # A model that copies pays for the exact unknown word, and one that can't for just any.
        self.vocabulary += "+copy" if self.reader.architecture.copy else ""

    def respond(self, examples: Sequence[Example]) -> list[Response]:
        sources = [self.reader.read(example) for example in examples]
        written = self.decoder.decode(sources, examples)
        likelihoods: Sequence[Likelihood | None] = [None] * len(examples)
        if self.setup.likelihoods:
            likelihoods = self._likelihoods(sources, examples)
        pairs = list(zip(sources, written, strict=True))
        return [
            Response(
                *(self.decodable.text(source, tokens), likelihood, source.truncated, traced),
                cut_off=self.decoder.is_cut_off(tokens),
            )
            for (source, tokens), likelihood, traced in zip(
                pairs, likelihoods, self._traces(pairs), strict=True
            )
        ]

    def shown_input(self, example: Example) -> str:
        return self.reader.shown(self.reader.read(example))

    def _traces(self, pairs: list[tuple[ModelInput, Tokens]]) -> list[tuple[TracedToken, ...]]:
        if not (self.setup.traces and self.reader.architecture.copy):
            return [()] * len(pairs)
        work = partial(trace, self.decodable.model, self.reader, self.decodable.device)
        return self.decoder.batcher.map(work, pairs, lambda pair: len(pair[0].units) + len(pair[1]))

    def _likelihoods(
        self, sources: list[ModelInput], examples: Sequence[Example]
    ) -> list[Likelihood]:
        references = [example.turn.text for example in examples]
        # Counted in words, however few steps copying takes, so that all models count alike.
        words = {reference: len(split(reference)) + 1 for reference in references}
        losses = self.decoder.batcher.map(
            self.decodable.losses,
            list(zip(sources, references, strict=True)),
            lambda pair: len(pair[0].units) + words[pair[1]],
        )
        return [
            Likelihood(loss, words[reference], self.vocabulary)
            for loss, reference in zip(losses, references, strict=True)
        ]


class Decodable:
    """A model as the decoding loop sees it."""

    stop_tokens = frozenset({END})

    def __init__(self, model: Network, reader: Reader, device: torch.device) -> None:
        self.model = model
        self.reader = reader
        self.device = device

    def size(self, source: ModelInput) -> int:
        return len(source.units)

    def start(self, sources: Sequence[ModelInput]) -> "NetworkRows":
        size = self.reader.size + max(len(source.extra) for source in sources)
        return NetworkRows(
            self.model, self.model.encode(self.model.collate(sources, self.device)), size
        )

    def text(self, source: ModelInput, tokens: Tokens) -> str:
        return self.reader.text(source, tokens)

    def spellings(self, source: ModelInput, value: str) -> Sequence[Tokens]:
        ids = tuple(self.reader.target(source, value)[:-1].tolist())
        return [ids] if ids and UNKNOWN not in ids else []

    def losses(self, pairs: Sequence[tuple[ModelInput, str]]) -> list[float]:
        targets: list[np.ndarray] = [self.reader.target(*pair) for pair in pairs]
        batch = self.model.collate([source for source, _ in pairs], self.device)
        return self.model(batch, pad(targets, NOTHING, self.device)).sum(1).tolist()


class NetworkRows:
    def __init__(self, model: Network, memory: Any, size: int) -> None:
        self.model = model
        self.memory = memory
        self.size = size

    def step(self, tokens: Tensor | None) -> Tensor:
        units = self.memory.units
        previous = units.new_full((len(units), 1), START) if tokens is None else tokens[:, None]
        prediction, self.memory = self.model.decoder(
            self.memory, previous, torch.ones_like(previous, dtype=torch.bool)
        )
        log_p = prediction.distribution(units, self.size)
        if self.model.tie_break:
            copied = log_p[:, prediction.vocabulary.shape[1] :]
            copied -= self.model.tie_break * torch.arange(copied.shape[1], device=copied.device)
        log_p[:, [UNKNOWN, START]] = -torch.inf
        return log_p

    def select(self, rows: Tensor) -> None:
        self.memory = type(self.memory)(*(field.index_select(0, rows) for field in self.memory))
