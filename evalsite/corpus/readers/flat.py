"""A table with one example a row. E2E NLG's files are such tables, with `mr` for the acts."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any, TypeVar

from msgspec.structs import replace

from evalsite.corpus import cells
from evalsite.corpus.columns import (
    DATASET_FIELDS,
    OUTPUT_FIELDS,
    RATING_FIELDS,
    candidates,
    key,
    keys_of,
    words_in,
)
from evalsite.corpus.messages import message_speaker, message_text
from evalsite.corpus.model import Dialogue, Turn
from evalsite.corpus.readers import repeated_inputs
from evalsite.corpus.reading import counted, some
from evalsite.corpus.reasoning import answer_in, has_reasoning
from evalsite.corpus.source import Source
from evalsite.corpus.splits import split_name
from evalsite.corpus.table import Table
from evalsite.corpus.tables import read_table
from evalsite.errors import InputError

T = TypeVar("T")

# What a system is given. A table needs one of these, or else a reference.
INPUTS = ("context", "question", "instructions", "acts", "knowledge")

_NUMBERED_REFERENCE = re.compile(r"(ref|reference|target)\d+")
# What scripts put between several references. Under a plural name, less is enough to show it.
_JOINED = re.compile(r"\w[.!? ]{0,3}(\|\|\|?|(?i:<sep>|\[sep\])|(?<=[.!?]) ?\|) ?\w")
_JOINED_PLURAL = re.compile(r"\w[.!? ]{0,3}([|\n\t]|(?<=[.!?]) ?[;,]|;(?! [a-z])) ?\w")
# R, databases and pandas' `astype(str)` write these where an example has fewer references.
_PADDING = frozenset(["NA", "nan", "NaN", "<NA>", "NULL", "\\N"])
_REMARKS = re.compile(r"(notes?|comments?|remarks?|url|date|title|topic|category|tags?)")
# Tables use these names for other things too, such as where a row came from.
_VAGUE = frozenset(["response", "reply", "answer", "output", "completion", "label", "labels"])
_REFERENCE_KEYS = keys_of(DATASET_FIELDS["reference"])
_SPEAKER_KEYS = ("speaker", "role", "from", "sender", "author")
_VAGUE_CONTEXT = frozenset(["input", "source", "src"])


def recognises(source: Source) -> bool:
    table = read_table(source)
    return table is not None and bool(
        source.columns or _numbered(table) or candidates(table.names, DATASET_FIELDS)["reference"]
    )


def _numbered(table: Table) -> list[int]:
    return [i for i, name in enumerate(table.names) if _NUMBERED_REFERENCE.fullmatch(key(name))]


def _locate(table: Table) -> tuple[dict[str, int], list[int]]:
    """Each field's column, and all the columns of references."""
    chosen = dict(table.source.columns)
    references = _numbered(table)
    if "reference" in chosen:
        references = table.claims(DATASET_FIELDS, chosen, ["reference"])["reference"]
    elif len(table.header) == 1 and table.source.reading.header_row == 0:
        references = [0]
    elif references:
        plain = ("ref", "reference", "target")
        references[:0] = [i for i, name in enumerate(table.names) if key(name) in plain]
    if references:
        chosen["reference"] = table.header[references[0]]
    found = table.locate(DATASET_FIELDS, [], repeated_inputs.with_input(table, chosen, INPUTS))
    if references:
        table.found["reference"] = table.name_all(references)
    elif "reference" in found:
        references = [found["reference"]]
    if found.keys().isdisjoint(("context", "question")):
        _refuse_row_for_each_turn(table, found)
    if references and "reference" not in table.source.columns:
        _ask_if_stacked(table, found, references)
        _ask_if_more_references(table, found, references)
    if not references and "reference" not in table.source.columns:
        _ask_if_numbered(table, found)
    _ask_if_in_doubt(table, found, references)
    if references and "id" not in (*found, *chosen) and not _is_e2e(table, found):
        repeated_inputs.ask_if_repeated(table, found, references[0], INPUTS)
    return found, references


def _refuse_row_for_each_turn(table: Table, found: dict[str, int]) -> None:
    """The user's turns would be taken for references."""
    names = [key(name) for name in table.names]
    has_dialogues = "dialogue_id" in found and found.keys().isdisjoint(INPUTS)
    for position in [at for at, name in enumerate(names) if name in _SPEAKER_KEYS]:
        speakers = set(map(str, table.cells(position, 200)))
        is_named = has_dialogues and names[position] == "speaker" and len(speakers) > 1
        if is_named or cells.are_both_speakers(speakers):
            raise table.source.error(
                None,
                f"it has a row for each turn, with the speaker in '{table.header[position]}'. "
                "Give each example a row, with its context and reference, or save each dialogue "
                'as a line of JSON: {"messages": [{"role": ..., "content": ...}, ...]}.',
            )


def _ask_if_stacked(table: Table, found: dict[str, int], references: list[int]) -> None:
    """Two tables with different headings were put together, so each row fills one of them."""
    for position in table.unused([*found.values(), *references]):
        if key(table.names[position]) in _REFERENCE_KEYS and table.is_prose(position):
            pairs = zip(table.cells(references[0]), table.cells(position), strict=True)
            if not any(first and second for first, second in pairs):
                both = table.found["reference"] = table.name_all([*references, position])
                first = table.header[references[0]]
                raise table.ask(
                    f"'{table.header[position]}' is filled only where '{first}' is empty, so it "
                    "may hold the references of those rows.",
                    advice=f"Add --column reference={both!r}, or --column reference={first!r}.",
                )


def _ask_if_more_references(table: Table, found: dict[str, int], references: list[int]) -> None:
    """Further references may be in the same cell, or in a column such as `alt_reference`."""
    for position in references:
        name = table.header[position]
        joined = _JOINED_PLURAL if key(name) in ("references", "refs", "targets") else _JOINED
        top = _converted(table, table.cells(position, 200), cells.listed)
        texts = (cell for cell in top if isinstance(cell, str))
        if between := next(filter(None, map(joined.search, texts)), None):
            raise table.ask(
                f"'{name}' seems to hold several references between {between[1].lstrip(' ')!r}. "
                "Give each a column, such as ref1 and ref2, or write them as a JSON list.",
                advice=f"If a cell is one text, add --column reference={name}.",
            )
    further = [
        position
        for position in table.unused([*found.values(), *references])
        if key(table.names[position]) not in _REFERENCE_KEYS
        and not {"ref", "refs", "reference", "references"}.isdisjoint(
            words_in(table.names[position])
        )
        and table.is_prose(position)
    ]
    if further:
        both, first = table.name_all([*references, *further]), table.name_all(references)
        table.found["reference"] = both
        raise table.ask(
            f"{some([table.header[at] for at in further])} may hold further references.",
            advice=f"Add --column reference={both!r}, or --column reference={first!r}.",
        )


def _ask_if_numbered(table: Table, found: dict[str, int]) -> None:
    """`summary1` and `summary2` may both be references, and one alone would give lower scores."""
    groups: dict[str, list[int]] = {}
    for position in table.unused(found.values()):
        stem = re.fullmatch(r"(\D+)\d+", key(table.names[position]))
        if stem and stem[1] != "column" and table.is_prose(position):
            groups.setdefault(stem[1], []).append(position)
    if group := next((group for group in groups.values() if len(group) > 1), None):
        table.found["reference"] = names = table.name_all(group)
        raise table.ask(
            "there is no column for the reference, but "
            f"{some([table.header[at] for at in group])} may each hold one.",
            advice=f"Add --column reference={names!r}, with those that do, or with no names "
            "where the table has none.",
        )


def _ask_if_in_doubt(table: Table, found: dict[str, int], references: list[int]) -> None:
    """A column of sentences that has no role may be the real reference, or the real context."""
    chosen, names = table.source.columns, [key(name) for name in table.names]
    has_input = not found.keys().isdisjoint(INPUTS)
    unused = table.unused([*found.values(), *references])
    if not references and not has_input:
        has_more = "context" not in chosen and sum(map(table.is_prose, unused)) > 1
        raise table.ask(
            "there is no column for the reference.", "reference", *["context"] * has_more
        )
    if references and "reference" not in chosen and names[references[0]] in _VAGUE:
        systems = candidates(table.names, RATING_FIELDS)["system"]
        if systems and not table.is_prose(systems[0]) and len(set(table.texts(systems[0]))) > 1:
            raise table.ask(
                f"'{table.header[references[0]]}' seems to hold the responses of the systems in "
                f"'{table.header[systems[0]]}', and no references. With ratings, it can be "
                "imported as a table of rated responses.",
                advice="For that, use evalsite unpack. Otherwise add --column reference=NAME.",
            )
    outputs = candidates(table.names, OUTPUT_FIELDS)["response"] if references else []
    texts = [
        table.header[position]
        for position in unused
        if table.is_prose(position)
        and not _REMARKS.fullmatch(names[position])
        and (position not in outputs or names[position] == "text")
    ]
    doubts = []
    if not references or names[references[0]] in _VAGUE:
        doubts.append("reference")
    if "context" in found:
        if names[found["context"]] in _VAGUE_CONTEXT and not table.is_prose(found["context"]):
            doubts.append("context")
    elif not has_input and not chosen:
        doubts.append("context")
    doubts = [field for field in doubts if field not in chosen]
    if doubts and (texts or (unused and not references)):
        table.found = {field: name for field, name in table.found.items() if field not in doubts}
        options = " ".join(f"--column {field}=NAME" for field in doubts)
        raise table.ask(
            f"{some(texts or [table.header[position] for position in unused])} could be the "
            f"{' or the '.join(doubts)}.",
            advice=f"Add {options}, with no NAME where the table has none.",
        )


def read(source: Source) -> Iterator[tuple[int, Dialogue]]:
    table = read_table(source)
    assert table is not None
    found, references = _locate(table)
    if not any(table.cells(found.get("entities"))):
        found.pop("entities", None)  # a column that nobody filled in labels nothing
    roles = {position: field for field, position in found.items()}
    roles |= {found[field]: field for field in INPUTS if field in found}  # one may be the id too
    table.settle(roles | dict.fromkeys(references, "reference"))
    table.note_formatted([*references, *(found[field] for field in INPUTS if field in found)])
    return source.paced(examples_of(table, found, references))


def examples_of(
    table: Table, found: dict[str, int], references: list[int], ids: list[str] | None = None
) -> list[tuple[int, Dialogue]]:
    """Each example with its row's number. Rows that share a split and an id are one example."""
    source = table.source

    def column(field: str, convert: Callable[[Any], T]) -> Iterable[T]:
        if field not in found:
            return repeat(convert(None))
        return _converted(table, table.cells(found[field]), convert)

    splits = _splits(table, found.get("split"))
    contexts = table.cells(found.get("context"))
    if "question" in found:
        contexts = list(map(_with_question, contexts, table.texts(found["question"])))
    rows = zip(
        table.numbers,
        ids or _ids(table, found, splits),
        splits,
        _all_references(table, references),
        _converted(table, contexts, _context),
        column("acts", cells.to_acts),
        column("entities", _entities),
        column("knowledge", cells.to_knowledge),
        table.texts(found.get("domain")),
        table.texts(found.get("dialogue_id")),
        table.texts(found.get("instructions")),
        strict=False,
    )
    examples: dict[tuple[str, str], tuple[int, Dialogue]] = {}
    further: dict[tuple[str, str], list[str]] = {}
    is_any_lacking = False
    for number, name, split, texts, context, acts, entities, facts, domain, whole, told in rows:
        if told and not context:  # Alpaca's `instruction` is the user's turn if `input` is empty
            context, told = (Turn("user", told),), ""
        if texts:
            turn = Turn("system", texts[0], acts, texts[1:], entities, (), name)
        elif context or acts or facts:
            is_any_lacking = True
            turn = Turn("system", "", acts, (), entities, (), name, no_reference=True)
        else:
            inputs = [f"'{table.header[found[field]]}'" for field in INPUTS if field in found]
            empty = ["the reference"] * bool(references or not inputs) + inputs
            problem = "are empty. Fill one in" if len(empty) > 1 else "is empty. Fill it in"
            raise source.error(number, f"{' and '.join(empty)} {problem}, or delete the row.")
        row = (number, Dialogue(name, (*context, turn), split, domain, facts, whole, told))
        first = examples.setdefault((split, name), row)
        if first is not row:
            _require_same_example(source, first, row)
            further.setdefault((split, name), []).extend(texts)
    for identity, more in further.items():
        number, dialogue = examples[identity]
        *history, turn = dialogue.turns
        if given := [*(() if turn.no_reference else (turn.text,)), *turn.references, *more]:
            if ids:  # each system's row repeats the reference
                given = list(dict.fromkeys(given))
            turn = replace(turn, text=given[0], references=tuple(given[1:]), no_reference=False)
            examples[identity] = (number, replace(dialogue, turns=(*history, turn)))
    if further and not ids:
        source.reading.notes.append(f"The rows make {counted(len(examples), 'example')}.")
    if is_any_lacking and (lacking := sum(d.turns[-1].no_reference for _, d in examples.values())):
        source.reading.notes.append(f"There is no reference for {counted(lacking, 'example')}.")
    return list(examples.values())


def _all_references(table: Table, positions: list[int]) -> Iterable[tuple[str, ...]]:
    if not positions:
        return repeat(())
    rows, *others = (_converted(table, table.cells(at), _references) for at in positions)
    notes = table.source.reading.notes
    if not table.source.is_json and (lists := sum(len(texts) > 1 for texts in rows)):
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


def _is_e2e(table: Table, found: dict[str, int]) -> bool:
    """E2E NLG repeats an input once for each of its references."""
    is_mr = "acts" in found and key(table.header[found["acts"]]) in ("mr", "meaningrepresentation")
    return is_mr and found.keys().isdisjoint(("context", "question", "dialogue_id"))


def _ids(table: Table, found: dict[str, int], splits: list[str]) -> list[str]:
    numbers = table.source.numbers
    inputs: list[tuple[Any, ...]]
    if repeated_inputs.is_id_an_input(table, found, INPUTS):
        inputs = repeated_inputs.inputs_of(table, found, INPUTS)
    elif "id" in found:
        return table.texts(found["id"])
    elif _is_e2e(table, found):
        acts = _converted(table, table.cells(found["acts"]), cells.to_acts)
        inputs = list(zip(splits, acts, strict=True))
    else:
        return [str(next(numbers)) for _ in splits]
    ids = {given: str(next(numbers)) for given in dict.fromkeys(inputs)}
    return [ids[given] for given in inputs]


def _references(cell: Any) -> tuple[str, ...]:
    if cells.is_one_text(cell):
        return (text,) if (text := cell.strip()) else ()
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
