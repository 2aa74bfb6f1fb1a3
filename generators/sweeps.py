"""Chooses among a trainer's snapshots by their responses on the dev split. No torch here."""

import math
from collections.abc import Sequence

from msgspec import Struct

from evalsite.corpus.model import Example
from evalsite.errors import InputError
from evalsite.metrics.base import NotApplicable
from evalsite.metrics.measuring import Scorer
from evalsite.metrics.registry import DEFAULT_METRICS, METRICS
from generators.base import Generator
from generators.finding import Files, Found

SWEEP_METRICS = DEFAULT_METRICS  # None of these loads a model of its own.
USUAL_METRIC = "bleu"
NO_DEV = "Snapshots are compared on the split named 'dev', and this dataset has none."
FINAL_IS_USED = "Using the final model. To choose among its snapshots, add --sweep-metric bleu."
CHUNK = 256


class Sweep(Struct):
    metric: str
    examples: int  # the first so many of dev
    scores: dict[int, float] = {}  # by training step

    @property
    def title(self) -> str:
        return METRICS.load(self.metric).title

    @property
    def best_step(self) -> int:
        """The earliest of those with the best score."""
        choose = max if METRICS.load(self.metric).higher_is_better else min
        return choose(sorted(self.scores), key=self.scores.__getitem__)

    @property
    def verdict(self) -> str:
        return (
            f"checkpoint-{self.best_step} is the best of {len(self.scores)} on {self.examples:,} "
            f"dev examples, with {self.title} {self.scores[self.best_step]:.2f}."
        )


def final_model(found: Found, metric: str) -> Files | None:
    """The model to run, or None if the snapshots are to be compared first."""
    if metric and not found.snapshots:
        raise InputError("There are no folders named checkpoint-N here, so there is no sweep.")
    return None if metric else found.final


class DevScorer:
    def __init__(self, dev: Sequence[Example], sweep: Sweep) -> None:
        self.examples, self.metric = dev[: sweep.examples], sweep.metric
        self.scorer = Scorer(dev, [sweep.metric])
        self.needs_likelihoods = sweep.metric == "perplexity"

    def score(self, generator: Generator) -> float:
        starts = range(0, len(self.examples), CHUNK)
        responses = [one for i in starts for one in generator.respond(self.examples[i : i + CHUNK])]
        result = self.scorer.measure(responses)[self.metric]
        if isinstance(result, NotApplicable):
            raise InputError(f"The snapshots can't be compared by {self.metric}. {result}")
        score = float(METRICS.load(self.metric).score(result.totals()))
        if not math.isfinite(score):
            raise InputError(f"{self.metric} is not defined on these dev examples. Choose another.")
        return score
