"""Outputs may also answer examples that the dataset lacks, such as those with no reference."""

from collections.abc import Sequence

from evalsite.corpus.checks import nfc
from evalsite.corpus.columns import DATASET_FIELDS, candidates, names_ids
from evalsite.corpus.model import Example
from evalsite.corpus.source import Source
from evalsite.corpus.splits import split_name
from evalsite.corpus.table import Table, as_text

EXTRA = "extra"  # The setting that leaves out such outputs.
TO_LEAVE_OUT = f"To leave out the outputs for other examples, add --output-column {EXTRA}=yes."
_REASON = "not for this split's examples"


def without_other_splits(table: Table, examples: Sequence[Example]) -> Table:
    """A table may hold the outputs for all of a dataset's splits, and name each row's."""
    own = examples[0].dialogue.split if examples else ""
    for position in candidates(table.names, DATASET_FIELDS)["split"][:1]:
        splits = [split_name(as_text(cell)) for cell in table.cells(position)]
        kept = [row for row, split in enumerate(splits) if split == own]
        if 0 < len(kept) < len(table) != len(examples) and "" not in splits:
            table.source.reading.leave_out(len(table) - len(kept), "another split")
            return table.take(kept)
    return table


def without_extra_rows(table: Table, ids: int | None, examples: Sequence[Example]) -> Table:
    """By a column that has the examples' ids, or else by the rows' numbers."""
    if not table.source.says_yes(EXTRA):
        return table
    known, shown = {example.id.strip() for example in examples}, []
    if table.source.columns.get("id") != "":
        named = (at for at, name in enumerate(table.names) if at == ids or names_ids(name))
        shown = [[nfc(as_text(cell).strip()) for cell in table.cells(at)] for at in named]
    own = max(shown, key=lambda values: len(known.intersection(values)), default=[])
    if 2 * len(known.intersection(own)) <= len(known):
        return table.take(places_by_number(table.source, len(table), examples))
    kept = [row for row, name in enumerate(own) if name in known]
    table.source.reading.leave_out(len(table) - len(kept), _REASON)
    return table.take(kept)


def places_by_number(source: Source, outputs: int, examples: Sequence[Example]) -> list[int]:
    """A dataset without ids keeps its rows' numbers when some are left out."""
    if not may_be_row_numbers(examples, outputs):
        problem = "nothing shows which outputs are for other examples. Give each its example's id."
        raise source.ask(problem)
    source.reading.leave_out(outputs - len(examples), _REASON)
    source.reading.notes.append("Output N is taken for the example N.")
    return [int(example.id) - 1 for example in examples]


def may_be_row_numbers(examples: Sequence[Example], outputs: int) -> bool:
    return all(
        one.id.isdecimal() and len(one.id) < 10 and 0 < int(one.id) <= outputs for one in examples
    )
