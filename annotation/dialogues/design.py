"""What a study of dialogues asks of people."""

from enum import StrEnum

from msgspec import Struct

from annotation.answer_types import Scale
from annotation.criteria import Criterion
from evalsite.errors import InputError


class Kind(StrEnum):
    RELAY = "relay"
    PAIRS = "pairs"
    LIVE = "live"
    STORED = "stored"


COLLECTING = (Kind.RELAY, Kind.PAIRS)
TITLES = {
    Kind.RELAY: "Wizard-of-Oz relay",
    Kind.PAIRS: "Wizard-of-Oz pairs",
    Kind.LIVE: "Live evaluation",
    Kind.STORED: "Rating of stored dialogues",
}
RANGES = {"dialogues": (1, 5_000), "turns": (1, 30), "raters": (0, 9), "least_wait": (0, 60)}
MOST_ITEMS = 20_000
MOST_SYSTEMS = 20
MOST_TASKS = 1_000  # for one crowd worker
# The others mark or compare single responses. Two variants side by side are always compared.
WHOLE_SCALES: tuple[Scale, ...] = ("likert", "yes_no", "percent", "label", "labels")

BUILT_IN = {
    criterion.key: criterion
    for criterion in [
        Criterion("success", "Task success", "Did the user get what they came for?", "yes_no"),
        Criterion(
            "overall",
            "Overall quality",
            "How good a partner was the assistant, all in all?",
            points=("Very poor", "Poor", "Fair", "Good", "Very good"),
        ),
        Criterion(
            "coherence",
            "Coherence",
            "Did the assistant's replies follow from what had been said?",
            points=("Never", "Seldom", "About half of them", "Mostly", "Always"),
        ),
        Criterion(
            "engagement",
            "Engagement",
            "Would you like to talk to this assistant again?",
            points=("Not at all", "Hardly", "Perhaps", "Yes", "Very much"),
        ),
    ]
}
DEFAULT_CRITERIA = ["success", "overall"]


class Design(Struct, frozen=True):
    dialogues: int = 10  # for each topic of a collection, or else for each system
    turns: int = 4  # Each is a message of the user's and the reply to it.
    raters: int = 1  # of each collected or stored dialogue
    one_turn_each: bool = False  # In a relay, nobody writes twice in one dialogue.
    side_by_side: bool = False
    least_wait: float = 1.0  # the seconds before a variant's reply is shown
    criteria: tuple[Criterion, ...] = ()

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            if not low <= getattr(self, name) <= high:
                raise InputError(f"'{name.replace('_', ' ')}' must be from {low} to {high:,}.")
        keys = [criterion.key for criterion in self.criteria]
        if "preference" in keys or any(one.scale not in WHOLE_SCALES for one in self.criteria):
            raise InputError(
                "A question about a whole dialogue takes a scale or labels. For a preference, show "
                "two variants side by side."
            )
        if len(set(keys)) < len(keys):
            raise InputError("Two questions have the same name. Give each a name of its own.")
