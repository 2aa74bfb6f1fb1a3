"""Invented clubs, whose names are too many to learn by heart."""

import random

from evalsite.corpus.model import Dataset, Dialogue, Turn
from generators.base import Setup
from generators.neural.generator import Trained
from generators.settings import Decoding, Settings


def name(rng):
    syllables = [c + v for c in "bdfklmnprtvz" for v in "aeiou"]
    return " ".join("".join(rng.choices(syllables, k=3)) for _ in range(2)).title()


def facts(club, coach, ground):
    return ((club, "coach", coach), (club, "ground", ground))


def others(rng, count):
    return tuple(fact for _ in range(count) for fact in facts(name(rng), name(rng), name(rng)))


def dialogue(number, split, club, coach, ground, distractors=()):
    turns = (
        Turn("user", f"Who coaches {club}?"),
        Turn("system", f"It is {coach}."),
        Turn("user", "And where is their ground?"),
        Turn("system", f"They play at {ground}, of course."),
    )
    knowledge = [*facts(club, coach, ground), *distractors]
    random.Random(number).shuffle(knowledge)
    return Dialogue(f"d{number}", turns, split, knowledge=tuple(knowledge))


def league(count, dev=4, rivals=3):
    """With no dev dialogues of its own, dev repeats train, so that overfitting is chosen."""
    rng = random.Random(0)
    rows = [(name(rng), name(rng), name(rng), others(rng, rivals)) for _ in range(count + dev)]
    splits = {"train": rows[:count], "dev": rows[count:] or rows}
    return Dataset(dialogue(i, s, *row) for s in splits for i, row in enumerate(splits[s]))


def generator(folder, **decoding):
    return Trained(Setup(Settings(Decoding(**decoding)), folder, traces=True))


def texts(folder, examples, **decoding):
    return [response.text for response in generator(folder, **decoding).respond(examples)]
