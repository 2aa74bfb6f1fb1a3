"""Several splits side by side, with each metric's mean and the mean rank as further columns.

Ratings get no mean. Each study has its own raters and instructions, so studies are never pooled.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from msgspec.structs import replace

from evalsite.corpus.model import Example
from evalsite.report.board import arrange
from evalsite.report.imported import is_imported
from evalsite.report.model import Leaderboard, System, place_of
from evalsite.report.ranking import Ranking
from evalsite.report.wording import listed
from evalsite.stats.additive import Additive
from evalsite.stats.column import Column, Entry
from evalsite.stats.estimator import Scores
from evalsite.stats.method import Method
from evalsite.stats.samples import Codes, Floats, Sample, covered_by_any, renumber
from evalsite.stats.suites import MeanRank, Stratum, SuiteMean

MEAN_RANK = "mean_rank"
NO_RUN = "It has no finished run on this split."
INCOMPLETE = "A mean needs a score in each of the columns that it is over."
# Independent splits have a few examples in common too, such as a greeting that opens a dialogue.
MOST_SHARED = 0.1

Splits = Mapping[str, Sequence[Column]]  # each split's metrics, by its title


def suite_columns(splits: Splits, names: Sequence[str], dependence: str = "") -> list[Column]:
    """The overall columns, and then each split's metrics. `dependence` is from `overlap`.

    A column in which no system has a score counts for no mean. A system that lacks any other
    score has no mean, since one over fewer splits would reward it for skipping a hard one.
    """
    scored = {t: [one for one in own if _counts_for_means(one)] for t, own in splits.items()}
    overall = []
    for key in dict.fromkeys(one.key for own in scored.values() for one in own):
        own = {t: [one for one in columns if one.key == key] for t, columns in scored.items()}
        overall += _overall({t: one for t, one in own.items() if one}, names, key, dependence)
    overall += _overall({t: own for t, own in scored.items() if own}, names, MEAN_RANK, dependence)
    return overall + [
        replace(
            column,
            key=f"{title}: {column.key}",
            split=title,
            missing=dict.fromkeys(set(names) - column.entries.keys(), NO_RUN) | column.missing,
        )
        for title, columns in splits.items()
        for column in columns
    ]


def rated_on(split: str, columns: Sequence[Column]) -> list[Column]:
    """A split's studies, as a suite shows them. A study is named only where titles repeat."""
    titles, found = Counter(column.title for column in columns), []
    for column in columns:
        key, study = f"{split}: {column.key}", f" ({column.study})"
        shown = study * (titles[column.title] > 1)
        end = f"{shown} ({split})"
        if agreement := column.agreement:
            agreement = replace(agreement, key=key, label=agreement.label.removesuffix(study) + end)
        if check := column.check:
            check = replace(check, key=key, criterion=check.criterion.removesuffix(study) + end)
        titled = replace(column, key=key, title=column.title + shown, split=split)
        found.append(replace(titled, agreement=agreement, check=check))
    return found


def in_suite_order(column: Column, splits: Sequence[str]) -> tuple[int, int]:
    """The overall columns come first, and then each split's as on its own board."""
    return (splits.index(column.split), place_of(column.kind)) if column.split else (-1, 0)


def arrange_suite(
    rankings: Iterable[Ranking],
    systems: Sequence[System],
    splits: Sequence[str],
    method: Method,
    **arrangement: Any,
) -> Leaderboard:
    """The other arguments are those of `arrange`."""
    ordered = sorted(rankings, key=lambda ranking: in_suite_order(ranking.column, splits))
    return replace(arrange(ordered, systems, method, **arrangement), splits=tuple(splits))


def joined_systems(splits: Mapping[str, Iterable[System]]) -> tuple[System, ...]:
    """Each system once, with its notes from every split."""
    found: dict[str, System] = {}
    for title, systems in splits.items():
        for system in systems:
            known = found.get(system.name) or replace(system, empty=0, note="")
            note = f"{known.note} On {title}: {system.note}" if system.note else known.note
            found[system.name] = replace(known, empty=known.empty + system.empty, note=note.strip())
    return tuple(found.values())


def fingerprints(examples: Iterable[Example]) -> Codes:
    """A number for each distinct example, whatever its id. They differ between processes."""
    parts = (
        (one.acts, one.references or one.knowledge, *(turn.text for turn in one.history))
        for one in examples
    )
    return np.unique(np.fromiter(map(hash, parts), np.intp))


def overlap(splits: Mapping[str, Codes]) -> str:
    """From each split's `fingerprints`: why the overall columns can't be tested, if they can't."""
    for (one, own), (other, theirs) in combinations(splits.items(), 2):
        shared = len(np.intersect1d(own, theirs, assume_unique=True))
        if shared > MOST_SHARED * min(len(own), len(theirs)):
            return (
                f"{one} and {other} have {shared:,} examples in common, which a test would count "
                "twice. So there is no interval and no test."
            )
    return ""


def _counts_for_means(column: Column) -> bool:
    """Its errors must add up, and an imported score may be anything, such as a time."""
    is_additive = type(column.estimator) is Additive
    return is_additive and not is_imported(column) and bool(_comparable(column))


def _comparable(column: Column) -> set[str]:
    """The largest set of systems that have a score with one signature."""
    signatures = {
        name: entry.signature
        for name, entry in sorted(column.entries.items())
        if len(entry.sample.rows) == len(column.dialogues)
        and np.isfinite(column.score(entry.sample.totals()))
    }
    usual = [signature for signature, _ in Counter(signatures.values()).most_common(1)]
    return {name for name, signature in signatures.items() if signature in usual}


def _overall(splits: Splits, names: Sequence[str], key: str, dependence: str) -> list[Column]:
    if len(splits) < 2:
        return []
    columns = [column for own in splits.values() for column in own]
    complete, first = sorted(set(names).intersection(*map(_comparable, columns))), columns[0]
    strata = [
        Stratum.of([_scores(one, complete) for one in own]) for own in splits.values() if complete
    ]
    dialogues, start = [], 0
    for own in splits.values():
        covered = covered_by_any(one.entries[name].sample for one in own for name in complete)
        distinct, numbers = renumber(own[0].dialogues[slice(None) if covered is None else covered])
        dialogues.append(numbers + start)
        start += len(distinct)
    # The estimator holds the numbers. These rows only say that every example counts.
    sample = Sample(np.ones((sum(map(len, dialogues)), 1)))
    what = listed(dict.fromkeys(one.title for one in columns))
    over = f"{what} over {listed(splits)}"
    signature = f"mean rank among {len(complete)} on {over}" if key == MEAN_RANK else f"mean {over}"
    column = Column(
        key=f"mean_{key}",
        title=f"Mean {first.title}",
        kind="suite",
        higher_is_better=first.higher_is_better,
        bounds=first.bounds,
        decimals=first.decimals,
        score=_count,
        estimator=SuiteMean(strata, dependence),
        dialogues=np.concatenate(dialogues),
        entries=dict.fromkeys(complete, Entry(sample, signature)),
        missing=dict.fromkeys(sorted(set(names) - set(complete)), INCOMPLETE),
    )
    if key != MEAN_RANK:
        return [column]
    column = replace(column, key=key, title="Mean rank", estimator=MeanRank(strata, dependence))
    return [replace(column, higher_is_better=False, bounds=(1, len(complete)), decimals=2)]


def _scores(column: Column, names: Sequence[str]) -> Scores:
    samples = [column.entries[name].sample for name in names]
    higher = column.higher_is_better
    return Scores(
        names, samples, column.dialogues, column.score, column.bounds, higher, column.rare_counts
    )


def _count(totals: Floats) -> Floats:
    return totals[..., 0]
