"""Trains the built-in architectures."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from evalsite.corpus.model import Example
from generators.neural import checkpoint
from generators.neural.architectures import ARCHITECTURES
from generators.neural.batch import collate, pad
from generators.neural.encoders import BertEncoder, LstmEncoder
from generators.neural.manifest import VERSION, Manifest
from generators.neural.model import Model
from generators.neural.reader import NOTHING, ModelInput, Reader
from generators.neural.vocabulary import build_vocabulary
from generators.neural.words import split
from generators.training import noise
from generators.training.learner import Learner, Loss, chunks
from generators.training.presets import Tuning
from generators.training.recipe import Recipe
from generators.training.vectors import read_vectors

POSITIONS = 512
MAX_TARGET = 512  # the rest of a longer reference is not learnt
# Times its width, BERT's share of the learning rate: 0.1 at 128, and 0.017 at 768.
BERT_RATE = 12.8


class Item(NamedTuple):
    source: ModelInput
    target: np.ndarray
    reference: str
    words: int
    dialogue: str


class BuiltIn(Learner[Item]):
    model: Model

    def __init__(self, recipe: Recipe, tuning: Tuning, examples: Sequence[Example]) -> None:
        self.tuning = tuning
        self.architecture = ARCHITECTURES[recipe.architecture]
        has_bert = self.architecture.encoder == "bert"
        vocabulary = build_vocabulary(examples, size=tuning.vocabulary, source=not has_bert)
        bert, tokenizer, positions, vectors = None, None, POSITIONS, {}
        if has_bert:
            from generators.training.pretrained import load_encoder

            bert, tokenizer = load_encoder(recipe.encoder)
            # RoBERTa counts two positions that it cannot use.
            positions = min(POSITIONS, getattr(bert.config, "max_position_embeddings", 514) - 2)
        elif recipe.vectors:
            vectors = read_vectors(Path(recipe.vectors), vocabulary.source)
        manifest = Manifest(
            version=VERSION,
            architecture=recipe.architecture,
            graph=recipe.graph,
            width=tuning.width,
            source_embedding=next(map(len, vectors.values()), tuning.embedding),
            target_embedding=tuning.embedding,
            slot_words=tuning.slot_words,
            whole_values=tuning.whole_values,
            positions=positions,
            vocabulary=vocabulary,
        )
        self.reader = Reader(manifest, tokenizer)
        self.model = Model(manifest, bert, tuning.dropout)
        if vectors:
            self._start_from(vectors)
        if bert and tuning.slow_encoder:
            # Words that training never saw then keep their places among those that it did.
            bert.get_input_embeddings().requires_grad_(False)
            # Hidden inputs are noise enough, and on a CPU dropout is a large part of BERT's time.
            for module in bert.modules():
                if isinstance(module, torch.nn.Dropout):
                    module.p = 0.0

    def prepare(self, example: Example, reference: str) -> Item:
        source = self.reader.read(example)
        target = self.reader.target(source, reference, any_case=True)[:MAX_TARGET]
        words = min(len(split(reference)) + 1, MAX_TARGET)
        return Item(source, target, reference, words, example.dialogue_id)

    def tokens(self, item: Item) -> int:
        return item.words

    def size(self, item: Item) -> int:
        return len(item.target)

    def loss(self, items: Sequence[Item], step: int) -> Loss:
        training = self.model.training
        nats = self._nats(
            [item.source for item in items],
            [item.target for item in items],
            hide=training and self.tuning.hide_inputs,
        )
        if not (training and self.tuning.denoise and (weight := noise.denoising_weight(step))):
            return Loss(nats)
        sources = [self.reader.read_flat(noise.noised(item.reference)) for item in items]
        targets = [
            self.reader.target(source, item.reference)[:MAX_TARGET]
            for source, item in zip(sources, items, strict=True)
        ]
        return Loss(nats, weight * self._nats(sources, targets, hide=False))

    def save(self, folder: Path) -> None:
        checkpoint.save(folder, self.model, self.reader)

    def parameter_groups(self) -> list[dict[str, Any]]:
        if not (isinstance(self.model.encoder, BertEncoder) and self.tuning.slow_encoder):
            return super().parameter_groups()
        bert = self.model.encoder.bert
        # At the full rate the roles would soon outgrow the words that they are added to.
        slow = [*bert.parameters(), self.model.encoder.roles.weight]
        slowed = set(slow)
        return [
            {"params": [p for p in self.model.parameters() if p not in slowed], "scale": 1.0},
            {"params": slow, "scale": BERT_RATE / bert.config.hidden_size},
        ]

    def batches(
        self, items: Sequence[Item], size: int, rng: np.random.Generator
    ) -> list[list[Item]]:
        if not self.architecture.hierarchical:
            return super().batches(items, size, rng)
        # Turns of one dialogue stay together, so that each utterance is encoded once.
        dialogues = [list(turns) for _, turns in groupby(items, key=lambda item: item.dialogue)]
        return chunks([i for d in rng.permutation(len(dialogues)) for i in dialogues[d]], size)

    def _nats(
        self, sources: Sequence[ModelInput], targets: Sequence[np.ndarray], hide: bool
    ) -> Tensor:
        device = self.model.bridge.weight.device
        batch, padded = collate(sources, device), pad(targets, NOTHING, device)
        if not hide:
            return self.model(batch, padded).sum()
        return self.model(noise.hide_inputs(batch), padded, noise.must_copy(batch, padded)).sum()

    @torch.no_grad()
    def _start_from(self, vectors: dict[str, np.ndarray]) -> None:
        assert isinstance(self.model.encoder, LstmEncoder)
        table, given = self.model.encoder.words.weight, torch.tensor(np.stack([*vectors.values()]))
        rows = [self.reader.source_ids.words[word] for word in vectors]
        # At the scale of the other embeddings, which would otherwise outweigh them.
        table[rows] = given * (table.std() / given.square().mean().sqrt().clamp(min=1e-6))
