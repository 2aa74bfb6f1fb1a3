"""How the start of a file would be read with a user's answers. This runs in the web process."""

import re
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

from evalsite.corpus.acts import format_acts
from evalsite.corpus.choices import FileChoices
from evalsite.corpus.files import open_sources
from evalsite.corpus.lists import ROWS as ROWS_SETTING
from evalsite.corpus.output_texts import responses_in
from evalsite.corpus.outputs import locate_outputs, table_of_outputs
from evalsite.corpus.pooling import FILE_COLUMN, SHEET_COLUMN
from evalsite.corpus.questions import ColumnsNeeded, Kind
from evalsite.corpus.readers.continued_logs import REPLIES
from evalsite.corpus.readers.list_cells import LISTS
from evalsite.corpus.readers.registry import reader_for
from evalsite.corpus.readers.turns import SYSTEM_SPEAKER
from evalsite.corpus.source import Source
from evalsite.corpus.systems import SYSTEM, usual_columns
from evalsite.corpus.table import BETWEEN
from evalsite.corpus.tables import read_table
from evalsite.corpus.two_headers import HEADERS
from evalsite.corpus.workbooks import open_sheets
from evalsite.errors import InputError
from evalsite.judgements.directions import DIRECTIONS
from evalsite.judgements.layout import SETTINGS as OF_RATINGS
from evalsite.judgements.preference_files import ALWAYS
from evalsite.judgements.reading import read_rated_table
from evalsite.judgements.several_files import add_file_column
from evalsite.judgements.table import Judgement
from evalsite.judgements.unexplained import UNUSED

ROWS = 5
# These are given like the fields, but name no column.
SETTINGS = (*OF_RATINGS, LISTS, REPLIES, SYSTEM_SPEAKER, *DIRECTIONS)
# To say that a file lacks this field means more: that its outputs are in order, that its
# rows are of one system, or that rows with one input are different examples. Only the user
# may say so.
_NEVER_IMPLIED = {"dataset": ["id", "system"], "outputs": ["id", "system"], "ratings": ["system"]}
# A mark makes columns of a dataset's plain text, and a second row of names makes other columns.
MAKES_COLUMNS = {"dataset": [BETWEEN], "outputs": [], "ratings": [HEADERS]}
Item = dict[str, str]  # an example, an output or a rating, as its parts by their titles


@dataclass
class Preview:
    header: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    found: dict[str, str] = field(default_factory=dict)  # each field's column
    used: set[str] = field(default_factory=set)  # all the columns that have a role
    items: list[Item] = field(default_factory=list)
    problem: str = ""
    about: list[str] = field(default_factory=list)  # the fields that may mend the problem
    sheets: list[str] = field(default_factory=list)
    sheet: str = ""
    has_header_row: bool = False
    header_row: int | None = None
    needs_encoding: bool = False

    def has_column(self, typed: str) -> bool:
        """Only the job can check numbers, lists and paths, and it asks again if they are wrong."""
        return typed in (*self.header, FILE_COLUMN) or bool(re.search(r"[#,.|{]", typed))


def kind_of(question: Mapping[str, Any]) -> Kind:
    fields = question["fields"]
    if "annotator" in fields:
        return "ratings"
    return "outputs" if "response" in fields else "dataset"


def is_asked_about(preview: Preview, question: Mapping[str, Any]) -> bool:
    """Whether it shows the question's table, to which a setting may have added a side's column."""
    own = [name for name in question["header"] if not name.startswith(ALWAYS)]
    return preview.header in (question["header"], own)


def never_implied(kind: Kind, header: list[str]) -> list[str]:
    """Pooled sheets are often a person's each, so only the user may say that nobody is named."""
    is_pooled = kind == "ratings" and SHEET_COLUMN in header
    return [*_NEVER_IMPLIED[kind], *["annotator"] * is_pooled]


def preview_of(question: Mapping[str, Any], answer: FileChoices) -> Preview:
    if not question.get("sample"):
        found = answer.get("columns") or question["found"]
        return Preview(question["header"], question["preview"], found)
    name = PurePath(question["file"])
    # Only the job asks about what was prefilled. A problem in the preview would bar the answer.
    choices: Any = {one: said for one, said in answer.items() if one not in ("header", "prefilled")}
    if kind_of(question) == "ratings":  # The first rows can't show which columns matter.
        given = {UNUSED: "", **choices.get("columns", {})}
        choices["columns"] = {name: given[name] for name in given if name not in DIRECTIONS}
        if not choices["columns"].get("id") and "id" not in question.get("decides", ()):
            choices["prefilled"] = ["id"]  # A form's empty id doesn't make each row an example.
    preview = Preview()
    with TemporaryDirectory(prefix="evalsite-") as folder:
        (path := Path(folder, "sample")).write_bytes(b64decode(question["sample"]))
        with open_sources([path], names=[name], **choices) as (source,):
            source.kind = kind_of(question)
            try:
                _fill(preview, source)
            except ColumnsNeeded as error:
                preview.problem, preview.about = error.problem, error.about
            except InputError as error:
                preview.problem = str(error)
            if (table := source.cache.get("table")) is not None:
                preview.header, preview.rows = table.header, table.preview()
                preview.found = table.found
            reading = source.reading
    preview.used = set(reading.roles)
    preview.sheet, preview.header_row = reading.sheet, reading.header_row
    return preview


def unanswered_preview(
    question: Mapping[str, Any], layout: FileChoices, columns: Mapping[str, Any]
) -> Preview:
    """With only the choices that decide which columns there are, such as the list of rows."""
    settings = [ROWS_SETTING, *MAKES_COLUMNS[kind_of(question)]]
    own = {name: columns[name] for name in settings if columns.get(name)}
    return preview_of(question, {**layout, "columns": own})


def _fill(preview: Preview, source: Source) -> None:
    if source.is_workbook:
        preview.sheets, preview.has_header_row = list(open_sheets(source)), True
    else:
        preview.needs_encoding = not source.is_unicode
        with suppress(InputError):
            preview.has_header_row = not source.is_json
    preview.items = _ITEMS[source.kind](source)


def _examples(source: Source) -> list[Item]:
    read_table(source)  # The form needs the columns, even if the reader goes by whole records.
    dialogues = (dialogue for _, dialogue in reader_for(source).read(source))
    examples = (example for dialogue in dialogues for example in dialogue.examples())
    return [
        {
            "Id": example.id,
            "Dialogue": example.dialogue.part_of,
            "Instructions": example.dialogue.instructions,
            "Context": "…\n" * (len(example.history) > 3)
            + "\n".join(f"{t.speaker.title()}: {t.text}" for t in example.history[-3:]),
            "Acts": format_acts(example.acts),
            "Knowledge": "\n".join([*example.passages, *map(" | ".join, example.triples)][:3]),
            "Reference": "\n".join(example.references[:3]) or "(none)",
        }
        for example in islice(examples, ROWS)
    ]


def _outputs(source: Source) -> list[Item]:
    if (table := table_of_outputs(source)) is None:
        return [{"Response": line} for line in islice(source.lines(), ROWS)]
    add_file_column(table, source.name.stem)
    found, columns = locate_outputs(table)
    keys = {name: table.texts(found.get(name)) for name in ("id", "position", "dialogue_id")}
    naming = table.chosen(SYSTEM, source.columns.get(SYSTEM, ""), several=True)
    if SYSTEM not in source.columns:
        naming = usual_columns(table)[:1]
    systems = list(map(table.texts, naming))
    titles = {at: table.header[at] if len(columns) > 1 else "Response" for at in columns}
    responses = {title: responses_in(table, at) for at, title in titles.items()}
    return [
        {
            "Id": keys["id"][row],
            "Position": keys["position"][row],
            "Dialogue": keys["dialogue_id"][row],
            "System": " ".join(names[row] for names in systems).strip(),
        }
        | {title: own[row].text or "(empty)" for title, own in responses.items()}
        for row in range(min(ROWS, len(table)))
    ]


def _ratings(source: Source) -> list[Item]:
    if (table := read_table(source)) is not None:
        add_file_column(table, source.name.stem)
    rated = read_rated_table(source, source.name.stem, is_one_of_many=len(source.name.parts) > 1)
    texts, others = (
        own[:ROWS].tolist() if own else [""] * ROWS for own in (rated.texts, rated.opponent_texts)
    )
    return [
        {"Example": row.unit, "Dialogue": row.dialogue, "System": row.system}
        | {"Response": text, "Against": row.opponent, "Its response": other}
        | {"Annotator": row.rater}
        | {key: _answer(row, key) for key in rated.judgements.answers}
        for row, text, other in zip(rated.judgements[:ROWS], texts, others, strict=False)
    ]


def _answer(row: Judgement, key: str) -> str:
    """A preference is shown as the winner's name, so that sides in the wrong order stand out."""
    answer = row.answers.get(key, "")
    winners = {1: row.system, 0.5: "tie", 0: row.opponent}
    return winners.get(answer, "") if row.opponent else str(answer)


_ITEMS = {"dataset": _examples, "outputs": _outputs, "ratings": _ratings}
