"""Which column of a flat table is which field, with a question wherever that is in doubt."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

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
from evalsite.corpus.readers import repeated_inputs
from evalsite.corpus.reading import some
from evalsite.corpus.table import Table
from evalsite.errors import InputError

T = TypeVar("T")

# What a system is given. A table needs one of these, or else a reference.
INPUTS = ("context", "question", "instructions", "acts", "knowledge")

_NUMBERED_REFERENCE = re.compile(r"(ref|reference|target)\d+")
# What scripts put between several references. Under a plural name, less is enough to show it.
_JOINED = re.compile(r"\w[.!? ]{0,3}(\|\|\|?|(?i:<sep>|\[sep\])|(?<=[.!?]) ?\|) ?\w")
_JOINED_PLURAL = re.compile(r"\w[.!? ]{0,3}([|\n\t]|(?<=[.!?]) ?[;,]|;(?! [a-z])) ?\w")
_REMARKS = re.compile(r"(notes?|comments?|remarks?|url|date|title|topic|category|tags?)")
# Tables use these names for other things too, such as where a row came from.
_VAGUE = frozenset(["response", "reply", "answer", "output", "completion", "label", "labels"])
_REFERENCE_KEYS = keys_of(DATASET_FIELDS["reference"])
_SPEAKER_KEYS = ("speaker", "role", "from", "sender", "author")
_VAGUE_CONTEXT = frozenset(["input", "source", "src"])


def numbered_references(table: Table) -> list[int]:
    return [i for i, name in enumerate(table.names) if _NUMBERED_REFERENCE.fullmatch(key(name))]


def locate_fields(table: Table) -> tuple[dict[str, int], list[int]]:
    """Each field's column, and all the columns of references."""
    chosen = dict(table.source.columns)
    references = numbered_references(table)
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
    if references and "id" not in (*found, *chosen) and not is_e2e(table, found):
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
        top = converted(table, table.cells(position, 200), cells.listed)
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


def is_e2e(table: Table, found: dict[str, int]) -> bool:
    """E2E NLG repeats an input once for each of its references."""
    is_mr = "acts" in found and key(table.header[found["acts"]]) in ("mr", "meaningrepresentation")
    return is_mr and found.keys().isdisjoint(("context", "question", "dialogue_id"))


def converted(table: Table, written: list[Any], convert: Callable[[Any], T]) -> list[T]:
    values: list[T] = []
    try:
        values.extend(map(convert, written))
    except InputError as error:
        raise table.source.error(table.numbers[len(values)], str(error)) from None
    return values
