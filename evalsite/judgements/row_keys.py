"""A database gives each row an `id`, which is then not the id of the rated example."""

from collections.abc import Collection, Mapping
from functools import reduce
from shlex import quote

from evalsite.corpus.columns import DATASET_FIELDS, candidates, words_in
from evalsite.corpus.questions import ColumnsNeeded
from evalsite.corpus.table import Table
from evalsite.stats.samples import Codes, pair_codes

_OF_IDS = (["id"], ["idx"], ["index"], ["key"], ["no"], ["num"], ["number"])
_OF_EXAMPLES = ("item", "example", "sample", "task", "case")


def ask_if_row_key(
    table: Table, found: Mapping[str, int], free: list[int], inputs: Collection[int]
) -> None:
    """Each rating would count as an example, and no two systems or people would share one."""
    fields = [field for field in ("system", "annotator", "criterion") if field in found]
    codes = {field: table.coded(found[field])[1] for field in fields}
    has_systems = "system" in codes and codes["system"].any()
    sharers = codes["system"] if has_systems else codes.get("annotator")
    # Where several systems have their inputs beside them, those tell the examples apart.
    if sharers is None or (has_systems and inputs):
        return
    dialogues = [found["dialogue_id"]] if "dialogue_id" in found else []
    others = [*(at for at in free if _may_name_examples(table, at)), *dialogues, *inputs]
    if not others or _sharing(table.coded(found["id"])[1], sharers) > 1:
        return
    for position in others:
        own = table.coded(position)[1]
        # A batch is shared too, but one person rates a system many times in it.
        ratings = reduce(pair_codes, codes.values(), own).max() + 1
        is_batch = ratings < (0.9 if "annotator" in codes else 0.1) * len(table)
        if own.any() and not is_batch and _sharing(own, sharers) >= 1.5:
            nouns = "systems" if has_systems else "annotators"
            raise _question(table, nouns, found["id"], position, position in inputs)


def ask_if_comparison_key(table: Table, found: Mapping[str, int], free: list[int]) -> None:
    """The same for preferences, where several pairs or people may share an example."""
    if len(table.coded(found["id"])[0]) < len(table):
        return
    pairs = pair_codes(*(table.coded(found[side])[1] for side in ("system_a", "system_b")))
    people = table.coded(found.get("annotator"))[1]
    sharers = pair_codes(pairs, people)
    # Other columns of sentences may hold the responses, which several pairs share too.
    claims = candidates(table.names, DATASET_FIELDS)
    inputs = [*claims["context"], *claims["question"], *claims["instructions"]]
    others = [
        at for at in free if (at in inputs if table.is_prose(at) else _may_name_examples(table, at))
    ]
    # Tests already allow for a dialogue, but agreement needs the people who compared one pair.
    if "dialogue_id" in found:
        dialogues = table.coded(found["dialogue_id"])[1]
        if _sharing(pair_codes(dialogues, pairs), people) < 1.5:
            return
        others.append(found["dialogue_id"])
    for position in others:
        own = table.coded(position)[1]
        is_batch = pair_codes(own, sharers).max() + 1 < (0.9 if people.any() else 0.1) * len(table)
        if own.any() and not is_batch and _sharing(own, sharers) >= 1.5:
            raise _question(table, "comparisons", found["id"], position, False)


def _question(table: Table, nouns: str, key_at: int, other: int, is_input: bool) -> ColumnsNeeded:
    name, key = table.header[other], table.header[key_at]
    table.found["id"] = choice = "" if is_input else name
    return table.ask(
        f"no two {nouns} share a value of '{key}', so it may number the rows, while '{name}' "
        "tells the examples apart.",
        advice=f"If so, add --column id={choice and quote(choice)}. Otherwise add "
        f"--column id={quote(key)}.",
        decides=["id"],
    )


def _may_name_examples(table: Table, position: int) -> bool:
    last = words_in(table.names[position])[-1:]
    return last in _OF_IDS or "".join(last) in _OF_EXAMPLES or table.is_prose(position)


def _sharing(values: Codes, sharers: Codes) -> float:
    """How many systems or annotators have each value, on average."""
    return float((pair_codes(values, sharers).max() + 1) / (values.max() + 1))
