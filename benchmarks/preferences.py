"""Preferences: strengths with their intervals beside evalica's, and what adaptive pairs save.

python -m benchmarks.preferences speed        (after `pip install evalica`)
python -m benchmarks.preferences adaptive [STUDIES]
"""

import sys

import numpy as np

import evalsite
from benchmarks.timing import best_of, compare
from tests.support.preferences import share_in_order, simulated_study
from tests.support.public_data import PUBLIC_DATA

CROWD = PUBLIC_DATA / "llmfao" / "crowd-comparisons.csv"
BATCHES = 50  # as in a study
# The number of systems, the standard deviation of their strengths, and an adaptive study's budget.
WORLDS = [(5, 0.5, 500), (10, 0.5, 1000), (10, 0.5, 4000), (10, 1, 2000), (20, 1, 4000)]


def speed() -> None:
    """Each goes from the file to every system's strength and interval."""
    import evalica
    import pandas as pd

    def peer() -> "pd.Series[float]":
        rows = pd.read_csv(CROWD)
        sides = {"left": evalica.Winner.X, "right": evalica.Winner.Y, "tie": evalica.Winner.Draw}
        columns = rows["left"], rows["right"], rows["winner"].map(sides)
        # Its default, BCa, would also fit the model once for each row.
        found = evalica.bootstrap(evalica.bradley_terry, *columns, bootstrap_method="percentile")
        return np.log(found.result.scores) - np.log(found.result.scores).mean()

    ours = {row.name: row.cells[0].value for row in evalsite.ratings(CROWD).rows}
    theirs = {}
    seconds = best_of(lambda: theirs.update(peer()), 1)
    print(f"The strengths differ by at most {max(abs(ours[n] - theirs[n]) for n in ours):.1e}")
    title = "llmfao, with 1,000 resamples for evalica"
    compare(title, best_of(lambda: evalsite.ratings(CROWD)), "evalica", seconds, 2)


def adaptive(studies: str = "100") -> None:
    """Simulated raters. Both designs meet the same systems, and even pairs go on for longer."""
    for systems, spread, budget in WORLDS:
        adaptive, even = [], []
        for seed in range(int(studies)):
            truth = np.random.default_rng([systems, seed]).normal(0, spread, systems)
            *_, last = simulated_study(truth, budget, True, seed, BATCHES)
            adaptive.append(share_in_order(truth, *last))
            stages = simulated_study(truth, 4 * budget, False, seed, 8)
            even.append([share_in_order(truth, *stage) for stage in stages])
        # Errors fall as a power of the comparisons, so a line through their logs smooths the curve.
        sizes, wrong = budget / 2 * np.arange(1, 9), 1 - np.mean(even, axis=0)
        slope, height = np.polyfit(np.log(sizes), np.log(wrong), 1)
        needed = np.exp((np.log(1 - np.mean(adaptive)) - height) / slope)
        print(
            f"{systems} systems, spread {spread}: {budget:,} adaptive comparisons put "
            f"{np.mean(adaptive):.1%} of pairs in order. Even pairs reach {1 - wrong[1]:.1%} with "
            f"as many and {1 - wrong[3]:.1%} with twice as many, and need {needed / budget:.1f}x "
            "(target 2x)",
            flush=True,
        )


if __name__ == "__main__":
    {"speed": speed, "adaptive": adaptive}[sys.argv[1]](*sys.argv[2:])  # type: ignore[operator]
