"""Is the adaptive method valid, and what does it save? Simulated ratings, then a replay of DSTC9.

python -m benchmarks.adaptive [REPLAYS]
"""

import sys
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.timing import DSTC9
from evalsite.corpus.ratings import read_ratings
from evalsite.stats import sequential
from evalsite.stats.ranks import holm
from evalsite.stats.samples import Floats, Judgements, Sample, mean_rows

RATINGS = DSTC9 / "ratings.csv"


def replay(scores: Floats, annotators: np.ndarray | None = None) -> tuple[set[int], float, bool]:
    """A study of `scores` (examples, systems): the systems left, the share of the responses that
    was rated, and whether any pair was significant at any look."""
    examples, entrants = scores.shape
    left, rated, seen, significant = set(range(entrants)), 0, 0, False
    standing = {}
    for size in sequential.look_sizes(examples):
        rated, seen, units = rated + (size - seen) * len(left), size, np.arange(size)
        samples = [
            Sample(
                mean_rows(own),
                judgements=None
                if annotators is None
                else Judgements(units, annotators[:size], own),
            )
            for own in scores[:size, sorted(left)].T
        ]
        verdicts = sequential.look(sorted(left), samples, units)
        standing |= {(v.a, v.b): v.p for v in verdicts}
        significant |= bool(holm(np.array(list(standing.values()))).min() <= sequential.LEVEL)
        left, settled = sequential.decide(verdicts, left, entrants, size / examples)
        if settled:
            break
    return left, rated / scores.size, significant


def equal_systems(
    chance: np.random.Generator, examples: int, systems: int, people: int
) -> tuple[Floats, np.ndarray | None]:
    """Ratings from 1 to 5. Annotators, if any, differ in leniency and in their taste in systems."""
    scores = 3.5 + chance.normal(0, 0.5, (examples, 1)) + chance.normal(0, 0.8, (examples, systems))
    who = chance.integers(people, size=examples) if people else None
    if people:
        scores += (chance.normal(0, 0.5, (people, 1)) + chance.normal(0, 0.3, (people, systems)))[
            who
        ]
    return scores.round().clip(1, 5), who


def dstc9_accuracy(path: Path = RATINGS) -> Floats:
    """Each response's mean rating, on the examples that are rated for every system."""
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for rating in read_ratings(path):
        found[rating.example_id][rating.system].append(rating.values["accuracy"])
    systems = sorted({system for own in found.values() for system in own})
    complete = [own for own in found.values() if len(own) == len(systems)]
    return np.array([[np.mean(own[system]) for system in systems] for own in complete])


def main(replays: int = 1000) -> None:
    chance = np.random.default_rng(0)
    for systems, people in [(2, 0), (3, 0), (11, 0), (2, 5), (2, 20)]:
        studies = replays * (4 if systems == 2 else 1)
        found = [replay(*equal_systems(chance, 500, systems, people)) for _ in range(studies)]
        who = f", {people} simulated annotators" if people else ""
        print(
            f"{systems} equal systems{who}, {studies:,} simulated studies: "
            f"a false winner in {np.mean([len(left) == 1 for left, *_ in found]):.1%}, "
            f"a given system dropped in {np.mean([0 not in left for left, *_ in found]):.1%}, "
            f"any pair ever significant in {np.mean([one[2] for one in found]):.1%} (target 5%)",
            flush=True,
        )
    scores = dstc9_accuracy()
    best = int(scores.mean(axis=0).argmax())
    draws = chance.integers(len(scores), size=(replays, 2000))
    found = [replay(scores[draw]) for draw in draws]
    print(
        f"DSTC9 accuracy, {replays:,} replays of 2,000 from {len(scores):,} examples: "
        f"the best kept in {np.mean([best in left for left, *_ in found]):.1%} (target 95%), "
        f"with {np.mean([one[1] for one in found]):.1%} of the ratings (target 50%), "
        f"leaving {np.mean([len(left) for left, *_ in found]):.1f} of {scores.shape[1]} systems"
    )
    with patch.object(sequential, "FUTILE", 0):
        found = [replay(scores[draw]) for draw in draws]
    print(
        f"The same, never stopping while two systems are left: "
        f"{np.mean([one[1] for one in found]):.1%} of the ratings, "
        f"leaving {np.mean([len(left) for left, *_ in found]):.1f}"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
