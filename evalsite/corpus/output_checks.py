"""Files of outputs that can be read, but whose score would not be that of one system's answers.

These checks are made whoever chose the columns, since the site's preview always names them.
Only the setting `keep` passes them over.
"""

import re
from collections.abc import Iterable, Sequence

from evalsite.corpus.alignment import misalignment
from evalsite.corpus.columns import REFERENCE_KEYS, words_in
from evalsite.corpus.evidence import (
    INPUT_KEYS,
    TELLING_LETTERS,
    last_name,
    letters,
    spread,
)
from evalsite.corpus.joining import Join
from evalsite.corpus.leftovers import NO_VALUE, leftover
from evalsite.corpus.model import Example
from evalsite.corpus.reading import counted, some
from evalsite.corpus.source import Source
from evalsite.corpus.table import Table, as_text

KEEP = "keep"  # It is given like a field's column, as `keep=yes`.
MISSING = "missing"  # The setting with the signs that stand for an empty output, as R's NA does.

TO_CHOOSE = "Add --output-column response=NAME, or response=NAME,NAME for a system in each."
_TO_KEEP = f"To score them as they are, add --output-column {KEEP}=yes."
_FEWEST = 3  # Fewer outputs may all look alike by chance.
_OUTPUT_WORD = re.compile(r"outputs?|responses?|pred\w*|generat\w+|hyp\w*|completions?|decoded")
_NO_OUTPUT = re.compile("(?i)context|passage|document|knowledge|reason|explan|comment|note")
_VAGUE = ("completion", "reply", "answer", "text")


def check_columns(join: Join, texts: list[str]) -> None:
    """What the table's other columns show of the `texts`, which are in the examples' order."""
    if len(join.table.header) > len(join.found):
        _ask_if_another_column(join, texts)
        _ask_if_continued(join, texts)
        _ask_if_failed(join, texts)


def named_as_outputs(table: Table, positions: Iterable[int]) -> list[int]:
    """Columns such as `pred_t5` or `cleaned_output`."""
    return [
        at
        for at in positions
        if any(map(_OUTPUT_WORD.fullmatch, words_in(table.names[at].rpartition(".")[2])))
        and (table.is_prose(at) or last_name(table, at) == "predict")
    ]


def _ask_if_another_column(join: Join, texts: list[str]) -> None:
    """A familiar name may stand over the references or the prompts, or beside a rival."""
    table, position = join.table, join.found["response"]
    name, unused = table.header[position], table.unused(join.roles)
    prose = [at for at in unused if table.is_prose(at)]
    named = named_as_outputs(table, unused)
    if not (others := [table.header[at] for at in sorted({*prose, *named})]):
        return
    pairs = spread(list(zip(texts, join.answered, strict=True)))
    copies = {
        "references": sum(letters(text) in map(letters, one.references) for text, one in pairs),
        "prompts": sum(letters(text) == _turn(one) != "" for text, one in pairs),
    }
    for what in [what for what, count in copies.items() if count >= 0.9 * len(pairs)]:
        raise table.ask(
            f"'{name}' holds the {what}, so the outputs may be in {some(others)}.",
            advice=f"{TO_CHOOSE} {_TO_KEEP}",
        )
    if last_name(table, position) in _VAGUE and "." not in name:
        known = INPUT_KEYS | REFERENCE_KEYS
        named = [at for at in prose if last_name(table, at) not in known]
        named = [at for at in named if not _NO_OUTPUT.search(table.names[at])]
    if table.source.columns.get("response"):
        return
    own = table.cells(position)
    named = [at for at in named if table.cells(at) != own and not _has_references(join, at)]
    if rivals := [table.header[at] for at in named]:
        raise table.ask(f"the outputs could be in {some([name, *rivals])}.", advice=TO_CHOOSE)


def _has_references(join: Join, position: int) -> bool:
    cells, pairs = join.table.cells(position), list(zip(join.rows, join.answered, strict=True))
    return all(as_text(cells[row]).strip() in one.references for row, one in spread(pairs))


def _ask_if_continued(join: Join, texts: list[str]) -> None:
    table, pairs = join.table, spread(list(zip(join.rows, texts, strict=True)))
    for position in join.others if len(texts) >= _FEWEST else []:
        if last_name(table, position) in INPUT_KEYS and table.is_prose(position):
            cells = table.cells(position)
            both = [(letters(as_text(cells[row])), letters(text)) for row, text in pairs]
            count = sum(own != "" and text != own and text.startswith(own) for own, text in both)
            if count >= max(_FEWEST, len(pairs) / 4):
                raise table.source.ask(
                    f"the outputs in '{table.header[join.found['response']]}' begin with their "
                    f"'{table.header[position]}', which would be scored too. "
                    "Save only the new text.",
                    _TO_KEEP,
                )


def _ask_if_failed(join: Join, texts: list[str]) -> None:
    """An empty output is the system's answer, unless its request failed."""
    table = join.table
    empty = [row for row, text in zip(join.rows, texts, strict=True) if not text]
    for position in join.others if empty else []:
        if not {"error", "exception"}.isdisjoint(words_in(table.names[position])):
            cells = table.cells(position)
            if failed := [row for row in empty if " " in as_text(cells[row]).strip()]:
                raise table.source.ask(
                    f"{counted(len(failed), 'request')} failed, as '{table.header[position]}' "
                    f"says in {table.source.unit} {table.numbers[failed[0]]}, and would be scored "
                    "as empty. Send those again.",
                    _TO_KEEP,
                )


def check_texts(source: Source, texts: Sequence[str], examples: Sequence[Example]) -> None:
    """The outputs may hold more than the answers: ids, a decoder's marks, or the prompts."""
    examples = examples[: len(texts)]
    problem = _leading_ids(texts, examples) or _echo(texts, examples)
    if problem := problem or leftover(source, texts, examples):
        to_empty = f"For that, add the sign, as in --output-column {MISSING}=NA. "
        raise source.ask(problem, to_empty * (NO_VALUE in problem) + _TO_KEEP)


def check_order(source: Source, texts: Sequence[str], examples: Sequence[Example]) -> None:
    """For outputs whose file has nothing that confirms their places."""
    if not (problem := misalignment(texts, examples)):
        return
    references = {text for example in examples for text in example.references}
    if sum(text in references for text in texts) < 0.9 * len(texts):
        raise source.ask(problem, _TO_KEEP)
    # No system writes the very references, so this is a control that was made on purpose.
    source.reading.notes.append("The outputs are the references of other examples.")


def _leading_ids(texts: Sequence[str], examples: Sequence[Example]) -> str:
    starts = []
    for text in filter(str.strip, texts):
        if not (start := re.match(r"\s*\[?([^\s,;|]*?\d)(?:[,;|]|[\]:.)]?(?:\s|\Z))", text)):
            return ""
        starts.append(start[1])
    if len(starts) < 2:
        return ""
    ids = {example.id for example in examples} | {str(n) for n in range(len(texts) + 1)}
    are_ids = ids.issuperset(starts) or all(re.search(r"\D\d+$", start) for start in starts)
    # The references may be numbered in the same way, and then the numbers belong to the texts.
    own = (text for example in spread(examples) for text in example.references)
    is_foreign = set(starts).isdisjoint(re.split(r"[\s,;|.)]", text)[0] for text in own)
    has_words = any(re.search(r"\d[\s,;|\]:.)]+\w", text) for text in texts)
    if len(set(starts)) == len(starts) and are_ids and is_foreign and has_words:
        return (
            f"each output starts with an id or a number, such as '{starts[0]}'. "
            "Save a table with the columns id and response, or remove them."
        )
    return ""


def _echo(texts: Sequence[str], examples: Sequence[Example]) -> str:
    pairs = spread(list(zip(texts, examples, strict=True)))
    asked = [(text, one) for text, one in pairs if text and len(_turn(one)) > TELLING_LETTERS]
    if (count := sum(_echoes(text, one) for text, one in asked)) < max(_FEWEST, len(asked) / 4):
        return ""
    # Where the references repeat the user's turn too, that is the task.
    if 2 * sum(any(_echoes(text, one) for text in one.references) for _, one in asked) >= count:
        return ""
    return (
        "the outputs repeat the user's last turn before they answer, so the prompts would be "
        "scored too. Save only the new text."
    )


def _turn(example: Example) -> str:
    return letters(example.last_user_text)


def _echoes(text: str, example: Example) -> bool:
    return bool(letters(text).partition(_turn(example))[2])
