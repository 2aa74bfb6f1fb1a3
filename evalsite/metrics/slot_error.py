"""How many of the values that a turn must express are missing from its response."""

from collections.abc import Sequence

import numpy as np

from evalsite.corpus.entities import spelled_out
from evalsite.corpus.model import Example
from evalsite.metrics.base import Floats, NotApplicable, Options, ratio, signature
from evalsite.metrics.blocks import Block, References, TextMetric


def _values(example: Example) -> list[str]:
    return [value for act in example.acts for value in act.values]


def _required(references: References) -> list[tuple[str, ...]]:
    """A value such as `True` is never said as it stands, so only those a reference says count."""
    required = []
    for example, texts in zip(
        references.examples, references.grouped(references.texts), strict=True
    ):
        values = _values(example)
        said = {key for text in texts for key in spelled_out(values, text)} if values else ()
        required.append(tuple(said))
    return required


class SlotError(TextMetric):
    """A row: the values that are missing, and those that are required."""

    title = "Slot error"
    higher_is_better = False
    width = 2

    def __init__(self, examples: Sequence[Example], options: Options) -> None:
        super().__init__(examples, options)
        if not any(map(_values, examples)):
            raise NotApplicable("The dataset's system turns have no acts with values.")
        if not any(any(part.once(_required)) for part in self.split.parts):
            raise NotApplicable("No reference spells out a value of its turn's acts.")
        self.signature = signature("slot_error", 1, {"nrefs": self.split.references_each})

    def rows(self, block: Block) -> Floats:
        references = block.references
        rows = np.zeros((len(block.texts), self.width))
        for i, required in enumerate(references.once(_required)):
            if required:
                said = spelled_out(_values(references.examples[i]), block.texts[i])
                rows[i] = sum(key not in said for key in required), len(required)
        return rows

    @staticmethod
    def score(totals: Floats) -> Floats:
        return ratio(100 * totals[..., 0], totals[..., 1])
