"""Chat logs: JSON Lines of `messages`, each with a `role` and `content`."""

from collections.abc import Iterator
from typing import Any

import msgspec

from evalsite.corpus.cells import to_object, to_speaker, to_text, to_triples
from evalsite.corpus.columns import DATASET_FIELDS, candidates
from evalsite.corpus.knowledge import Facts
from evalsite.corpus.model import Dialogue, Triple, Turn
from evalsite.corpus.source import JSON_ERRORS, Source
from evalsite.corpus.splits import split_name
from evalsite.errors import InputError


def recognises(source: Source) -> bool:
    record = to_object(source.first_record, "a line")
    # Beside a reference, `messages` is the context of a flat row.
    has_reference = candidates(list(record), DATASET_FIELDS, source.columns)["reference"]
    return isinstance(record.get("messages"), list) and not has_reference


def read(source: Source) -> Iterator[tuple[int, Dialogue]]:
    for number, value in source.records():
        try:
            yield number, _dialogue(to_object(value, "a line"), source)
        except InputError as error:
            raise source.error(number, str(error)) from None


def _dialogue(record: dict[str, Any], source: Source) -> Dialogue:
    if not isinstance(record.get("messages"), list):
        raise InputError("the list of 'messages' is missing.")
    turns, instructions = [], []
    facts = Facts()
    results: tuple[Triple, ...] = ()
    for value in record["messages"]:
        message = to_object(value, "a message")
        role = to_text(message.get("role"), "a message's 'role'").strip().lower()
        if not message.get("content") and (message.get("tool_calls") or "function_call" in message):
            continue  # a call says nothing to the user; its result follows
        text = message_text(message)
        if role in ("system", "developer"):
            instructions.append(text)
        elif role in ("tool", "function"):
            results += facts.new(_results(text), to_text(message.get("name", "tool"), "'name'"))
        else:
            # Fine-tuning files give weight 0 to a reply that is not to be learnt.
            unscored = message.get("weight") == 0
            turns.append(Turn(to_speaker(role), text, knowledge=results, history_only=unscored))
            results = ()
    position = next(source.numbers)
    name = record.get("id", record.get("dialogue_id", record.get("conversation_id", position)))
    return Dialogue(
        to_text(name, "'id'"),
        tuple(turns),
        split_name(to_text(record.get("split", ""), "'split'")) or source.split,
        to_text(record.get("domain", ""), "'domain'"),
        to_triples(record.get("knowledge")),
        instructions="\n".join(instructions),
    )


def message_text(message: dict[str, Any]) -> str:
    content = message.get("content")
    if not isinstance(content, list):
        return to_text(content, "a message's 'content'")
    parts = [part.get("text") if isinstance(part, dict) else part for part in content]
    if not all(isinstance(part, str) for part in parts):
        raise InputError("a message holds something other than text, such as an image.")
    return "\n".join(map(str, parts))


def _results(text: str) -> list[dict[str, Any]]:
    try:
        found = msgspec.json.decode(text, type=dict[str, Any] | list[dict[str, Any]])
    except JSON_ERRORS:
        return [{"text": text}]
    return found if isinstance(found, list) else [found]
