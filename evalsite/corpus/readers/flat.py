"""A table with one example a row. E2E NLG's files are such tables, with `mr` for the acts."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any, TypeVar

from msgspec.structs import replace

from evalsite.corpus import cells
from evalsite.corpus.columns import DATASET_FIELDS, candidates, key
from evalsite.corpus.model import Dialogue, Turn
from evalsite.corpus.readers.chat import message_text
from evalsite.corpus.source import Source
from evalsite.corpus.splits import split_name
from evalsite.corpus.tables import Table, read_table
from evalsite.errors import InputError

T = TypeVar("T")

_NUMBERED_REFERENCE = re.compile(r"(ref|reference|target)\d+")


def recognises(source: Source) -> bool:
    table = read_table(source)
    return bool(table and candidates(table.header, DATASET_FIELDS, _chosen(table))["reference"])


def _numbered(table: Table) -> list[int]:
    return [i for i, name in enumerate(table.header) if _NUMBERED_REFERENCE.fullmatch(key(name))]


def _chosen(table: Table) -> dict[str, str]:
    """The user's choices. With `ref1, ref2` and no `ref`, the first of them is the reference."""
    numbered = _numbered(table)
    if numbered and {"ref", "reference", "target"}.isdisjoint(map(key, table.header)):
        return {"reference": table.header[numbered[0]], **table.source.columns}
    return dict(table.source.columns)


def read(source: Source) -> Iterator[tuple[int, Dialogue]]:
    table = read_table(source)
    assert table is not None
    found = table.locate(DATASET_FIELDS, ["reference"], _chosen(table))

    def column(field: str, convert: Callable[[Any], T]) -> Iterable[T]:
        if field not in found:
            return repeat(convert(None))
        return _converted(table, table.cells(found[field]), convert)

    references = _converted(table, table.cells(found["reference"]), _references)
    for position in _numbered(table):
        if position not in found.values() and source.columns.get("reference") is None:
            more = _converted(table, table.cells(position), _references)
            references = [first + rest for first, rest in zip(references, more, strict=True)]
    splits = _splits(table, found.get("split"))
    contexts = table.cells(found.get("context"))
    if "question" in found:
        contexts = list(map(_with_question, contexts, table.texts(found["question"])))
    if not any(table.cells(found.get("entities"))):
        found.pop("entities", None)  # a column that nobody filled in labels nothing
    rows = zip(
        table.numbers,
        _ids(table, found, splits),
        splits,
        references,
        _converted(table, contexts, _context),
        column("acts", cells.to_acts),
        column("entities", _entities),
        column("knowledge", cells.to_triples),
        table.texts(found.get("domain")),
        table.texts(found.get("dialogue_id")),
        strict=False,
    )
    examples: dict[tuple[str, str], tuple[int, Dialogue]] = {}
    further: dict[tuple[str, str], list[str]] = {}
    for number, name, split, texts, context, acts, entities, knowledge, domain, whole in rows:
        if not texts:
            raise source.error(number, "the reference is empty. Fill it in, or delete the row.")
        turn = Turn("system", texts[0], acts, texts[1:], entities, (), name)
        row = (number, Dialogue(name, (*context, turn), split, domain, knowledge, whole))
        first = examples.setdefault((split, name), row)
        if first is not row:
            _require_same_example(source, first, row)
            further.setdefault((split, name), []).extend(texts)
    for identity, more_texts in further.items():
        number, dialogue = examples[identity]
        *history, turn = dialogue.turns
        turn = replace(turn, references=(*turn.references, *more_texts))
        examples[identity] = (number, replace(dialogue, turns=(*history, turn)))
    return source.paced(list(examples.values()))


def _converted(table: Table, written: list[Any], convert: Callable[[Any], T]) -> list[T]:
    values: list[T] = []
    try:
        values.extend(map(convert, written))
    except InputError as error:
        raise table.source.error(table.numbers[len(values)], str(error)) from None
    return values


def _splits(table: Table, position: int | None) -> list[str]:
    names = list(map(split_name, table.texts(position)))
    if not any(names):
        return [table.source.split] * len(names)
    if "" in names:  # taking it for `test` could score a model on its training data
        raise table.source.error(table.numbers[names.index("")], "the split is empty. Fill it in.")
    return names


def _ids(table: Table, found: dict[str, int], splits: list[str]) -> list[str]:
    if "id" in found:
        return table.texts(found["id"])
    numbers = table.source.numbers
    is_mr = "acts" in found and key(table.header[found["acts"]]) in ("mr", "meaningrepresentation")
    if not is_mr or not found.keys().isdisjoint(("context", "question", "dialogue_id")):
        return [str(next(numbers)) for _ in splits]
    # E2E NLG repeats an input once for each of its references.
    acts = _converted(table, table.cells(found["acts"]), cells.to_acts)
    inputs = list(zip(splits, acts, strict=True))
    ids = {given: str(next(numbers)) for given in dict.fromkeys(inputs)}
    return [ids[given] for given in inputs]


def _references(cell: Any) -> tuple[str, ...]:
    if type(cell) is str and "[" not in cell:
        return (text,) if (text := cell.strip()) else ()
    # Blanks only pad a list to the length of the others.
    texts = (cells.to_text(item, "a reference") for item in cells.to_list(cell) if item is not None)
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
    if type(cell) is str and "[" not in cell:
        return (Turn("user", text),) if (text := cell.strip()) else ()
    items = cells.to_list(cell)
    turns = []
    for position, item in enumerate(items):
        speaker: cells.Speaker = "user" if (len(items) - position) % 2 else "system"
        if isinstance(item, dict):
            message = cells.to_object(item, "a turn")
            speaker = cells.to_speaker(message.get("speaker", message.get("role", speaker)))
            item = message.get("text", message.get("utterance"))
            item = message_text(message) if item is None else item
        text = cells.to_text(item, "a turn of the context").strip()
        turns.append(Turn(speaker, text, history_only=speaker == "system"))
    return tuple(turns)


def _require_same_example(
    source: Source, first: tuple[int, Dialogue], again: tuple[int, Dialogue]
) -> None:
    """A further reference may leave the other cells blank, but must not contradict them."""

    def parts(row: Dialogue) -> dict[str, Any]:
        return {
            "dialogue_id": row.part_of,
            "context": row.turns[:-1],
            "acts": row.turns[-1].acts,
            "domain": row.domain,
            "knowledge": row.knowledge,
        }

    earlier = parts(first[1])
    for field, value in parts(again[1]).items():
        if value and value != earlier[field] and again[1].id:
            raise source.error(
                again[0],
                f"the id '{again[1].id}' is also on {source.unit} {first[0]}, with other {field}. "
                "Rows that share an id are references for one example: give each example its own.",
            )
