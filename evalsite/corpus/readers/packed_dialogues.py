"""A flat table's column may hold whole dialogues, whose turns the user wants as rows."""

from shlex import quote

from evalsite.corpus.columns import CHAT_KEYS, DIALOGUE_KEYS, key, words_in
from evalsite.corpus.lists import ROWS, holds_objects
from evalsite.corpus.table import Table

_OF_TURNS = DIALOGUE_KEYS | {"dialog", "utterances", "transcript"}


def ask_if_no_reference(
    table: Table, context: int | None, unused: list[int], has_input: bool
) -> None:
    said = table.source.columns
    if said.get(ROWS) and not has_input and "reference" not in said:
        raise table.ask(
            "there is no column for the reference, and none for the speaker.",
            advice="If each row is a turn, add --column speaker=NAME. If it is a whole example, "
            "add --column reference=NAME --column context=NAME.",
        )
    positions = [] if has_input else unused
    if context is not None and key(table.names[context]) in CHAT_KEYS:
        positions = [context] * said.keys().isdisjoint(("context", "reference"))
    for name in [
        table.header[at] for at in positions if ROWS not in said and _has_turns(table, at)
    ]:
        raise table.ask(
            f"there is no column for the reference, but '{name}' may hold whole dialogues.",
            advice=f"If each of their turns is to be a row, add --column {ROWS}={quote(name)}. "
            "Otherwise add --column reference=NAME and --column context=NAME.",
        )


def ask_if_left_out(table: Table, unused: list[int]) -> None:
    for position in [] if table.source.columns.keys() & {ROWS, "context", "reference"} else unused:
        if key(name := table.header[position]) in _OF_TURNS and table.is_prose(position):
            raise table.ask(
                f"'{name}' has no role, though it may hold whole dialogues, or the context.",
                advice=f"Add --column {ROWS}={quote(name)} to make a row of each turn, or --column "
                f"context={quote(name)}. To leave it out, add --column {ROWS}=.",
            )


def _has_turns(table: Table, position: int) -> bool:
    name = table.names[position]
    is_named = not _OF_TURNS.isdisjoint([key(name), *words_in(name)[-1:]])
    return is_named or (holds_objects(table.cells(position, 5)) and table.is_prose(position))
