"""Leaderboards from a table of ratings, with no database: `evalsite.ratings`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, Unpack, get_args

from evalsite.corpus.choices import Choices
from evalsite.corpus.reading import Reading
from evalsite.errors import InputError
from evalsite.judgements.columns import rating_columns
from evalsite.judgements.directions import assumptions
from evalsite.judgements.judge_files import JudgeSource, beside_people, read_judges
from evalsite.judgements.reading import read_ratings
from evalsite.judgements.registry import AnyQuestion, questions_in
from evalsite.judgements.table import Judgement, Judgements
from evalsite.report.board import arrange, rank_columns
from evalsite.report.choices import File, check_bundle, choose
from evalsite.report.model import Leaderboard
from evalsite.stats.agreement import Level
from evalsite.stats.method import Method


def ratings(
    source: File | Judgements | Iterable[Judgement],
    *,
    judge: JudgeSource | Iterable[JudgeSource] = (),
    scale: Level | Literal[""] = "",
    bounds: tuple[float, float] | None = None,
    lower_is_better: Sequence[str] = (),
    higher_is_better: Sequence[str] = (),
    z_scores: bool = False,
    test: str = "t",
    level: float = 0.05,
    seed: int = 0,
    samples: int | None = None,
    columns: Mapping[str, str] | None = None,
    sheet: str = "",
    header_row: int | None = None,
    encoding: str = "",
    readings: list[Reading] | None = None,
    sort: str = "",
    baseline: str = "",
    bundle: File | None = None,
) -> Leaderboard:
    """Compare systems on each criterion of a table of ratings, and measure the agreement.

    `judge` is a table of a model's ratings, or several. Each is shown and checked against people,
    and the best makes people's scores more precise.
    `scale` is the level of measurement for Krippendorff's alpha. A rating outside `bounds` is
    refused. `lower_is_better` names the criteria, such as a count of errors, that run that way.
    `higher_is_better` names those that do not, though their names suggest it, such as `rank`.
    `z_scores` measures each rating against its annotator's own mean and spread.
    What was read is added to `readings`.
    """
    method = Method(test, level, seed, samples)
    judges = [judge] if isinstance(judge, JudgeSource) else list(judge)
    check_bundle(bundle, [source, *judges])
    table, questions = read_study(
        source,
        judges,
        scale=scale,
        bounds=bounds,
        lower_is_better=lower_is_better,
        higher_is_better=higher_is_better,
        readings=readings,
        columns=columns,
        sheet=sheet,
        header_row=header_row,
        encoding=encoding,
    )
    rated = rating_columns(table, questions, z_scores=z_scores)
    keys = [column.key for column in rated]
    sort = choose("criterion", sort, keys) or (table.standing.deciding if table.standing else "")
    baseline = choose("system", baseline, table.counted().systems())
    board = arrange(rank_columns(rated, method), (), method, sort=sort, baseline=baseline)
    if bundle:
        from evalsite.report.bundle import Rated, board_bundle, save_bundle

        study = Rated("ratings", table, questions, z_scores)
        save_bundle(Path(bundle), board_bundle(board, None, [study]))
    return board


def read_study(
    source: File | Judgements | Iterable[Judgement],
    judges: Sequence[JudgeSource],
    *,
    scale: Level | Literal[""] = "",
    bounds: tuple[float, float] | None = None,
    lower_is_better: Sequence[str] = (),
    higher_is_better: Sequence[str] = (),
    readings: list[Reading] | None = None,
    **choices: Unpack[Choices],
) -> tuple[Judgements, list[AnyQuestion]]:
    """People's ratings with their judges' in one table, and the questions that those answer."""
    if scale and scale not in get_args(Level):
        raise InputError(f"There is no scale '{scale}'. Choose from: {', '.join(get_args(Level))}.")
    notes: list[str] = []
    if isinstance(source, str | os.PathLike):
        source = read_ratings(Path(source), has_bounds=bool(bounds), readings=readings, **choices)
        notes = readings[-1].notes if readings else notes
    table = source if isinstance(source, Judgements) else Judgements.of(source)
    encoding = choices.get("encoding", "")
    judged = read_judges(judges, has_bounds=bool(bounds), encoding=encoding, readings=readings)
    table = beside_people(table, judged)
    questions = questions_in(table, bounds, scale, lower_is_better, str, higher_is_better)
    notes += assumptions(questions, [*lower_is_better, *higher_is_better])
    return table, questions
