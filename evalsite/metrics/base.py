"""What every metric provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from evalsite.corpus.model import Example, Response

Floats = NDArray[np.float64]
Details = NDArray[np.int32]

# The type of an option that names a model. A site lets its members give only Hub names.
ModelName = Annotated[str, Meta(min_length=1, description="a Hub name or a folder")]
TokenizerName = Literal["", "13a", "none", "intl", "zh", "char", "ja-mecab", "ko-mecab"]


class NoOptions(Struct, frozen=True):
    pass


class Options(Struct, frozen=True):
    """The options of a metric that declares none of its own."""

    lowercase: bool = False
    tokenizer: TokenizerName = ""  # one of sacrebleu's; empty chooses from the references
    stem: bool = False


class NotApplicable(Exception):
    """The metric can't be given here. The message, a sentence for users, says why."""


class Statistics(Struct, frozen=True):
    # (examples, statistics). Any set of rows can be summed and then scored, apart from rows of
    # NaN, whose examples are left out.
    rows: Floats
    signature: str  # only equal signatures are ever compared
    note: str = ""  # what a reader should know about this run, such as truncated inputs
    # What doesn't fit in the rows, as any number of lines that each begin with their example.
    details: Details | None = None

    def totals(self) -> Floats:
        return np.nansum(self.rows, axis=0)


class Metric(ABC):
    """Prepared once for a whole split, then used for every system."""

    title: ClassVar[str]
    higher_is_better: ClassVar[bool] = True
    # False where neither more nor less is better. The board then shows it without ranks or tests.
    ranked: ClassVar[bool] = True
    # True where the first statistic counts distinct items, which the details list by example.
    counts_distinct: ClassVar[bool] = False
    # The places in a row of counts that may be near 0, and that the score is multiplied by.
    rare_counts: ClassVar[tuple[int, ...]] = ()
    bounds: ClassVar[tuple[float, float]] = (0.0, 100.0)
    decimals: ClassVar[int] = 2
    # A metric that runs a model is computed only on request, and on the GPU queue.
    runs_model: ClassVar[bool] = False
    # A struct with a default for each field. Users set a field as METRIC.FIELD=VALUE.
    Options: ClassVar[type[Struct]] = Options

    def __init__(self, examples: Sequence[Example], options: Any) -> None:
        """May raise `NotApplicable`."""
        self.examples = examples
        self.options = options
        # A slow `measure` may call this with the share that it has done.
        self.progress: Callable[[float], None] = lambda share: None

    @abstractmethod
    def measure(self, responses: Sequence[Response]) -> Statistics:
        """A row for each of the first `len(responses)` examples. May raise `NotApplicable`."""

    @staticmethod
    @abstractmethod
    def score(totals: Floats) -> Floats:
        """Summed rows (..., statistics) to scores (...), with NaN where none is defined."""

    @staticmethod
    def caution(totals: Floats) -> str:
        """From one system's summed rows, a sentence on why its score misleads, or nothing."""
        return ""


def ratio(above: NDArray, below: NDArray, otherwise: float = np.nan) -> Floats:
    """`above / below`, and `otherwise` where there is nothing to divide by."""
    out = np.full(np.broadcast_shapes(np.shape(above), np.shape(below)), otherwise)
    return np.divide(above, below, out=out, where=below > 0)


def mean_score(totals: Floats) -> Floats:
    """The `score` of a metric whose rows are (value, 1)."""
    return ratio(totals[..., 0], totals[..., 1])


def signature(name: str, version: int, settings: Mapping[str, object]) -> str:
    """Rows are stored, so a metric's version rises whenever their layout or meaning changes."""
    return "|".join([name, f"v{version}", *(f"{key}:{value}" for key, value in settings.items())])
