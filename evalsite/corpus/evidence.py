"""The prompts, inputs and references in a file of outputs, which show the example of each row."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import islice, product
from typing import Any, NamedTuple, TypeVar

from evalsite.corpus import cells
from evalsite.corpus.checks import nfc
from evalsite.corpus.columns import DATASET_FIELDS, REFERENCE_KEYS, key, keys_of
from evalsite.corpus.messages import message_role, message_text
from evalsite.corpus.model import Act, Example
from evalsite.corpus.table import Table
from evalsite.errors import InputError

T = TypeVar("T")

SAMPLE = 50  # the rows on which a column is tried
TELLING_LETTERS = 12  # a longer text seldom occurs in another by chance
_NOT_LETTERS = re.compile(r"[\W_]+")
_SPEAKER = re.compile(rf"\b(?:{'|'.join(cells.SPEAKERS)})[:>|\]]", re.IGNORECASE)
INPUT_KEYS = keys_of(*(DATASET_FIELDS[f] for f in ("context", "question", "instructions", "acts")))
_NAMES = INPUT_KEYS | REFERENCE_KEYS | {"label", "labels", "answer", "knowledge"}


class Clue(NamedTuple):
    """A column whose cells the dataset has too. Equal keys mean equal texts."""

    position: int
    of_rows: list[Hashable]
    of_examples: list[tuple[Hashable, ...]]  # an example may have several references
    known: frozenset[Hashable]

    def contradicts(self, row: int, example: int) -> bool:
        """A text that the dataset lacks shows nothing: it may only have been damaged."""
        return (
            self.of_rows[row] in self.known and self.of_rows[row] not in self.of_examples[example]
        )


def spread(items: Sequence[T]) -> Sequence[T]:
    """A sample from all parts of a file."""
    return items[:: len(items) // (2 * SAMPLE) + 1]


def letters(text: str) -> str:
    """Tokenisers and editors change case, spaces and punctuation, so those are not compared."""
    return _NOT_LETTERS.sub("", nfc(text).casefold())


def _texts(cell: Any) -> list[str]:
    """A cell's texts. A system message is not part of any example's history."""
    try:
        return [
            message_text(item) if isinstance(item, dict) else str(item)
            for item in cells.to_list(cell)
            if not (isinstance(item, dict) and item.get("role") and message_role(item) == "system")
        ]
    except InputError:
        return []


def _acts_key(acts: Iterable[Act]) -> Hashable:
    return tuple(sorted(letters(act.intent + act.slot + "".join(act.values)) for act in acts))


def _acts_of(cell: Any) -> Hashable:
    try:
        return _acts_key(cells.to_acts(cell.strip().strip("'") if isinstance(cell, str) else cell))
    except InputError:
        return ()


def _whole(cell: Any) -> str:
    return letters("".join(_texts(cell)))


def _without_speakers(cell: Any) -> str:
    return letters(_SPEAKER.sub("", "\n".join(_texts(cell))))


def history_letters(example: Example) -> str:
    return letters("".join(turn.text for turn in example.history))


def _first(cell: Any) -> str:
    return letters("".join(_texts(cell)[:1]))


# How a cell, and an example, give their keys: as a history, a last turn, a reference, and so on.
_KINDS: list[tuple[Callable[[Any], Hashable], Callable[[Example], Iterable[Hashable]]]] = [
    (_whole, lambda example: [history_letters(example)]),
    (_whole, lambda example: [letters(example.last_user_text)]),
    (_first, lambda example: map(letters, example.references)),
    (_acts_of, lambda example: [_acts_key(example.acts)]),
    (_whole, lambda example: [letters("".join(example.passages))]),
    (_without_speakers, lambda example: [history_letters(example)]),
]


def find_clues(
    table: Table, positions: Iterable[int], examples: Sequence[Example], unfamiliar: bool
) -> list[Clue]:
    """Columns with a familiar name count if most of their first cells are the dataset's.

    Failing those, with `unfamiliar`, other columns of text count if all of those cells are.
    """
    prepared: dict[int, tuple[list[tuple[Hashable, ...]], frozenset[Hashable]]] = {}
    clues: list[Clue] = []
    for position in sorted(positions, key=lambda at: last_name(table, at) not in _NAMES):
        is_named = last_name(table, position) in _NAMES
        if not is_named and (clues or not unfamiliar or not table.is_prose(position)):
            continue
        top, shares = table.cells(position, SAMPLE), {}
        for kind, (of_cell, of_example) in enumerate(_KINDS):
            if not (keys := [found for cell in top if (found := of_cell(cell))]):
                continue
            if kind not in prepared:
                own = [tuple(filter(None, of_example(example))) for example in examples]
                prepared[kind] = own, frozenset(one for several in own for one in several)
            shares[kind] = sum(one in prepared[kind][1] for one in keys) / len(keys)
            if shares[kind] == 1:
                break
        best = max(shares, key=shares.__getitem__, default=0)
        if shares.get(best, 0) >= (0.5 if is_named else 1):
            of_rows = list(map(_KINDS[best][0], table.cells(position)))
            clues.append(Clue(position, of_rows, *prepared[best]))
    return clues


def examples_by_key(clues: Sequence[Clue], count: int) -> dict[tuple[Hashable, ...], list[int]]:
    """The places of the examples that fit each key that a row may have."""
    examples: dict[tuple[Hashable, ...], list[int]] = {}
    for place in range(count):
        options = (dict.fromkeys(clue.of_examples[place]) or [None] for clue in clues)
        for one in islice(product(*options), 1000):
            examples.setdefault(one, []).append(place)
    return examples


def key_of_row(clues: Sequence[Clue], row: int) -> tuple[Hashable, ...]:
    return tuple(clue.of_rows[row] or None for clue in clues)


def last_name(table: Table, position: int) -> str:
    """A dot stands before a nested name, unless it is R's sign for a space."""
    whole = key(name := table.names[position])
    return whole if whole in _NAMES else key(name.rpartition(".")[2])


def misplaced_prompt(
    table: Table, position: int, examples: Sequence[Example], places: Sequence[int]
) -> int | None:
    """For prompts that a template made, or that were cut short: a row that lacks its example's
    last turn, and has another's. -1 if the prompts all fit, and None if they show nothing."""
    turns = [letters(example.last_user_text) for example in examples]
    prompts = list(map(_whole, table.cells(position)))
    asked = [row for row, place in enumerate(places) if turns[place]]
    unfit = [row for row in asked if not _fits(prompts[row], turns[places[row]])]
    if not unfit:
        return -1 if asked else None
    # Where a template holds the turns, nearly every prompt has one of some length.
    telling = {turn for turn in turns if len(turn) > TELLING_LETTERS}
    others = [row for row in unfit[:10] if any(_fits(prompts[row], turn) for turn in telling)]
    return others[0] if len(unfit) > 1 and 2 * len(others) > len(unfit[:10]) else None


def _fits(prompt: str, turn: str) -> bool:
    return turn in prompt or (len(prompt) > TELLING_LETTERS and turn.startswith(prompt))
