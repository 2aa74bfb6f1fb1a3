"""Small boards from made-up rows."""

import numpy as np

from evalsite.metrics.base import Statistics
from evalsite.report.columns import metric_column
from evalsite.stats.samples import mean_rows

SIZE = 60


def rouge(mean, seed=0, size=SIZE, signature="rouge", note=""):
    """Rows whose ROUGE is exactly `mean`."""
    spread = np.random.default_rng(seed).normal(0, 5, size)
    return Statistics(mean_rows(mean + spread - spread.mean()), signature, note)


def perplexity(value, vocabulary, seed=0):
    spread = np.random.default_rng(seed).normal(0, 0.1, SIZE)
    return Statistics(mean_rows(np.log(value) + spread - spread.mean()), vocabulary)


def column(results, name="rougeL", size=SIZE):
    return metric_column(name, results, [f"d{i}" for i in range(size)])
