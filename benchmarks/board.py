"""How long a large leaderboard takes to build from stored rows. The rows are random numbers."""

import numpy as np

from benchmarks.timing import best_of
from evalsite.metrics.base import Statistics
from evalsite.report.board import build_leaderboard
from evalsite.report.columns import metric_column

SYSTEMS, EXAMPLES = 50, 20_000
WIDTHS = {
    **{"bleu": 9, "chrf": 18, "rouge1": 2, "rouge2": 2, "rougeL": 2},
    **{"entity_f1": 3, "new_entity_f1": 3, "slot_error": 2},
}


def seconds(results: dict[str, dict[str, Statistics]], turns: int) -> float:
    dialogues = [f"d{example // turns}" for example in range(EXAMPLES)]
    return best_of(
        lambda: build_leaderboard(
            [metric_column(m, found, dialogues) for m, found in results.items()]
        )
    )


def main() -> None:
    random = np.random.default_rng(0)
    results = {
        metric: {
            f"system {i}": Statistics(random.uniform(1, 9, (EXAMPLES, width)), metric)
            for i in range(SYSTEMS)
        }
        for metric, width in WIDTHS.items()
    }
    for turns in (1, 10):
        size = f"{SYSTEMS} systems x {EXAMPLES:,} examples x {len(WIDTHS)} metrics"
        print(f"{size}, {EXAMPLES // turns:,} dialogues: {seconds(results, turns):.2f} s")


if __name__ == "__main__":
    main()
