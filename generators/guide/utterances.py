"""Acts for a user's turn that has none, from a few English phrases, so that one can just chat."""

import re

from evalsite.corpus.entities import normalise
from evalsite.corpus.model import Act
from generators.guide.town import Town

_CLAUSE = re.compile(r"(?<=[?!;])|(?<=\w{3}\.)\s|\bbut\b|(?:[,.]|\band)\s+(?=(?i:i|where|how)\b)")
# The first that matches decides. They are matched against normalised text: "don t know".
_PHRASES = [
    (re.compile(r"\bnever heard\b"), "deny", "name"),
    (
        re.compile(r"\b(?:(?:don t|dont|not) know|no idea|not sure|never been)\b"),
        "deny",
        "location",
    ),
    (
        re.compile(r"\bi (?:do )?know\b|\bi (?:am|m) at\b|\b(?:came|come) from\b"),
        "inform",
        "location",
    ),
    (re.compile(r"\b(?:where|way to|get to|find|looking for|directions)\b"), "request", "location"),
]


def acts_in(text: str, town: Town) -> list[Act]:
    acts = []
    for clause in _CLAUSE.split(text):
        words = normalise(clause)
        found = (act for phrase, *act in _PHRASES if phrase.search(words))
        intent, slot = next(found, ("inform", "name"))
        places = places_in(clause, town)
        # In "the way to X from Y", only the first is asked for.
        meant = places[:1] if intent == "request" else places
        acts += [Act("inform", "name", (place,)) for place in places[len(meant) :]]
        acts += [Act(intent, slot, (place,)) for place in meant]
        # "I don't know where that is" is about the last landmark.
        if not places and (intent == "deny" or re.search(r"\bwhere (?:is|s) that\b", words)):
            acts.append(Act("deny", slot))
        elif not places and intent == "request":
            acts.append(Act(intent, slot, (clause.strip(),)))
    return acts


def places_in(text: str, town: Town) -> list[str]:
    """In the order written."""
    words = f" {normalise(text)} "
    return sorted(town.lexicon.find(text), key=lambda place: (words.find(f" {place} "), place))
