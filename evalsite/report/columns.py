"""A metric's stored rows as a column of a board."""

from collections.abc import Mapping, Sequence

import numpy as np

from evalsite.metrics.base import Metric, NotApplicable, Statistics
from evalsite.metrics.registry import METRICS
from evalsite.stats.additive import Additive, Descriptive
from evalsite.stats.column import Column, Entry
from evalsite.stats.distinct import DistinctShare
from evalsite.stats.estimator import Estimator
from evalsite.stats.samples import Codes, Sample, codes


def metric_column(
    name: str,
    results: Mapping[str, Statistics | NotApplicable | str],
    dialogue_ids: Sequence[str] | Sequence[int] | Codes,
) -> Column:
    """`results` holds each system's rows, for the first so many examples, or why it has none."""
    metric = METRICS.load(name)
    entries, missing = {}, {}
    for system, result in results.items():
        if not isinstance(result, Statistics):
            missing[system] = str(result)
        elif len(result.rows) > len(dialogue_ids):
            raise ValueError(f"{system} has more rows of {name} than there are examples.")
        else:
            entries[system] = Entry(_sample(result), result.signature, result.note)
    return Column(
        key=name,
        title=metric.title,
        kind="metric",
        higher_is_better=metric.higher_is_better,
        ranked=metric.ranked,
        bounds=metric.bounds,
        decimals=metric.decimals,
        score=metric.score,
        rare_counts=metric.rare_counts,
        estimator=_estimator(metric),
        caution=metric.caution,
        dialogues=dialogue_ids if isinstance(dialogue_ids, np.ndarray) else codes(dialogue_ids),
        entries=entries,
        missing=missing,
    )


def _sample(result: Statistics) -> Sample:
    """A row of NaN stands for an example that the metric leaves out, or that has no response."""
    if result.rows.dtype.kind != "f" or not (absent := np.isnan(result.rows[:, 0])).any():
        return Sample(result.rows, details=result.details)
    return Sample(np.nan_to_num(result.rows), ~absent, details=result.details)


def _estimator(metric: type[Metric]) -> Estimator:
    if metric.counts_distinct:
        return DistinctShare()
    return Additive(wilson=True) if metric.ranked else Descriptive()
