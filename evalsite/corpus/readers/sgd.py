"""The Schema-Guided Dialogue corpus, whose layout MultiWOZ 2.2 shares."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from evalsite.corpus.knowledge import Facts
from evalsite.corpus.model import Act, Dialogue, Triple, Turn
from evalsite.corpus.source import Source


class _Action(Struct, gc=False):
    act: str
    slot: str = ""
    values: tuple[str, ...] = ()


class _Frame(Struct, gc=False):
    service: str
    actions: tuple[_Action, ...] = ()
    service_results: tuple[dict[str, Any], ...] = ()


class _Turn(Struct, gc=False):
    speaker: Literal["USER", "SYSTEM"]
    utterance: str
    frames: tuple[_Frame, ...]


class _Dialogue(Struct, gc=False):
    dialogue_id: str
    services: tuple[str, ...]
    turns: tuple[_Turn, ...]


def recognises(source: Source) -> bool:
    return {"dialogue_id", "services", "turns"} <= source.first_record.keys()


def read(source: Source) -> Iterator[tuple[int, Dialogue]]:
    for number, dialogue in source.records(_Dialogue):
        facts = Facts()
        turns = tuple(_turn(turn, facts) for turn in dialogue.turns)
        domain = "+".join(sorted(set(map(_domain, dialogue.services))))
        yield number, Dialogue(dialogue.dialogue_id, turns, source.split, domain)


def _domain(service: str) -> str:
    """`Movies_1` and `Movies_3` are two providers in one domain."""
    return re.sub(r"_\d+$", "", service).lower()


def _turn(turn: _Turn, facts: Facts) -> Turn:
    acts: list[Act] = []
    knowledge: list[Triple] = []
    for frame in turn.frames:
        acts += [Act(action.act.lower(), action.slot, action.values) for action in frame.actions]
        if frame.service_results:
            knowledge += facts.new(frame.service_results, _domain(frame.service))
    speaker: Literal["user", "system"] = "user" if turn.speaker == "USER" else "system"
    return Turn(speaker, turn.utterance, tuple(acts), knowledge=tuple(knowledge))
