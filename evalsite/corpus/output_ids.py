"""Which column of a table of outputs has the examples' ids, and which only looks like that."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from shlex import quote

from evalsite.corpus.checks import nfc
from evalsite.corpus.columns import TURN_KEYS, is_index, key, keys_of, names_ids, words_in
from evalsite.corpus.model import Example
from evalsite.corpus.output_counts import to_keep_last_replies
from evalsite.corpus.reading import some
from evalsite.corpus.table import Table, as_text

_ID_NAME = re.compile(r"(?i:(^|[\W_])(ids?|idx|key|uid|uuid|qid|no|nr))$|[a-z](Id|ID)$")
_NUMBERED = re.compile(r"(.*\D|)(\d{1,9})")
_ID_VALUE = re.compile(r"[A-Za-z][\w.:/#-]*\d|\d+[_:][\w:]*\d")
_HASH = re.compile(r"[0-9a-fA-F-]{8,}")
_FEWEST = 6  # Fewer scores may all differ by chance.
_MEASURES = keys_of(
    "tokens token toks len length chars characters words size bytes count cost score ms ns time "
    "seconds latency duration elapsed created timestamp date seed step ttft hash"
)
# A server gives each answer an id of its own, which says nothing of the example.
_OF_ANSWERS = keys_of("request response completion generation output message trace run")


def values_in(table: Table, position: int) -> list[str]:
    return [nfc(as_text(cell).strip()) for cell in table.cells(position)]


def id_column(
    table: Table, named: int | None, others: list[int], ids: Collection[str]
) -> int | None:
    """The `id` column if it has any of the examples' ids, or another column that holds them."""
    values = [] if named is None else values_in(table, named)
    if not _counts_from_zero(values, ids) and any(value in ids for value in values):
        return named
    for position in others:
        values, name = values_in(table, position), table.names[position]
        if is_index(name) and is_counter(values):
            continue
        is_numeric = all(map(str.isdigit, values))
        shared = len(set(values).intersection(ids))
        size = len(set(values)) if is_index(name) else len(values)
        if shared == size == len(ids) or (
            (2 * shared > len(values) or shared == len(ids))
            and (not is_numeric or (_ID_NAME.search(name) and not _counts_from_zero(values, ids)))
        ):
            return position
    return None


def _counts_from_zero(values: list[str], ids: Collection[str]) -> bool:
    """A script numbers its rows from 0, and a dataset without ids numbers them from 1."""
    return "0" in values and "0" not in ids and all(map(str.isdigit, values))


def ask_if_rival_ids(table: Table, found: Mapping[str, int], examples: Sequence[Example]) -> None:
    """A database numbers its rows in `id`, and those numbers may be examples' ids too."""
    if "id" not in found or "position" in found or table.source.has_chosen("id"):
        return
    rivals = [at for at in table.unused(found.values()) if names_ids(table.names[at])]
    if not (rivals := [at for at in rivals if key(table.names[at]) not in TURN_KEYS]):
        return
    known, own = {example.id for example in examples}, table.texts(found["id"])
    counter = list(map(str, range(1, len(table) + 1)))
    for position in rivals if not known.isdisjoint(own) else ():
        values, name = table.texts(position), table.header[position]
        are_ids = set(values) <= known and 2 * len(set(values)) > min(len(known), len(table))
        if are_ids and values not in (own, counter):
            usual = table.header[found["id"]]
            raise table.ask(
                f"both '{usual}' and '{name}' have the examples' ids, and they differ.",
                advice=f"Add --output-column id={quote(name)} if '{usual}' only numbers the rows, "
                f"or --output-column id={quote(usual)} if not.",
                decides=["id"],
                suggests={"id": name},
            )


def refuse_other_ids(
    table: Table, named: list[int], others: list[int], ids: list[str], examples: Sequence[Example]
) -> list[int]:
    """Ids that are not the examples' may well be in another order.

    Gives the columns that only number the rows.
    """
    counters = []
    for position in [*named, *others]:
        values, name = values_in(table, position), table.names[position]
        is_distinct = len(set(values)) == len(values) > 1
        if not is_distinct and position not in named:
            continue
        if _has_the_same_gaps(values, ids):
            continue
        if is_counter(values):
            if values != ids and set(values) == set(ids):
                raise table.ask(
                    f"'{table.header[position]}' counts the rows, but the examples have the same "
                    "numbers as their ids, in another order.",
                    advice="If the rows are in the examples' order, add --output-column id=. If it "
                    f"has the ids, add --output-column id={quote(table.header[position])}.",
                )
            if position not in named or is_counter(ids):
                counters.append(position)
                continue
        elif not (
            position in named
            or _ID_NAME.search(name)
            or (is_index(name) and all(map(str.isdigit, values)))
            or _are_like_ids(name, values)
        ):
            continue
        numbers = list(map(int, numbers_in(values)))
        are_places = bool(numbers) and max(numbers) <= len(examples)
        places = quote(table.header[position]) if are_places else "NAME"
        raise table.ask(
            f"'{table.header[position]}' looks like ids ({some(values, 2)}), but the "
            f"examples' ids are {some(ids, 2)}."
            + " Its numbers may be the examples' positions."
            * are_places,
            suggests={"position": table.header[position], "id": ""} if are_places else {},
            advice="Check the split. If the dataset has these ids in a column, add --column "
            "id=NAME. If the column holds the examples' places, add --output-column "
            f"position={places}. If the rows are in the examples' order, add "
            "--output-column id=. " + to_keep_last_replies(examples, len(table)),
        )
    return counters


def _has_the_same_gaps(values: list[str], ids: list[str]) -> bool:
    """Row numbers from 0, where the outputs and the dataset have left out the same rows."""
    are_numbers = all(value.isdecimal() and len(value) < 10 for value in values)
    is_unbroken = not are_numbers or is_counter(values)
    return not is_unbroken and [str(int(one) + 1) for one in values] == ids


def dialogue_column(table: Table, taken: list[int], examples: Sequence[Example]) -> dict[str, int]:
    """Under any name, it has each dialogue's id once for each of the dialogue's examples."""
    free = [at for at in range(len(table.header)) if at not in taken]
    if not free or len(table) != len(examples):
        return {}
    times = Counter(example.dialogue_id for example in examples)
    are_own = any(example.id != example.dialogue_id for example in examples)
    for position in free if len(times) > 2 and are_own else []:
        cells = table.cells(position)
        if (
            # Row numbers fit any dialogues that count from 1, and so they confirm nothing.
            not is_counter([as_text(cell) for cell in cells])
            and as_text(cells[0]).strip() in times
            and Counter(as_text(c).strip() for c in cells) == times
        ):
            return {"dialogue_id": position}
    return {}


def numbers_in(values: list[str]) -> list[str]:
    """The numbers of values such as `request-7`, if they differ in nothing else."""
    found = [*filter(None, map(_NUMBERED.fullmatch, values))]
    are_alike = len(found) == len(values) and len({one[1] for one in found}) == 1
    return [str(int(one[2])) for one in found] if are_alike else []


def is_counter(values: list[str]) -> bool:
    first = int(values[:1] == ["1"])
    return values == [str(number) for number in range(first, first + len(values))]


def _are_like_ids(name: str, values: list[str]) -> bool:
    """For values that all differ."""
    if not all(map(str.isdigit, values)):
        return all(map(_ID_VALUE.fullmatch, values)) or (
            all(map(_HASH.fullmatch, values)) and _MEASURES.isdisjoint(words_in(name))
        )
    if len(values) < _FEWEST:
        return False
    is_shuffled = is_counter(sorted(values, key=lambda value: (len(value), value)))
    return is_shuffled or _MEASURES.isdisjoint(words_in(name))


def names_answers(name: str) -> bool:
    return not _OF_ANSWERS.isdisjoint(words_in(name))
