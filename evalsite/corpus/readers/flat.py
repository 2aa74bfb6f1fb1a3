"""A table with one example a row. E2E NLG's files are such tables, with `mr` for the acts."""

import re
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from itertools import repeat
from shlex import quote
from typing import Any, TypeVar

from evalsite.corpus import cells, limits
from evalsite.corpus.columns import (
    DATASET_FIELDS,
    candidates,
)
from evalsite.corpus.filtering import WITHOUT
from evalsite.corpus.grouping import dialogues_in_ids
from evalsite.corpus.messages import message_speaker, message_text
from evalsite.corpus.model import Dialogue, Turn
from evalsite.corpus.readers import repeated_examples, repeated_inputs
from evalsite.corpus.readers.continued_logs import with_conversations
from evalsite.corpus.readers.flat_columns import (
    INPUTS,
    ask_if_one_text,
    is_e2e,
    locate_fields,
    numbered_references,
)
from evalsite.corpus.readers.list_cells import cells_with_lists, optional_column, said_of_lists
from evalsite.corpus.readers.listed_turns import table_of_turns
from evalsite.corpus.readers.shared_ids import merged
from evalsite.corpus.readers.written_turns import with_pairs_opened
from evalsite.corpus.reading import counted
from evalsite.corpus.reasoning import answer_in, has_reasoning
from evalsite.corpus.source import Source
from evalsite.corpus.splits import split_name
from evalsite.corpus.table import Table, converted
from evalsite.errors import InputError

T = TypeVar("T")

# R, databases and pandas' `astype(str)` write these where an example has fewer references.
_PADDING = frozenset(["NA", "nan", "NaN", "<NA>", "NULL", "\\N"])


def recognises(source: Source) -> bool:
    table = table_of_turns(source)
    return table is not None and bool(
        source.columns
        or numbered_references(table)
        or candidates(table.names, DATASET_FIELDS)["reference"]
    )


def read(source: Source) -> Iterator[tuple[int, Dialogue]]:
    table = table_of_turns(source)
    assert table is not None
    found, references = locate_fields(table)
    if not any(table.cells(found.get("entities"))):
        found.pop("entities", None)  # a column that nobody filled in labels nothing
    roles = {position: "id" for parts in table.joint.values() for position in parts}
    roles |= {position: field for field, position in found.items()}
    roles |= {found[field]: field for field in INPUTS if field in found}  # one may be the id too
    if "id" in found:
        repeated_examples.ask_if_row_key(table, found["id"], [*roles, *references])
    repeated_examples.ask_if_inputs_differ(table, found, INPUTS, references)
    has_inputs = not found.keys().isdisjoint(INPUTS)
    has_ids = "id" in found or is_e2e(table, found)
    table = repeated_examples.once_each(table, [*roles, *references], has_ids, has_inputs)
    table.settle(roles | dict.fromkeys(references, "reference"))
    table.note_formatted([*references, *(found[field] for field in INPUTS if field in found)])
    examples = examples_of(table, found, references)
    if "context" in found and "dialogue_id" not in found:
        return with_conversations(source, examples, "example")
    return examples


def examples_of(
    table: Table, found: dict[str, int], references: list[int], ids: list[str] | None = None
) -> Iterator[tuple[int, Dialogue]]:
    """Each example with its row's number. Rows that share a split and an id are one example."""
    source = table.source

    def column(field: str, convert: Callable[[Any], T], mark: str = "") -> Iterable[T]:
        if field not in found:
            return repeat(convert(None))
        return optional_column(table, field, found[field], convert, mark)

    splits = splits_of(table, found.get("split"))
    contexts = with_pairs_opened(cells_with_lists(table, found.get("context")), keeps_names=False)
    if "question" in found:
        contexts = list(map(_with_question, contexts, table.texts(found["question"])))
    names, dialogues = ids or _ids(table, found, splits), table.texts(found.get("dialogue_id"))
    if "dialogue_id" in found and max(map(len, dialogues), default=0) > limits.NAME_CHARACTERS:
        # A whole document may stand for the dialogue.
        dialogues = [text and sha256(text.encode()).hexdigest()[:16] for text in dialogues]
    elif "dialogue_id" not in found and "id" in found:
        dialogues = dialogues_in_ids(source, names) or dialogues
    are_distinct = len(set(names)) == len(names)
    rows = zip(
        source.paced(table.numbers) if are_distinct else table.numbers,
        names,
        splits,
        _all_references(table, references),
        converted(table, contexts, _context),
        column("acts", cells.to_acts),
        column("entities", _entities, ","),
        column("knowledge", cells.to_knowledge),
        table.texts(found.get("domain")),
        dialogues,
        table.texts(found.get("instructions")),
        strict=False,
    )
    lacking: set[tuple[str, str]] = set()

    def of_each_row() -> Iterator[tuple[int, Dialogue]]:
        for number, name, split, texts, context, acts, entities, facts, domain, whole, told in rows:
            if (
                told and not context
            ):  # Alpaca's `instruction` is the user's turn if `input` is empty
                context, told = (Turn("user", told),), ""
            if texts:
                turn = Turn("system", texts[0], acts, texts[1:], entities, (), name)
            elif context or acts or facts:
                lacking.add((split, name))
                turn = Turn("system", "", acts, (), entities, (), name, no_reference=True)
            else:
                raise _empty_row(table, number, found, references, may_leave_out=not ids)
            yield number, Dialogue(name, (*context, turn), split, domain, facts, whole, told)

    if are_distinct:
        yield from of_each_row()
    else:
        examples = merged(source, of_each_row(), repeats_references=bool(ids))
        if len(examples) < len(names) and not ids:
            source.reading.notes.append(f"The rows make {counted(len(examples), 'example')}.")
        lacking = {(one.split, one.id) for _, one in examples if one.turns[-1].no_reference}
        yield from source.paced(examples)
    if lacking:
        source.reading.notes.append(
            f"There is no reference for {counted(len(lacking), 'example')}."
        )


def _empty_row(
    table: Table, number: int, found: dict[str, int], references: list[int], may_leave_out: bool
) -> InputError:
    inputs = [f"'{table.header[found[field]]}'" for field in INPUTS if field in found]
    empty = ["the reference"] * bool(references or not inputs) + inputs
    problem = "are empty. Fill one in" if len(empty) > 1 else "is empty. Fill it in"
    error = table.source.error(number, f"{' and '.join(empty)} {problem}, or delete the row.")
    if not may_leave_out or not references or len(table.header) == 1:
        return error
    without = quote(f"{table.header[references[0]]}=")
    advice = f"To leave out every such row, add --column {WITHOUT}={without}."
    return table.source.ask(str(error), advice, whole=True)


def _all_references(table: Table, positions: list[int]) -> Iterable[tuple[str, ...]]:
    if not positions:
        return repeat(())
    try:
        rows, *others = (_references_in(table, position) for position in positions)
    except InputError as error:
        advice = "If the references are in another column, add --column reference=NAME."
        raise table.ask(str(error).removeprefix(f"{table.source.name}, "), advice=advice) from None
    notes = table.source.reading.notes
    if mark := table.mark:
        rows, *others = ([cells.split_at(mark, own) for own in one] for one in (rows, *others))
        notes.append(f"References are cut apart at {mark!r}.")
    elif said_of_lists(table) == "join":
        rows, *others = ([(" ".join(own),) * any(own) for own in one] for one in (rows, *others))
        notes.append("The texts in a list are joined into one reference.")
    elif lists := sum(len(texts) > 1 for texts in rows):
        ask_if_one_text(table, positions[0], rows)
        notes.append(f"A list gives several references in {counted(lists, 'row')}.")
    for position, more in zip(positions[1:], others, strict=True):
        own = [() if len(rest) == 1 and rest[0] in _PADDING else rest for rest in more]
        if own != more:
            notes.append(f"In '{table.header[position]}', a sign such as NA is no reference.")
        rows = [first + rest for first, rest in zip(rows, own, strict=True)]
    tagged = (row for row, texts in enumerate(rows) for text in texts if "<" in text)
    if reasoned := [row for row in dict.fromkeys(tagged) if any(map(has_reasoning, rows[row]))]:
        notes.append(f"Reasoning is removed from {counted(len(reasoned), 'reference')}.")
        for row in reasoned:
            rows[row] = tuple(filter(None, map(answer_in, rows[row])))
    return rows


def splits_of(table: Table, position: int | None) -> list[str]:
    names = list(map(split_name, table.texts(position)))
    if not any(names):
        return [table.source.split] * len(names)
    if "" in names:  # taking it for `test` could score a model on its training data
        raise table.source.error(table.numbers[names.index("")], "the split is empty. Fill it in.")
    return names


def _ids(table: Table, found: dict[str, int], splits: list[str]) -> list[str]:
    numbers = table.source.numbers
    inputs: list[tuple[Any, ...]]
    if repeated_inputs.is_id_an_input(table, found, INPUTS):
        inputs = repeated_inputs.inputs_of(table, found, INPUTS)
    elif "id" in found:
        return table.texts(found["id"])
    elif is_e2e(table, found):
        acts = converted(table, table.cells(found["acts"]), cells.to_acts)
        inputs = list(zip(splits, acts, strict=True))
    elif table.left_out and len(set(table.numbers)) == len(table):
        # Outputs may have a line for every row, so a row that is left out keeps its number.
        own = [next(numbers) for _ in range(len(table) + len(table.left_out))]
        return [str(own[place - 1]) for place in table.places()]
    else:
        return [str(next(numbers)) for _ in splits]
    ids = {given: str(next(numbers)) for given in dict.fromkeys(inputs)}
    return [ids[given] for given in inputs]


def _references_in(table: Table, position: int) -> list[tuple[str, ...]]:
    if said_of_lists(table) == "text":
        return converted(table, table.cells(position), _text_or_references)
    written = cells_with_lists(table, position, table.mark)
    # JSON has lists of its own, so a few texts that look like lists are answers that show one.
    top = [cell for cell in written[:100] if isinstance(cell, str)]
    if table.source.is_json and 2 * sum(isinstance(cells.listed(one), list) for one in top) < len(
        top
    ):
        return converted(table, written, _text_or_references)
    return converted(table, written, _references)


def _text_or_references(cell: Any) -> tuple[str, ...]:
    if type(cell) is str:
        return (text,) if (text := cell.strip()) else ()
    return _references(cell)


def _references(cell: Any) -> tuple[str, ...]:
    if cells.is_one_text(cell):
        return _text_or_references(cell)
    items = cells.to_list(cell)
    if any(isinstance(one, dict) and message_speaker(one, "system") == "user" for one in items):
        raise InputError("the reference holds the user's turns too. Give only the system's reply.")
    # Blanks only pad a list to the length of the others.
    texts = (
        message_text(item) if isinstance(item, dict) else cells.to_text(item, "a reference")
        for item in items
        if item is not None
    )
    return tuple(filter(None, map(str.strip, texts)))


def _entities(cell: Any) -> tuple[str, ...] | None:
    if cell is None:
        return None
    if isinstance(text := cells.listed(cell), str):
        return tuple(filter(None, map(str.strip, re.split("[;|]|, ", text))))
    return cells.to_texts(cell, "an entity")


def _with_question(context: Any, question: str) -> Any:
    return [*cells.to_list(context), question] if question else context


def _context(cell: Any) -> tuple[Turn, ...]:
    """One text is the user's. In a list of texts the speakers alternate, and the user is last."""
    if cells.is_one_text(cell):
        return (Turn("user", text),) if (text := cell.strip()) else ()
    items = cells.to_list(cell)
    turns = []
    for position, item in enumerate(items):
        speaker: cells.Speaker = "user" if (len(items) - position) % 2 else "system"
        if isinstance(item, dict):
            message = cells.to_object(item, "a turn")
            speaker, item = message_speaker(message, speaker), message_text(message)
        text = cells.to_text(item, "a turn of the context").strip()
        turns.append(Turn(speaker, text, history_only=speaker == "system"))
    return tuple(turns)
