"""From the cells or lines of a file of outputs to responses."""

import re
from collections.abc import Sequence
from shlex import quote

from evalsite.corpus import limits, output_checks
from evalsite.corpus.checks import nfc
from evalsite.corpus.extra_outputs import EXTRA
from evalsite.corpus.filtering import WITHOUT
from evalsite.corpus.model import Response
from evalsite.corpus.output_counts import ABSENT
from evalsite.corpus.reading import counted
from evalsite.corpus.reasoning import answer_in, has_reasoning
from evalsite.corpus.source import Source
from evalsite.corpus.table import Table

_IN_SINGLE_QUOTES = re.compile(r"'(?!.*(''|\\)).*'")  # with nothing escaped inside


def _unquoted(source: Source, texts: list[str]) -> list[str]:
    """Single quotes around every output come from the script that saved them."""
    is_quoted = all(map(_IN_SINGLE_QUOTES.fullmatch, filter(None, map(str.strip, texts))))
    if not is_quoted or sum(bool(text.strip()) for text in texts) < 2:
        return texts
    source.reading.notes.append("The single quotes around every output are removed.")
    return [text.strip()[1:-1] for text in texts]


def responses_in(table: Table, position: int) -> list[Response]:
    texts = table.cells(position)
    lacking = set(table.lacking.get(position, ())).intersection(table.numbers)
    is_absent = table.source.says_yes(ABSENT)
    if lacking and not (is_absent or table.source.says_yes(output_checks.KEEP)):
        error = table.source.error(min(lacking), f"the key '{table.header[position]}' is missing.")
        without = quote(f"{table.header[position]}=")
        advice = (
            f"If such rows are no examples, add --output-column {WITHOUT}={without}, or "
            f"{EXTRA}=yes where the dataset leaves them out. To score the system on the rest, "
            f"add --output-column {ABSENT}=yes. To score them as empty, add "
            f"--output-column {output_checks.KEEP}=yes."
        )
        raise table.source.ask(str(error), advice, whole=True)
    if nulls := texts.count(None) - is_absent * len(lacking):
        table.source.reading.notes.append(f"There is no output in {counted(nulls, 'row')}.")
    for row, cell in enumerate(texts):
        if type(cell) is not str:
            while isinstance(cell, list) and len(cell) == 1:
                cell = cell[0]
            if isinstance(cell, list | dict):
                place, name = f"{table.source.unit} {table.numbers[row]}", table.header[position]
                problem = f"{place}: '{name}' must be one value, not several."
                advice = output_checks.TO_CHOOSE
                if len(table) == 1 and isinstance(cell, dict):
                    advice = f"If it has each id's output, add --output-sheet {quote(name)}."
                raise table.ask(problem, advice=advice)
            texts[row] = table.text(row, cell, position)
    table.note_formatted([position])
    responses = to_responses(table.source, table.numbers, texts)
    if not (lacking and is_absent):
        return responses
    name = table.header[position]
    table.source.reading.notes.append(f"'{name}' is absent from {counted(len(lacking), 'row')}.")
    pairs = zip(table.numbers, responses, strict=True)
    return [Response("", absent=True) if number in lacking else one for number, one in pairs]


def to_responses(source: Source, numbers: Sequence[int], texts: list[str]) -> list[Response]:
    if not source.is_json:
        texts = _unquoted(source, texts)
    if source.kind == "outputs" and (said := source.columns.get(output_checks.MISSING)):
        signs = set(map(str.strip, said.split(",")))
        emptied = counted(sum(text.strip() in signs for text in texts), "output")
        source.reading.notes.append(f"In {emptied}, {said} is read as an empty text.")
        texts = ["" if text.strip() in signs else text for text in texts]
    if reasoned := sum(map(has_reasoning, texts)):
        source.reading.notes.append(f"Reasoning is removed from {counted(reasoned, 'output')}.")
        texts = [answer_in(text) if has_reasoning(text) else text for text in texts]
    if max(map(len, texts), default=0) > limits.TEXT_CHARACTERS:
        number = numbers[texts.index(max(texts, key=len))]
        raise source.error(number, f"the output is over {limits.TEXT_CHARACTERS:,} characters.")
    # JSON keeps spaces on purpose. Elsewhere they are an editor's or a spreadsheet's.
    return list(map(Response, map(nfc, texts if source.is_json else map(str.strip, texts))))
