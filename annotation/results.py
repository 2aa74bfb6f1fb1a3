"""What studies give to leaderboards and to other readers of their ratings."""

from collections.abc import Callable, Mapping

import numpy as np
from msgspec.structs import replace

from annotation.models import Study
from annotation.shown_example import as_shown
from annotation.table import example_table, study_table, study_version
from evalsite.corpus.reading import counted
from evalsite.judgements.columns import rating_columns
from evalsite.judgements.table import COUNTED, VALID, Judgements
from evalsite.projects.models import Split
from evalsite.report.board import PAGE_DRAWS, build_leaderboard
from evalsite.report.model import Leaderboard
from evalsite.runs.models import Response, Run
from evalsite.stats.column import Column
from evalsite.stats.samples import Mask
from evalsite.web.cache import PAIR_BYTES, remembered

BATCH = 2000
OTHER_TEXT = "The study rated another run of this variant, which gave other responses."


def study_board(study: Study) -> Leaderboard:
    def make() -> Leaderboard:
        table = study_table(study)
        columns = rating_columns(table, study.questions, z_scores=study.options.z_scores)
        sort = table.standing.deciding if table.standing else ""
        return build_leaderboard(columns, sort=sort, title=study.name, max_draws=PAGE_DRAWS)

    key = ("study board", study_version(study), study.name, tuple(study.system_names().items()))
    return remembered(key, make, lambda board: PAIR_BYTES * len(board.comparisons))


def study_columns(
    split: Split,
    runs: Mapping[str, Run],
    extended: Callable[[Study, Judgements, Mapping[str, Run]], Judgements] | None = None,
) -> list[Column]:
    """The studies' columns on a board that shows these runs, under their variants' names.

    `extended` adds further raters' rows to a study's table.
    """
    columns = []
    for study in split.studies.all():
        if not runs.keys() & study.system_names().values():
            continue
        table = study_table(study)
        shown = for_runs(study, table, runs)
        z_scores = study.options.z_scores
        whole = extended(study, shown, runs) if extended else shown
        own = rating_columns(whole, study.questions, study=study.name, z_scores=z_scores)
        lost = {} if shown is table else _lost(table, shown, runs)
        columns += [_noting(one, lost) if one.kind == "rating" else one for one in own]
    return [column for column in columns if column.entries or OTHER_TEXT in column.missing.values()]


def example_ratings(
    split: Split, position: int, runs: Mapping[str, Run]
) -> list[tuple[Study, Judgements]]:
    """Each study's ratings of these runs' responses to one example."""
    found = []
    for study in split.studies.filter(items__position=position):
        table = example_table(study, study.items.get(position=position))
        of_these_texts = ~_of_other_texts(study, table, runs)
        if len(table := table[of_these_texts & table.status.among(VALID)]):
            found.append((study, table))
    return found


def for_runs(study: Study, table: Judgements, runs: Mapping[str, Run]) -> Judgements:
    """The table for a board of these runs. A rating is of a text, so it counts for a run only if
    that run wrote that text."""
    other = _of_other_texts(study, table, runs)
    if not other.any():
        return table
    shown = table.hiding(other)
    if (standing := table.standing) and len(table[other & table.system.among(runs)].counted()):
        # Which system is best was settled on texts that this board doesn't show.
        return replace(shown, standing=replace(standing, dropped={}, contenders=()))
    return shown


def _of_other_texts(study: Study, table: Judgements, runs: Mapping[str, Run]) -> Mask:
    names, other = study.system_names(), np.zeros(len(table), bool)
    for system in study.systems.all():
        name = names[system.number]
        if system.run_id is None:  # The reference is the same on every board.
            continue
        if (shown := runs.get(name)) is None:
            other |= table.about([name])
        elif shown.pk != system.run_id:
            own = table.about([name])
            same = _with_same_text(study, system.run_id, shown.pk, table.unit[own].distinct())
            other |= own & ~table.unit.among(same)
    return other


def _with_same_text(study: Study, rated: int, shown: int, examples: list[str]) -> set[str]:
    """Those of the examples to which two runs gave the same response."""
    positions, same = dict(study.items.values_list("example_id", "position")), set()
    for start in range(0, len(examples), BATCH):
        ids = {positions[example]: example for example in examples[start : start + BATCH]}
        rows = Response.objects.filter(run__in=[rated, shown], position__in=list(ids)).order_by()
        texts = {
            (run, at): as_shown(t) for run, at, t in rows.values_list("run", "position", "text")
        }
        same |= {id for at, id in ids.items() if texts.get((shown, at)) == texts[rated, at]}
    return same


def _lost(table: Judgements, shown: Judgements, runs: Mapping[str, Run]) -> dict[str, int]:
    """How many of each shown system's rated examples have another response now."""
    lost = table[table.status.among(COUNTED) & ~shown.status.among(COUNTED)]
    # A comparison with a system that the board doesn't show is not one that a new text has undone.
    lost = lost[~lost.about({*lost.systems()} - {*runs}) | lost.opponent.among([""])]
    names = [name for name in lost.systems() if name in runs]
    return {name: len(lost.unit[lost.about([name])].distinct()) for name in names}


def _noting(column: Column, lost: Mapping[str, int]) -> Column:
    entries, missing = dict(column.entries), dict(column.missing)
    for name, count in lost.items():
        if entry := entries.get(name):
            note = f"Ratings of {counted(count, 'example')} are left out. {OTHER_TEXT}"
            entries[name] = replace(entry, note=f"{entry.note} {note}".strip())
        else:
            missing[name] = OTHER_TEXT
    return replace(column, entries=entries, missing=missing)
