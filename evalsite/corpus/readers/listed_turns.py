"""A dataset whose records each hold a dialogue's turns, as a table with a row for each turn."""

import re
from typing import Any

from evalsite.corpus import cells, lists
from evalsite.corpus.columns import CHAT_KEYS, DATASET_FIELDS, TURN_FIELDS, candidates, key
from evalsite.corpus.filtering import without_named_rows
from evalsite.corpus.lists import ROWS
from evalsite.corpus.source import Source
from evalsite.corpus.table import Table
from evalsite.corpus.tables import read_table

_END_OF_TURN = re.compile(r"__eou__|<eou>|\|\|\|+")


def table_of_turns(source: Source) -> Table | None:
    """The file's table. Its list is opened if the user names it, or if it is plainly of turns."""
    table = read_table(source)
    if table is None or "records" in source.cache or (position := _choose(table)) is None:
        return table
    turns = list(map(_objects, table.cells(position)))
    if not lists.holds_objects(turns):
        raise table.ask(f"'{table.header[position]}' holds no lists of turns.", ROWS)
    outer, inner = lists.opened(table, position, turns)
    # Here `id` is the whole dialogue's, and only a turn's own can be an example's.
    claims = candidates(outer.names, DATASET_FIELDS)
    if not claims["dialogue_id"] and not candidates(inner.names, DATASET_FIELDS)["dialogue_id"]:
        if len(claims["id"]) == 1:
            outer.names[claims["id"][0]] = "dialogue_id"
        else:
            numbers = {row: str(next(source.numbers)) for row in dict.fromkeys(outer.numbers)}
            outer.add("dialogue_id", [numbers[row] for row in outer.numbers])
    source.cache["table"] = whole = lists.side_by_side(outer, inner)
    if source.columns.get(ROWS):
        source.cache["table"] = whole = without_named_rows(whole)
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


def _objects(cell: Any) -> Any:
    """Bare texts take turns, so their speakers are 1 and 2."""
    if isinstance(cell := cells.listed(cell), str) and _END_OF_TURN.search(cell):
        cell = [text for text in _END_OF_TURN.split(cell) if text.strip()]
    if isinstance(cell, list) and all(isinstance(one, str) for one in cell):
        return [{"speaker": str(at % 2 + 1), "text": one} for at, one in enumerate(cell)]
    return cell
