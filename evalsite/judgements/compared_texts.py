"""The two responses that a row of preferences compares, and what they answer."""

from collections.abc import Collection
from contextlib import suppress
from itertools import takewhile
from typing import Any

from evalsite.corpus.cells import listed
from evalsite.corpus.columns import DATASET_FIELDS, REFERENCE_NAMES, Fields, candidates
from evalsite.corpus.lists import holds_objects
from evalsite.corpus.messages import message_role, message_text
from evalsite.corpus.table import Table, as_text
from evalsite.errors import InputError
from evalsite.judgements.labels import Labels
from evalsite.judgements.usual_names import INPUTS

RESPONSES = ("response_a", "response_b")
_NOUNS = ("response", "output", "answer", "reply", "completion", "summary", "conversation")
_MARKS = [("a", "1", "left"), ("b", "2", "right")]
FIELDS: Fields = {
    **{
        field: " ".join(f"{noun}{mark} {mark}{noun}" for noun in _NOUNS for mark in marks)
        for field, marks in zip(RESPONSES, _MARKS, strict=True)
    },
    **{field: DATASET_FIELDS[field] for field in INPUTS},
    "context": f"{DATASET_FIELDS['context']} | instruction",
    "reference": REFERENCE_NAMES,
}


def locate_texts(table: Table, taken: Collection[int]) -> tuple[dict[str, int], list[Labels]]:
    """The fields' columns, and each side's responses if the table has both.

    An input may be the id too, so these are found apart from the other fields.
    """
    source = table.source
    chosen = {f: table.chosen(f, source.columns[f]) for f in FIELDS if f in source.columns}
    names = ["" if at in taken else name for at, name in enumerate(table.names)]
    found = {
        field: own[0]
        for field, own in candidates(names, FIELDS, chosen).items()
        if len(own) == 1 and (field in chosen or table.is_prose(own[0]))
    }
    sides = [found[field] for field in RESPONSES if field in found]
    if not (texts := _responses(table, sides) if len(sides) == 2 else []):
        found = {field: at for field, at in found.items() if field not in RESPONSES}
    table.found |= {field: table.header[position] for field, position in found.items()}
    return found, texts


def _responses(table: Table, sides: list[int]) -> list[Labels]:
    first, second = (chats_in(table, position) for position in sides)
    if first is None or second is None:
        is_plain = not any(_holds_lists(table, position) for position in sides)
        return [Labels(*table.coded(position)) for position in sides if is_plain]
    # Chats that differ before their last replies, or hold images, have no example in common.
    if all(one[:-1] == other[:-1] for one, other in zip(first, second, strict=True)):
        with suppress(InputError):
            return [Labels.of(message_text(chat[-1]) for chat in own) for own in (first, second)]
    return []


def chats_in(table: Table, position: int) -> list[list[Any]] | None:
    """Each row's messages, if every cell is a whole chat."""
    with suppress(InputError):
        chats = list(takewhile(_is_chat, map(listed, table.cells(position))))
        if len(chats) == len(table):
            return chats
    return None


def _holds_lists(table: Table, position: int) -> bool:
    """In JSON, or as a CSV file has them. A few real responses start with a bracket too."""
    cells = [as_text(cell) for cell in table.cells(position, 50) if cell]
    return 2 * sum(cell.startswith(('["', "['", "[{")) for cell in cells) > len(cells)


def _is_chat(cell: Any) -> bool:
    return holds_objects([cell]) and bool(message_role(cell[-1]))
