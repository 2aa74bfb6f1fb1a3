"""Matching imported ratings with a split's examples and runs."""

import html
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from annotation.batches import UNKNOWN
from annotation.models import REFERENCE
from evalsite.corpus import evidence
from evalsite.corpus.model import Example
from evalsite.corpus.reading import some
from evalsite.corpus.table import Table
from evalsite.errors import InputError
from evalsite.judgements.design import dialogue_names
from evalsite.judgements.labels import Labels
from evalsite.judgements.reading import RatedTable
from evalsite.judgements.table import Judgements
from evalsite.projects.models import Split
from evalsite.runs.models import Run
from evalsite.stats.samples import Codes, pair_codes
from generators.registry import BASELINES

Runs = Mapping[str, Run | None]  # by the file's name for the system, with None for the reference
Places = Mapping[str, tuple[int, str, str]]


def with_example_ids(rated: RatedTable, split: Split) -> RatedTable:
    """Where a file has no ids, its inputs show the examples. Otherwise they check its ids."""
    position, whole = rated.found.get("id"), rated.table
    is_text = position is not None and (whole.is_prose(position) or _is_input(whole, position))
    keys = rated.keys or ([position] if position is not None and is_text else [])
    inputs = [at for at in range(len(whole.header)) if _is_input(whole, at)]
    if not keys and not inputs:
        return rated
    units, examples = rated.judgements.unit, split.read_examples()
    codes, firsts = np.unique(units.codes, return_index=True)
    table = whole.take(rated.rows[firsts])
    places = {example.id: place for place, example in enumerate(examples)}
    if not keys:
        _check_inputs(table, inputs, [places.get(units.names[code]) for code in codes], examples)
    if not keys or places.keys() >= set(units.distinct()):
        return rated
    names = some([table.header[position] for position in keys])
    clues = evidence.find_clues(table, keys, examples, unfamiliar=True)
    by_key = evidence.examples_by_key(clues, len(examples)) if clues else {}
    ids = {}
    for row, code in enumerate(codes.tolist()):
        if len(fitting := by_key.get(evidence.key_of_row(clues, row), [])) != 1:
            raise table.source.error(
                table.numbers[row],
                f"{len(fitting) or 'no'} examples of {split} have this {names}. "
                "Add a column with the examples' ids, or import it as a table of rated responses.",
            )
        ids[units.names[code]] = examples[fitting[0]].id
    renamed = units.renamed(lambda name: ids.get(name, name))
    return replace(rated, judgements=replace(rated.judgements, unit=renamed))


def _is_input(table: Table, position: int) -> bool:
    return evidence.last_name(table, position) in evidence.INPUT_KEYS


def _check_inputs(
    table: Table, inputs: list[int], places: list[int | None], examples: Sequence[Example]
) -> None:
    """A file's own numbers may be those of other examples in the dataset."""
    for clue in evidence.find_clues(table, inputs, examples, unfamiliar=False):
        for row, place in enumerate(places):
            if place is not None and clue.contradicts(row, place):
                name = table.header[clue.position]
                raise table.source.error(
                    table.numbers[row],
                    f"the id is that of the example '{examples[place].id}', but the '{name}' is "
                    f"another example's. Check the split, or choose '{name}' as the id.",
                )


def check_texts(rated: RatedTable, split: Split, runs: Runs, places: Places) -> None:
    """A rating is of a text, so it counts only for a run that wrote that text."""
    ratings, texts = rated.judgements, rated.texts
    if texts is None:
        _check_wordings(rated, split, runs, places)
        _refuse_two_texts(ratings, runs, places)
        return
    written = {
        name: list(run.responses.values_list("text", flat=True))
        for name in ratings.system.distinct()
        if (run := runs.get(name))
    }
    responses = pair_codes(pair_codes(ratings.unit.codes, ratings.system.codes), texts.codes)
    rows = np.unique(responses, return_index=True)[1]
    said = zip(
        rows.tolist(),
        *(c[rows].tolist() for c in (ratings.unit, ratings.system, texts)),
        strict=True,
    )
    checked = {
        (row, unit, system): _is_same(text, written[system][places[unit][0]])
        for row, unit, system, text in said
        if text and system in written and unit in places
    }
    table, column = rated.table, rated.found.get("response")
    # A column that is only named `text` may hold something other than the response.
    is_vague = column is not None and evidence.last_name(table, column) == "text"
    if wrong := sorted(one for one, is_same in checked.items() if not is_same):
        if is_vague and 2 * len(wrong) > len(checked):
            table.source.reading.notes.append("Most of its texts are not the runs' responses.")
            return
        row, unit, system = wrong[0]
        raise table.source.error(
            table.numbers[int(rated.rows[row])],
            f"the rated text is not what {system} wrote for example {unit} of {split}, and so for "
            f"{len(wrong):,} of {len(checked):,} responses. Add the outputs that were rated, or "
            "say that no column holds the response.",
        )
    table.source.reading.notes.append("The rated texts are those of the runs.")


def _check_wordings(rated: RatedTable, split: Split, runs: Runs, places: Places) -> None:
    """A survey numbers its questions from 1, whatever the ids are, but it quotes the examples."""
    shown = {unit: evidence.letters(text) for unit, text in rated.wordings.items()}
    if len(set(shown.values())) < 2:
        return
    examples = split.read_examples()
    texts = [[example.last_user_text] for example in examples]
    for run in filter(None, runs.values()):
        for position, text in run.responses.values_list("position", "text"):
            texts[position].append(text)
    telling = [
        [one for one in map(evidence.letters, own) if len(one) > evidence.TELLING_LETTERS]
        for own in texts
    ]

    def quotes(unit: str, position: int) -> bool:
        return any(text in shown[unit] for text in telling[position])

    def is_earlier(unit: str, position: int) -> bool:
        said = evidence.history_letters(examples[places[unit][0]])
        return any(text in said for text in telling[position])

    unfit = [unit for unit in shown if unit in places and not quotes(unit, places[unit][0])]
    quoted = {
        unit: found[0]
        for unit in unfit[:10]
        if telling[places[unit][0]]
        and (found := [at for at in range(len(texts)) if quotes(unit, at)])
        and not is_earlier(unit, found[0])
    }
    # Every question may repeat one example as an illustration.
    if len(set(quoted.values())) > 1:
        unit, position = next(iter(quoted.items()))
        raise rated.table.source.error(
            None,
            f"the question about example {unit} quotes example {examples[position].id} of {split}. "
            "Check the split, or put the examples' ids into the columns' names.",
        )


def _refuse_two_texts(ratings: Judgements, runs: Runs, places: Places) -> None:
    """Without the rated texts, nothing shows which of a variant's runs was rated."""
    for name in ratings.systems():
        if not (run := runs.get(name)):
            continue
        others = run.split.runs.filter(variant=run.variant, job__state="done").exclude(pk=run.pk)
        for other in others:
            units = ratings.unit[ratings.about([name])].distinct()
            positions = [places[unit][0] for unit in units if unit in places]
            if max(positions, default=0) >= other.size:
                continue
            ours, theirs = (
                dict(one.responses.values_list("position", "text")) for one in (run, other)
            )
            if differing := sum(not _is_same(ours[at], theirs[at]) for at in positions):
                raise InputError(
                    f"{run.variant.name} has runs of {other.size:,} and of {run.size:,} examples, "
                    f"which differ on {differing:,} of the rated ones. Delete the run that was not "
                    "rated and retry, or add a column with the rated responses."
                )


def _is_same(rated: str, written: str) -> bool:
    """Rating tools change spaces and punctuation, and escape texts as HTML."""
    return rated == written or evidence.letters(html.unescape(rated)) == evidence.letters(
        html.unescape(written)
    )


def match_systems(split: Split, names: Iterable[str]) -> dict[str, Run | None]:
    done = split.runs.filter(job__state="done").select_related("variant").order_by("size")
    known: dict[str, Run | None] = {REFERENCE: None} | {run.variant.name: run for run in done}
    found, unknown = {}, []
    for name in names:
        alike = [other for other in known if other.casefold() == _unguarded(name).casefold()]
        if name in known or alike:
            # A variant comes before the reference, but must be the only one of its spelling.
            variants = [other for other in alike if known[other]]
            if name not in known and len(variants) > 1:
                raise InputError(f"'{name}' could be {' or '.join(variants)}. Spell it exactly.")
            found[name] = run = known[name if name in known else (variants or alike)[0]]
            if run and run.variant.generator in BASELINES and f"{run.variant} (2)" in known:
                raise InputError(
                    f"'{name}' could be the cheap baseline, or {run.variant} (2). Rename the one "
                    "that was not rated, give the other this name, and retry."
                )
        else:
            unknown.append(name)
    if unknown:
        raise InputError(
            f"No variant with a finished run on {split} is named {some(unknown)}. Add its outputs "
            "and retry, or give its name here under Other names of systems. "
            f"The names that fit are: {some(list(known), 30)}."
        )
    return found


def match_examples(
    split: Split, ratings: Judgements, runs: Runs
) -> dict[str, tuple[int, str, str]]:
    """For each id in the file, the example's position, its own id and its dialogue."""
    dialogues = dialogue_names(ratings)
    examples = (example for dialogue in split.read_dialogues() for example in dialogue.examples())
    wanted = dialogues.keys() | set(map(_unguarded, dialogues))
    known = {e.id: (at, e.dialogue_id) for at, e in enumerate(examples) if e.id in wanted}
    ids = {name: name if name in known else _unguarded(name) for name in dialogues}
    if unknown := [name for name, own in ids.items() if own not in known]:
        raise InputError(
            f"{len(unknown):,} of the file's {len(ids):,} ids are not in {split}: "
            f"{some(unknown)}. Its ids look like '{split.example_at(0).id}'."
        )
    places = {}
    for name, own in ids.items():
        position, dialogue = known[own]
        # A flat dataset may not know its dialogues, though the ratings do.
        places[name] = (position, own, dialogues[name] or dialogue if dialogue == own else dialogue)
    positions = numbered(ratings.unit, {name: place[0] for name, place in places.items()})
    sizes = {name: run.size if run else split.examples for name, run in runs.items()}
    for side in (ratings.system, ratings.opponent):
        if len(beyond := np.flatnonzero((positions >= numbered(side, sizes)) & ~side.among([""]))):
            (unit,), (system,) = ratings.unit[beyond[:1]].tolist(), side[beyond[:1]].tolist()
            raise InputError(
                f"Example {unit} is rated for {system}, whose run covers only the first "
                f"{sizes[system]:,} examples. Run it on all of them, and retry."
            )
    return places


def numbered(names: Labels, numbers: Mapping[str, int]) -> Codes:
    return np.array([numbers.get(name, UNKNOWN) for name in names.names])[names.codes]


def _unguarded(text: str) -> str:
    """Without the apostrophe that an export puts before what a spreadsheet would run."""
    return text.removeprefix("'")
