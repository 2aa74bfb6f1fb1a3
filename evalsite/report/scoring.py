"""Leaderboards from files or lists, with no database: `evalsite.score`."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Unpack

from msgspec.structs import replace

from evalsite.corpus.writing import check_destination, write_whole
from evalsite.report import per_response as rows
from evalsite.report.board import arrange, rank_columns
from evalsite.report.choices import choose
from evalsite.report.inputs import DatasetLike, File, Outputs
from evalsite.report.measuring import Measurement, MeasurementChoices
from evalsite.report.model import Leaderboard
from evalsite.stats.column import Column
from evalsite.stats.method import Method


def score(
    dataset: DatasetLike,
    outputs: Mapping[str, Outputs] | Iterable[File] | File,
    *,
    test: str = "t",
    level: float = 0.05,
    seed: int = 0,
    samples: int | None = None,
    sort: str = "",
    baseline: str = "",
    bundle: File | None = None,
    per_response: File | None = None,
    measured: Callable[[list[Column]], None] | None = None,
    **choices: Unpack[MeasurementChoices],
) -> Leaderboard:
    """Score systems and test every pair.

    `dataset` is a path, or a list with each example's reference or list of references.
    `outputs` maps each system's name to a path or a list of responses, or is a list of paths.
    `bundle` names a zip to write, of all the inputs, and `per_response` a table of single scores.
    `measured` is called with the metrics' columns, for a caller that makes tests of its own.
    The other arguments, such as `metrics`, `split` and `limit`, are in `MeasurementChoices`.
    """
    method = Method(test, level, seed, samples)  # Bad choices are refused before the slow part.
    format = rows.format_of(Path(per_response)) if per_response else ""
    measurement = Measurement(dataset, outputs, **choices)
    names = list(measurement.responses)
    sort, baseline = choose("column", sort, measurement.keys), choose("system", baseline, names)
    for path in filter(None, [bundle, per_response]):
        check_destination(Path(path), measurement.files)
    if bundle:
        from evalsite.report.bundle import Scored, board_bundle, save_bundle

        kept = Scored.of(measurement)  # Scoring lets go of the responses.

    table = measurement.columns()
    if measured:
        measured(table)
    rankings = rank_columns(table, method)
    board = arrange(rankings, measurement.systems, method, sort=sort, baseline=baseline)
    notes, examples = tuple(measurement.notes), measurement.scored
    board = replace(board, notes=notes + board.notes, cautions=notes + board.cautions)
    if per_response:
        with write_whole(Path(per_response)) as file:
            file.writelines(rows.per_response(table, [one.id for one in examples], names, format))
    if bundle:
        save_bundle(Path(bundle), board_bundle(board, replace(kept, columns=table), []))
    return board
