"""The table of judgements: all that raters say. Pages, files and judges all make this one value."""

from collections.abc import Collection, Iterable, Iterator
from enum import StrEnum
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from evalsite.judgements.labels import Labels
from evalsite.stats.samples import Codes, Floats, Mask
from evalsite.stats.sequential import Standing

# Numbers with NaN for no answer, or else any values with None for no answer.
Answers = NDArray[Any]


class RaterKind(StrEnum):
    PERSON = "person"
    RULE = "rule"  # an empty response gets the lowest point, without being shown
    JUDGE = "judge"  # a model. `rating_columns` sets its rows apart before a question sees them.


class Status(StrEnum):
    """Whether a row counts, or why not. Exports spell these."""

    RATED = "rated"
    EMPTY = "empty response"
    AWAITING_LOOK = "awaiting look"  # It will count from an adaptive study's next look.
    NOT_SHOWN = "not shown"  # It is off this board, but still part of its rater's z-scores.
    SPARE = "spare"
    SKIPPED = "skipped"
    UNFINISHED = "unfinished"  # Its rater has answered only a part of the example.
    EXCLUDED = "excluded"
    AFTER_CLOSE = "after closing"
    ATTENTION_CHECK = "attention check"


COUNTED = frozenset([Status.RATED, Status.EMPTY])
VALID = COUNTED | {Status.AWAITING_LOOK, Status.NOT_SHOWN}


class Judgement(Struct, frozen=True, gc=False):
    """One row: what one rater says of one system's response."""

    unit: str  # the example's id
    system: str
    answers: dict[str, Any]  # by the question's key
    rater: str = ""  # empty where unknown
    dialogue: str = ""  # empty where the unit is a dialogue of its own
    # Rows that share this, a unit and a rater are one judgement, credited to several systems.
    response: str = ""
    rater_kind: str = RaterKind.PERSON
    status: str = Status.RATED
    comment: str = ""
    seconds: float | None = None
    opponent: str = ""  # in a preference, the system whose response was shown second


TEXT_COLUMNS = (
    "unit",
    "system",
    "rater",
    "dialogue",
    "response",
    "rater_kind",
    "status",
    "comment",
    "opponent",
)


class Judgements(Struct, frozen=True, eq=False, kw_only=True):
    """The rows as columns, each named as in `Judgement`. Each question has a column of answers."""

    unit: Labels
    system: Labels
    answers: dict[str, Answers]
    rater: Labels
    dialogue: Labels
    response: Labels
    rater_kind: Labels
    status: Labels
    comment: Labels
    opponent: Labels
    seconds: Floats
    standing: Standing | None = None  # An adaptive study's rows need it to be tested rightly.
    definitions: str = ""  # of its labels and categories, as `definitions.py` writes them

    @classmethod
    def from_columns(
        cls, unit: Labels, system: Labels, answers: dict[str, Answers], **others: Any
    ) -> "Judgements":
        """A column that is left out has the default of `Judgement` in every row."""
        blank = Judgement("", "", {})
        defaults: dict[str, Any] = {
            name: Labels.filled(getattr(blank, name), len(unit)) for name in TEXT_COLUMNS[2:]
        }
        defaults["seconds"] = np.full(len(unit), np.nan)
        return cls(unit=unit, system=system, answers=answers, **defaults | others)

    @classmethod
    def of(cls, rows: Iterable[Judgement]) -> "Judgements":
        rows = list(rows)
        keys = dict.fromkeys(key for row in rows for key in row.answers)
        texts: dict[str, Any] = {
            name: Labels.of(getattr(row, name) for row in rows) for name in TEXT_COLUMNS
        }
        answers = {key: answer_column([row.answers.get(key) for row in rows]) for key in keys}
        return cls(answers=answers, seconds=np.array([r.seconds for r in rows], float), **texts)

    def __len__(self) -> int:
        return len(self.unit)

    def __getitem__(self, rows: Mask | Codes | slice) -> "Judgements":
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            if rows.all():
                return self
            rows = np.flatnonzero(rows)
        columns = {name: getattr(self, name)[rows] for name in (*TEXT_COLUMNS, "seconds")}
        answers = {key: column[rows] for key, column in self.answers.items()}
        return replace(self, answers=answers, **columns)

    def __iter__(self) -> Iterator[Judgement]:
        keys = list(self.answers)
        unit, system, *others, opponent = (getattr(self, name).tolist() for name in TEXT_COLUMNS)
        given = zip(*map(answer_list, self.answers.values()), strict=True)
        answers = (
            {key: answer for key, answer in zip(keys, row, strict=True) if answer is not None}
            for row in (given if keys else [()] * len(self))
        )
        return map(Judgement, unit, system, answers, *others, answer_list(self.seconds), opponent)

    def counted(self) -> "Judgements":
        return self[self.status.among(COUNTED)]

    def hiding(self, rows: Mask) -> "Judgements":
        """With these rows off the board, where they counted."""
        hidden = rows & self.status.among(COUNTED)
        return replace(self, status=self.status.replaced(hidden, Status.NOT_SHOWN))

    def systems(self) -> list[str]:
        """Those on either side of any row."""
        return [*filter(None, dict.fromkeys([*self.system.distinct(), *self.opponent.distinct()]))]

    def about(self, systems: Collection[str]) -> Mask:
        """The rows that have one of these systems on either side."""
        return self.system.among(systems) | self.opponent.among(systems)

    @property
    def has_preferences(self) -> bool:
        return not self.opponent.among([""]).all()

    @property
    def by_person(self) -> Mask:
        return self.rater_kind.among([RaterKind.PERSON])

    @property
    def nbytes(self) -> int:
        names = sum(len(getattr(self, name).names) for name in TEXT_COLUMNS)
        return 8 * len(self) * (len(TEXT_COLUMNS) + len(self.answers) + 1) + 100 * names


def answer_column(answers: list[Any]) -> Answers:
    numeric = set(map(type, answers)) <= {int, float, np.float64, np.int64, type(None)}
    return np.fromiter(answers, float if numeric else object, len(answers))


def is_answered(answers: Answers) -> Mask:
    return ~np.isnan(answers) if answers.dtype == float else np.not_equal(answers, None)  # type: ignore[call-overload]


def answer_list(answers: Answers) -> list[Any]:
    """With None for no answer, and whole numbers as integers."""
    if answers.dtype != float:
        return answers.tolist()
    whole = answers == answers.round()
    if whole.all():
        return answers.astype(np.int64).tolist()
    values = answers.astype(object)
    values[whole] = answers[whole].astype(np.int64).tolist()
    values[np.isnan(answers)] = None
    return values.tolist()
