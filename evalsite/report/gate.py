"""The regression gate: is a candidate significantly worse than a baseline?

The question is asked in advance, so the answer depends on those two systems alone. They are tested
as a board of their own, and Holm's method corrects for the metrics tested. A leaderboard corrects
for all its pairs instead, so its verdict on the same two systems can differ.
"""

from collections.abc import Sequence
from math import comb
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from evalsite.corpus.columns import names_in
from evalsite.errors import InputError
from evalsite.report.model import Comparison, Heading, Leaderboard, probability
from evalsite.stats.method import Method

if TYPE_CHECKING:
    from evalsite.report.columns import Column

WORSE = 3  # exit statuses; 1 is bad input, and 2 a wrong command line
UNTESTED = 4
TOO_FEW = "With so few dialogues or samples, no difference could be significant."


class Verdict(Struct):
    status: int  # the command's exit status
    lines: list[str]
    # From the candidate's side. `p_adjusted` and `significant` allow for the metrics tested.
    comparisons: list[Comparison] = []
    worse_on: list[str] = []  # the metrics' keys


def metric_keys(typed: str, scored: Sequence[str]) -> list[str]:
    """`typed` names some of the `scored` metrics, between commas and in any case."""
    keys = {key.lower(): key for key in scored}
    names = names_in(typed)
    if unknown := [name for name in names if name.lower() not in keys]:
        raise InputError(
            f"'{unknown[0][:100]}' is not scored on this split. Choose from: {', '.join(scored)}."
        )
    return list(dict.fromkeys(keys[name.lower()] for name in names))


def gate_verdict(
    columns: Sequence["Column"],
    baseline: str,
    candidate: str,
    method: Method,
    required: Sequence[str] = (),
) -> Verdict:
    """On the `required` metrics, which must then all be testable; or on every one."""
    # Imported here, since `evalsite submit` needs only the verdict's type.
    from evalsite.report.board import arrange, rank_columns
    from evalsite.report.imported import is_imported

    names = (candidate, baseline)
    # An imported column may be anything, such as a time, so it blocks a release only if named.
    wanted = required or [one.key for one in columns if one.ranked and not is_imported(one)]
    chosen = [_only(one, names) for one in columns if one.key in wanted]
    board = arrange(rank_columns(chosen, method), names, method)
    titles = {one.key: one.label for one in chosen}
    pairs = {pair.metric: pair.seen_from(candidate) for pair in board.comparisons}
    headings = {heading.key: heading for heading in board.headings}
    obstacles = {
        key: obstacle
        for key in required or titles
        if (obstacle := _obstacle(board, headings.get(key), key, pairs.get(key)))
    }
    tested = _corrected([pair for key, pair in pairs.items() if key not in obstacles], method.level)
    count = len(tested)
    for pair in tested:
        if not pair.significant and _is_powerless(headings[pair.metric], method, count):
            obstacles[pair.metric] = TOO_FEW
    # A candidate must not pass by leaving out the examples that it would fail on.
    shortfalls = {p.metric: n for p in tested if (n := board.cell(baseline, p.metric).n - p.n) > 0}
    tested = [pair for pair in tested if pair.metric not in obstacles]

    lines = _table(board, tested, count) if tested else []
    lines += [
        f"Not tested: {candidate} on {titles.get(key, key)}. {why}"
        for key, why in obstacles.items()
    ]
    worse = [p for p in tested if p.verdict(headings[p.metric].higher_is_better) == "worse"]
    if worse:
        lines = _beside_the_board(worse, columns, method.level) + lines
        lines.append(f"Worse: {candidate} than {baseline} on {_labels(worse)}.")
        return Verdict(WORSE, lines, tested, [pair.metric for pair in worse])
    if not tested:
        lines.append(f"Nothing could be tested between {candidate} and {baseline}.")
        return Verdict(UNTESTED, lines)
    if shortfalls:
        lines.append(
            f"Not tested: {candidate} has no response to {max(shortfalls.values()):,} of the "
            f"examples that {baseline} answered."
        )
        return Verdict(UNTESTED, lines, tested)
    lines.append(f"{candidate} is not significantly worse than {baseline} on {_labels(tested)}.")
    return Verdict(UNTESTED if required and obstacles else 0, lines, tested)


def _beside_the_board(
    worse: Sequence[Comparison], columns: Sequence["Column"], level: float
) -> list[str]:
    """Why a leaderboard that is printed with the verdict may seem to contradict it."""
    pairs = {column.key: comb(len(column.entries), 2) for column in columns}
    if not (unsure := [one for one in worse if (one.p or 0) * pairs[one.metric] > level]):
        return []
    return [
        f"The leaderboard corrects for all its {pairs[unsure[0].metric]:,} pairs of systems, so it "
        f"may not tell these two apart on {_labels(unsure)}. The gate asks about this pair alone."
    ]


def _only(column: "Column", names: Sequence[str]) -> "Column":
    return replace(
        column,
        entries={name: column.entries[name] for name in sorted(names) if name in column.entries},
        missing={name: column.missing[name] for name in names if name in column.missing},
    )


def _obstacle(
    board: Leaderboard, heading: Heading | None, key: str, pair: Comparison | None
) -> str:
    if heading is None:
        return board.left_out.get(key, "The leaderboard has no such metric.")
    if not heading.ranked:
        return "Neither more nor less of it is better."
    for row in board.rows:
        if (cell := board.cell(row.name, key)).value is None:
            return f"{row.name}: {cell.missing or 'It has no score.'}"
    if pair is not None and pair.p is None:
        return TOO_FEW
    if pair is None:
        return "The two scores can't be compared: their signatures or examples differ."
    return TOO_FEW if heading.powerless and not pair.significant else ""


def _corrected(pairs: Sequence[Comparison], level: float) -> list[Comparison]:
    import numpy as np

    from evalsite.stats.ranks import holm

    adjusted = holm(np.array([pair.p for pair in pairs], float)).tolist()
    return [
        replace(pair, p_adjusted=p, significant=p <= level)
        for pair, p in zip(pairs, adjusted, strict=True)
    ]


def _is_powerless(heading: Heading, method: Method, metrics: int) -> bool:
    """Whether even the smallest possible p could miss the corrected level."""
    from evalsite.stats.power import dialogues_needed

    level = method.level / metrics
    too_few_samples = heading.samples > 0 and 1 / (heading.samples + 1) > level
    return too_few_samples or heading.dialogues < dialogues_needed(level)


def _table(board: Leaderboard, pairs: Sequence[Comparison], metrics: int) -> list[str]:
    candidate, baseline = pairs[0].a, pairs[0].b
    correction = f", corrected for {metrics} metrics by Holm's method" if metrics > 1 else ""
    lines = [
        f"The gate tests {candidate} against {baseline} alone, at level "
        f"{board.method.level:g}{correction}:"
    ]
    for pair in pairs:
        ours, theirs = (board.cell(name, pair.metric).text for name in (candidate, baseline))
        interval = f" {pair.interval_text}" if pair.low is not None else ""
        corrected = f", corrected {probability(pair.p_adjusted)}" if metrics > 1 else ""
        lines.append(
            f"  {pair.label}: {ours} against {theirs}, difference {pair.difference_text}"
            f"{interval}, p {probability(pair.p)}{corrected} ({pair.test})"
        )
    return lines


def _labels(pairs: Sequence[Comparison]) -> str:
    return ", ".join(pair.label for pair in pairs)
