"""From a table of preferences to judgements."""

import numpy as np
from msgspec.structs import replace

from evalsite.corpus import limits
from evalsite.corpus.questions import ColumnsNeeded
from evalsite.judgements import compared_texts, exports, flags, preference_files, tools
from evalsite.judgements.joining import stacked_answers
from evalsite.judgements.keys import count
from evalsite.judgements.labels import Labels
from evalsite.judgements.names import checked_names, renamed_systems, with_one_spelling
from evalsite.judgements.rated_table import COLUMNS, RatedTable, by_criterion
from evalsite.judgements.repeats import counted_once
from evalsite.judgements.table import Judgements, is_answered
from evalsite.judgements.unexplained import ask_if_unexplained
from evalsite.judgements.units import (
    by_row,
    by_text,
    pairs_told_apart,
    with_implied_dialogues,
)


def read_preferences(export: tools.Export) -> RatedTable:
    table, reading = export.table, export.table.source.reading
    try:
        found, winners, joint = preference_files.locate(export)
    except ColumnsNeeded:
        compared_texts.locate_texts(table, export.own)  # The question's form shows these too.
        raise
    shown, texts = compared_texts.locate_texts(table, [*winners.values(), *export.own])
    sides_shown = [shown[field] for field in compared_texts.RESPONSES if field in shown]
    flags.ask_if_marked(export, table.unused([*found.values(), *winners.values(), *joint]), ())
    people = preference_files.by_annotator(table, winners)
    rows = np.tile(np.arange(len(table)), len(people))
    columns = {field: Labels(*table.coded(at)) for field, at in found.items() if field in COLUMNS}
    if "id" not in columns:
        columns["id"] = by_row(table, export.lists)
    for field in columns.keys() & {"id", "dialogue_id"}:
        if max(map(len, columns[field].names)) > limits.NAME_CHARACTERS:
            columns[field] = by_text(table, [found[field]])
    names = {
        COLUMNS[field]: checked_names(table, field, own[rows], rows)
        for field, own in columns.items()
    }
    if any(people):
        names["rater"] = Labels(list(people), np.repeat(np.arange(len(people)), len(table)))
    if export.statuses is not None:
        names["status"] = export.statuses[rows]
    given = [
        {name: preference_files.outcomes(table, at, found) for name, at in own.items()}
        for own in people.values()
    ]
    answers = by_criterion(table, found, stacked_answers(given, [len(table)] * len(given)), rows)
    judgements = Judgements.from_columns(answers=answers, **names)
    if export.statuses is None:
        judgements = with_one_spelling(table.source, judgements)
    system, opponent = map(exports.unguarded, (judgements.system, judgements.opponent))
    judgements = renamed_systems(
        table.source, replace(judgements, system=system, opponent=opponent)
    )
    sides = Labels.stacked([judgements.system, judgements.opponent]).codes.reshape(2, -1)
    decided = np.logical_or.reduce(list(map(is_answered, answers.values())))
    reading.leave_out(len(table) - count(rows[decided]), "no winner")
    reading.leave_out(count(rows[decided & (sides[0] == sides[1])]), "a system against itself")
    if not (kept := decided & (sides[0] != sides[1])).any():
        raise table.source.error(None, "no row has a winner and two different systems.")
    judgements, rows = exports.with_rule_raters(judgements[kept]), rows[kept]
    if export.statuses is None:
        judgements = with_implied_dialogues(table, judgements)
        others = table.unused([*found.values(), *winners.values(), *export.own])
        responses = sides_shown or preference_files.response_columns(table, others)
        judgements = pairs_told_apart(table, judgements, rows, responses)
        others = [position for position in others if position not in responses]
        ask_if_unexplained(table, others, judgements, rows, found, bool(export.tool))
        judgements, kept = counted_once(table, judgements, rows)
        judgements, rows = judgements[kept], rows[kept]
    found = shown | found
    roles = joint | {position: field for field, position in found.items()}
    table.settle(roles | dict.fromkeys(winners.values(), "winner"), export.own)
    reading.rows = count(rows)
    export.name_in_reading()
    first, second = [own[rows] for own in texts] or (None, None)
    found["system"] = found["system_a"]
    return RatedTable(judgements, table, found, rows, first, [], opponent_texts=second)
