"""The table in JSON or JSON Lines. Nested values get dotted names, such as `scores.overall`."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from evalsite.corpus.columns import DIALOGUE_KEYS, KNOWN_KEYS, ROW_KEYS, key, looks_like_id
from evalsite.corpus.source import Source
from evalsite.corpus.table import Table, require_fits

# An object with more keys, or lying deeper, is data and no group of columns.
_MOST_KEYS, _DEEPEST = 100, 8
_LISTS = (KNOWN_KEYS | DIALOGUE_KEYS) - {"output", "outputs"}
_RESULTS = frozenset(["predictions", "hypotheses", "outputs"])
_WORKER_ID = re.compile(r"A[A-Z0-9]{8,20}|[0-9a-f]{24}")  # Mechanical Turk's, and Prolific's


def read_json_table(source: Source) -> Table:
    numbers, rows = source.all_records()
    if len(rows) == 1 and source.unit == "line" and isinstance(document := rows[0], dict):
        if isinstance(document.get("data"), list) and {"columns", "index"} & document.keys():
            return _from_pandas_split(source, document)
        if isinstance(document.get(sheet := source.choices.get("sheet", "")), dict):
            document, source.reading.sheet = document[sheet], sheet
            rows = [document]
        inner = None if source.columns.get("rows") in document else _rows_of(document)
        if len(inner or []) < len(document) and _is_keyed_by_text(document):
            raise source.error(
                None,
                f"the JSON object has texts as its keys, such as '{next(iter(document))[:60]}'. "
                'Save a list of objects, such as {"prompt": ..., "response": ...}.',
            )
        if inner:
            source.unit = "record"
            numbers, rows = list(range(1, len(inner) + 1)), inner
    if not rows:
        raise source.error(None, "the file is empty.")
    kinds = set(map(type, rows))
    if kinds <= {str, type(None)}:
        # A list of bare strings: `response` is a usual name in datasets and in outputs alike.
        return Table(source, ["response"], [rows], numbers)
    if kinds == {dict, type(None)} and source.kind == "ratings":
        source.reading.leave_out(rows.count(None), "null")
        numbers = [number for number, row in zip(numbers, rows, strict=True) if row is not None]
        return table_of_objects(source, numbers, [row for row in rows if row is not None])
    if kinds == {list}:
        return _from_lists(source, [], rows)
    if kinds != {dict}:
        number = next(n for n, row in zip(numbers, rows, strict=True) if not isinstance(row, dict))
        raise source.error(number, "expected a JSON object, with a key for each column.")
    return table_of_objects(source, numbers, rows)


def _is_keyed_by_text(document: dict[str, Any]) -> bool:
    sentences = sum(len(name.split(maxsplit=2)) > 2 for name in document)
    return 2 * sentences > len(document) > 1 and KNOWN_KEYS.isdisjoint(map(key, document))


def table_of_objects(source: Source, numbers: Sequence[int], rows: list[dict[str, Any]]) -> Table:
    keys = list(dict.fromkeys(chain.from_iterable(rows)))
    require_fits(source, len(keys), len(rows))
    names: list[str] = []
    columns, lacking = [], {}
    for top in keys:
        for name, cells in flattened(top, [row.get(top) for row in rows]):
            if None in cells:
                steps = name.removeprefix(top).split(".")[1:]
                lacking[len(names)] = [
                    number
                    for number, row, cell in zip(numbers, rows, cells, strict=True)
                    if cell is None and _lacks(row, [top, *steps])
                ]
            names.append(name)
            columns.append(cells)
            require_fits(source, len(names), len(rows))
    table = Table(source, names, columns, numbers)
    table.lacking = lacking
    return table


def _lacks(value: Any, steps: list[str]) -> bool:
    """Whether a key on this path is missing. A null is a value, and so is not missing."""
    for step in steps:
        if isinstance(value, list):
            value = dict(zip(["0"], value, strict=False))
        if not isinstance(value, dict):
            break
        if step not in value:
            return True
        value = value[step]
    return False


def flattened(name: str, cells: list[Any], depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    """A column of objects as a column for each key. A list of one object is opened too."""
    kinds = set(map(type, cells)) - {type(None)}
    if depth < _DEEPEST and kinds == {dict}:
        keys = list(dict.fromkeys(chain.from_iterable(filter(None, cells))))
        if 0 < len(keys) <= _MOST_KEYS:
            for part in keys:
                inner = [cell.get(part) if cell else None for cell in cells]
                yield from flattened(f"{name}.{part}", inner, depth + 1)
            return
    if depth < _DEEPEST and kinds == {list} and key(name.rpartition(".")[2]) not in _LISTS:
        filled = [cell for cell in cells if cell]
        is_single = filled and all(len(cell) == 1 and isinstance(cell[0], dict) for cell in filled)
        # A list of error spans stays a list, even where no response has more than one.
        if is_single and not {"category", "severity"} <= filled[0][0].keys():
            only = [cell[0] if cell else None for cell in cells]
            yield from flattened(f"{name}.0", only, depth + 1)
            return
    yield name, cells


def _from_pandas_split(source: Source, document: dict[str, Any]) -> Table:
    rows, index, names = document["data"], document.get("index"), document.get("columns")
    if not isinstance(names, list):  # a Series
        names, rows = [document.get("name") or "response"], [[cell] for cell in rows]
    if not all(isinstance(row, list) and len(row) == len(names) for row in rows):
        raise source.error(None, "each row of 'data' needs a value for each of the 'columns'.")
    if isinstance(index, list) and len(index) == len(rows):
        names, rows = ["index", *names], [[at, *row] for at, row in zip(index, rows, strict=True)]
    return _from_lists(source, list(map(str, names)), rows)


def _from_lists(source: Source, names: list[str], rows: list[list[Any]]) -> Table:
    width = max(map(len, rows), default=len(names))
    require_fits(source, width, len(rows))
    source.unit = "record"
    columns = [[row[at] if at < len(row) else None for row in rows] for at in range(width)]
    return Table(source, names or [""] * width, columns, range(1, len(rows) + 1))


def _rows_of(document: dict[str, Any]) -> list[Any] | None:
    """The rows of an object whose keys are ids or columns. None if it is itself one row."""
    values = list(document.values())
    kinds = set(map(type, values)) - {type(None)}
    if document and all(map(looks_like_id, document)):
        if kinds == {list}:
            return [
                {"dialogue_id": name, **(turn if isinstance(turn, dict) else {"response": turn})}
                for name, turns in document.items()
                for turn in turns
            ]
        if kinds == {str}:
            column = _key_column(document)
            return [{column: name, "response": text} for name, text in document.items()]
        if kinds == {dict} and not _are_columns(values):
            return _rows_by_id(document)
    if kinds == {dict} and _are_columns(values):
        index = dict.fromkeys(chain.from_iterable(values))
        name = _key_column(index)
        return [{name: at, **{c: cells.get(at) for c, cells in document.items()}} for at in index]
    if None in values:
        return None
    if kinds == {list} and len(set(map(len, values))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    lists = [name for name, value in document.items() if isinstance(value, list)]
    columns = [document[name] for name in lists]
    # A script's results may name their model beside the lists of predictions and references.
    are_results = not _RESULTS.isdisjoint(map(key, lists)) and len(set(map(len, columns))) == 1
    if (len(lists) == 1 or are_results) and ROW_KEYS.isdisjoint(map(key, document.keys() - lists)):
        return [dict(zip(lists, row, strict=True)) for row in zip(*columns, strict=True)]
    return None


def _are_columns(objects: list[Any]) -> bool:
    """pandas by default writes an object for each column, from the row's index to its value."""
    return all(
        cells is not None
        and all(map(looks_like_id, cells))
        and not any(isinstance(cell, dict) for cell in cells.values())
        for cells in objects
    )


def _key_column(keys: dict[str, Any]) -> str:
    """Numbers from 0 are pandas' index, and any other keys are ids."""
    return "index" if "0" in keys and all(map(str.isdigit, keys)) else "id"


def _rows_by_id(document: dict[str, Any]) -> list[Any]:
    """`{id: row}`, or `{id: {worker: row}}`. An inner key such as `rater_3` names its column."""
    name = _key_column(document)
    rows = []
    for outer, row in document.items():
        is_nested = row and all(isinstance(value, dict) for value in row.values())
        if is_nested and all(map(_WORKER_ID.fullmatch, row)):
            rows += [{"id": outer, "worker": inner, **cells} for inner, cells in row.items()]
        elif is_nested and all(inner[-1:].isdigit() for inner in row):
            for inner, cells in row.items():
                words = re.findall(r"[^\W\d_]+", inner) or ["key"]
                rows.append({"id": outer, words[-1]: inner, **cells})
        else:
            rows.append({name: outer, **(row or {})})
    return rows
