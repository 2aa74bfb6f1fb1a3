"""A script's log with a block for each example, in lines such as `Context:`, `Pred:` and `Ref:`."""

import re
from collections import Counter
from itertools import islice, pairwise
from typing import Any

from evalsite.corpus.columns import DATASET_FIELDS, OUTPUT_FIELDS, key, keys_of, words_in
from evalsite.corpus.source import Source
from evalsite.corpus.table import Table, require_fits

_LABELLED = re.compile(r"([^\W\d][\w +-]{0,23}):(.*)", re.DOTALL)
_RULE = re.compile(r"[\s=_*#-]*")
_HEADING = re.compile(
    r"[\W_]{0,99}(?:[^\W\d]+ ?#?)?\d+(?:/\d+)?[\W_]{0,99}"
)  # such as `Example 17:`
_TEXTS = keys_of(DATASET_FIELDS["reference"], OUTPUT_FIELDS["response"])
_LINES_SEARCHED = 200

Block = dict[str, list[str]]  # the texts of each label


def read_labelled(source: Source) -> Table | None:
    """A row for each block, and a column for each label. None for any other text."""
    has_header = source.choices.get("header_row") is not None
    is_delimited = has_header or source.name.suffix.lower() in (".csv", ".tsv")
    if is_delimited or not (labels := _usual_labels(source)):
        return None
    blocks, loose = _blocks(source, labels)
    rows = {number: own for number, own in blocks.items() if _is_whole(own, labels)}
    _refuse_broken_texts(source, rows, loose, labels[0])
    source.reading.leave_out(len(loose) + len(blocks) - len(rows), "no block of labelled texts")
    source.reading.format = "blocks of labelled lines"
    names = list(dict.fromkeys(label for own in rows.values() for label in own))
    require_fits(source, len(names), len(rows))
    columns = [[_cell(own.get(name)) for own in rows.values()] for name in names]
    table = Table(source, names, columns, list(rows))
    table.lacking = {
        at: [number for number, own in rows.items() if name not in own]
        for at, name in enumerate(names)
    }
    return table


def _blocks(source: Source, labels: list[str]) -> tuple[dict[int, Block], dict[int, str]]:
    """The blocks, and the lines that are in none, by their numbers."""
    blocks: dict[int, Block] = {}
    block: Block = {}
    last, loose = "", {}
    for number, line in enumerate(source.lines(), 1):
        if _RULE.fullmatch(line) or _HEADING.fullmatch(line):
            last = ""
        elif found := _LABELLED.fullmatch(line):
            label = found[1]
            if not last or (label == labels[0] != last and _is_whole(block, labels)):
                block = blocks[number] = {}
            block.setdefault(last := label, []).append(found[2].strip())
        else:
            loose[number] = line
    return blocks, loose


def _refuse_broken_texts(
    source: Source, rows: dict[int, Block], loose: dict[int, str], first_label: str
) -> None:
    """A text's second line has no label, or one that few blocks have, such as `Note:`."""
    times = Counter(label for block in rows.values() for label in block)
    start, end = min(rows, default=0), max(rows, default=0)
    broken = [number for number in loose if start < number < end]
    broken += [
        number
        for number, block in rows.items()
        if any(
            2 * times[one] < len(rows) and before != first_label for before, one in pairwise(block)
        )
    ]
    if broken:
        problem = "a text here seems to go on over several lines. Save the table as JSON Lines."
        raise source.error(min(broken), problem)


def _usual_labels(source: Source) -> list[str]:
    """Those that recur, if nearly all lines have one and some label names a reference or output."""
    lines = islice(source.lines(), _LINES_SEARCHED)
    top = [line for line in lines if not (_RULE.fullmatch(line) or _HEADING.fullmatch(line))]
    times = Counter(found[1] for found in map(_LABELLED.fullmatch, top) if found)
    labels = [label for label in times if times[label] > 1]
    is_usual = sum(map(times.__getitem__, labels)) >= 0.8 * len(top)
    # The labels of a block come equally often, unlike those that a model puts before its answers.
    counts = sorted(map(times.__getitem__, labels))
    are_even = any(later - count <= 1 for count, later in pairwise(counts))
    return labels if is_usual and are_even and any(map(_names_texts, labels)) else []


def _names_texts(label: str) -> bool:
    return not _TEXTS.isdisjoint([key(label), *words_in(label)])


def _is_whole(block: Block, labels: list[str]) -> bool:
    """A log's summary, such as `BLEU: 2.4`, has none of the texts."""
    return any(label in block for label in labels if _names_texts(label))


def _cell(texts: list[str] | None) -> Any:
    return texts[0] if texts and len(texts) == 1 else texts
