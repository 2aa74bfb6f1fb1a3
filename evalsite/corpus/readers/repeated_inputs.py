"""A table without ids may repeat an input for each of its references, as `explode` leaves it.

The user says so by naming the input's column as the id.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from shlex import quote

from evalsite.corpus.columns import DATASET_FIELDS, TURN_KEYS, candidates, is_index, key, names_ids
from evalsite.corpus.reading import counted
from evalsite.corpus.table import Table, as_text

_TELLING = 30  # A longer input is no greeting, so it seldom follows itself by chance.
_CODE = re.compile(r"[\w.:/#-]{0,200}", re.ASCII)


def with_input(table: Table, chosen: dict[str, str], fields: Sequence[str]) -> dict[str, str]:
    """The user's columns, such that an input keeps its own role when it is named as the id."""
    ids, usual = table.chosen("id", chosen.get("id", "")), candidates(table.names, DATASET_FIELDS)
    if not ids or _holds_codes(table, ids[0]):
        return chosen
    return {field: chosen["id"] for field in fields if usual[field] == ids} | chosen


def is_id_an_input(table: Table, found: dict[str, int], fields: Sequence[str]) -> bool:
    is_input = "id" in found and found["id"] in map(found.get, fields)
    return is_input and not _holds_codes(table, found["id"])


def _holds_codes(table: Table, position: int) -> bool:
    return all(_CODE.fullmatch(as_text(cell)) for cell in table.cells(position, 200))


def inputs_of(table: Table, found: dict[str, int], fields: Sequence[str]) -> list[tuple[str, ...]]:
    """For each row, all that could tell its example from another."""
    used = [found[field] for field in (*fields, "dialogue_id", "domain", "split") if field in found]
    return list(zip(*(map(as_text, table.cells(position)) for position in used), strict=True))


def ask_if_repeated(
    table: Table, found: dict[str, int], reference: int, fields: Sequence[str]
) -> None:
    """Greetings recur in any corpus, but seldom in rows that follow each other, or in most rows."""
    given = [found[field] for field in fields if field in found]
    turns = [at for at, name in enumerate(table.names) if key(name) in TURN_KEYS]
    if turns and "dialogue_id" in found:
        # Rows in different turns are different examples, whatever the user said in them.
        found, fields = found | {"turn": turns[0]}, [*fields, "turn"]
    if not given or len(set(inputs := inputs_of(table, found, fields))) in (1, len(table)):
        return
    size = len(given)
    texts = map(as_text, table.cells(reference))
    rows = [row for row in zip(inputs, texts, strict=True) if any(row[0][:size])]
    together = {one[0] for one, later in pairwise(rows) if one[0] == later[0] and one != later}
    distinct = len({one for one, _ in rows})
    further = len(set(rows)) - distinct
    index = _repeated_index(table, inputs) if further else None
    is_common = len(together) > max(1, distinct / 100) or 3 * further >= max(len(rows), 9)
    is_common = is_common or any(len("".join(one[:size])) > _TELLING for one in together)
    if is_common or index is not None:
        name, own = table.header[given[0]], table.header[given[0] if index is None else index]
        named = (at for at in table.unused(found.values()) if names_ids(table.names[at]))
        ids = [table.header[at] for at in named if len(set(table.texts(at))) == len(table)]
        raise table.ask(
            f"an earlier row's '{name}' recurs with another reference in {counted(further, 'row')}"
            ". If each row is an example of its own, choose their ids, or none. If such rows are "
            f"one example with several references, choose '{own}' as the id.",
            advice=f"Add --column id={quote(ids[0]) if ids else ''} for the first, or --column "
            f"id={quote(own)} for the second.",
        )


def _repeated_index(table: Table, inputs: list[tuple[str, ...]]) -> int | None:
    """`explode` repeats pandas' row number with its input."""
    for position in [at for at, name in enumerate(table.names) if is_index(name)]:
        numbers = list(map(as_text, table.cells(position)))
        is_own = len(set(zip(numbers, inputs, strict=True))) == len(set(numbers)) < len(numbers)
        if is_own and all(map(str.isdigit, numbers)):
            return position
    return None
