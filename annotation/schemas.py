"""The values that studies store as JSON. A field that is added later needs a default."""

from functools import lru_cache
from hashlib import sha256
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from annotation.answer_types.base import Expected
from annotation.criteria import DEFAULT, Criterion, Need
from evalsite.judgements.registry import AnyQuestion
from evalsite.stats.sequential import Standing, look_sizes

Values = dict[str, Any]  # by criterion; each `AnswerType` says what its answers are
Ranges = dict[str, Expected]  # the answers that count as right, by criterion

CHECK = -1  # in place of a response's number: the attention check


class Design(Struct, frozen=True):
    """What is rated, and how often. Fixed by the first rating."""

    examples: int = 100
    seed: int = 0
    balanced: bool = False
    criteria: tuple[Criterion, ...] = DEFAULT
    overlap: int = 1  # ratings per response
    with_reference: bool = False  # as a hidden system, numbered 0
    adaptive_on: str = ""  # the key of the criterion that decides which systems are dropped
    imported: tuple[AnyQuestion, ...] = ()  # in place of `criteria`
    # Where the imported file came from an adaptive study. Its systems are named by their numbers.
    imported_standing: Standing | None = None
    pairs: int = 0  # of systems, on each example of a study of preferences; 0 for the usual number
    adaptive_pairs: bool = False  # They are chosen by the first criterion's answers so far.

    @property
    def has_scale(self) -> bool:
        return any(one.answers.is_numeric for one in self.criteria)

    @property
    def compares(self) -> int:
        """The most responses that are shown together, or 0 where each is rated alone."""
        return self.criteria[0].answers.compares if self.criteria else 0


class Terms(Struct, frozen=True):
    """On which people take part in either kind of study. They may change at any time."""

    crowd_quota: int = 0  # the most examples or tasks for one who came by the crowd link
    completion_code: str = ""
    consent: str = ""  # what annotators must agree to before they begin

    @property
    def consent_digest(self) -> str:
        """A page and the API send other line breaks, and those don't change the text."""
        text = "\n".join(self.consent.splitlines())
        return sha256(text.encode()).hexdigest()[:16] if text else ""

    def needs_consent(self, agreed_to: str) -> bool:
        return bool(self.consent) and agreed_to != self.consent_digest


class Options(Terms, frozen=True):
    """All that may change at any time in a study of responses."""

    side_by_side: bool = False
    check_every: int = 0  # one attention check in so many examples
    quota: int = 0  # the most examples for one personal link
    z_scores: bool = False


class Schedule(Struct, frozen=True):
    """How far a study goes. Only an adaptive study's looks change it."""

    horizon: int = 0  # items from this number on are not handed out
    next_look: int = 0  # after so many items; 0 if none is to come
    dropped: dict[int, int] = field(default_factory=dict)  # system -> the items that it was in
    planned: int = 0  # with adaptive pairs, the items from this number on may still get others

    def end_of(self, system: int) -> int:
        """The number after that of the last item on which the system is rated."""
        return self.dropped.get(system, self.horizon)

    def includes(self, system: int, item: int) -> bool:
        return item < self.end_of(system)

    def latest_look(self, design: Design) -> int:
        """How many items it covered; 0 before the first."""
        taken = (size for size in look_sizes(design.examples) if size < self.next_look)
        return max(taken, default=0) if self.next_look else self.horizon


class Content(Struct, frozen=True):
    """An example as it is shown. `scene` goes to the browser as it is."""

    scene: Raw
    references: tuple[str, ...]
    texts: tuple[str, ...]  # the distinct responses


class Credits(Struct, frozen=True):
    """Whose responses an item holds. This never goes to the browser."""

    systems: tuple[tuple[int, ...], ...]  # for each distinct response
    empty: tuple[int, ...]
    has: tuple[Need, ...]
    compared: tuple[tuple[int, ...], ...] = ()  # the groups of systems, in a study of preferences


class Check(Struct, frozen=True):
    text: str
    expected: Ranges
    other_text: str = ""  # the second response, in a study of preferences
    # Without this it is only in the passes that ask what it expects. Stored tasks may lack it.
    in_every_pass: bool = True


class Plan(Struct, frozen=True, omit_defaults=True):
    """What one annotator is shown of an item."""

    order: tuple[int, ...]  # of the responses or, in a study of preferences, of their groups
    check: Check | None = None
    turn: int = 0  # how many had the item before, which decides the sides of a comparison
    ahead: bool = False  # It was handed out while the task before it was still open.


decode_content = msgspec.json.Decoder(Content).decode
decode_credits = msgspec.json.Decoder(Credits).decode
decode_plan = msgspec.json.Decoder(Plan).decode


def stored(value: object) -> str:
    return msgspec.json.encode(value).decode()


@lru_cache(maxsize=256)
def study_value(text: str, kind: type) -> Any:
    """Decoded once, since every save reads its study's."""
    return msgspec.json.decode(text, type=kind)


class StudySettings:
    """Decodes the JSON columns of a study's row, whether the ORM or plain SQL read them."""

    __slots__ = ()  # A `Struct` can only have bases without a dictionary.
    stored_design: Any
    stored_options: Any
    stored_schedule: Any

    @property
    def design(self) -> Design:
        return study_value(self.stored_design, Design)

    @property
    def options(self) -> Options:
        return study_value(self.stored_options, Options)

    @property
    def schedule(self) -> Schedule:
        return study_value(self.stored_schedule, Schedule)
