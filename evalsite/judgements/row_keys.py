"""An `id` may number a table's rows, and is then not the rated example's id."""

from collections.abc import Collection, Mapping
from shlex import quote

import numpy as np

from evalsite.corpus.columns import RATING_FIELDS, TURN_KEYS, key, keys_of, names_ids, words_in
from evalsite.corpus.evidence import last_name
from evalsite.corpus.questions import ColumnsNeeded
from evalsite.corpus.table import Table
from evalsite.judgements.keys import combined, count, determines, sharing
from evalsite.judgements.metadata import is_metadata, is_quality
from evalsite.stats.samples import Codes

_OF_EXAMPLES = ("item", "example", "sample", "task", "case")


def ask_if_row_key(
    table: Table, found: Mapping[str, int], free: list[int], inputs: Collection[int]
) -> None:
    """Systems would be compared on different examples, or people's ratings never compared."""
    dialogues = [found["dialogue_id"]] if "dialogue_id" in found else []
    others = [*(at for at in free if may_name_examples(table, at)), *dialogues, *inputs]
    if not others:
        return
    fields = [field for field in ("system", "annotator", "criterion") if field in found]
    codes = {field: table.coded(found[field])[1] for field in fields}
    has_systems = "system" in codes and codes["system"].any()
    if (sharers := codes["system"] if has_systems else codes.get("annotator")) is None:
        return
    ids, nouns = table.coded(found["id"])[1], "systems" if has_systems else "annotators"
    # Where several systems have their inputs beside them, those stand in for ids that none share.
    if sharing(ids, sharers) > 1 or (has_systems and inputs):
        return
    # A batch is shared too, but one person rates a system many times in it.
    least = (0.9 if "annotator" in codes and count(ids) < len(table) else 0.1) * len(table)
    for position in others:
        own = table.coded(position)[1]
        if _is_shared(table, position, sharers) and count(own, *codes.values()) >= least:
            problem = _unshared(table, nouns, found["id"])
            raise question(table, problem, found["id"], position, position in inputs)
    if dialogues and _is_shared(table, dialogues[0], sharers):
        turns = [at for at in free if last_name(table, at) in TURN_KEYS][:1]
        joint = table.name_all([*dialogues, *turns])
        raise table.ask(
            f"{_unshared(table, nouns, found['id'])}, while they share the dialogues in "
            f"'{table.header[dialogues[0]]}'.",
            advice=f"If so, add --column id={quote(joint)}"
            + ",NAME, with the column that tells a dialogue's examples apart" * (not turns)
            + ". Otherwise add "
            f"--column id={quote(table.header[found['id']])}.",
            decides=["id"],
            suggests={"id": joint} if turns else {},
        )


def ask_if_finer_id(table: Table, free: list[int], inputs: list[int], system: int | None) -> None:
    """Different examples may have one input, and a column of ids may show which those are."""
    named = [position for position in free if _is_named_as_id(table.names[position])]
    if not named or system is None or table.source.has_chosen("id"):
        return
    texts, systems = combined(*(table.coded(at)[1] for at in inputs)), table.coded(system)[1]
    for position in named:
        own, name = table.coded(position)[1], table.header[position]
        if count(own) > count(texts) and determines(own, texts) and sharing(own, systems) >= 1.5:
            raise table.ask(
                f"rows with the same input differ in '{name}', so they may be different examples.",
                advice=f"If so, add --column id={quote(name)}. Otherwise add --column id=.",
                decides=["id"],
                suggests={"id": name},
            )


def ask_if_comparison_key(table: Table, found: Mapping[str, int], free: list[int]) -> None:
    """The same for preferences, where several pairs or people may share an example."""
    if len(table.coded(found["id"])[0]) < len(table):
        return
    pairs = combined(*(table.coded(found[side])[1] for side in ("system_a", "system_b")))
    people = table.coded(found.get("annotator"))[1]
    sharers = combined(pairs, people)
    # A column of sentences may hold one side's responses, which several pairs share too.
    sides = [own for side in ("system_a", "system_b") if (own := table.coded(found[side])[1]).any()]
    others = [
        at
        for at in free
        if may_name_examples(table, at)
        and not (
            table.is_prose(at) and any(sharing(table.coded(at)[1], one) < 1.2 for one in sides)
        )
    ]
    if (dialogues := found.get("dialogue_id")) is not None:
        # Tests already allow for a dialogue, but agreement needs the people who compared one pair.
        asked = combined(table.coded(dialogues)[1], pairs)
        is_prompt = key(table.names[dialogues]) not in keys_of(RATING_FIELDS["dialogue_id"])
        if not is_prompt and sharing(asked, people) < 1.5:
            return
        others.append(dialogues)
    for position in others:
        own = table.coded(position)[1]
        is_batch = count(own, sharers) < (0.9 if people.any() else 0.1) * len(table)
        if count(own) >= 5 and not is_batch and _is_shared(table, position, sharers):
            problem = _unshared(table, "comparisons", found["id"])
            raise question(table, problem, found["id"], position, False)


def to_do_without_ids(table: Table) -> str:
    advice = " If each row is an example of its own, add --column id=."
    if name := table.found.get("dialogue_id"):
        advice += f" If each dialogue is one, add --column id={quote(name)}."
    return advice


def _is_shared(table: Table, position: int, sharers: Codes) -> bool:
    """Often only a tenth of the examples is rated twice. Plain values also recur by chance."""
    own = table.coded(position)[1]
    least = 1.05 if _is_named_as_id(table.names[position]) or table.is_prose(position) else 1.5
    return bool(own.any()) and sharing(own, sharers) >= least


def _unshared(table: Table, nouns: str, key_at: int) -> str:
    return f"no two {nouns} share a value of '{table.header[key_at]}', so it may number the rows"


def question(table: Table, problem: str, key_at: int, other: int, is_input: bool) -> ColumnsNeeded:
    name, own = table.header[other], table.header[key_at]
    choice = "" if is_input else name
    return table.ask(
        f"{problem}, while '{name}' tells the examples apart.",
        advice=f"If so, add --column id={choice and quote(choice)}. Otherwise add "
        f"--column id={quote(own)}.",
        decides=["id"],
        suggests={"id": choice},
    )


def may_name_examples(table: Table, position: int) -> bool:
    name = table.names[position]
    if _is_named_as_id(name) or table.is_prose(position):
        return True
    if is_metadata(name) or is_quality(name):
        return False
    # Numbers may be ratings. Those are not each given equally often, as the examples' ids are.
    times = np.bincount(table.coded(position)[1])
    is_rated = table.is_numeric(position) and not table.source.has_chosen("criteria")
    return len(times) >= 5 and not (is_rated and times.min() < times.max())


def _is_named_as_id(name: str) -> bool:
    return names_ids(name) or "".join(words_in(name)[-1:]) in _OF_EXAMPLES
