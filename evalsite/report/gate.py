"""The regression gate: is a system significantly worse than a baseline?

It reads the leaderboard's JSON document, which is the same from files and from a site, and makes
no test of its own: it can never disagree with the table that is printed beside it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from evalsite.report.model import probability

WORSE = 3  # exit statuses; 1 is bad input, and 2 a wrong command line
UNTESTED = 4

Document = Mapping[str, Any]


@dataclass
class Verdict:
    status: int = 0
    lines: list[str] = field(default_factory=list)

    def fail(self, status: int, line: str) -> None:
        self.status = WORSE if self.status == WORSE else status
        self.lines.append(line)


def judge(
    board: Document, baseline: str, candidates: Sequence[str], required: Sequence[str] = ()
) -> Verdict:
    """On the `required` columns, which must then all be testable; or on every metric."""
    verdict = Verdict()
    scores = {system["name"]: system["scores"] for system in board["systems"]}
    if baseline not in scores:
        verdict.fail(UNTESTED, f"Not tested: {baseline} is not on this leaderboard.")
        return verdict
    if not candidates:
        verdict.fail(UNTESTED, f"Not tested: there is no system but {baseline} to test.")
    pairs = {(one["metric"], *sorted([one["a"], one["b"]])): one for one in board["comparisons"]}
    metrics = [key for key, column in board["columns"].items() if column["kind"] == "metric"]
    for name in candidates:
        passed, failed = [], False
        for key in required or metrics:
            pair = pairs.get((key, *sorted([name, baseline])))
            cells = [scores.get(system, {}).get(key, {}) for system in (name, baseline)]
            label = board["columns"].get(key, {}).get("label", key)
            if obstacle := _obstacle(board, key, pair, cells):
                line = f"Not tested: {name} on {label}. {obstacle}"
                if required:
                    verdict.fail(UNTESTED, line)
                else:
                    verdict.lines.append(line)
                continue
            assert pair
            lead = pair["difference"] * (1 if pair["a"] == name else -1)
            if pair["significant"] and (lead < 0) == board["columns"][key]["higher_is_better"]:
                ours, theirs = (f"{cell['value']:.4g}" for cell in cells)
                p = probability(pair["p_adjusted"])
                figures = f"{ours} against {theirs}, adjusted p {p}"
                verdict.fail(WORSE, f"Worse: {name} than {baseline} on {label}: {figures}.")
                failed = True
            else:
                passed.append(label)
        if not (passed or failed):
            verdict.fail(UNTESTED, f"Nothing could be tested between {name} and {baseline}.")
        elif not failed:
            verdict.lines.append(
                f"{name} is not significantly worse than {baseline} on {', '.join(passed)}."
            )
    return verdict


def _obstacle(board: Document, key: str, pair: Document | None, cells: Sequence[Document]) -> str:
    if key not in board["columns"]:
        return board["left_out"].get(key, "The leaderboard has no such column.")
    if missing := [cell.get("missing") for cell in cells if cell.get("value") is None]:
        return missing[0] or "It has no score."
    if pair is None or pair["p"] is None:
        return "The two scores can't be compared: their signatures or examples differ."
    if board["columns"][key]["powerless"] and not pair["significant"]:
        return "With so few dialogues or samples, no difference could be significant."
    return ""
