"""Scores from another tool: the numeric columns of a file of outputs, or a table of their own."""

import re
from collections.abc import Collection, Iterable, Sequence
from math import isfinite, nan
from pathlib import Path
from typing import Any, Unpack

from evalsite.corpus import limits
from evalsite.corpus.checks import nfc
from evalsite.corpus.choices import Choices
from evalsite.corpus.columns import JUDGE_PREFIX, KNOWN_KEYS, RATING_FIELDS, is_index, key
from evalsite.corpus.files import open_source, plain_name
from evalsite.corpus.model import Example
from evalsite.corpus.numbers import MISSING, THOUSANDS, plain_text
from evalsite.corpus.reading import Reading, some
from evalsite.corpus.table import Table
from evalsite.corpus.tables import read_table

# By the score's name, a value for each of a split's first examples, with NaN for none.
Scores = dict[str, list[float]]

MOST_SCORES = 50
_MOST_POINTS = 11
_UNIX_TIME = 1e9  # Every time since 2001 is larger.
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?")
# Numbers that say where a row belongs or how it was made, and nothing of its quality.
_BOOKKEEPING = re.compile(
    r"(?:^|[\W_])(?:ids?|idx|index|uid|no|nr|number|row|line|position|turn|fold|seed|epoch|step"
    r"|file|shard|gpu|round|temperature|top_?[pk]|beams?|created|timestamp|date|year|version|status(?:_code)?)$"
    r"|(?:^|\.)(?:(?:max|min)_?(?:new|output|completion|input|source|target|gen|seq)?_?"
    r"(?:tokens|length|len)|(?:repetition|frequency|presence|length|diversity)_?penalty"
    r"|(?:min|typical)_?p|(?:batch|beam|no_repeat_ngram)_?(?:size|width)|num_return_sequences"
    r"|num_beam_groups|penalty_alpha|best_of|(?:do_|n_|num_)?samples?)$"
    r"|(?:^|[._])(?:config|params|parameters|kwargs|args|settings|state|belief|slots|goal)\."
    r"|(?-i:[a-z]I[dD])$",
    re.IGNORECASE,
)


def numeric_columns(table: Table, positions: Iterable[int]) -> dict[int, list[float]]:
    """Those of these columns that hold scores. One that is nearly numeric is noted, or refused."""
    found = {}
    for position in positions:
        name = table.names[position]
        if _BOOKKEEPING.search(name) or is_index(name) or key(name) in KNOWN_KEYS:
            continue
        cells = table.cells(position)
        values = list(map(_number, cells))
        numbers = sum(value is not None and isfinite(value) for value in values)
        if all(value is not None and value > _UNIX_TIME for value in values):
            continue
        if (
            key(name).endswith("id")
            and len({*map(str, cells)}) > _MOST_POINTS
            and _are_whole(cells)
        ):
            continue  # Such as `eid`. A rating of what is `valid` has few points.
        if None not in values and numbers:
            _refuse_unclear_commas(table, position, cells)
            found[position] = [nan if value is None else value for value in values]
        elif numbers > values.count(None):
            row = values.index(None)
            table.source.reading.notes.append(
                f"'{name}' is not read as a score, since row {table.numbers[row]} holds "
                f"'{str(cells[row])[:40]}'."
            )
    return found


def _are_whole(cells: list[Any]) -> bool:
    return all(str(cell).isdigit() for cell in cells)


def is_setting(values: Sequence[float]) -> bool:
    """One number in every row says how the outputs were made, unless all pass or all fail."""
    return len(values) >= 20 and len(set(values)) == 1 and values[0] not in (0, 1, 100)


def _number(cell: Any) -> float | None:
    """NaN for no score, and None for what is no number."""
    text = "" if cell is None else plain_text(str(cell))
    if text in MISSING:
        return nan
    value = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else nan
    return value if abs(value) < 1e100 else None  # Squares and sums of larger ones overflow.


def _refuse_unclear_commas(table: Table, position: int, cells: list[Any]) -> None:
    with_commas = [cell.strip() for cell in cells if isinstance(cell, str) and "," in cell]
    if with_commas and all(map(THOUSANDS.fullmatch, with_commas)):
        problem = f"in '{table.header[position]}', the comma of {with_commas[0]} may mark decimals"
        raise table.source.error(None, f"{problem} or thousands. Use a point or none.")


def score_name(table: Table, position: int, prefix: str = "") -> str:
    """Lists of metrics have commas, so a name can't. PostgreSQL can't hold a NUL."""
    return " ".join(re.sub("[,\0]", " ", nfc(prefix + table.header[position])).split())[:80]


def read_scores(
    path: Path | str,
    examples: Sequence[Example],
    systems: Collection[str],
    *,
    readings: list[Reading] | None = None,
    **choices: Unpack[Choices],
) -> dict[str, Scores]:
    """By system, from a table with `id`, `system` and a column for each score.

    Without `system`, the table is for the system that it is named after, or for the only one.
    """
    with open_source(Path(path), **choices) as source:
        if (table := read_table(source)) is None or not len(table):
            raise source.error(
                None, "expected a table with id, system and a column for each score."
            )
    fields = {field: RATING_FIELDS[field] for field in ("id", "system")}
    claims = table.claims(fields, {})
    table.refuse_spilled()
    if len(claims["id"]) != 1 or len(claims["system"]) > 1:
        problem = "name the examples' column 'id', and the systems' 'system'."
        raise source.error(None, f"{problem} The columns are {some(table.header, 30)}.")
    roles = {position: field for field, positions in claims.items() for position in positions}
    columns = numeric_columns(table, table.unused(roles))
    if len(columns) > MOST_SCORES:
        raise source.error(None, f"a table may have {MOST_SCORES} columns of scores at most.")
    if not columns:
        raise source.error(None, " ".join(["no column holds scores.", *source.reading.notes]))
    owners = _owners(table, claims["system"], systems)
    places = _places(table, claims["id"][0], examples, owners)
    scores: dict[str, Scores] = {}
    judge = _judge_title(table)
    for position, values in columns.items():
        name = score_name(table, position, judge)
        for system in dict.fromkeys(filter(None, owners)):
            scores.setdefault(system, {})[name] = [nan] * len(examples)
        for system, place, value in zip(owners, places, values, strict=True):
            if system:
                scores[system][name][place] = value
    table.settle(roles | dict.fromkeys(columns, "scores"))
    source.reading.rows -= owners.count("")
    if "" in owners:
        written = zip(table.texts(claims["system"][0]), owners, strict=True)
        others = some(sorted({name for name, owner in written if not owner}), 3)
        source.reading.leave_out(owners.count(""), f"not scored here: {others}")
    if readings is not None:
        readings.append(source.reading)
    return scores


def _judge_title(table: Table) -> str:
    """What goes before the names of a judge's scores, so that nobody takes them for people's."""
    if "annotator" not in (keys := list(map(key, table.names))):
        return ""
    raters = table.coded(keys.index("annotator"))[0]
    judges = [one.removeprefix(JUDGE_PREFIX) for one in raters if one.startswith(JUDGE_PREFIX)]
    name = judges[0][:40] if len(judges) == 1 else ""
    return f"Judge{name}: " if judges else ""


def _as_written(cell: str, known: Collection[str]) -> str:
    """An export puts an apostrophe before a text that a spreadsheet would run."""
    return cell[1:] if cell not in known and cell.startswith("'") else cell


def _owners(table: Table, positions: list[int], systems: Collection[str]) -> list[str]:
    """Each row's system, or nothing for one that is not among the `systems`."""
    if positions:
        written, codes = table.coded(positions[0])
    else:
        stem = Path(plain_name(table.source.name.name)).stem
        written, codes = list(systems) if len(systems) == 1 else [stem], table.coded(None)[1]
    folded = [name.casefold() for name in systems]
    usual = {one: name for one, name in zip(folded, systems, strict=True) if folded.count(one) == 1}
    written = [_as_written(name, systems) for name in written]
    names = [name if name in systems else usual.get(name.casefold(), "") for name in written]
    if not any(names):
        problem = f"its scores are for {some(written)}, but the systems are {some(list(systems))}."
        raise table.source.error(None, f"{problem} Give their names in a column 'system'.")
    return [names[code] for code in codes.tolist()]


def _places(
    table: Table, position: int, examples: Sequence[Example], owners: list[str]
) -> list[int]:
    known = {example.id.strip(): place for place, example in enumerate(examples)}
    places, seen = [], set()
    for number, cell, system in zip(table.numbers, table.texts(position), owners, strict=True):
        name = _as_written(nfc(cell), known)
        shown = name[: limits.NAME_CHARACTERS]
        if system and name not in known:
            raise table.source.error(number, f"this split has no example '{shown}'.")
        if system and (system, name) in seen:
            raise table.source.error(
                number,
                f"'{system}' has a second row for the example '{shown}'. "
                "Give one row for each response, with a column for each score.",
            )
        seen.add((system, name))
        places.append(known.get(name, -1))
    return places
