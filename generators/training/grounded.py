"""Trains the models that copy from a knowledge graph, and scores them by their entities."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from msgspec import structs

from evalsite.corpus.entities import (
    dialogues_of,
    tokens,
)
from evalsite.corpus.model import Dialogue, Example, Response, Triple, triples_in
from evalsite.metrics.base import Statistics
from evalsite.metrics.measuring import Scorer
from evalsite.metrics.registry import METRICS
from generators.decoding.decoder import Decoder
from generators.neural.architectures import GROUNDED
from generators.neural.batch import pad
from generators.neural.generator import Decodable
from generators.neural.grounded.batch import GroundedBatch
from generators.neural.grounded.building import grounded_network
from generators.neural.grounded.graph import IS_NUMBER
from generators.neural.grounded.layers import GroundedNetwork
from generators.neural.grounded.reader import MAX_TRIPLES, GroundedReader, plain, relation_words
from generators.neural.manifest import VERSION, Manifest, Vocabulary
from generators.neural.reader import NOTHING
from generators.neural.vocabulary import UNKNOWN_WORD, build_vocabulary
from generators.settings import Settings
from generators.training import noise
from generators.training.built_in import BuiltIn, Item
from generators.training.learner import Loss
from generators.training.presets import Tuning
from generators.training.recipe import Recipe
from generators.training.vectors import read_vectors

POSITIONS = 256
# As practice for graphs that training never saw: how often a word of the graph is shown as
# unknown, and how often the decoder is not told which word it has just copied.
HIDDEN_IN_GRAPH = 0.1
HIDDEN_ONCE_COPIED = 0.3
PAPER_ENCODER_RATE = 0.2  # of the decoder's: 0.001 beside 0.005
SAMPLED_FOR_SPELLING = 2000


class Grounded(BuiltIn):
    model: GroundedNetwork  # type: ignore[assignment]
    scoring_cost = 3

    def __init__(self, recipe: Recipe, tuning: Tuning, examples: Sequence[Example]) -> None:
        self.tuning = tuning
        vocabulary = _vocabulary(examples, tuning.vocabulary)
        self.architecture, vectors = GROUNDED[recipe.architecture], {}
        if recipe.vectors and self.architecture.encoder == "lstm":
            vectors = read_vectors(Path(recipe.vectors), vocabulary.source)
        size = next(map(len, vectors.values()), tuning.embedding)
        manifest = Manifest(
            version=VERSION,
            architecture=recipe.architecture,
            graph=False,
            width=tuning.width,
            source_embedding=size,
            # The paper's gate adds a word of the response to the query.
            target_embedding=tuning.embedding if tuning.matching else size,
            slot_words=False,
            whole_values=True,
            positions=POSITIONS,
            vocabulary=vocabulary,
            matching=tuning.matching,
            plain_values=_written_plainly(examples),
            new_fact_bias=tuning.new_fact_bias,
        )
        self.reader = GroundedReader(manifest)
        self.model = grounded_network(manifest, tuning.dropout)
        if vectors:
            self._start_from(vectors)

    @property
    def device(self) -> torch.device:
        return next(self.model.parameters()).device

    def size(self, item: Item) -> int:
        slots = len(item.source.units) - len(item.source.tokens[0])
        return 1000 * (slots // 100) + len(item.target)

    def loss(self, items: Sequence[Item], step: int) -> Loss:
        batch = self.model.collate([item.source for item in items], self.device)  # type: ignore[misc]
        targets = pad([item.target for item in items], NOTHING, self.device)
        wanted, linked, unseen = targets != NOTHING, _linked(batch, targets), None
        if self.model.training and self.tuning.hide_inputs:
            batch = _hidden(batch)
            unseen = linked & (torch.rand(linked.shape, device=self.device) < HIDDEN_ONCE_COPIED)
        prediction, units = self.model.predict(batch, targets, unseen)
        with torch.no_grad():
            nats = -prediction.of(targets[wanted], units).sum()
        objective = self.model.objective(prediction, targets[wanted], units, linked[wanted])
        return Loss(nats, objective.sum() - nats)

    def entity_f1(
        self, examples: Sequence[Example], items: Sequence[Item]
    ) -> tuple[float | None, float | None]:
        """The two metrics' scores for greedy responses, or None where one does not apply.

        Repeating the user's names does well on all entities, so the default form goes by new ones.
        """
        names = ["entity_f1", "new_entity_f1"][: 1 + self.tuning.matching]
        sources = [item.source for item in items]
        decodable = Decodable(self.model.eval(), self.reader, self.device)
        written = Decoder(decodable, Settings()).decode(sources, examples)
        responses = [Response(text) for text in map(decodable.text, sources, written)]
        scores = {
            name: float(METRICS.load(name).score(result.totals()))
            for name, result in Scorer(examples, names).measure(responses).items()
            if isinstance(result, Statistics)
        }
        return scores.get("entity_f1"), scores.get("new_entity_f1")

    def parameter_groups(self) -> list[dict[str, Any]]:
        slower = not self.tuning.matching and self.architecture.encoder == "lstm"
        encoder = list(self.model.encoder.parameters())
        others = [p for p in self.model.parameters() if p not in set(encoder)]
        return [
            {"params": encoder, "scale": PAPER_ENCODER_RATE if slower else 1.0},
            {"params": others, "scale": 1.0},
        ]


def _linked(batch: GroundedBatch, targets: torch.Tensor) -> torch.Tensor:
    """[B, T]. A bare number is left unlabelled: it often equals some object by chance."""
    nodes = batch.units[:, -batch.known.shape[1] :]
    sure = batch.known & (batch.features[..., IS_NUMBER] == 0)
    return ((targets[..., None] == nodes[:, None]) & sure[:, None]).any(-1)


def _hidden(batch: GroundedBatch) -> GroundedBatch:
    hidden = torch.rand(batch.words.shape, device=batch.words.device) < HIDDEN_IN_GRAPH
    return batch._replace(
        history=noise.hide_inputs(batch.history),
        words=batch.words.masked_fill(hidden, UNKNOWN_WORD),
    )


def _triples(dialogue: Dialogue) -> tuple[Triple, ...]:
    return triples_in(chain(dialogue.knowledge, *(turn.knowledge for turn in dialogue.turns)))


def _vocabulary(examples: Sequence[Example], size: int) -> Vocabulary:
    """The usual one, and after it the words that only graphs have, in two dialogues or more."""
    vocabulary = build_vocabulary(examples, size=size, source=True)
    counts: Counter[str] = Counter()
    for triples, times in Counter(map(_triples, dialogues_of(examples))).items():
        words = {word for s, _, o in triples for word in (*tokens(s), *tokens(o))}
        words.update(word for r in {r for _, r, _ in triples} for word in relation_words(r))
        counts.update(dict.fromkeys(words, times))
    common = {word for word, times in counts.items() if times > 1} - set(vocabulary.source)
    more = sorted(common, key=lambda word: (-counts[word], word))[:size]
    return structs.replace(vocabulary, intents=(), slots=(), source=(*vocabulary.source, *more))


def _written_plainly(examples: Sequence[Example]) -> bool:
    """Whether references drop the capitals and accents of the graph's names more than keep them."""
    balance = 0
    for example in examples[:: 1 + len(examples) // SAMPLED_FOR_SPELLING]:
        text = example.turn.text
        bare, triples = plain(text), example.triples[:MAX_TRIPLES]
        for name in {node for subject, _, value in triples for node in (subject, value)}:
            if name.lower() in bare or not name.isascii():
                balance += (plain(name) in text) - (name in text)
    return balance > 0
