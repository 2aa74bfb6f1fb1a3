"""A judge beside people, on the responses that both rated."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from evalsite.stats.comparing import MIN_DIALOGUES
from evalsite.stats.correlation import Correlation, correlate
from evalsite.stats.jackknife import critical_t, t_test
from evalsite.stats.prediction_powered import Mean, values_of
from evalsite.stats.ranks import holm
from evalsite.stats.samples import Codes, Floats, Sample, Selection, SingleRatings

LEVEL = 0.05
MOST_DISPUTES = 5
UNDEFINED = Correlation(0)
USUAL_TOPS = (1, 5, 10, 100)  # of rating scales


class Offset(Struct, frozen=True):
    """In points of the scale, with a 95% interval."""

    value: float
    low: float | None = None
    high: float | None = None


class SystemCheck(Struct, frozen=True):
    name: str
    people: float  # both means are on the responses that both rated
    judge: float
    taste: Offset | None  # its offset, less that of the other systems' responses
    significant: bool  # after Holm's correction


class Dispute(Struct, frozen=True):
    unit: str
    system: str
    people: float
    judge: float


class JudgeCheck(Struct, frozen=True, kw_only=True):
    """Correlations are Spearman's. Boards store this, so a new field needs a default."""

    key: str = ""  # of the judge's column
    judge: str = ""
    criterion: str = ""
    corrects: bool = False  # its ratings make people's column more precise
    responses: int = 0  # that both rated
    per_response: Correlation = UNDEFINED  # with people's mean
    per_system: Correlation = UNDEFINED
    # Where several people rated a response, each in turn is set against the mean of the others,
    # and so is the judge. So these two can be compared.
    judge_with_others: float | None = None
    person_with_others: float | None = None
    offset: Offset | None = None
    # Its scale is not people's. It then has no offset, and all else is of its rescaled ratings.
    is_rescaled: bool = False
    # How each side's ratings go with a response's length, where the texts are known.
    judge_with_length: float | None = None
    people_with_length: float | None = None
    length_is_significant: bool = False
    first_wins: float | None = None  # Of its preferences that are no ties, the share for the first.
    position_is_significant: bool = False
    systems: tuple[SystemCheck, ...] = ()
    disputes: tuple[Dispute, ...] = ()


def rescaling(
    people: Mapping[str, Sample], judge: Mapping[str, Floats]
) -> tuple[float, float] | None:
    """None if the judge uses people's scale. Otherwise the factor and the shift that give its
    ratings the mean and the spread of people's, on the responses that both rated.

    A table doesn't state its scale, so each side's is taken as the least usual one that holds its
    ratings. A harsh judge may never reach the top, so its scale counts as the smaller one only if
    its best rating is below people's mean.
    """
    names = sorted(people.keys() & judge.keys())
    human = np.ravel([values_of(people[name]) for name in names])
    model = np.ravel([judge[name] for name in names])
    both = ~np.isnan(human + model)
    human, model = human[both], model[both]
    if not (len(human) and np.ptp(human) and np.ptp(model)):
        return None
    singles = [own.ratings.values.max() for own in people.values() if own.ratings]
    top = next((top for top in USUAL_TOPS if max([human.max(), *singles]) <= top), np.inf)
    judges_top = next((top for top in USUAL_TOPS if model.max() <= top), np.inf)
    is_larger = np.mean(model > 1.1 * top) > 0.05  # A few stray ratings are no scale.
    if not (is_larger or (judges_top < top and model.max() < human.mean())):
        return None
    factor = float(human.std() / model.std())
    return factor, float(human.mean() - factor * model.mean())


def check_judge(
    people: Mapping[str, Sample],
    judge: Mapping[str, Floats],
    dialogues: Codes,
    ids: Sequence[str],
    lengths: Mapping[tuple[str, str], int] | None = None,
) -> JudgeCheck:
    """Both are by system, with a row for each of `ids`. `lengths` is by id and system."""
    names = sorted(people.keys() & judge.keys())
    shape = (len(names), len(ids))
    human = np.reshape([values_of(people[name]) for name in names], shape)
    model = np.reshape([judge[name] for name in names], shape)
    systems, units = np.nonzero(~np.isnan(human + model))
    if not len(units):
        return JudgeCheck()
    human, model, dialogues = human[systems, units], model[systems, units], dialogues[units]
    gaps = model - human
    freedom = Selection(dialogues).freedom
    overall = Mean.of(gaps, dialogues, np.ones(len(gaps), bool))
    each = _systems(names, systems, human, model, dialogues, freedom)
    means = np.array([(one.judge, one.people) for one in each]).T
    widest = np.argsort(-np.abs(gaps - overall.value), kind="stable")[:MOST_DISPUTES].tolist()
    by_judge, by_person = _with_others([(people[name], judge[name]) for name in names])
    of_length: tuple[float | None, float | None, bool] = (None, None, False)
    if lengths:
        keys = zip(units.tolist(), systems.tolist(), strict=True)
        sizes = np.array([lengths.get((ids[u], names[s]), 0) for u, s in keys], float)
        of_length = _with_length(model, human, sizes, dialogues)
    return JudgeCheck(
        responses=len(gaps),
        per_response=correlate(model, human, "spearman", LEVEL, dialogues),
        per_system=correlate(means[0], means[1], "spearman", LEVEL),
        judge_with_others=by_judge,
        person_with_others=by_person,
        offset=_offset(overall, freedom),
        judge_with_length=of_length[0],
        people_with_length=of_length[1],
        length_is_significant=of_length[2],
        systems=each,
        disputes=tuple(
            Dispute(ids[units[i]], names[systems[i]], float(human[i]), float(model[i]))
            for i in widest
            if gaps[i]
        ),
    )


def check_preferences(
    check: JudgeCheck, people: SingleRatings, judge: SingleRatings, dialogues: Codes, first: Floats
) -> JudgeCheck:
    """With the agreement on single pairs, and the judge's taste for a position.

    Here an example is a pair of responses, and a value is the share of the win that went to the
    same one of the two. `first` and `dialogues` are of the judge's answers, as they were given.
    """
    size = max(people.examples.max(initial=0), judge.examples.max(initial=0)) + 1
    with np.errstate(invalid="ignore"):
        means = np.bincount(judge.examples, judge.values, size) / np.bincount(
            judge.examples, None, size
        )
    by_judge, by_person = _with_others([(Sample(np.empty(0), ratings=people), means)])
    check = replace(check, judge_with_others=by_judge, person_with_others=by_person, offset=None)
    if not (decided := first != 0.5).any():
        return check
    share, selection = Mean.of(first, dialogues, decided), Selection(dialogues, decided)
    p = t_test(share.value - 0.5, np.sqrt(share.variance), selection.freedom)
    significant = bool(p <= LEVEL and 2 * 0.5**selection.dialogue_count <= LEVEL)
    return replace(check, first_wins=share.value, position_is_significant=significant)


def _offset(mean: Mean, freedom: float) -> Offset:
    margin = float(critical_t(freedom, LEVEL) * np.sqrt(mean.variance))
    if not np.isfinite(margin):
        return Offset(mean.value)
    return Offset(mean.value, mean.value - margin, mean.value + margin)


def _systems(
    names: list[str], systems: Codes, human: Floats, model: Floats, dialogues: Codes, freedom: float
) -> tuple[SystemCheck, ...]:
    gaps, present = model - human, np.unique(systems).tolist()
    tastes: list[Offset | None] = [None] * len(present)
    chances = np.ones(len(present))
    for place, system in enumerate(present if len(present) > 1 else ()):
        own = systems == system
        taste = Mean.of(gaps, dialogues, own).plus(Mean.of(gaps, dialogues, ~own), -1)
        tastes[place] = _offset(taste, freedom)
        if len(np.unique(dialogues[own])) >= MIN_DIALOGUES and abs(taste.value) > 1e-9:
            chances[place] = t_test(taste.value, np.sqrt(taste.variance), freedom)
    significant = (holm(chances) <= LEVEL).tolist()
    return tuple(
        SystemCheck(
            names[system],
            float(human[systems == system].mean()),
            float(model[systems == system].mean()),
            tastes[place],
            significant[place],
        )
        for place, system in enumerate(present)
    )


def _with_others(sides: list[tuple[Sample, Floats]]) -> tuple[float | None, float | None]:
    parts = [np.empty((3, 0))]
    for sample, judge in sides:
        if ratings := sample.ratings:
            counts = np.bincount(ratings.examples)[ratings.examples]
            sums = np.bincount(ratings.examples, ratings.values)[ratings.examples]
            others = (sums - ratings.values) / np.maximum(counts - 1, 1)
            own = np.array([judge[ratings.examples], ratings.values, others])
            parts.append(own[:, (counts > 1) & ~np.isnan(own[0])])
    model, person, others = np.concatenate(parts, axis=1)
    return correlate(model, others, "spearman").value, correlate(person, others, "spearman").value


def _with_length(
    model: Floats, human: Floats, lengths: Floats, dialogues: Codes
) -> tuple[float | None, float | None, bool]:
    """People may like long responses too. The judge has a taste only if it differs from theirs."""
    by_judge, by_people = (correlate(one, lengths, "spearman").value for one in (model, human))
    if by_judge is None or by_people is None:
        return by_judge, by_people, False
    excess = model / model.std() - human / human.std()
    found = correlate(excess, lengths, "spearman", LEVEL, dialogues)
    return by_judge, by_people, (found.low or 0) * (found.high or 0) > 0
