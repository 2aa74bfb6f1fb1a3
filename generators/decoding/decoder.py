"""From examples and settings to each response's tokens."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Generic

from evalsite.corpus.model import Example
from generators.decoding.batching import Batcher
from generators.decoding.loop import Search, Source, run_searches
from generators.decoding.model import Model, Tokens
from generators.decoding.searches import Beam, Greedy, Sampling
from generators.settings import Settings


class Decoder(Generic[Source]):
    def __init__(
        self, model: Model[Source], settings: Settings, batch_tokens: int | None = None
    ) -> None:
        self.model = model
        self.decoding = settings.decoding
        self.seed = settings.seed
        self.batcher = Batcher(model.device, batch_tokens)

    def decode(self, sources: Sequence[Source], examples: Sequence[Example]) -> list[Tokens]:
        """Each source's response. Only an example's id and acts are read, never its references."""
        rows = self.decoding.beams if self.decoding.strategy == "beam" else 1
        return self.batcher.map(
            lambda batch: run_searches(
                self.model, [source for source, _ in batch], [self._search(s) for _, s in batch]
            ),
            [(source, self._seed(e)) for source, e in zip(sources, examples, strict=True)],
            lambda item: rows * (self.model.size(item[0]) + self.decoding.max_new_tokens),
        )

    def _seed(self, example: Example) -> int:
        if self.decoding.strategy != "sample":
            return 0  # so that equal sources are decoded once
        return int.from_bytes(sha256(f"{self.seed} {example.id}".encode()).digest()[:8])

    def _search(self, seed: int) -> Search:
        if self.decoding.strategy == "sample":
            return Sampling(self.model.stop_tokens, self.decoding, seed)
        if self.decoding.strategy == "beam":
            return Beam(self.model.stop_tokens, self.decoding)
        return Greedy(self.model.stop_tokens, self.decoding.max_new_tokens)
