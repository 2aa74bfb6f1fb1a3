"""Several metrics on several systems, doing the work that they have in common once."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from msgspec.structs import replace

from evalsite.corpus.model import Example, Response
from evalsite.errors import InputError
from evalsite.metrics.base import Metric, NotApplicable, Statistics
from evalsite.metrics.blocks import PreparedSplit, TextMetric, measure_together, nfc
from evalsite.metrics.options import ScoringOptions
from evalsite.metrics.registry import DEFAULT_METRICS, METRICS
from evalsite.metrics.tokenizers import load_tokenizer

Result = Statistics | NotApplicable


class Scorer:
    """Give it the whole split even for a capped run: the lexicon and tokeniser come from it."""

    def __init__(
        self,
        examples: Sequence[Example],
        names: Iterable[str] = DEFAULT_METRICS,
        options: ScoringOptions | None = None,
    ) -> None:
        options = options or ScoringOptions()
        kinds = {name: METRICS.load(name) for name in names}
        if options.tokenizer:
            load_tokenizer(options.tokenizer)  # refuse a wrong name even where BLEU is not asked
        self._split = PreparedSplit(examples)
        self._metrics: dict[str, Metric | NotApplicable] = {}
        for name, kind in kinds.items():
            try:
                self._metrics[name] = kind(self._split, options.of(name))
            except NotApplicable as reason:
                self._metrics[name] = reason

    def measure(
        self, responses: Sequence[Response], progress: Callable[[float], None] | None = None
    ) -> dict[str, Result]:
        """Each metric's rows for one system, whose responses are to the first examples."""
        if len(responses) > len(self._split):
            raise InputError(
                f"There are {len(responses):,} responses for {len(self._split):,} examples."
            )
        metrics = {name: m for name, m in self._metrics.items() if isinstance(m, Metric)}
        # Models take nearly all of the time, so where there are any, the progress is theirs.
        slow = [name for name, metric in metrics.items() if metric.runs_model]

        def report(name: str | None) -> Callable[[float], None]:
            if progress and name in slow:
                return lambda share: progress((slow.index(name) + share) / len(slow))
            return progress if progress and not name and not slow else lambda share: None

        together = {name: m for name, m in metrics.items() if isinstance(m, TextMetric)}
        measured = measure_together(list(together.values()), responses, report(None))
        done = dict(zip(together, measured, strict=True))

        results: dict[str, Result] = {}
        for name, metric in self._metrics.items():
            if isinstance(metric, NotApplicable):
                results[name] = metric
            elif name in done:
                results[name] = done[name]
            else:
                metric.progress = report(name)
                results[name] = _measure_alone(name, metric, responses)
        if absent := [place for place, response in enumerate(responses) if response.absent]:
            results = {name: _without(absent, name, result) for name, result in results.items()}
        return results


def _without(absent: list[int], name: str, result: Result) -> Result:
    """Leaves out the examples to which the system has no response."""
    if isinstance(result, NotApplicable):
        return result
    if METRICS.load(name).counts_distinct:
        return NotApplicable("It can be compared only on equal examples, and this run lacks some.")
    rows = result.rows.astype(np.float64)
    rows[absent] = np.nan
    note = f"Scored on the {len(rows) - len(absent):,} of {len(rows):,} examples that it answered."
    return replace(result, rows=rows, note=f"{note} {result.note}".strip())


def _measure_alone(name: str, metric: Metric, responses: Sequence[Response]) -> Result:
    composed = [r if r.text.isascii() else replace(r, text=nfc(r.text)) for r in responses]
    try:
        statistics = metric.measure(composed)
    except NotApplicable as reason:
        return reason
    # Another package's metric could otherwise shift or poison every sum without a trace.
    rows = np.asarray(statistics.rows, np.float64)
    if rows.ndim != 2 or len(rows) != len(responses):
        return NotApplicable(
            f"The metric {name} gave statistics of shape {rows.shape}, "
            f"not a row for each of {len(responses):,} responses."
        )
    if not (np.isfinite(rows).all(axis=1) | np.isnan(rows).all(axis=1)).all():
        return NotApplicable(f"The metric {name} gave statistics that are not finite numbers.")
    return replace(statistics, rows=rows)
