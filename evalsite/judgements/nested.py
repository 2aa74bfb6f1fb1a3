"""JSON records that hold a list of objects, with one person's or one turn's ratings in each."""

import re
from typing import Any, NamedTuple

from evalsite.corpus import lists
from evalsite.corpus.columns import DIALOGUE_KEYS, RATING_FIELDS, candidates, key, keys_of
from evalsite.corpus.lists import ROWS, holds_objects
from evalsite.corpus.reading import some
from evalsite.corpus.table import Table
from evalsite.judgements.metadata import is_metadata, is_quality
from evalsite.judgements.unused_column import MOST_VALUES

_OF_RATINGS = re.compile("annotat|rating|rater|judg|score|label|eval|review")
_OF_TURNS = DIALOGUE_KEYS | {"dialog", "utterances"}
_NAMING = keys_of(*RATING_FIELDS.values())
_PEOPLE = keys_of(RATING_FIELDS["annotator"].partition("| userid")[0])
_TURN_ID = "turn's id"
_DEEPEST = 3  # Dialogues, turns, responses and annotations are four lists.


class Opened(NamedTuple):
    table: Table  # with a row for each object
    repeated: list[int]  # the columns that can't be criteria
    fields: dict[str, int]  # those that are known
    are_ratings: list[bool]  # for each list, whether its objects rate one example


def opened(table: Table) -> Opened | None:
    """An object may hold a list in turn, as a response holds its annotations."""
    said = table.source.columns.get(ROWS, "")
    names = iter([said] if said in table.header else said.split(","))
    found, fields, first, are_ratings = None, dict[str, int](), 0, []
    while (position := _choose(table, next(names, "").strip(), first)) is not None:
        name, own_lists = table.header[position], table.cells(position)
        are_ratings.append(_is_evident(table, position))
        outer, inner = lists.opened(table, position, own_lists)
        table, first = lists.side_by_side(outer, inner), len(outer.header)
        fields = {field: at - (at > position) for field, at in fields.items()}
        # The record's own ratings would count once for each of its objects.
        repeated = [
            position
            for position, own in enumerate(outer.names)
            if (table.is_numeric(position) or _is_rating(table, position))
            and not (is_metadata(own) or key(own) in _NAMING)
        ]
        if key(name) in _OF_TURNS and not candidates(inner.names, RATING_FIELDS)["id"]:
            fields = _add_turn_ids(table, outer, own_lists)
        found = Opened(table, repeated, fields, are_ratings)
    return found


def _is_rating(table: Table, position: int) -> bool:
    """A name such as `ground_truth_label` or `personality` may stand over texts too."""
    if not is_quality(table.names[position]):
        return False
    return not table.is_prose(position) or len(table.coded(position)[0]) <= MOST_VALUES


def _add_turn_ids(whole: Table, outer: Table, turns: list[Any]) -> dict[str, int]:
    claims = candidates(outer.names, RATING_FIELDS)
    dialogues = claims["dialogue_id"] or claims["id"]
    if not dialogues:
        dialogues = [outer.add("record", list(outer.numbers))]
    own = outer.texts(dialogues[0])
    places = (n for items in turns for n in range(len(items or ())))
    ids = [f"{dialogue}:{n}" for dialogue, n in zip(own, places, strict=True)]
    heading = outer.header[dialogues[0]]
    dialogue = whole.header.index(heading) if heading in whole.header else whole.add(heading, own)
    return {"id": whole.add(_TURN_ID, ids), "dialogue_id": dialogue}


def _choose(table: Table, named: str, first: int) -> int | None:
    """Among the columns from `first` on, which are those of the list that was opened last.

    Without the user's word, only a list of ratings beside which the record has no others.
    """
    if named:
        (position,) = table.chosen(ROWS, named)
        if position < first:
            raise table.ask(f"'{table.header[position]}' is not inside the list before it.", ROWS)
        if not holds_objects(table.cells(position)):
            raise table.ask(f"'{table.header[position]}' does not hold lists of objects.", ROWS)
        return position
    said, own = table.source.columns, range(first, len(table.header))
    listed = [
        at for at in own if _holds_ratings(table.cells(at, 50)) and holds_objects(table.cells(at))
    ]
    criteria = filter(None, said.get("criteria", "").split(","))
    if not listed or any(table.position(name) not in (None, *listed) for name in criteria):
        return None
    if any(_is_rating(table, at) for at in own if at not in listed):
        return None
    if len(listed) == 1 and _is_evident(table, listed[0]):
        return listed[0]
    before = f"{said[ROWS]}," if said.get(ROWS) else ""
    raise table.ask(
        f"the ratings may be in the lists of {some([table.header[at] for at in listed])}.",
        advice=f"Add --column {ROWS}={before}NAME to make a row of each object in one of them. "
        "Otherwise add --column criteria=NAME,NAME.",
    )


def _is_evident(table: Table, position: int) -> bool:
    """Whether the list's name says that it holds ratings, or its objects say whose they are."""
    first = next(one for cell in table.cells(position) for one in cell or ())
    claims = candidates(list(first), RATING_FIELDS)
    return bool(
        _OF_RATINGS.search(key(table.names[position])) or claims["system"] or claims["annotator"]
    )


def _holds_ratings(cells: list[Any], depth: int = 0) -> bool:
    """Error spans and a chat's messages are lists of objects too."""
    if depth > _DEEPEST or not holds_objects(cells):
        return False
    objects = [one for cell in cells for one in cell or ()]
    return not any("category" in one for one in objects) and any(
        is_quality(name)
        or key(name) in _PEOPLE
        or (isinstance(value, int | float) and not is_metadata(name))
        or (isinstance(value, list) and _holds_ratings([value], depth + 1))
        for one in objects
        for name, value in one.items()
    )
