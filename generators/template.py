"""A baseline that says exactly what the acts hold, in English, and learns nothing."""

import re
from collections.abc import Sequence
from itertools import groupby

from evalsite.corpus.model import Act, Example, Response
from generators.base import Generator
from generators.values import is_indifferent, is_spoken, truth

# By intent, in lower case and without underscores or hyphens.
_STOCK_SENTENCES = {
    intent: sentence
    for intents, sentence in {
        "greet greeting hello": "Hello, how can I help you?",
        "bye goodbye closing": "Goodbye, and have a good day.",
        "thank thanks thankyou welcome": "You are welcome.",
        "reqmore": "Can I help you with anything else?",
        "notifysuccess book offerbooked": "That is done.",
        "notifyfailure nobook": "Sorry, I could not do that.",
        "nooffer": "Sorry, I found nothing like that.",
        "deny negate": "No.",
        "affirm confirmanswer": "Yes.",
        "offerbook": "Shall I book it?",
        "notsure": "I am not sure.",
    }.items()
    for intent in intents.split()
}
_CONFIRMING = {"confirm", "confirmquestion"}
_CHOOSING = {"select", "multiplechoice"}


class Template(Generator):
    description = "Spells out the dialogue acts in fixed English sentences."

    @classmethod
    def obstacle(cls, *, has_acts: bool, has_context: bool, has_training: bool) -> str:
        return "" if has_acts else "It spells out dialogue acts, and this dataset has none."

    def respond(self, examples: Sequence[Example]) -> list[Response]:
        return [Response(spell_out(example.acts)) for example in examples]


def spell_out(acts: Sequence[Act]) -> str:
    runs = groupby(acts, key=lambda act: _words(act.intent).replace(" ", ""))
    return " ".join(sentence for intent, run in runs for sentence in _sentences(intent, list(run)))


def _sentences(intent: str, acts: list[Act]) -> list[str]:
    valued = [act for act in acts if act.values]
    bare = [_words(act.slot) for act in acts if act.slot and not act.values]
    if intent == "offerintent" and valued:
        tasks = [_words(value) for act in valued for value in act.values]
        return [f"Would you like to {_listed(tasks, 'or')}?"]
    if intent == "informcount" and valued:
        return [f"I found {_listed(act.values)} for you." for act in valued]
    if intent == "request" or intent in _CHOOSING:
        asked = [f"What {_listed(bare)} would you like?"] if bare else []
        asked += [f"For the {_name(act)}, is it {_listed(act.values, 'or')}?" for act in valued]
        return asked or ["What would you like?"]

    sentences = [_STOCK_SENTENCES[intent]] if intent in _STOCK_SENTENCES else []
    if valued:
        facts = _listed([_clause(act) for act in valued])
        confirming = intent in _CONFIRMING
        sentences.append(f"Please confirm that {facts}." if confirming else f"T{facts[1:]}.")
    if bare and intent not in _STOCK_SENTENCES:
        sentences.append(f"This is about the {_listed(bare)}.")
    return sentences or [f"{_words(acts[0].intent).capitalize()}."]


def _clause(act: Act) -> str:
    """A statement that begins with "the" or "there"."""
    name, value = _name(act), act.values[0]
    if len(act.values) > 1 or is_spoken(act.slot, value):
        return f"the {name} is {_listed(act.values, 'or')}"
    if is_indifferent(value):
        return f"the {name} does not matter"
    if (holds := truth(value)) is not None:
        return f"the answer for {name} is {'yes' if holds else 'no'}"
    return f"the {name} is {_words(value) or 'not known'}"


def _name(act: Act) -> str:
    return _words(act.slot) or "answer"


def _words(identifier: str) -> str:
    """`ReserveRestaurant` and `party_size` as words."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]", " ", identifier).lower().split())


def _listed(items: Sequence[str], conjunction: str = "and") -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} {conjunction} {items[-1]}"
