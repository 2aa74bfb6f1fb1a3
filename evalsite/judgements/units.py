"""Which rows of a table of ratings are about one example, and which about one response."""

from collections.abc import Mapping, Sequence
from functools import reduce
from hashlib import sha256
from shlex import quote

import numpy as np
from msgspec.structs import replace

from evalsite.corpus import limits
from evalsite.corpus.evidence import letters
from evalsite.corpus.grouping import dialogues_in_ids
from evalsite.corpus.reading import counted, some
from evalsite.corpus.table import Table
from evalsite.errors import InputError
from evalsite.judgements.design import dialogue_names
from evalsite.judgements.keys import combined, count, determines
from evalsite.judgements.labels import Labels
from evalsite.judgements.layout import Layout
from evalsite.judgements.metadata import is_metadata
from evalsite.judgements.occurrences import Occurrences
from evalsite.judgements.preference import system_pairs
from evalsite.judgements.repeats import APART, REPEATS, said_of_repeats
from evalsite.judgements.table import Judgements
from evalsite.judgements.usual_names import INPUTS
from evalsite.stats.samples import Codes, Mask, pair_codes, renumber


def key_columns(layout: Layout, ids: Labels | None, systems: Labels, rows: Codes) -> list[int]:
    """The columns of text that must stand for the ids, or none where the ids are good."""
    table, found = layout.table, layout.found
    inputs = [found[field] for field in INPUTS if field in found]
    if ids is None:
        return inputs
    if "id" in found and max(map(len, ids.names)) > limits.NAME_CHARACTERS:
        return [found["id"]]
    is_wide = not layout.criteria
    if not inputs or table.source.has_chosen("id") or is_wide or is_shared(ids, systems):
        return []
    # No two systems have the same id, so if they share most inputs it numbers the responses.
    units = by_text(table, inputs)[rows]
    if pair_codes(units.codes, systems.codes).max() + 1 < 1.5 * len(units.names):
        return []
    del found["id"]
    table.found.pop("id", None)
    return inputs


def with_dialogue(layout: Layout, keys: list[int]) -> list[int]:
    """A greeting recurs in many dialogues, and is another example in each."""
    if (position := layout.found.get("dialogue_id")) is None or position in keys:
        return keys
    dialogues, *texts = (layout.table.coded(at)[1] for at in (position, *keys))
    return keys if determines(combined(*texts), dialogues) else [*keys, position]


def is_shared(units: Labels, systems: Labels) -> bool:
    return int(pair_codes(units.codes, systems.codes).max()) >= len(renumber(units.codes)[0])


def by_row(table: Table, lists: Sequence[bool]) -> Labels:
    """Each row is an example, named by its line. `lists` is that of an `Export`."""
    names = list(map(str, table.numbers))
    if lists and all(lists):
        return Labels.of(names)
    if any(lists):
        raise table.ask("its rows are single ratings, so each can't be an example.", "id")
    if len(set(names)) < len(names):  # A record's items, or the rows of several sheets, share one.
        names = list(map(str, range(1, len(names) + 1)))
    return Labels(names, np.arange(len(names)))


def by_text(table: Table, positions: list[int]) -> Labels:
    """A name for each distinct set of texts, which doesn't depend on the order of the rows."""
    # A text that was copied through a page or a sheet may have other spaces and line breaks.
    columns = [
        Labels(*table.coded(position)).renamed(lambda text: " ".join(text.split()))
        for position in positions
    ]
    codes = columns[0].codes
    for column in columns[1:]:
        codes = pair_codes(codes, column.codes)
    names = []
    for row in np.unique(codes, return_index=True)[1].tolist():
        texts = [column.names[column.codes[row]] for column in columns]
        whole = "\n".join(filter(None, texts))
        digest = sha256(repr(texts).encode()).hexdigest()[:12]
        is_short = len(texts) == 1 and len(whole) <= 80
        names.append(
            whole if is_short or not whole else f"{' '.join(whole.split())[:40]}… {digest}"
        )
    return Labels.coded(names, codes)


def units_by_text(
    layout: Layout, keys: list[int], rows: Codes, systems: Labels, texts: Labels | None
) -> Labels:
    table = layout.table
    names = some([table.header[position] for position in keys])
    table.source.reading.notes.append(f"Examples are told apart by {names}.")
    units = by_text(table, keys)[rows]
    # Where a system has several responses to the same input, those are different examples.
    responses = combined(units.codes, systems.codes, *[_by_letters(texts)] if texts else [])
    is_apart = said_of_repeats(table) == (True, "")
    numbers = Occurrences(layout, responses, rows).numbers(units.codes, systems.codes, is_apart)
    apart = _numbered(units, systems.codes, combined(responses, numbers), rows)
    if further := count(apart.codes) - count(units.codes):
        table.source.reading.notes.append(
            f"Repeated inputs make {counted(further, 'further example')}, on which the systems' "
            "responses are paired in the order of the file."
        )
    return apart


def _first_rows(codes: Codes, rows: Codes) -> Codes:
    """For each judgement, the first of the table's `rows` that has its code."""
    firsts = np.full(codes.max(initial=0) + 1, rows.max(initial=0))
    np.minimum.at(firsts, codes, rows)
    return firsts[codes]


def _by_letters(texts: Labels) -> Codes:
    return texts.renamed(letters).sorted().codes


def _numbered(units: Labels, systems: Codes, variants: Codes, rows: Codes) -> Labels:
    """A system's second variant of an example becomes the example `ID (2)`, and so on."""
    answered = pair_codes(units.codes, systems)
    responses = combined(answered, _first_rows(pair_codes(answered, variants), rows), variants)
    first = np.full(answered.max() + 1, len(responses))
    np.minimum.at(first, answered, responses)
    copies = responses - first[answered]
    pairs, codes = np.unique(units.codes * (size := copies.max() + 1) + copies, return_inverse=True)
    numbered = (divmod(pair, int(size)) for pair in pairs.tolist())
    return Labels([units.names[u] + f" ({n + 1})" * bool(n) for u, n in numbered], codes)


def ask_if_responses_differ(layout: Layout, keys: list[int]) -> None:
    """Without ids, a system's two responses to one input would pass for two ratings of one."""
    table, found = layout.table, layout.found
    if "response" in found or not layout.criteria or table.source.columns.get(REPEATS):
        return
    columns = [*keys, found["system"]] if "system" in found else keys
    answered = reduce(pair_codes, (table.coded(position)[1] for position in columns))
    for position in table.unused([*found.values(), *layout.criteria, *layout.export.own]):
        name = table.header[position]
        if is_metadata(name) or not table.is_prose(position):
            continue
        texts = Labels(*table.coded(position)).renamed(letters)
        # Where each person has a text of their own, it is their remark.
        is_remark = "annotator" in found and 1.5 * len(texts.names) > len(table)
        if not is_remark and pair_codes(answered, texts.codes).max() >= len(renumber(answered)[0]):
            raise table.ask(
                f"rows with the same system and input differ in '{name}', so they may rate "
                "different responses.",
                advice=f"Add --column response={quote(name)} if it holds the responses, or "
                f"--column {REPEATS}=all if such rows rate one response.",
                suggests={"response": name},
            )


def pairs_told_apart(
    table: Table, judgements: Judgements, rows: Codes, responses: list[int]
) -> Judgements:
    """Comparisons with one id and the same systems may show different `responses`."""
    is_apart, which = said_of_repeats(table)
    if not responses or (which and not is_apart):
        return judgements
    ids, pairs = judgements.unit, system_pairs(judgements)
    texts = Labels.stacked([Labels(*table.coded(at))[rows] for at in responses])
    # People may see the two on different sides.
    shown = combined(*np.sort(_by_letters(texts).reshape(2, -1), axis=0))
    if determines(combined(ids.codes, pairs), shown):
        return judgements
    if not is_apart:
        raise table.ask(
            f"rows with one id and the same systems differ in "
            f"{some([table.header[at] for at in responses])}, so they may be different examples.",
            advice="If a column tells them apart, add it, as in --column id=NAME,NAME. Otherwise "
            f"add --column {REPEATS}={APART} to make examples of them, or {REPEATS}=all if they "
            "compare one pair of responses.",
            suggests={REPEATS: APART},
        )
    dialogues = judgements.dialogue if any(judgements.dialogue.names) else ids
    units = _numbered(ids, pairs, combined(ids.codes, pairs, shown), rows)
    return replace(judgements, unit=units, dialogue=dialogues)


def told_apart(
    layout: Layout, columns: Mapping[str, Labels | None], rows: Codes, responses: Labels | None
) -> dict[str, Labels]:
    """Rows with one id and system rate one response, unless their texts differ.

    Ids may start again in each corpus, name only the dialogue, or cover several samples. Where the
    user says that such rows are apart, this gives their new ids and dialogues.
    """
    table, found, ids, systems = layout.table, layout.found, columns["id"], columns["system"]
    is_apart, which = said_of_repeats(table)
    fields = [found[field] for field in ("context", "question") if field in found]
    may_differ = fields or responses is not None or columns["annotator"] is None
    if ids is None or systems is None or (which and not is_apart) or not may_differ:
        return {}
    answered = combined(ids.codes, systems.codes)
    # A few repeats by nobody in particular are seldom further ratings, so any text may show it.
    if columns["annotator"] is None and count(answered) < len(rows) < 1.5 * count(answered):
        others = (at for at in layout.without_role() if not is_metadata(table.names[at]))
        fields += filter(table.is_prose, others)
    texts = {f"'{table.header[at]}'": Labels(*table.coded(at))[rows] for at in fields}
    if responses is not None and ("response" not in found or table.is_prose(found["response"])):
        texts["their responses"] = responses
    differing = {name: own for name, own in texts.items() if _differing(answered, own).any()}
    if is_apart and differing:
        variants = combined(answered, *map(_by_letters, differing.values()))
        # Two of a system's samples may be equal.
        is_said = not which and columns["annotator"] is None  # A person's repeats are asked about.
        numbers = Occurrences(layout, variants, rows).numbers(ids.codes, systems.codes, is_said)
        dialogues = columns["dialogue_id"] or ids
        return {
            "id": _numbered(ids, systems.codes, combined(variants, numbers), rows),
            "dialogue_id": dialogues,
        }
    for name, own in differing.items():
        (first,) = ids[(odd := np.flatnonzero(_differing(answered, own)))[:1]].tolist()
        problem = f"rows of one system with the id '{first}' differ in {name}"
        if layout.export.tool and own is responses:  # A tool's export says itself what was rated.
            table.source.reading.notes.append(
                f"The {problem}, and count as one response's. That holds for "
                f"{counted(count(answered[odd]), 'response')}."
            )
            continue
        raise table.ask(
            f"the {problem}, so they may be different examples, or different systems.",
            advice="If a column tells them apart, add it, as in --column id=NAME,NAME or "
            f"--column system=NAME,NAME. Otherwise add --column {REPEATS}={APART} to make "
            f"examples of them, or {REPEATS}=all if they rate one response.",
        )
    return {}


def _differing(answered: Codes, texts: Labels) -> Mask:
    """The rows whose text is not that of their response's last row. An empty one shows nothing."""
    if determines(answered, texts.codes):
        return np.zeros(len(answered), bool)
    plain = texts.renamed(letters)
    is_filled = ~plain.among([""])
    last = np.zeros(len(answered), np.intp)
    last[answered[is_filled]] = plain.codes[is_filled]
    return is_filled & (last[answered] != plain.codes)


def with_implied_dialogues(table: Table, judgements: Judgements) -> Judgements:
    if table.joint or any(judgements.dialogue.names):
        return judgements
    dialogues = dialogues_in_ids(table.source, judgements.unit.names)
    if dialogues is None:
        return judgements
    return replace(judgements, dialogue=Labels.coded(dialogues, judgements.unit.codes))


def ask_if_in_two_dialogues(table: Table, judgements: Judgements, found: Mapping[str, int]) -> None:
    try:
        dialogue_names(judgements)
    except InputError as error:
        both = table.name_all([found[field] for field in ("dialogue_id", "id") if field in found])
        advice = f"If the ids start again in each dialogue, add --column id={quote(both)}."
        raise table.ask(f"e{str(error)[1:]}", advice=advice) from None


def with_true_responses(layout: Layout, table: Judgements) -> Judgements:
    """Systems that share a `response_id` share its ratings. Where they don't, the column means
    something else, such as a survey's respondent or a place on the screen."""
    if "response_id" not in layout.found:
        return table
    own = table[~table.response.among([""])]
    shared = pair_codes(own.unit.codes, own.response.codes)
    copies = pair_codes(shared, own.system.codes)
    scales = [np.nan_to_num(values) for values in own.answers.values() if values.dtype == float]
    if not len(own) or not scales:
        return table
    sums = np.bincount(copies, sum(scales)).round(6)[copies]
    different = pair_codes(shared, np.unique(sums, return_inverse=True)[1])
    if 4 * (different.max() - shared.max()) <= copies.max() - shared.max():
        return table
    del layout.found["response_id"]
    return replace(table, response=Labels.filled("", len(table)))
