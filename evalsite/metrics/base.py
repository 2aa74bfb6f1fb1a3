"""What every metric provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from evalsite.corpus.model import Example, Response

Floats = NDArray[np.float64]


class Options(Struct, frozen=True, omit_defaults=True):
    lowercase: bool = False
    tokenizer: str = ""  # one of sacrebleu's; empty chooses from the references
    stem: bool = False
    bleurt_model: str = ""  # a Hub name or a folder; empty takes the default


class NotApplicable(Exception):
    """The metric can't be given here. The message, a sentence for users, says why."""


class Statistics(Struct, frozen=True):
    rows: Floats  # (examples, statistics); any set of rows can be summed and then scored
    signature: str  # only equal signatures are ever compared
    note: str = ""  # what a reader should know about this run, such as truncated inputs


class Metric(ABC):
    """Prepared once for a whole split, then used for every system."""

    title: ClassVar[str]
    higher_is_better: ClassVar[bool] = True
    bounds: ClassVar[tuple[float, float]] = (0.0, 100.0)
    decimals: ClassVar[int] = 2
    # A metric that runs a model is computed only on request, and on the GPU queue.
    runs_model: ClassVar[bool] = False

    def __init__(self, examples: Sequence[Example], options: Options) -> None:
        """May raise `NotApplicable`."""
        self.examples = examples
        self.options = options

    @abstractmethod
    def measure(self, responses: Sequence[Response]) -> Statistics:
        """A row for each of the first `len(responses)` examples. May raise `NotApplicable`."""

    @staticmethod
    @abstractmethod
    def score(totals: Floats) -> Floats:
        """Summed rows (..., statistics) to scores (...), with NaN where none is defined."""
