"""Files of ratings: a row for each rated response, in the layouts that people and tools save."""

import re
from pathlib import Path
from typing import Unpack

import numpy as np
from msgspec.structs import replace

from evalsite.corpus.choices import Choices
from evalsite.corpus.columns import RATING_FIELDS, key
from evalsite.corpus.files import open_sources
from evalsite.corpus.filtering import WITHOUT
from evalsite.corpus.limits import NAME_CHARACTERS
from evalsite.corpus.lists import ROWS
from evalsite.corpus.outputs import system_name
from evalsite.corpus.questions import asking
from evalsite.corpus.reading import Reading, some
from evalsite.corpus.source import Source
from evalsite.corpus.table import BETWEEN, JOINED_BY, Table
from evalsite.corpus.tables import read_table
from evalsite.corpus.two_headers import with_joined_names
from evalsite.errors import InputError
from evalsite.judgements import (
    compared_texts,
    definitions,
    exports,
    flags,
    preference_files,
    several_files,
    summaries,
    tools,
)
from evalsite.judgements.cells import Cells
from evalsite.judgements.codes import refuse_codes
from evalsite.judgements.directions import DIRECTIONS
from evalsite.judgements.id_checks import ask_if_ids_disagree
from evalsite.judgements.joining import joined, stacked_answers
from evalsite.judgements.keys import count
from evalsite.judgements.label import Label
from evalsite.judgements.labels import Labels
from evalsite.judgements.layout import NAMES, QUESTIONED, Layout
from evalsite.judgements.listed_systems import each_system
from evalsite.judgements.names import (
    checked_names,
    renamed_systems,
    with_one_spelling,
    with_plain_labels,
)
from evalsite.judgements.occurrences import ask_if_rated_again
from evalsite.judgements.overview import overview
from evalsite.judgements.preference_reading import read_preferences
from evalsite.judgements.rated_table import COLUMNS, RatedTable, by_criterion
from evalsite.judgements.repeats import REPEATS, counted_once, has_repeats, said_of_repeats
from evalsite.judgements.row_keys import ask_if_finer_id
from evalsite.judgements.table import Answers, Judgements, is_answered
from evalsite.judgements.unexplained import UNUSED, ask_if_unexplained, named_unused
from evalsite.judgements.units import (
    ask_if_in_two_dialogues,
    ask_if_responses_differ,
    by_row,
    by_text,
    key_columns,
    told_apart,
    units_by_text,
    with_dialogue,
    with_implied_dialogues,
    with_true_responses,
)
from evalsite.judgements.usual_names import INPUTS
from evalsite.judgements.wide import wordings_by_id
from evalsite.judgements.worded_scales import ask_if_scale
from evalsite.stats.samples import Codes


def read_ratings(
    path: Path | str,
    *,
    has_bounds: bool = False,
    readings: list[Reading] | None = None,
    **choices: Unpack[Choices],
) -> Judgements:
    """From a file, or a folder or archive of files. What was read is added to `readings`.

    Unless the scale `has_bounds` that the caller checks, a value far from the others is refused.
    """
    tables = read_rated_tables(path, has_bounds=has_bounds, **choices)
    if readings is not None:
        readings += [one.table.source.reading for one in tables]
    whole = joined([one.judgements for one in tables])
    return with_plain_labels(tables[0].table.source, whole) if len(tables) > 1 else whole


def read_ratings_of_outputs(
    path: Path | str,
    *,
    has_bounds: bool = False,
    readings: list[Reading] | None = None,
    **choices: Unpack[Choices],
) -> Judgements:
    """For a command whose `--column` is about its dataset. Advice names `--ratings-column`."""
    try:
        return read_ratings(path, has_bounds=has_bounds, readings=readings, **choices)
    except InputError as error:
        message = re.sub(r" --(?=(column|sheet|header-row) )", " --ratings-", str(error))
        raise InputError(message) from None


def read_rated_tables(
    path: Path | str,
    *,
    has_bounds: bool = False,
    needs_texts: bool = False,
    **choices: Unpack[Choices],
) -> list[RatedTable]:
    """With `needs_texts`, a table must also have the responses and what they answer."""
    tables = []
    with open_sources([Path(path)], **choices) as sources:
        names, whole = several_files.file_names(sources), system_name(Path(path).resolve())
        are_people = several_files.are_annotators(names)
        for source, name in zip(sources, names, strict=True):
            with asking(source, "ratings", fields := list(QUESTIONED), []):
                try:
                    if (table := read_table(source)) is not None:
                        several_files.add_file_column(table, name, are_people)
                    is_system = len(sources) > 1 and several_files.may_name_a_system(source)
                    own = name if is_system or len(sources) == 1 else whole
                    tables.append(read_rated_table(source, own, is_system, has_bounds))
                finally:
                    fields[:] = questioned(source)
                if needs_texts:
                    _require_texts(tables[-1])
        tables = several_files.without_overview(tables)
        with asking(source := tables[0].table.source, "ratings", questioned(source), []):
            if len(tables) > 1:
                several_files.ask_whose_files(tables)
            ask_if_ids_disagree(tables)
    pooled = joined([one.judgements for one in tables])
    if len(tables) == 1:
        source.reading.notes.insert(0, f"It holds {overview(pooled)}.")
    else:
        tables[-1].table.source.reading.notes.append(f"In all, the files hold {overview(pooled)}.")
    if len(tables) > 1 and said_of_repeats(tables[0].table)[1] != "all" and has_repeats(pooled):
        raise InputError(
            f"In {Path(path).name}, several files have one person's rating of one response. "
            f"Leave out any copy, or add --column {REPEATS}=all."
        )
    return tables


def _require_texts(rated: RatedTable) -> None:
    if rated.judgements.has_preferences and rated.texts is None:
        raise rated.table.ask(
            "there are no columns with the two responses to one input. Without those, add the "
            "systems' outputs, and import the file under Studies.",
            *compared_texts.RESPONSES,
        )
    has_input = bool(rated.keys) or not rated.found.keys().isdisjoint((*INPUTS, "reference"))
    if "response_a" in rated.found:
        has_input |= bool(compared_texts.chats_in(rated.table, rated.found["response_a"]))
    if lacking := ["response"] * (rated.texts is None) + ["context"] * (not has_input):
        raise rated.table.ask(f"there is no column for the {' or the '.join(lacking)}.", *lacking)


def questioned(source: Source) -> list[str]:
    """The fields that a question about this file offers."""
    table = source.cache.get("table")
    is_preferences = table is not None and preference_files.holds_preferences(table)
    settings = [
        preference_files.OUTCOMES,
        preference_files.PAIR,
        "missing",
        WITHOUT,
        REPEATS,
        BETWEEN,
        NAMES,
        ROWS,
        "wide",
        UNUSED,
    ]
    if is_preferences:
        return [*preference_files.FIELDS, *compared_texts.FIELDS, *settings, *DIRECTIONS]
    may_compare = table is not None and "system" not in table.found
    comparing = [*preference_files.COMPARING, preference_files.OUTCOMES]
    return [*QUESTIONED, *DIRECTIONS, *comparing * may_compare]


def read_rated_table(
    source: Source, name: str, is_one_of_many: bool = False, has_bounds: bool = False
) -> RatedTable:
    """`name` is the system's if the table names none, and it is one of many or the user says so."""
    if (table := read_table(source)) is None:
        raise source.ask("expected a table with a header, such as id, system and the criteria.")
    export = flags.leave_out_marked(tools.recognise(with_joined_names(table)))
    source.cache["table"] = table = export.table
    export.own = [*export.own, *named_unused(table)]
    if not len(table):
        raise source.error(None, "the table has no rows.")
    if preference_files.holds_preferences(table):
        return read_preferences(export)
    layout = Layout(export, is_one_of_many)
    flags.ask_if_marked(export, *layout.describing_and_rated())
    parts = layout.parts
    columns = {field: _field(layout, field) for field in (*RATING_FIELDS, "response")}
    rows = np.tile(np.arange(len(table)), len(parts))
    defined = _definitions(table)
    answers = _answers(layout, defined)
    if len(parts) > 1:
        # Most cells of a wide table are empty.
        kept = np.flatnonzero(np.logical_or.reduce(list(map(is_answered, answers.values()))))
        columns = {field: None if one is None else one[kept] for field, one in columns.items()}
        rows, answers = rows[kept], {one: column[kept] for one, column in answers.items()}
        source.reading.leave_out(len(table) - count(rows), "no rating")
    if "system" in layout.found and export.statuses is None:
        rows, answers = _for_each_system(layout, columns, rows, answers)
    texts = columns.pop("response")
    if (systems := columns["system"]) is None:
        columns["system"] = systems = Labels.filled(name, len(rows))
        source.reading.notes.append("The system is named after its file or folder.")
    if columns["id"] is None and layout.found.keys().isdisjoint(INPUTS):
        columns["id"] = by_row(table, export.lists)[rows]
        if is_one_of_many:
            source.reading.notes.append("Rows in the same place of each file are one example.")
    if (dialogues := columns["dialogue_id"]) and max(map(len, dialogues.names)) > NAME_CHARACTERS:
        columns["dialogue_id"] = by_text(table, [layout.found["dialogue_id"]])[rows]
    if keys := key_columns(layout, columns["id"], systems, rows):
        ask_if_responses_differ(layout, keys)
        told_by = with_dialogue(layout, keys)
        ask_if_finer_id(table, layout.without_role(), told_by, layout.found.get("system"))
        columns["id"] = units_by_text(layout, told_by, rows, systems, texts)
    elif export.statuses is None:
        columns |= told_apart(layout, columns, rows, texts)
    names = {
        COLUMNS.get(field, field): checked_names(table, field, column, rows)
        for field, column in columns.items()
        if column is not None
    }
    if export.statuses is not None:
        names["status"] = export.statuses[rows]
    answers = by_criterion(table, layout.found, answers, rows)
    judgements = Judgements.from_columns(answers=answers, definitions=defined, **names)
    judgements = exports.with_rule_raters(judgements)
    if export.statuses is None:
        judgements = with_true_responses(layout, with_one_spelling(source, judgements))
        judgements = with_plain_labels(source, judgements)
        judgements = with_implied_dialogues(table, judgements)
        if "dialogue_id" in layout.found:
            ask_if_in_two_dialogues(table, judgements, layout.found)
        others = layout.without_role()
        ask_if_unexplained(
            table, others, judgements, rows, layout.found, export.answers is not None
        )
        if keys:
            ask_if_rated_again(layout, judgements, rows)
        summaries.refuse_totals(table, judgements, rows)
        if not has_bounds and "none" not in layout.missing:
            refuse_codes(table, judgements, rows)
        judgements, is_kept = counted_once(table, judgements, rows, has_ids=not keys)
        judgements, rows, texts = judgements[is_kept], rows[is_kept], texts and texts[is_kept]
    judgements = replace(judgements, system=exports.unguarded(judgements.system))
    judgements = renamed_systems(source, judgements)
    if set(exports.ADAPTIVE) <= set(table.header):
        adaptive = (Labels(*table.coded(table.header.index(name))) for name in exports.ADAPTIVE)
        judgements = replace(judgements, standing=exports.read_standing(systems, *adaptive))
    layout.settle()
    source.reading.rows = count(rows)
    wordings = wordings_by_id(parts, export.wordings)
    return RatedTable(judgements, table, layout.found, rows, texts, keys, wordings)


def _for_each_system(
    layout: Layout, columns: dict[str, Labels | None], rows: Codes, answers: dict[str, Answers]
) -> tuple[Codes, dict[str, Answers]]:
    """Copies a judgement for each system that its cell lists, and changes `columns` to match."""
    cells = columns["system"]
    assert cells is not None
    if (listed := each_system(layout.table, layout.found["system"], cells)) is None:
        return rows, answers
    systems, copies = listed
    columns |= {field: one and one[copies] for field, one in columns.items()}
    columns["system"], columns["response_id"] = systems, cells[copies]
    return rows[copies], {name: own[copies] for name, own in answers.items()}


def _field(layout: Layout, field: str) -> Labels | None:
    """A field's text for each row of each part in turn."""
    table, parts = layout.table, layout.parts
    if any(field in part.texts or field in part.fields for part in parts):
        own = (
            Labels.filled(part.texts[field], len(table))
            if field in part.texts
            else Labels(*(part.table or table).coded(part.fields.get(field)))
            for part in parts
        )
        return _with_own_column(layout, field, Labels.stacked(list(own)))
    if field == "annotator" and layout.has_a_person_a_row():
        people = [f"{table.source.name.stem[:100]} {number}" for number in table.numbers]
        return Labels(people, np.tile(np.arange(len(table)), len(parts)))
    position = layout.found.get(field)
    if field == "dialogue_id" and position is None and "id" in parts[0].texts:
        position = layout.found.get("id")  # A row then has several examples about one text.
    if position is None:
        return None
    names, codes = table.coded(position)
    return Labels(names, np.tile(codes, len(parts)))


def _with_own_column(layout: Layout, field: str, named: Labels) -> Labels:
    """The names of the columns may give only a part, as of the questions about each row's text."""
    if field not in layout.found or field not in JOINED_BY:
        return named
    own = Labels(*layout.table.coded(layout.found[field]))
    pairs = zip(own.tolist() * len(layout.parts), named.tolist(), strict=True)
    return Labels.of(map(JOINED_BY[field].join, pairs))


def _definitions(table: Table) -> str:
    found = [at for at, name in enumerate(table.header) if key(name) == key(definitions.COLUMN)]
    return definitions.the_same(
        text for at in found for text in Labels(*table.coded(at)).distinct()
    )


def _answers(layout: Layout, defined: str) -> dict[str, Answers]:
    questions = definitions.defined_in(defined).values()
    labels = {one.key: one for one in questions if isinstance(one, Label) and not one.several}

    def read(name: str, cells: Cells) -> Answers:
        """A label that is defined stays a word, even if it is `yes` or `5 stars`."""
        if name not in labels:
            return cells.answers()
        words = {cell: definitions.spelt_as(labels[name], cell) for cell in cells.texts}
        return np.array(list(map(words.get, cells.column.names)), object)[cells.column.codes]

    parts = [
        {name: layout.cells_of(part, at) for name, at in part.answers.items()}
        for part in layout.parts
    ]
    own = [{name: read(name, cells) for name, cells in part.items()} for part in parts]
    notes = layout.table.source.reading.notes
    plain = [cells for part in parts for name, cells in part.items() if name not in labels]
    if several := [*dict.fromkeys(cells.name for cells in plain if cells.joined_labels)]:
        notes.append(f"In {some(several)}, a cell may list several labels.")
    if yes_no := [*dict.fromkeys(cells.name for cells in plain if cells.is_yes_no)]:
        notes.append(f"In {some(yes_no)}, yes or true is 1, and no or false is 0.")
    ask_if_scale(layout.table, plain)
    if worded := [*dict.fromkeys(cells.name for cells in plain if len(cells.words) > 2)]:
        notes.append(
            f"In {some(worded)}, each word is a label. If the words are a scale, list them from "
            "the lowest in the setting 'points'."
        )
    return stacked_answers(own, [len(layout.table)] * len(own), layout.table.source)
