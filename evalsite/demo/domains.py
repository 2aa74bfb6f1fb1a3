"""What the synthetic dialogues talk about. Every name is made up."""

from dataclasses import dataclass
from itertools import product


@dataclass(frozen=True)
class Slot:
    values: list[str]
    phrase: str  # how a sentence mentions a value
    questions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Domain:
    name: str
    openings: tuple[str, ...]
    wishes: dict[str, Slot]  # what the user decides
    provider_slot: str
    providers: list[str]
    offers: tuple[str, ...]
    facts: dict[str, Slot]  # what the knowledge says of each provider


def names(firsts: str, seconds: str) -> list[str]:
    return [f"{a} {b}" for a, b in product(firsts.split(), seconds.split())]


TIMES = [f"{hour}:{minute} pm" for hour in range(1, 11) for minute in ("00", "15", "30", "45")]
STREETS = names("Mill Quay Orchard Lantern Heron Foundry Willow Chapel", "Lane Road Street Square")
ADDRESS = Slot(
    [f"{number} {street}" for number in range(11, 60) for street in STREETS],
    "is at {}",
    ("Where is it?", "What's the address?", "How do I find it?"),
)
PHONE = Slot(
    [f"555-01{number:02}" for number in range(100)],
    "can be reached on {}",
    ("What's their phone number?", "Can I call them?"),
)
PEOPLE = Slot(
    [str(number) for number in range(2, 9)],
    "for {} people",
    ("For how many people?", "How many of you will there be?", "How large is your party?"),
)
DAY = Slot(
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"],
    "on {}",
    ("Which day would you like?", "What day suits you?", "And for which day?"),
)

DOMAINS = [
    Domain(
        "movies",
        ("I'd like cinema tickets", "Can you book the cinema", "We need seats"),
        {
            "movie": Slot(
                names("Paper Silent Copper Winter Hollow Distant", "Comet Harbour Orbit Meadow"),
                "for {}",
                ("Which film would you like to see?", "What do you want to watch?"),
            ),
            "day": DAY,
            "people": PEOPLE,
        },
        "cinema",
        names(
            "Aurora Marquee Gaslight Riverside Beacon Atlas Juniper", "Cinema Picturehouse Screens"
        ),
        ("{} has a showing at {}.", "It's on at {} at {}.", "You could see it at {}, starting {}."),
        {
            "address": ADDRESS,
            "price": Slot(
                [f"${dollars}" for dollars in range(9, 19)],
                "charges {} a ticket",
                ("How much is a ticket?", "What does it cost?"),
            ),
        },
    ),
    Domain(
        "restaurants",
        ("I need a table", "Please find us a restaurant", "We'd like to eat out"),
        {
            "food": Slot(
                ["Thai", "Greek", "Peruvian", "Korean", "Lebanese", "Polish", "Ethiopian"],
                "for {} food",
                ("What kind of food would you like?", "Is there a cuisine that you prefer?"),
            ),
            "day": DAY,
            "people": PEOPLE,
        },
        "restaurant",
        names("Saffron Blue Crooked Golden Little Salted Green", "Spoon Kettle Pantry Oven"),
        ("{} has a table at {}.", "I can get you into {} at {}.", "{} can seat you at {}."),
        {"address": ADDRESS, "phone": PHONE},
    ),
    Domain(
        "taxis",
        ("I need a taxi", "Can you get me a cab", "Please book a ride"),
        {
            "destination": Slot(
                STREETS, "to {}", ("Where are you going?", "Where should the driver take you?")
            ),
            "day": DAY,
            "people": PEOPLE,
        },
        "company",
        names("Swift Amber Northside Kestrel Cobalt Meridian", "Cabs Cars Rides"),
        ("{} can pick you up at {}.", "{} has a car free at {}.", "There's a ride with {} at {}."),
        {
            "phone": PHONE,
            "fare": Slot(
                [f"${dollars}" for dollars in range(14, 48)],
                "asks {} for the trip",
                ("What's the fare?", "How much will it be?"),
            ),
        },
    ),
]
