"""A dataset whose records each hold a dialogue's turns, as a table with a row for each turn."""

from itertools import groupby

from evalsite.corpus import cells, lists
from evalsite.corpus.columns import (
    CHAT_KEYS,
    DATASET_FIELDS,
    TURN_FIELDS,
    candidates,
    key,
)
from evalsite.corpus.filtering import without_named_rows
from evalsite.corpus.lists import ROWS
from evalsite.corpus.readers.written_turns import as_objects
from evalsite.corpus.source import Source
from evalsite.corpus.table import BETWEEN, Table
from evalsite.corpus.tables import read_table


def table_of_turns(source: Source) -> Table | None:
    """The file's table. Its list is opened if the user names it, or if it is plainly of turns."""
    table = read_table(source)
    if not table or "records" in source.cache or (position := _choose(table)) is None:
        return table
    turns = as_objects(table, position)
    if not lists.holds_objects(turns):
        odd = (row for row, own in enumerate(turns) if own and not lists.holds_objects([own]))
        place = f"{source.unit} {table.numbers[next(odd, 0)]}"
        raise table.ask(
            f"'{table.header[position]}' holds no list of turns in {place}.",
            advice=f"Add --column {ROWS}=NAME, or {BETWEEN}=MARK if a mark ends each turn.",
        )
    outer, inner = lists.opened(table, position, turns)
    _take_turns(table, inner)
    # Beside turns with speakers, a record's own `question` or `answer` is about the whole dialogue.
    source.cache["has_speakers"] = bool(candidates(inner.names, TURN_FIELDS)["speaker"])
    # Here `id` is the whole dialogue's, and only a turn's own can be an example's.
    claims = candidates(outer.names, DATASET_FIELDS)
    if not claims["dialogue_id"] and not candidates(inner.names, DATASET_FIELDS)["dialogue_id"]:
        if len(claims["id"]) == 1:
            outer.names[claims["id"][0]] = "dialogue_id"
        else:
            numbers = {row: str(next(source.numbers)) for row in dict.fromkeys(outer.numbers)}
            outer.add("dialogue_id", [numbers[row] for row in outer.numbers])
    source.cache["table"] = whole = without_named_rows(lists.side_by_side(outer, inner))
    return whole


def _choose(table: Table) -> int | None:
    said = table.source.columns
    if said.get(ROWS):
        return table.chosen(ROWS, said[ROWS])[0]
    if said.get("reference") or candidates(table.names, DATASET_FIELDS)["reference"]:
        return None
    # A list under a name such as `history` is one example's context.
    inputs = candidates(table.names, DATASET_FIELDS)["context"]
    if said.get("context") or any(key(table.names[at]) not in CHAT_KEYS for at in inputs):
        return None
    found = [at for at in range(len(table.header)) if _has_speakers(table, at)]
    return found[0] if len(found) == 1 else None


def _has_speakers(table: Table, position: int) -> bool:
    top = list(map(cells.listed, table.cells(position, 5)))
    if not lists.holds_objects(top):
        return False
    claims = candidates(
        list({name for one in next(filter(None, top)) for name in one}), TURN_FIELDS
    )
    return bool(claims["speaker"] and claims["text"])


def _take_turns(table: Table, inner: Table) -> None:
    """Objects with a text and no speaker alternate too, unless they are whole examples."""
    said, claims = table.source.columns, candidates(inner.names, TURN_FIELDS)
    is_example = said.get("reference") or candidates(inner.names, DATASET_FIELDS)["reference"]
    # Any other plain value that all turns have may name the speakers, of whom one may speak twice.
    others = (inner.cells(at) for at in range(len(inner.names)) if at not in claims["text"])
    is_plain = any(all(isinstance(cell, str | int) for cell in column) for column in others)
    may_name = claims["speaker"] or said.get("speaker") or is_plain
    if claims["text"] and table.source.kind == "dataset" and not (may_name or is_example):
        groups = (own for _, own in groupby(inner.numbers))
        inner.add("speaker", [str(at % 2 + 1) for own in groups for at, _ in enumerate(own)])
        table.source.reading.notes.append("No speaker is named, so 1 and 2 are taken to alternate.")
