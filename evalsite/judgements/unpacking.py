"""One table of contexts, systems, responses and ratings, as a dataset, outputs and ratings."""

import io
from pathlib import Path
from shlex import quote
from typing import Unpack

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from evalsite.corpus import limits
from evalsite.corpus.checks import Checks
from evalsite.corpus.choices import Choices
from evalsite.corpus.evidence import letters
from evalsite.corpus.model import Dialogue, Response
from evalsite.corpus.output_texts import to_responses
from evalsite.corpus.outputs import write_outputs
from evalsite.corpus.questions import asking
from evalsite.corpus.readers.flat import examples_of
from evalsite.corpus.reading import Reading
from evalsite.corpus.table import Table
from evalsite.errors import InputError
from evalsite.judgements import compared_texts, exports
from evalsite.judgements.labels import Labels
from evalsite.judgements.reading import RatedTable, questioned, read_rated_tables
from evalsite.judgements.repeats import APART, REPEATS, said_of_repeats
from evalsite.judgements.table import Judgements
from evalsite.judgements.usual_names import INPUTS
from evalsite.stats.samples import pair_codes

MOST_RESPONSES = 5_000_000  # Every system has an output for every example, if only an absent one.


class Unpacked(Struct):
    dialogues: list[Dialogue]  # each is one example
    outputs: dict[str, list[Response]]  # by system, in the order of the examples
    ratings: Judgements
    table: Table  # as it was read

    @property
    def reading(self) -> Reading:
        return self.table.source.reading

    def outputs_file(self, system: str) -> bytes:
        examples = (dialogue.examples()[0] for dialogue in self.dialogues)
        write_outputs(file := io.BytesIO(), examples, self.outputs[system])
        return file.getvalue()

    def ratings_file(self, names: dict[str, str]) -> bytes:
        """As a study's download, in JSON Lines. `names` has each system's new name."""
        system, opponent = (
            side.renamed(lambda name: names.get(name, name))
            for side in (self.ratings.system, self.ratings.opponent)
        )
        table = replace(self.ratings, system=system, opponent=opponent)
        header = exports.header(table, keys := list(table.answers))
        rows = (dict(zip(header, row, strict=True)) for row in exports.rows(table, keys))
        return msgspec.json.Encoder().encode_lines(rows)


def unpack_table(path: Path | str, **choices: Unpack[Choices]) -> Unpacked:
    rated, *others = read_rated_tables(path, needs_texts=True, **choices)
    if others:
        raise InputError(f"{Path(path).name} holds several files. Give one table at a time.")
    with asking(rated.table.source, "ratings", questioned(rated.table.source), []):
        ratings = _with_short_ids(rated)
        rated = replace(rated, judgements=ratings)
        dialogues = _dialogues(rated, ratings.unit)
        outputs = _outputs(rated.each_side(), [dialogue.id for dialogue in dialogues])
    reading = rated.table.source.reading
    if any(response.absent for responses in outputs.values() for response in responses):
        reading.notes.append("Each system is scored only on the examples that it answered.")
    return Unpacked(dialogues, outputs, ratings, rated.table)


def _with_short_ids(rated: RatedTable) -> Judgements:
    """Examples that only their texts tell apart are numbered as they come."""
    ratings = rated.judgements
    is_input = "id" in rated.found and rated.found["id"] in map(rated.found.get, INPUTS)
    if not rated.keys and not is_input:
        return ratings
    numbers = {name: str(n) for n, name in enumerate(dict.fromkeys(ratings.unit.tolist()), 1)}
    return replace(ratings, unit=ratings.unit.renamed(lambda name: numbers.get(name, name)))


def _dialogues(rated: RatedTable, units: Labels) -> list[Dialogue]:
    source, checks = rated.table.source, Checks()
    fields = (*INPUTS, "domain", "dialogue_id")
    found = {field: rated.found[field] for field in fields if field in rated.found}
    if found.keys().isdisjoint(INPUTS) and rated.keys:
        found["context"] = rated.keys[0]
    table = rated.table.take(rated.rows)
    # Inputs that stand for one id may differ in their spaces, and the first spelling is kept.
    _, firsts, examples = np.unique(units.codes, return_index=True, return_inverse=True)
    for field in [field for field in found if found[field] in rated.keys]:
        cells, name = table.cells(found[field]), table.header[found[field]]
        found[field] = table.add(name, [cells[row] for row in firsts[examples].tolist()])
    side = rated.found.get("response_a")
    if side is not None and (chats := compared_texts.chats_in(table, side)):
        found.pop("question", None)
        found["context"] = table.add("history", [chat[:-1] for chat in chats])
    references = [rated.found["reference"]] if "reference" in rated.found else []
    source.split = "test"
    dialogues = []
    for number, dialogue in examples_of(table, found, references, units.tolist()):
        try:
            dialogues.append(checks.admit(dialogue))
        except InputError as error:
            raise source.error(number, str(error)) from None
    return dialogues


def _outputs(rated: RatedTable, ids: list[str]) -> dict[str, list[Response]]:
    ratings = rated.judgements
    table, systems, texts = rated.table, ratings.system.distinct(), rated.texts
    assert texts is not None
    if len(systems) > limits.SYSTEMS or len(systems) * len(ids) > MOST_RESPONSES:
        raise table.source.error(
            None,
            f"it has {len(systems):,} systems and {len(ids):,} examples. There may be "
            f"{limits.SYSTEMS} systems, and {MOST_RESPONSES:,} pairs of a system and an example.",
        )
    answered = pair_codes(ratings.unit.codes, ratings.system.codes)
    rows = np.unique(pair_codes(answered, texts.codes), return_index=True)[1]
    rows = rows[np.argsort(rated.rows[rows], kind="stable")]
    numbers = [table.numbers[row] for row in rated.rows[rows].tolist()]
    responses = to_responses(table.source, numbers, texts[rows].tolist())
    given: dict[str, dict[str, Response]] = {system: {} for system in systems}
    names = ratings.system[rows].tolist(), ratings.unit[rows].tolist()
    for number, system, unit, response in zip(numbers, *names, responses, strict=True):
        if letters(given[system].setdefault(unit, response).text) != letters(response.text):
            problem = f"{system} has another response for example {unit} in an earlier row."
            error = table.source.error(number, f"{problem} Give each example an id of its own.")
            raise _rows_as_examples(rated, error) if ratings.has_preferences else error
    absent = Response("", absent=True)
    return {system: [own.get(one, absent) for one in ids] for system, own in given.items()}


def _rows_as_examples(rated: RatedTable, error: InputError) -> InputError:
    """An arena samples new responses for each comparison. Those on one prompt stay one dialogue."""
    table = rated.table
    is_apart, which = said_of_repeats(table)
    if which and not is_apart:  # That answer may have pooled rows that show different responses.
        table.found[REPEATS] = both = f"{APART},{which}"
        return table.source.ask(str(error), f"To do so, add --column {REPEATS}={both}.", whole=True)
    if (position := rated.found.get("dialogue_id", rated.found.get("id"))) is None:
        return error
    table.found |= {"id": "", "dialogue_id": (name := table.header[position])}
    advice = f"To make each row one, add --column id= --column dialogue_id={quote(name)}."
    question = table.source.ask(str(error), advice, whole=True)
    question.decides = ["id"]
    return question
