"""A system's outputs: a table with `response` and perhaps `id`, or plain text, one a line."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import IO, Any

import msgspec

from evalsite.corpus import limits
from evalsite.corpus.checks import nfc
from evalsite.corpus.columns import DATASET_FIELDS, OUTPUT_FIELDS, candidates
from evalsite.corpus.files import open_source, plain_name
from evalsite.corpus.model import Example, Likelihood, Response
from evalsite.corpus.source import Source
from evalsite.corpus.tables import Table, read_table


class _Line(msgspec.Struct, omit_defaults=True):
    id: str
    response: str
    likelihood: Likelihood | None = None
    truncated: bool = False
    cut_off: bool = False


def system_name(path: Path | str) -> str:
    return PurePath(plain_name(PurePath(path).name)).stem


def write_outputs(
    file: IO[bytes], examples: Iterable[Example], responses: Iterable[Response]
) -> None:
    for example, response in zip(examples, responses, strict=True):
        flags = response.truncated, response.cut_off
        line = _Line(example.id, response.text, response.likelihood, *flags)
        file.write(msgspec.json.encode(line) + b"\n")


def read_outputs(
    path: Path | str, examples: Sequence[Example], *, columns: Mapping[str, str] | None = None
) -> list[Response]:
    """One response for each example, joined by id where the file has ids, else by order."""
    with open_source(Path(path)) as source:
        source.columns = columns or {}
        table = read_table(source)
        if table is None:
            lines = list(source.lines())
            responses = _responses(source, range(1, len(lines) + 1), lines)
            return _by_order(source, responses, len(examples))
    found = table.locate(OUTPUT_FIELDS, ["response"], source.columns, "--output-column")
    responses = _from_table(table, found["response"])
    if (ids := _ids(table, found, examples)) is not None:
        return _by_id(table, ids, responses, examples)
    if table.blank_numbers:
        rows = dict.fromkeys(table.blank_numbers, Response(""))
        rows.update(zip(table.numbers, responses, strict=True))
        responses = [rows[number] for number in sorted(rows)]
    responses = _by_order(source, responses, len(examples))
    _check_order(table, examples)
    return responses


def _ids(table: Table, found: dict[str, int], examples: Sequence[Example]) -> list[str] | None:
    """The `id` column, or a column of any name that holds just the examples' ids."""
    if "id" in found:
        return list(map(nfc, table.texts(found["id"])))
    if "id" in table.source.columns or len(table.header) == 1:
        return None
    wanted = sorted(example.id for example in examples)
    others = (position for position in range(len(table.header)) if position != found["response"])
    columns = ([nfc(str(cell).strip()) for cell in table.cells(position)] for position in others)
    return next((cells for cells in columns if sorted(cells) == wanted), None)


def _check_order(table: Table, examples: Sequence[Example]) -> None:
    """Rows that name their dialogues can show that they are not in the dataset's order."""
    known = {example.dialogue_id for example in examples}
    for position in candidates(table.header, DATASET_FIELDS, {})["dialogue_id"]:
        for number, name, example in zip(
            table.numbers, table.texts(position), examples, strict=False
        ):
            if name in known and name != example.dialogue_id:
                raise table.source.error(
                    number,
                    f"this output is for the dialogue '{name}', but by order it belongs to the "
                    f"example '{example.id}'. Add an 'id' column, or keep the dataset's order.",
                )


def _responses(source: Source, numbers: Sequence[int], texts: list[str]) -> list[Response]:
    if max(map(len, texts), default=0) > limits.TEXT_CHARACTERS:
        number = numbers[texts.index(max(texts, key=len))]
        raise source.error(number, f"the output is over {limits.TEXT_CHARACTERS:,} characters.")
    # JSON keeps spaces on purpose. Elsewhere they are an editor's or a spreadsheet's.
    return list(map(Response, map(nfc, texts if source.is_json else map(str.strip, texts))))


def _from_table(table: Table, position: int) -> list[Response]:
    texts = table.cells(position)
    for row, cell in enumerate(texts):
        if type(cell) is not str:
            name = table.header[position]
            if cell is None and name not in table.rows[row]:
                raise table.source.error(table.numbers[row], f"the key '{name}' is missing.")
            only = cell[0] if isinstance(cell, list) and len(cell) == 1 else cell
            texts[row] = table.text(row, only, position)
    responses = _responses(table.source, table.numbers, texts)
    if table.source.is_json and not {"likelihood", "truncated", "cut_off"}.isdisjoint(table.header):
        return [_measured(table, row, response) for row, response in enumerate(responses)]
    return responses


def _measured(table: Table, row: int, response: Response) -> Response:
    """With what `write_outputs` recorded. Another tool's `likelihood` is a bare number."""
    record: dict[str, Any] = table.rows[row]
    likelihood = None
    if isinstance(record.get("likelihood"), dict):
        try:
            likelihood = msgspec.convert(record["likelihood"], Likelihood, strict=False)
        except msgspec.ValidationError as error:
            raise table.source.error(table.numbers[row], f"in 'likelihood': {error}.") from None
        if not (0 <= likelihood.loss < float("inf") and likelihood.tokens >= 0):
            raise table.source.error(table.numbers[row], "'loss' and 'tokens' must be 0 or more.")
    truncated, cut_off = (record.get(flag) is True for flag in ("truncated", "cut_off"))
    return Response(response.text, likelihood, truncated, cut_off=cut_off)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _by_order(source: Source, responses: list[Response], expected: int) -> list[Response]:
    while len(responses) > expected and not responses[-1].text and not source.is_json:
        responses.pop()
    if len(responses) != expected:
        raise source.error(
            None,
            f"{_counted(len(responses), 'output')} for {_counted(expected, 'example')}. "
            "Give one for each, empty where there is none, and check the split.",
        )
    return responses


def _by_id(
    table: Table, ids: list[str], responses: list[Response], examples: Sequence[Example]
) -> list[Response]:
    if "" in ids:
        raise table.source.error(table.numbers[ids.index("")], "the id is empty. Fill it in.")
    given = dict(zip(ids, responses, strict=True))
    wanted = [example.id for example in examples]
    known = {name.strip() for name in wanted}
    if len(ids) == len(wanted) and given.keys() == known and len(known) == len(wanted):
        return [given[name.strip()] for name in wanted]
    faults = {
        "Missing": [name for name in wanted if name.strip() not in given],
        "Not in this split": [name for name in given if name not in known],
        "Repeated": [name for name, times in Counter(ids).items() if times > 1],
    }
    raise table.source.error(
        None,
        f"{_counted(len(ids), 'output')} for {_counted(len(wanted), 'example')}. "
        + "".join(f"{kind}: {_some(names)}. " for kind, names in faults.items() if names)
        + "Give one output for each id, and check the split.",
    )


def _some(names: list[str]) -> str:
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return ", ".join(name[: limits.NAME_CHARACTERS] for name in names[:5]) + more
