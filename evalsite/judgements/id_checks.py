"""Each system, person or file may number the examples in its own way.

Responses to different examples would then be paired, or two people's ratings of one never compared.
"""

from collections.abc import Iterator

import numpy as np

from evalsite.judgements.keys import combined, count, sharing
from evalsite.judgements.labels import Labels
from evalsite.judgements.preference_files import response_columns
from evalsite.judgements.rated_table import RatedTable
from evalsite.judgements.row_keys import may_name_examples, question
from evalsite.judgements.usual_names import INPUTS
from evalsite.stats.samples import Codes, Mask, renumber

_FEWEST, _SMALLEST_SHARE = 3, 0.02  # Fewer values may recur by chance, as a greeting does.


def ask_if_ids_disagree(tables: list[RatedTable]) -> None:
    """Checks the ids against the inputs, and against other columns that may name examples."""
    first, table = tables[0], tables[0].table
    has_ids = all("id" in one.found and not one.keys for one in tables)
    if not has_ids or table.source.has_chosen("id") or not (others := [*_witnesses(tables)]):
        return
    ids, systems, people = (
        Labels.stacked([getattr(one.judgements, field) for one in tables]).codes
        for field in ("unit", "system", "rater")
    )
    files = np.repeat(np.arange(len(tables)), [len(one.rows) for one in tables])
    has_systems = count(systems) > 1
    sharers, nouns = (systems, "systems") if has_systems else (combined(people, files), "people")
    for position in others:
        name = table.header[position]
        values = Labels.stacked([_column(one, name) for one in tables])
        if sharing(values.codes, sharers) < 1.05:
            continue
        astray = _with_other_ids(ids, values.codes, combined(sharers, files))
        found = count(values.codes[astray]) if astray.any() else 0
        if found >= max(_FEWEST, _SMALLEST_SHARE * count(values.codes)):
            (text,) = values[np.flatnonzero(astray)[:1]].tolist()
            problem = (
                f"'{table.header[first.found['id']]}' may number each one's rows, since two "
                f"{nouns} give different ids to '{text[:40]}'"
            )
            is_input = position in map(first.found.get, INPUTS)
            is_input &= not first.judgements.has_preferences  # Their inputs are named as the id.
            raise question(table, problem, first.found["id"], position, is_input)


def _witnesses(tables: list[RatedTable]) -> Iterator[int]:
    """The first table's columns that may tell examples apart, if all the tables have them."""
    first, table = tables[0], tables[0].table
    inputs = [first.found[field] for field in INPUTS if field in first.found]
    # A prompt may stand for the dialogue of several comparisons, each with its own id.
    inputs = [position for position in inputs if position != first.found.get("dialogue_id")]
    left_out = list(map(table.header.index, table.source.reading.columns_left_out))
    compared = response_columns(table, left_out) if first.judgements.has_preferences else []
    left_out = [position for position in left_out if position not in compared]
    for position in [*inputs, *(at for at in left_out if may_name_examples(table, at))]:
        if all(table.header[position] in one.table.header for one in tables):
            yield position


def _column(rated: RatedTable, name: str) -> Labels:
    return Labels(*rated.table.coded(rated.table.header.index(name)))[rated.rows]


def _with_other_ids(ids: Codes, values: Codes, sharers: Codes) -> Mask:
    """The rows whose value names one example for each sharer, but not the same one for all."""
    is_telling = ~_has_several(combined(values, sharers), ids)
    is_telling &= ~_has_several(combined(ids, sharers), values)
    # A value that stands for several examples anywhere, as a greeting does, proves nothing.
    is_telling = ~np.isin(values, values[~is_telling])
    if is_telling.mean() < 0.5:
        return np.zeros(len(ids), bool)
    return is_telling & _has_several(values, ids)


def _has_several(groups: Codes, values: Codes) -> Mask:
    """For each row, whether the rows of its group have different values."""
    groups = renumber(groups)[1]
    last = np.zeros(groups.max() + 1, np.intp)
    last[groups] = values
    return (np.bincount(groups, last[groups] != values) > 0)[groups]
