"""The log of `fairseq-generate`, whose lines come in the order of its batches."""

import re

from evalsite.corpus.source import Source
from evalsite.corpus.table import Table

_HYPOTHESIS = re.compile(r"^[HD]-\d+\t-?[\d.]+(e-?\d+)?\t", re.MULTILINE)
_LINE = re.compile(r"([STHD])-(\d{1,9})\t(.*)")


def is_log(source: Source) -> bool:
    return bool(_HYPOTHESIS.search(source.head))


def read_log(source: Source) -> Table:
    """In the examples' order. `D` is the hypothesis `H` after it was detokenised."""
    texts: dict[str, dict[int, str]] = {kind: {} for kind in "STHD"}
    numbers = {}
    for number, line in enumerate(source.lines(), 1):
        if found := _LINE.fullmatch(line):
            kind, place, text = found[1], int(found[2]), found[3]
            if place in texts[kind]:
                problem = f"{kind}-{place} comes a second time. Give one run, with --nbest 1."
                raise source.error(number, problem)
            texts[kind][place] = text.partition("\t")[2] if kind in "HD" else text
            numbers[place] = number
    best = "D" if texts["D"] else "H"
    places = range(len(texts[best]))
    if lacking := [place for place in places if place not in texts[best]]:
        raise source.error(None, f"it has no line {best}-{lacking[0]}. Was that input skipped?")
    source.reading.format = f"the {best} lines of fairseq-generate's log"
    names = {"source": texts["S"], "target": texts["T"], "hypothesis": texts[best]}
    columns = [[own.get(place, "") for place in places] for own in names.values()]
    return Table(source, list(names), columns, [numbers[place] for place in places])
