"""Whether more or less is better on a criterion, where the user has not said it."""

import re
from collections.abc import Collection, Iterable, Sequence
from shlex import quote

import numpy as np

from evalsite.corpus.columns import keys_of, words_in
from evalsite.corpus.reading import some
from evalsite.errors import InputError
from evalsite.judgements.label import Label
from evalsite.judgements.metadata import PRAISE
from evalsite.judgements.question import Question
from evalsite.judgements.scale import Scale
from evalsite.judgements.table import Judgements
from evalsite.judgements.worded_scales import DEGREE, NEGATION
from evalsite.stats.samples import Floats, pair_codes

DIRECTIONS = ("lower_is_better", "higher_is_better")  # as the site's jobs and forms name them

_FAULTS = re.compile(
    r"\b(error|mistake|hallucinat(ion|ed)|omission|contradict(ion|ory)|toxic(ity)?|irrelevan(t|ce)"
    r"|incoheren(t|ce)|inconsisten(t|cy)|(offensive|harmful|unsafe|unfaithful|ungrammatical"
    r"|incorrect|inappropriate)(ness)?)s?\b"
)
# A fault's word must end the name or follow one of these, since `error recovery` is a merit.
_COUNTING = re.compile(r"\b(how many|number of|count of|num|n|contains?|has|any)\b")
_MENDING = re.compile(r" (handl|recover|fix|correct|resolv|avoid|remov|repair|prevent|filter)")
_UNWANTED = keys_of("bad poor terrible wrong fail lose loss worse minor major critical severe")
_WANTED = PRAISE | keys_of("good excellent perfect agree win better pass supported safe")
_GOOD = PRAISE | keys_of(
    "overall quality fluency adequacy relevance coherence naturalness informativeness correctness "
    "accuracy factuality faithfulness helpfulness appropriateness consistency grammaticality "
    "clarity readability specificity engagingness sensibleness interestingness completeness "
    "conciseness simplicity empathy safety"
)
_DENIALS = keys_of("no not non without avoids free")
_STRONG, _STANDARD_ERRORS = 0.3, 4  # A correlation beyond both is evidence against a name.
_FEWEST_ROWS, _MOST_ROWS, _MOST_EXAMPLES, _MOST_COMPARED = 20, 5_000, 200, 10


class DirectionNeeded(InputError):
    """Carries what a page needs in order to ask. `advice` names the options of the commands."""

    def __init__(
        self, problem: str, advice: str = "", lower: Sequence[str] = (), higher: Sequence[str] = ()
    ) -> None:
        super().__init__(f"{problem} {advice}".strip())
        self.problem, self.lower, self.higher = problem, lower, higher


def directions(
    lower_is_better: Iterable[str], higher_is_better: Iterable[str], keys: Collection[str] = ()
) -> tuple[set[str], set[str]]:
    lower, higher = (_whole_names(names, keys) for names in (lower_is_better, higher_is_better))
    if both := lower & higher:
        raise DirectionNeeded(f"On '{min(both)}', either more or less is better. Choose one.")
    return lower, higher


def _whole_names(names: Iterable[str], keys: Collection[str]) -> set[str]:
    """A form cuts its list at commas, which a criterion's own name may have too."""
    said = {name.strip().lower() for name in names}
    for key in map(str.lower, keys):
        if (parts := set(map(str.strip, key.split(",")))) <= said:
            said = said - parts | {key}
    return said


def is_lower(key: str, lower: Collection[str], higher: Collection[str]) -> bool:
    return key.lower() in lower or (is_rank(key) and key.lower() not in higher)


def is_rank(key: str) -> bool:
    """The first rank is the best, unless the user says otherwise."""
    return words_in(key)[-1:] in (["rank"], ["ranking"])


def names_faults(key: str) -> bool:
    """Such as `omissions` or `has_error`. Where it starts at 0, it counts or marks them."""
    words = words_in(key)
    is_denied = not _DENIALS.isdisjoint(words)
    name = re.sub(" (count|label|flag)$", "", " ".join(words))
    return not is_denied and any(
        found.end() == len(name)
        or (_COUNTING.search(name[: found.start()]) and not _MENDING.match(name, found.end()))
        for found in _FAULTS.finditer(name)
    )


def is_wanted(word: str, words: Collection[str], key: str) -> bool | None:
    """Whether a system should have a label often. None where the word doesn't show that."""
    word, words = DEGREE.sub("", word), {DEGREE.sub("", one) for one in words}
    denied = {found[1] for found in map(NEGATION.fullmatch, words) if found}
    if word in ("yes", "no", "true", "false"):
        return (word in ("yes", "true")) != names_faults(key)
    if word in _UNWANTED or names_faults(word):
        return False
    if (negation := NEGATION.fullmatch(word)) and negation[1] in {*words, *_WANTED}:
        return names_faults(negation[1])
    lacks_faults = names_faults(word.removeprefix("no")) or (
        word == "none" and (names_faults(key) or not words.isdisjoint(_UNWANTED))
    )
    return True if lacks_faults or word in _WANTED or word in denied else None


def contradicted(table: Judgements, scales: Sequence[Scale]) -> dict[str, str]:
    """The criteria whose values speak against their directions, each with the reason.

    Some corpora write 1 under `errors` where there is none, and many a fault has another name.
    """
    scales = [one for one in scales if one.key in table.answers]
    sure = [one.key for one in scales if one.higher_is_better and _is_surely_good(one.key)]
    found = {}
    for one in scales:
        own = table.answers[one.key] * (1 if one.higher_is_better else -1)
        others = [] if one.key in sure else sure[:_MOST_COMPARED]
        correlations = (_correlation(own, table.answers[key]) for key in others)
        evidence = [r for r in correlations if r is not None]
        if evidence and np.median(evidence) < -_STRONG:
            change = "fall" if one.higher_is_better else "rise"
            found[one.key] = f"{change} where the other criteria rise"
        elif one.higher_is_better and _holds_ranks(table, own):
            found[one.key] = "look like ranks, of which 1 would be the best"
    return found


def _holds_ranks(table: Judgements, values: Floats) -> bool:
    """Whether each person gives an example's systems the numbers 1, 2, … once each."""
    rows = np.flatnonzero(table.unit.codes < _MOST_EXAMPLES)
    rows = rows[~np.isnan(values[rows])]
    if len(rows) < _FEWEST_ROWS or values[rows].min() != 1 or values[rows].max() > _MOST_COMPARED:
        return False
    groups = pair_codes(table.unit.codes[rows], table.rater.codes[rows])
    sizes, given = np.bincount(groups), values[rows]
    # Numbers with the sum and the squares of 1 to n are, in practice, just those.
    fits = np.bincount(groups, given) == sizes * (sizes + 1) / 2
    fits &= np.bincount(groups, given**2) == sizes * (sizes + 1) * (2 * sizes + 1) / 6
    return bool((fits & (sizes > 1)).mean() >= 0.9)


def _is_surely_good(key: str) -> bool:
    words = words_in(key)
    return not _GOOD.isdisjoint(words) and _DENIALS.isdisjoint(words) and not names_faults(key)


def refuse_contradicted(table: Judgements, scales: Sequence[Scale], said: Collection[str]) -> None:
    if not (guessed := {one.key for one in scales if one.key.lower() not in said}):
        return
    reasons = contradicted(table, scales)
    if keys := [key for key in reasons if key in guessed]:
        lower = [one.key for one in scales if one.key in keys and one.higher_is_better]
        higher = [key for key in keys if key not in lower]
        options = [f"--lower-is-better {quote(key)}" for key in lower]
        options += [f"--higher-is-better {quote(key)}" for key in higher]
        raise DirectionNeeded(
            f"Is less or more better on {some(keys)}? The values of '{keys[0]}' "
            f"{reasons[keys[0]]}.",
            f"To go by the values, add {' '.join(options)}. Otherwise give the opposite option.",
            lower,
            higher,
        )


def _correlation(first: Floats, second: Floats) -> float | None:
    """None where the rows are too few to tell, and 0 where chance could give as much."""
    both = np.flatnonzero(~np.isnan(first + second))
    both = both[:: len(both) // _MOST_ROWS + 1]
    if len(both) < _FEWEST_ROWS or not (np.ptp(first[both]) and np.ptp(second[both])):
        return None
    found = float(np.corrcoef(first[both], second[both])[0, 1])
    return found if abs(found) * len(both) ** 0.5 > _STANDARD_ERRORS else 0


def assumptions(questions: Sequence[Question], said: Iterable[str]) -> list[str]:
    """Sentences for the reading. `said` has the columns whose direction the user gave."""
    said = {name.strip().lower() for name in said}
    less: list[str] = []
    more: list[str] = []
    unranked: list[str] = []
    for one in questions:
        if isinstance(one, Label):
            less += map(one.column_key, one.unwanted)
            unranked += map(one.column_key, one.unranked or ())
        elif isinstance(one, Scale) and not one.higher_is_better:
            less.append(one.key)
        elif isinstance(one, Scale) and not _is_surely_good(one.key):
            more.append(one.key)
    sentences = {
        "By the name, less is taken as better on {}.": less,
        "More is taken as better on {}.": more,
        "To rank and test {}, say whether more or less is better.": unranked,
    }
    return [
        sentence.format(some(own))
        for sentence, keys in sentences.items()
        if (own := [key for key in keys if key.lower() not in said])
    ]
