"""Which column of a flat table is which field, with a question wherever that is in doubt."""

import re
from collections.abc import Sequence
from shlex import quote

from evalsite.corpus import cells, limits
from evalsite.corpus.columns import (
    DATASET_FIELDS,
    OUTPUT_FIELDS,
    RATING_FIELDS,
    VAGUE_CONTEXT,
    candidates,
    is_index,
    key,
    keys_of,
    names_ids,
    words_in,
)
from evalsite.corpus.filtering import WITHOUT
from evalsite.corpus.grouping import may_name_dialogues
from evalsite.corpus.lists import ROWS
from evalsite.corpus.readers import packed_dialogues, repeated_examples, repeated_inputs
from evalsite.corpus.readers.list_cells import LISTS, cells_with_lists, said_of_lists
from evalsite.corpus.reading import some
from evalsite.corpus.splits import is_usual_split
from evalsite.corpus.systems import SYSTEM
from evalsite.corpus.table import BETWEEN, Table, as_text, converted

# What a system is given. A table needs one of these, or else a reference.
INPUTS = ("context", "question", "instructions", "acts", "knowledge")

# The site's form has the fields of a table of turns too, since it may turn out to be one.
QUESTIONED = [
    *DATASET_FIELDS,
    BETWEEN,
    LISTS,
    SYSTEM,
    WITHOUT,
    "text",
    "speaker",
    "system_speaker",
    ROWS,
]
_SETTINGS = set(QUESTIONED) - DATASET_FIELDS.keys()
_NUMBERED_REFERENCE = re.compile(r"(ref|reference|target)\d+")
# What scripts put between several references. Under a plural name, less is enough to show it.
_JOINED = re.compile(r"\w[.!? ]{0,3}(\|\|\|?|(?i:<sep>|\[sep\])|(?<=[.!?]) ?\|) ?\w")
_JOINED_PLURAL = re.compile(r"\w[.!? ]{0,3}([|\n\t]|(?<=[.!?]) ?[;,]|;(?! [a-z])) ?\w")
_REMARKS = re.compile(r"(notes?|comments?|remarks?|url|date|title|topic|category|tags?)")
# Tables use these names for other things too, such as where a row came from.
_VAGUE = frozenset(["response", "reply", "answer", "output", "completion", "label", "labels"])
_REFERENCE_KEYS = keys_of(DATASET_FIELDS["reference"])


def numbered_references(table: Table) -> list[int]:
    return [i for i, name in enumerate(table.names) if _NUMBERED_REFERENCE.fullmatch(key(name))]


def locate_fields(table: Table) -> tuple[dict[str, int], list[int]]:
    """Each field's column, and all the columns of references."""
    chosen = {f: name for f, name in table.source.columns.items() if f not in _SETTINGS}
    if len(parts := table.chosen("id", chosen.get("id", ""), several=True)) > 1:
        chosen["id"] = table.add_joint(parts, "id")
    references = numbered_references(table)
    if "reference" in chosen:
        references = table.claims(DATASET_FIELDS, chosen, ["reference"])["reference"]
    elif len(table.header) == 1 and table.source.reading.header_row == 0:
        references = [0]
    elif references:
        plain = ("ref", "reference", "target")
        references[:0] = [i for i, name in enumerate(table.names) if key(name) in plain]
    if references:
        chosen["reference"] = table.header[references[0]]
    found = table.locate(DATASET_FIELDS, [], repeated_inputs.with_input(table, chosen, INPUTS))
    if references:
        table.found["reference"] = table.name_all(references)
    elif "reference" in found:
        references = [found["reference"]]
    if not table.source.is_settled(BETWEEN):
        _ask_if_joined(table, references)
    if references and not table.source.has_chosen("reference"):
        _ask_if_stacked(table, found, references)
        _ask_if_more_references(table, found, references)
    if not references and not table.source.has_chosen("reference"):
        _ask_if_numbered(table, found)
    _ask_if_in_doubt(table, found, references)
    repeated_examples.ask_if_shared_id(table, found, references)
    if references and "id" not in (*found, *chosen) and not is_e2e(table, found):
        repeated_inputs.ask_if_repeated(table, found, references[0], INPUTS)
    _ask_if_grouped(table, found, references)
    if "id" not in (*found, *chosen) and not is_e2e(table, found):
        _ask_if_own_numbers(table, [*found.values(), *references])
    return found, references


def _ask_if_grouped(table: Table, found: dict[str, int], references: list[int]) -> None:
    """A column with no role may put the examples into splits, or into conversations."""
    left = [
        one
        for one in ("split", "dialogue_id")
        if not (one in found or table.source.is_settled(one))
    ]
    for position in table.unused([*found.values(), *references]) if left else []:
        name, values = table.header[position], list(map(as_text, table.cells(position, 2000)))
        if max(map(len, values)) > limits.NAME_CHARACTERS or table.is_prose(position):
            continue
        if "split" in left and is_usual_split(values[0]):
            splits = set(map(as_text, table.cells(position)))
            field = "split" if len(splits) > 1 and all(map(is_usual_split, splits)) else ""
        else:
            ids = table.cells(found["id"], 2000) if "id" in found else range(len(values))
            own = list(dict(zip(map(as_text, ids), values, strict=True)).values())
            field = (
                "dialogue_id"
                if "dialogue_id" in left and may_name_dialogues(name, own, may_measure=True)
                else ""
            )
        if field:
            raise table.ask(
                f"'{name}' may say which {field.removesuffix('_id')} each example is in.",
                advice=f"If so, add --column {field}={quote(name)}. If not, add --column {field}=.",
                decides=[field],
                suggests={field: name},
            )


def _ask_if_own_numbers(table: Table, used: list[int]) -> None:
    """Outputs and ratings with these numbers would be joined to the rows' numbers instead."""
    for position in [at for at in range(len(table.header)) if at not in used]:
        top, name = list(map(as_text, table.cells(position, 200))), table.header[position]
        if not "".join(top[:1]).strip().isdecimal() or len(set(top)) < len(top):
            continue
        values = list(map(as_text, table.cells(position)))
        if len(set(values)) < len(values) or values == list(map(str, table.places())):
            continue
        is_named = names_ids(name) and not is_index(name)
        if is_named or repeated_examples.has_shuffled_numbers(table, position):
            raise table.ask(
                f"'{name}' may hold the examples' ids. Choose it as the id, or say that there is "
                "none.",
                advice=f"Add --column id={quote(name)} if so, or --column id= if not.",
                decides=["id"],
                suggests={"id": name},
            )


def _ask_if_stacked(table: Table, found: dict[str, int], references: list[int]) -> None:
    """Two tables with different headings were put together, so each row fills one of them."""
    for position in table.unused([*found.values(), *references]):
        if key(table.names[position]) in _REFERENCE_KEYS and table.is_prose(position):
            pairs = zip(table.cells(references[0]), table.cells(position), strict=True)
            if not any(first and second for first, second in pairs):
                both = table.name_all([*references, position])
                first = table.header[references[0]]
                raise table.ask(
                    f"'{table.header[position]}' is filled only where '{first}' is empty, so it "
                    "may hold the references of those rows.",
                    advice=f"Add --column reference={both!r}, or --column reference={first!r}.",
                    decides=["reference"],
                    suggests={"reference": both},
                )


def _ask_if_joined(table: Table, references: list[int]) -> None:
    """One cell may hold several references."""
    for position in references:
        name = table.header[position]
        marks = [_JOINED, *[_JOINED_PLURAL] * (key(name) in ("references", "refs", "targets"))]
        top = converted(table, table.cells(position, 200), cells.listed)
        found = (one.search(cell) for one in marks for cell in top if isinstance(cell, str))
        if between := next(filter(None, found), None):
            cells_with_lists(table, position)  # No mark can cut an unquoted list apart.
            mark = between[1].lstrip(" ").replace("\n", "\\n").replace("\t", "\\t")
            table.found[BETWEEN] = mark
            raise table.ask(
                f"'{name}' seems to hold several references between '{mark}'.",
                advice=f"If so, add --column {BETWEEN}={quote(mark)}. If a cell is one text, add "
                f"--column {BETWEEN}=.",
                decides=[BETWEEN],
            )


def ask_if_one_text(table: Table, position: int, lists: Sequence[Sequence[str]]) -> None:
    """A list may hold several references, or the messages, sentences or tokens of one."""
    name, said = table.header[position], said_of_lists(table)
    items = [text for own in lists[:200] for text in own]
    are_tokens = len(items) >= 5 * len(lists[:200]) and not any(" " in text for text in items)
    is_usual = key(
        name.rpartition(".")[2]
    ) in _REFERENCE_KEYS - _VAGUE or position in numbered_references(table)
    if not said and (are_tokens or not is_usual):
        raise table.ask(
            f"a list in '{name}' may hold several references, or the parts of one.",
            advice=f"Add --column {LISTS}=apart for several, or --column {LISTS}=join for one. "
            f"If the brackets belong to the text, add --column {LISTS}=text.",
        )


def _ask_if_more_references(table: Table, found: dict[str, int], references: list[int]) -> None:
    """Further references may be in a column such as `alt_reference`."""
    further = [
        position
        for position in table.unused([*found.values(), *references])
        if key(table.names[position]) not in _REFERENCE_KEYS
        and not {"ref", "refs", "reference", "references"}.isdisjoint(
            words_in(table.names[position])
        )
        and table.is_prose(position)
    ]
    if further:
        both, first = table.name_all([*references, *further]), table.name_all(references)
        raise table.ask(
            f"{some([table.header[at] for at in further])} may hold further references.",
            advice=f"Add --column reference={both!r}, or --column reference={first!r}.",
            decides=["reference"],
            suggests={"reference": both},
        )


def _ask_if_numbered(table: Table, found: dict[str, int]) -> None:
    """`summary1` and `summary2` may both be references, and one alone would give lower scores."""
    groups: dict[str, list[int]] = {}
    for position in table.unused(found.values()):
        stem = re.fullmatch(r"(\D+)\d+", key(table.names[position]))
        if stem and stem[1] != "column" and table.is_prose(position):
            groups.setdefault(stem[1], []).append(position)
    if group := next((group for group in groups.values() if len(group) > 1), None):
        names = table.name_all(group)
        raise table.ask(
            "there is no column for the reference, but "
            f"{some([table.header[at] for at in group])} may each hold one.",
            advice=f"Add --column reference={names!r}, with those that do, or with no names "
            "where the table has none.",
            decides=["reference"],
            suggests={"reference": names},
        )


def _ask_if_in_doubt(table: Table, found: dict[str, int], references: list[int]) -> None:
    """A column of sentences that has no role may be the real reference, or the real context."""
    chosen, names = table.source.columns, [key(name) for name in table.names]
    has_input = not found.keys().isdisjoint(INPUTS)
    unused = table.unused([*found.values(), *references])
    if not references:
        packed_dialogues.ask_if_no_reference(table, found.get("context"), unused, has_input)
    if not references and not has_input:
        has_more = "context" not in chosen and sum(map(table.is_prose, unused)) > 1
        advice = f"Add --column reference=NAME{' --column context=NAME' * has_more}."
        if len(table.header) > 2:
            advice += " If each row is one speaker's turn, add --column speaker=NAME instead."
        raise table.ask("there is no column for the reference.", advice=advice)
    packed_dialogues.ask_if_left_out(table, unused)
    outputs = candidates(table.names, OUTPUT_FIELDS)["response"] if references else []
    is_vague = bool(references) and names[references[0]] in _VAGUE
    has_outputs = not set(outputs) <= set(references)
    if is_vague and not has_outputs and not table.source.has_chosen("reference"):
        systems = candidates(table.names, RATING_FIELDS)["system"]
        if systems and not table.is_prose(systems[0]) and len(set(table.texts(systems[0]))) > 1:
            raise table.ask(
                f"'{table.header[references[0]]}' seems to hold the responses of the systems in "
                f"'{table.header[systems[0]]}', and no references. With ratings, it can be "
                "imported as a table of rated responses.",
                advice="For that, use evalsite unpack. Otherwise add --column reference=NAME.",
                decides=["reference"],
            )
    texts = [
        table.header[position]
        for position in unused
        if table.is_prose(position)
        and not _REMARKS.fullmatch(names[position])
        and (position not in outputs or names[position] == "text")
    ]
    doubts = []
    if not references or is_vague:
        doubts.append("reference")
    if "context" in found:
        if names[found["context"]] in VAGUE_CONTEXT and not table.is_prose(found["context"]):
            doubts.append("context")
    elif not has_input and not chosen:
        doubts.append("context")
    doubts = [field for field in doubts if not table.source.has_chosen(field)]
    if doubts and (texts or (unused and not references)):
        table.found = {field: name for field, name in table.found.items() if field not in doubts}
        options = " ".join(f"--column {field}=NAME" for field in doubts)
        texts[:0] = [table.header[at] for at in references[:1] if "reference" in doubts]
        raise table.ask(
            f"{some(texts or [table.header[position] for position in unused])} could be the "
            f"{' or the '.join(doubts)}.",
            advice=f"Add {options}, with no NAME where the table has none."
            + " Name several references with commas between them." * ("reference" in doubts),
            decides=doubts,
        )


def is_e2e(table: Table, found: dict[str, int]) -> bool:
    """E2E NLG repeats an input once for each of its references."""
    is_mr = "acts" in found and key(table.header[found["acts"]]) in ("mr", "meaningrepresentation")
    return is_mr and found.keys().isdisjoint(("context", "question", "dialogue_id"))
