"""Ratings as distances from each annotator's own mean, in that annotator's standard deviations."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from msgspec.structs import replace

from evalsite.corpus.model import Rating
from evalsite.errors import InputError


def standardise(
    ratings: Sequence[Rating], automatic: Sequence[Rating] = ()
) -> tuple[list[Rating], list[Rating]]:
    """An automatic rating becomes what its value is to those who rated its example."""
    if not all(rating.annotator for rating in ratings):
        raise InputError("Z-scores need to know who gave each rating.")
    given: dict[tuple[str, str], list[float]] = defaultdict(list)
    judges: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    credited: dict[tuple[str, ...], str] = {}
    for rating in ratings:
        judgement = (rating.example_id, rating.response_id, rating.annotator)
        for key, value in rating.values.items():
            judges[rating.example_id, key][rating.annotator] = None
            # A judgement that is credited to several systems counts once.
            first = credited.setdefault((*judgement, key), rating.system)
            if not rating.response_id or first == rating.system:
                given[rating.annotator, key].append(value)
    # Somebody who always gives one answer has no spread, and all their scores are 0.
    norms = {who: (fmean(values), float(np.std(values)) or 1.0) for who, values in given.items()}

    def score(annotator: str, key: str, value: float) -> float:
        mean, spread = norms[annotator, key]
        return (value - mean) / spread

    def of_person(rating: Rating) -> dict[str, float]:
        return {key: score(rating.annotator, key, value) for key, value in rating.values.items()}

    def of_nobody(rating: Rating) -> dict[str, float]:
        scores = {}
        for key, value in rating.values.items():
            people = judges.get((rating.example_id, key)) or [w for w, k in norms if k == key]
            if people:
                scores[key] = fmean(score(person, key, value) for person in people)
        return scores

    return (
        [replace(rating, values=of_person(rating)) for rating in ratings],
        [replace(rating, values=of_nobody(rating)) for rating in automatic],
    )
