"""An example as the sequences of tokens that an encoder reads (section 3.1)."""

from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from evalsite.corpus.graph import conversation_graph
from evalsite.corpus.model import Example
from generators.neural.manifest import Manifest
from generators.neural.words import name_words, split, whole_value


class Role(IntEnum):
    """What a token is. Checkpoints hold an embedding for each, so only ever add at the end."""

    MARK = 0
    USER = 1
    SYSTEM = 2
    INTENT = 3
    SLOT = 4
    SLOT_WORD = 5
    VALUE_MARK = 6
    VALUE_WORD = 7
    RELATION = 8
    RELATION_WORD = 9
    ENTITY_MARK = 10
    ENTITY_WORD = 11
    NOISED = 12


class Token(NamedTuple):
    role: Role
    text: str  # at a value's mark, the whole value


Tokens = tuple[Token, ...]

OPENER = Token(Role.MARK, "[CLS]")
SEPARATOR = Token(Role.MARK, "[SEP]")
VALUE_MARKS = (Role.VALUE_MARK, Role.ENTITY_MARK)
SLOTS = (Role.SLOT, Role.RELATION)
SPECIAL = (Role.MARK, Role.INTENT, *SLOTS, *VALUE_MARKS)
_ACT_ROLES = (Role.SLOT, Role.SLOT_WORD, Role.VALUE_MARK, Role.VALUE_WORD)
_GRAPH_ROLES = (Role.RELATION, Role.RELATION_WORD, Role.ENTITY_MARK, Role.ENTITY_WORD)


@lru_cache(maxsize=1024)  # a turn is in the history of every later turn
def utterance_tokens(speaker: str, text: str) -> Tokens:
    role = Role.USER if speaker == "user" else Role.SYSTEM
    return tuple(Token(role, word) for word in split(text))


def act_tokens(example: Example, manifest: Manifest) -> Tokens:
    tokens: list[Token] = []
    for act in example.acts:
        tokens.append(Token(Role.INTENT, act.intent))
        tokens += _slot_tokens(act.slot, act.values, _ACT_ROLES, manifest.slot_words)
    return tuple(tokens)


def graph_tokens(example: Example, manifest: Manifest) -> Tokens:
    """Every triple's head is the user, so only relations and tails are spelled out."""
    triples = conversation_graph(example) if manifest.graph else ()
    return tuple(
        token
        for _, relation, tail in triples
        for token in _slot_tokens(relation, (tail,), _GRAPH_ROLES, manifest.slot_words)
    )


def show(tokens: Iterable[Token]) -> str:
    def spell(role: Role, text: str) -> str:
        if role in VALUE_MARKS:
            return "="
        return f"<{text}>" if role == Role.INTENT or role in SLOTS else text.strip()

    return " ".join(spell(*token) for token in tokens)


@lru_cache(maxsize=4096)
def _slot_tokens(
    slot: str, values: tuple[str, ...], roles: tuple[Role, Role, Role, Role], slot_words: bool
) -> Tokens:
    slot_role, slot_word, value_mark, value_word = roles
    tokens = [Token(slot_role, slot)] if slot else []
    if slot_words:
        tokens += (Token(slot_word, word) for word in name_words(slot))
    for value in filter(None, map(whole_value, values)):
        tokens.append(Token(value_mark, value))
        # SGD's `intent` slot holds names such as ReserveRestaurant, which nobody says aloud.
        words = name_words(value) if slot == "intent" and value.isalpha() else split(value)
        tokens += (Token(value_word, word) for word in words)
    return tuple(tokens)
