"""The part of a standard error that comes from who happened to do the rating.

This is two-way clustering by the jackknife: the variance over dialogues, plus that over
annotators, less that over (dialogue, annotator) cells, which both of the others include.
"""

from collections.abc import Sequence

import numpy as np

from evalsite.stats.samples import Codes, Floats, Judgements, Selection

MIN_ANNOTATORS = 5


def allow_for_annotators(
    sides: Sequence[Judgements | None], selection: Selection, variance: float
) -> tuple[float, float] | None:
    """The variance and degrees of freedom of one side's mean, or of the first less the second.

    `variance` is that over dialogues. Returns None where too few annotators are known.
    """
    parts = []
    for index, side in enumerate(sides):
        if side is None:
            return None
        examples, annotators, weights, residuals = _weighted(side, selection)
        if np.count_nonzero(np.bincount(annotators)) < MIN_ANNOTATORS:
            return None
        which = np.full(len(examples), index)
        parts.append((which, selection.dialogues[examples], annotators, weights, residuals))
    which, dialogues, annotators, weights, residuals = map(np.concatenate, zip(*parts, strict=True))

    cells = dialogues * (annotators.max() + 1) + annotators
    by_annotator = _jackknife(annotators, which, weights, residuals)
    by_cell = _jackknife(cells, which, weights, residuals)
    # Annotators who did unequal shares of the work count as fewer.
    shares = np.bincount(annotators, weights) / weights.sum()
    annotator_freedom = max(1.0, 1 / np.square(shares).sum() - 1)
    dialogue_freedom = max(1, selection.dialogue_count - 1)
    # What annotators share through a dialogue is partly centred out of their variance; restore it.
    by_dialogue = max(0.0, variance - by_cell) * (1 + 1 / annotator_freedom)
    total = max(variance, by_annotator + by_dialogue)
    # Each source lends its freedom by its share, as in Cochran and Cox's test. Satterthwaite's
    # squared shares gave 8% false positives with five annotators.
    share = 1 - by_dialogue / total if total > 0 else 0.0
    freedom = 1 / (share / annotator_freedom + (1 - share) / dialogue_freedom)
    return total, min(freedom, dialogue_freedom)


def _weighted(side: Judgements, selection: Selection) -> tuple[Codes, Codes, Floats, Floats]:
    """Each known annotator's ratings, with their weight in the mean and their pull on it."""
    keep = slice(None) if selection.examples is None else selection.examples[side.examples]
    examples, annotators, values = side.examples[keep], side.annotators[keep], side.values[keep]
    weights = 1 / (selection.size * np.bincount(examples)[examples])
    residuals = weights * (values - weights @ values)
    known = annotators >= 0
    return examples[known], annotators[known], weights[known], residuals[known]


def _jackknife(labels: Codes, which: Codes, weights: Floats, residuals: Floats) -> float:
    found, clusters = np.unique(labels, return_inverse=True)
    count = len(found)
    slots = which * count + clusters
    pull, share = (
        np.bincount(slots, values, 2 * count).reshape(2, count) for values in (residuals, weights)
    )
    first, second = pull / (1 - share)
    return float(np.square(first - second).sum() * (count - 1) / count)
