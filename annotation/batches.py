"""How rows of a study's table of judgements are stored: in batches, as columns of JSON.

The rating page writes one batch for each task, so a save touches one row of the database. An import
writes large batches, so it is stored and read in a fraction of a second.
"""

from math import comb
from typing import Any

import msgspec
from msgspec import Struct, field

from annotation.answer_types.comparisons import outcome
from annotation.comparisons import credited_pairs, shown_groups
from annotation.schemas import CHECK, Credits, Design
from annotation.shown_questions import Given

UNKNOWN = 0  # in place of an annotator's number
RULE = -1  # the same, for an empty response's lowest points


class BatchRows(Struct, omit_defaults=True, gc=False):
    """Items, systems and raters are given by their numbers in the study. A column whose cells would
    all be blank is stored as an empty list."""

    item: list[int] = []
    system: list[int] = []  # `CHECK` for an attention check
    rater: list[int] = []
    answers: dict[str, list[Any]] = field(default_factory=dict)  # None where there is none
    response: list[int] = []  # on the rating page: its number among the item's responses
    response_id: list[str] = []  # in a file: what its rows call the response
    comment: list[str] = []
    seconds: list[float] = []
    late: list[bool] = []  # It came after the study closed.
    opponent: list[int] = []  # in a preference: the system that was shown second
    # A task's ranks as the page gave them, which its rows of pairs would not give back.
    ranks: dict[int, Given] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.item)


decode_rows = msgspec.json.Decoder(BatchRows).decode


def task_rows(
    design: Design, credits: Credits, item: int, rater: int, given: dict[int, Given], turn: int = 0
) -> BatchRows:
    """A row for each system that wrote each of the rated responses. `turn` is the plan's."""
    rows = (
        _pair_rows(credits, item, given, turn)
        if design.compares
        else _response_rows(design, credits, given)
    )
    rows.item, rows.rater = [item] * len(rows.system), [rater] * len(rows.system)
    rows.comment = rows.comment if any(rows.comment) else []
    rows.late = rows.late if any(rows.late) else []
    return rows


def _pair_rows(credits: Credits, item: int, given: dict[int, Given], turn: int) -> BatchRows:
    groups = shown_groups(credits, turn)
    rows = BatchRows(answers={key: [] for own in given.values() for key in own.values}, ranks=given)
    for group, own in sorted(given.items()):
        shown = (0, 1) if group == CHECK else groups[group]
        pairs = [(CHECK, CHECK, 0, 1)] if group == CHECK else credited_pairs(credits, shown)
        for system, opponent, first, second in pairs:
            for key, column in rows.answers.items():
                column.append(outcome(own.values[key][first], own.values[key][second]))
            low, high = sorted([shown[first] + 1, shown[second] + 1])
            rows.system.append(system)
            rows.opponent.append(opponent)
            rows.response_id.append("" if group == CHECK else f"r{item + 1}-{low}v{high}")
            rows.comment.append(own.comment)
            rows.seconds.append(own.seconds / comb(len(shown), 2))
            rows.late.append(own.after_close)
    return rows


def _response_rows(design: Design, credits: Credits, given: dict[int, Given]) -> BatchRows:
    blind = {one.key for one in design.criteria if not one.shows_reference}
    keys = dict.fromkeys(key for own in given.values() for key in own.values)
    rows = BatchRows(answers={key: [] for key in keys})
    for response, own in sorted(given.items()):
        for system in (CHECK,) if response == CHECK else credits.systems[response]:
            # Another system may have said the same as the reference, and been asked more.
            asked = own.values.keys() & blind if system == 0 else own.values.keys()
            if not asked:
                continue
            for key, column in rows.answers.items():
                column.append(own.values[key] if key in asked else None)
            rows.system.append(system)
            rows.response.append(response)
            rows.comment.append(own.comment)
            rows.seconds.append(own.seconds)
            rows.late.append(own.after_close)
    return rows


def task_answers(rows: BatchRows) -> dict[int, Given]:
    """The reverse of `task_rows`: a task's answers, by the response's number."""
    given = dict(rows.ranks)
    for row, response in enumerate(rows.response):
        comment = rows.comment[row] if rows.comment else ""
        own = given.setdefault(response, Given({}, comment, rows.seconds[row]))
        own.values |= {key: one[row] for key, one in rows.answers.items() if one[row] is not None}
        own.after_close |= bool(rows.late and rows.late[row])
    return given
