"""A judge that is fitted to people's ratings: kernel ridge regression on `features.py`.

It is cross-fitted. Every dialogue belongs to one of ten folds, and is scored by the model that was
fitted to the other nine. So no rating reaches its own example's score, and rated and unrated
examples are scored alike, as prediction-powered inference needs.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
import scipy

from annotation.criteria import Criterion
from annotation.shown_example import offers
from evalsite.corpus.model import Example
from evalsite.errors import InputError
from evalsite.judgements.scale import Scale
from evalsite.judgements.table import Judgement, Judgements, RaterKind, Status
from evalsite.judges.prompted import Item
from evalsite.stats.comparing import MIN_DIALOGUES
from evalsite.stats.samples import Codes, Floats, Mask

FOLDS = 10
# These three were chosen by cross-validation on the 300 examples that the benchmark fits.
KERNEL_WIDTH = 10.0  # in squared standard deviations for each feature
RIDGE = 0.5
CENTRES = 400
BLOCK = 20_000  # responses at a time, which bounds the memory

Key = tuple[str, str]  # an example's id, and a system
Describe = Callable[[Sequence[tuple[Example, str]]], Floats]


def mean_answers(table: Judgements, key: str) -> dict[Key, float]:
    """Each response's mean rating. A rule's rows are left out."""
    table = table[table.status.among([Status.RATED]) & ~table.rater_kind.among([RaterKind.RULE])]
    values = table.answers.get(key, np.empty(0))
    given: dict[Key, list[float]] = {}
    if values.dtype == float:
        for unit, system, value in zip(
            table.unit.tolist(), table.system.tolist(), values.tolist(), strict=False
        ):
            if value == value:
                given.setdefault((unit, system), []).append(value)
    return {response: sum(own) / len(own) for response, own in given.items()}


def learnt_ratings(
    name: str,
    items: Sequence[Item],
    people: Judgements,
    scales: Sequence[Scale],
    describe: Describe,
    others: Sequence[Judgements] = (),
    criteria: Iterable[Criterion] = (),
    say: Callable[[str], None] = lambda line: None,
) -> Iterator[Judgement]:
    """`describe` gives responses' features. The ratings of `others`, each a judge, are more.

    `criteria` say which questions people are not asked of every example, and so nor is the judge.
    """
    responses = [(e, system, text) for e, own in items for system, text in own.items() if text]
    keys = [(example.id, system) for example, system, _ in responses]
    dialogues = [example.dialogue_id for example, *_ in responses]
    targets = {scale.key: _column(mean_answers(people, scale.key), keys) for scale in scales}
    lacks = []
    for scale in scales:
        rated = {dialogues[i] for i in np.flatnonzero(~np.isnan(targets[scale.key])).tolist()}
        if len(rated) < MIN_DIALOGUES:
            del targets[scale.key]
            lacks.append(
                f"A learnt judge needs ratings of {scale.title or scale.key} on at least "
                f"{MIN_DIALOGUES} dialogues, and these systems have them on {len(rated)}."
            )
    if not targets:
        raise InputError(lacks[0])
    for lack in lacks:
        say(lack)
    features = describe([(example, text) for example, _, text in responses])
    folds = np.array([zlib.crc32(one.encode(errors="replace")) % FOLDS for one in dialogues])
    predicted = {}
    for key, target in targets.items():
        opinions = [_column(mean_answers(other, key), keys) for other in others]
        found = cross_fitted(features, target, folds, opinions).round(4)
        predicted[key] = dict(zip(keys, found.tolist(), strict=True))
    worst = {
        scale.key: _worst(scale, targets[scale.key]) for scale in scales if scale.key in targets
    }
    needs = {criterion.key: criterion.needs for criterion in criteria}
    for example, own in items:
        asked = [key for key in predicted if needs.get(key) in (None, *offers(example))]
        for system, text in own.items() if asked else ():
            answers = {
                key: predicted[key][example.id, system] if text else worst[key] for key in asked
            }
            yield Judgement(
                *(example.id, system, answers, name, example.dialogue_id),
                rater_kind=RaterKind.JUDGE,
                status=Status.RATED if text else Status.EMPTY,
            )


def cross_fitted(
    features: Floats, target: Floats, folds: Codes, opinions: Sequence[Floats] = ()
) -> Floats:
    """`target` is NaN where people gave no rating."""
    rated = ~np.isnan(target)
    # Another judge's rating may say more than all the features, so it weighs as much as several.
    weights = np.append(np.ones(features.shape[1]), np.full(len(opinions), 3.0))
    features = _standardised(np.column_stack([features, *opinions]), rated) * weights
    basis = _basis(features[rated])
    known = basis(features[rated])
    predicted = np.empty(len(target))
    for fold in np.unique(folds).tolist():
        others = folds[rated] != fold
        ratings = target[rated][others]
        slopes, intercept = _fit(known[others], ratings)
        own = np.flatnonzero(folds == fold)
        for rows in np.split(own, range(BLOCK, len(own), BLOCK)):
            found = basis(features[rows]) @ slopes + intercept
            predicted[rows] = found.clip(ratings.min(), ratings.max())
    return predicted


def _standardised(features: Floats, rated: Mask) -> Floats:
    """By the rated responses alone, so that a further system changes no other's score."""
    known = np.ma.masked_invalid(features[rated])
    means, spreads = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    return np.nan_to_num((features - means) / np.where(spreads > 1e-9, spreads, np.inf))


def _basis(rated: Floats) -> Callable[[Floats], Floats]:
    """Nyström's approximation of a Gaussian kernel, which keeps the time linear in the ratings."""
    distinct = np.unique(rated.round(6), axis=0)
    centres = distinct[np.random.default_rng(0).permutation(len(distinct))[:CENTRES]]

    def kernel(features: Floats) -> Floats:
        return np.exp(
            -scipy.spatial.distance.cdist(features, centres, "sqeuclidean")
            / (KERNEL_WIDTH * rated.shape[1])
        )

    values, vectors = np.linalg.eigh(kernel(centres))
    whitening = vectors[:, values > 1e-8] / np.sqrt(values[values > 1e-8])
    return lambda features: kernel(features) @ whitening


def _fit(basis: Floats, ratings: Floats) -> tuple[Floats, float]:
    """Ratings crowd at the top of a scale, and a few bad responses would decide the whole fit.
    So it is to the ratings and their ranks together, and is then put back on the scale."""
    if not np.ptp(ratings):
        return np.zeros(basis.shape[1]), float(ratings[0])
    target = (
        sum((one - one.mean()) / one.std() for one in (ratings, scipy.stats.rankdata(ratings))) / 2
    )
    centred = basis - basis.mean(axis=0)
    gram = centred.T @ centred + RIDGE * np.eye(basis.shape[1])
    slopes = np.linalg.solve(gram, centred.T @ target)
    fitted = centred @ slopes
    slopes *= (fitted @ ratings) / max(fitted @ target, 1e-12)
    return slopes, float(ratings.mean() - basis.mean(axis=0) @ slopes)


def _column(values: Mapping[Key, float], keys: Sequence[Key]) -> Floats:
    return np.array([values.get(key, np.nan) for key in keys], float)


def _worst(scale: Scale, ratings: Floats) -> float:
    low, high = scale.bounds or (float(np.nanmin(ratings)), float(np.nanmax(ratings)))
    return low if scale.higher_is_better else high
