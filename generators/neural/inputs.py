"""An example as the sequences of tokens that an encoder reads (section 3.1)."""

from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from evalsite.corpus.graph import HEAD, conversation_graph
from evalsite.corpus.model import Example
from generators.neural.manifest import Manifest
from generators.neural.words import join, name_words, split, whole_value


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
    NAMED_BY_USER = 13  # a word of a name in the knowledge graph
    NAMED_BY_SYSTEM = 14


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
_SPEAKERS = {
    Role.USER: "user",
    Role.NAMED_BY_USER: "user",
    Role.SYSTEM: "system",
    Role.NAMED_BY_SYSTEM: "system",
}
QUOTED_WORDS = 4  # on each side of a copied word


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


def origin(tokens: Tokens, position: int) -> tuple[str, tuple[str, ...]]:
    """Where a token stands: in an utterance, an act or the conversational graph."""
    role, before, after = tokens[position].role, tokens[position::-1], tokens[position + 1 :]
    if role in _SPEAKERS:
        sides = (
            [token.text for token in takewhile(lambda t: t.role in _SPEAKERS, side[:QUOTED_WORDS])]
            for side in (before[1:], after)
        )
        left, right = sides
        return _SPEAKERS[role], (join(left[::-1]), tokens[position].text.strip(), join(right))
    own = [*takewhile(lambda token: token.role not in (Role.MARK, Role.INTENT), before)]
    slot = next((token.text for token in own if token.role in SLOTS), "")
    value = next((token for token in own if token.role in (*SLOTS, *VALUE_MARKS)), None)
    text = "".join(value.text) if value and value.role in VALUE_MARKS else ""
    if role in _GRAPH_ROLES:
        return "graph", (HEAD, slot, text)
    # The start of a very long list of acts is always kept, so the intent is there.
    return "act", (before[len(own)].text, slot, text)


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
