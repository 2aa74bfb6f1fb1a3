"""Chat logs: `messages` as the chat APIs have them, ShareGPT's `conversations`, and their like."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import msgspec
from msgspec.structs import replace

from evalsite.corpus.cells import (
    is_speaker,
    lack_a_system,
    listed,
    to_knowledge,
    to_object,
    to_speaker,
    to_text,
)
from evalsite.corpus.columns import CHAT_KEYS, DATASET_FIELDS, candidates, names_ids
from evalsite.corpus.knowledge import Facts
from evalsite.corpus.messages import is_call, message_role, message_text, split_message
from evalsite.corpus.model import Dialogue, Triple, Turn
from evalsite.corpus.readers.continued_logs import REPLIES, Logs, with_conversations
from evalsite.corpus.readers.list_cells import LISTS, cells_with_lists
from evalsite.corpus.reading import counted, some
from evalsite.corpus.reasoning import answer_in, has_reasoning
from evalsite.corpus.source import JSON_ERRORS, Source
from evalsite.corpus.splits import split_name
from evalsite.corpus.table import as_text
from evalsite.corpus.tables import read_table
from evalsite.errors import InputError

FORMAT = "chat logs"
_FIELDS = ["id", "dialogue_id", "split", "domain", "knowledge"]
QUESTIONED = [*_FIELDS, REPLIES, LISTS]

_IDS = ("id", "dialogue_id", "conversation_id")
_USED = {*CHAT_KEYS, "system", "systeminstruction", "system_prompt", "chosen", "knowledge"}
_USED |= {*_IDS, *_FIELDS}
_TOOLS = ("tool", "function", "observation", "function_response", "ipython")
_CALLS = ("function_call", "tool_call")


def recognises(source: Source) -> bool:
    record = to_object(_first(source), "a line")
    messages = _messages(record)
    if messages is None or not all(isinstance(message, dict) for message in messages):
        return False
    roles = list(map(message_role, messages))
    if lack_a_system(roles) or (roles and not any(roles)):
        return False
    # Beside a reference, the messages are the context of a flat row.
    names = [name for name, value in record.items() if name != "label" or isinstance(value, str)]
    return not (source.columns.get("reference") or candidates(names, DATASET_FIELDS)["reference"])


def _first(source: Source) -> dict[str, Any]:
    if source.is_json:
        return source.first_record
    table = read_table(source)
    if table is None or not len(table):
        return {}
    return {name: table.cells(position, 1)[0] for position, name in enumerate(table.header)}


def _records(source: Source) -> Iterator[tuple[int, Any]]:
    if source.is_json:
        return source.records()
    table = read_table(source)
    assert table is not None
    knowledge = table.position(source.columns.get("knowledge") or "knowledge")
    columns = (
        cells_with_lists(table, at) if at == knowledge else table.cells(at)
        for at in range(len(table.header))
    )
    rows = zip(*columns, strict=True)
    records = ({k: cell for k, cell in zip(table.header, row, strict=True) if cell} for row in rows)
    return zip(table.numbers, records, strict=True)


def _messages(record: dict[str, Any]) -> list[Any] | None:
    found = (listed(record[name]) for name in CHAT_KEYS if name in record)
    return next((messages for messages in found if isinstance(messages, list)), None)


def read(source: Source) -> Iterator[tuple[int, Dialogue]]:
    # These come first, since reading the table brings the answer for a file with the same keys.
    _ask_if_ids(source)
    if source.choices.get("preview") and (table := read_table(source)):
        table.found |= _usual_keys(source)
        source.ask_if_preview_wanted()
    if (replies := source.columns.get(REPLIES, "").lower()) not in ("", "all", "last"):
        raise source.ask(f"'{REPLIES}' must be all or last.")
    if replies == "last":
        source.reading.notes.append("Only each log's last reply is an example.")
    lacking_reference = 0
    for number, log in with_conversations(source, _logs(source)):
        dialogue = _with_last_reply(log) if replies == "last" else log
        lacking_reference += sum(turn.no_reference for turn in dialogue.turns)
        yield number, dialogue
    if lacking_reference:
        examples = counted(lacking_reference, "example")
        source.reading.notes.append(f"There is no reference for {examples}.")


def _logs(source: Source) -> Logs:
    reasoned: list[str] = []
    keys: set[str] = set()
    chosen = {field: name for field in _FIELDS if (name := source.columns.get(field))}
    roles = _usual_keys(source) | chosen
    # Beside another id, the conversation's key says which logs belong together.
    is_denied = source.has_chosen("dialogue_id") and "dialogue_id" not in chosen
    if is_denied or roles.get("dialogue_id") == roles.get("id"):
        roles.pop("dialogue_id", None)
    source.reading.roles = {name: "turns" for name in CHAT_KEYS if name in _first(source)}
    source.reading.roles |= {name: field for field, name in roles.items()}
    whole = roles.get("dialogue_id", "").strip().lower()
    chosen = {field: name.strip().lower() for field, name in chosen.items()}
    renamed = {field: name for field, name in chosen.items() if field != "dialogue_id"}
    for number, value in _records(source):
        try:
            keys.update(record := to_object(value, "a line"))
            if "id" in chosen and chosen["id"] not in record:
                raise InputError(f"the key '{chosen['id']}' is missing.")
            named = {field: record[name] for field, name in renamed.items() if name in record}
            log = _dialogue(record | named, source, reasoned)
            if whole:
                log = replace(log, part_of=as_text(record.get(whole)).strip())
        except InputError as error:
            raise source.error(number, str(error)) from None
        yield number, log
    if lacking := set(chosen.values()) - keys:
        raise source.error(None, f"no record has the key '{min(lacking)}'.")
    source.reading.columns_left_out = sorted(keys - _USED - {*chosen.values(), whole})
    if reasoned:
        source.reading.notes.append(f"Reasoning is removed from {counted(len(reasoned), 'turn')}.")


def _usual_keys(source: Source) -> dict[str, str]:
    """The key from which each field is read, unless the user names another."""
    keys = {name.strip().lower(): name for name in _first(source)}
    ids = [keys[name] for name in _IDS if name in keys]
    usual = {field: keys[field] for field in _FIELDS if field in keys}
    names = list(keys.values())
    if wholes := candidates(names, DATASET_FIELDS)["dialogue_id"]:
        usual["dialogue_id"] = names[wholes[0]]
    return usual | ({"id": ids[0]} if ids else {})


def _with_last_reply(dialogue: Dialogue) -> Dialogue:
    """The log's one example has the log's own id. Where the user has the last word, it is the
    answer to that, and has no reference."""
    turns = [replace(turn, history_only=turn.speaker == "system") for turn in dialogue.turns]
    last = (
        turns.pop() if turns and turns[-1].history_only else Turn("system", "", no_reference=True)
    )
    return replace(dialogue, turns=(*turns, replace(last, id=dialogue.id, history_only=False)))


def _ask_if_ids(source: Source) -> None:
    """Outputs may name their examples by such a key, and on the site it can't be chosen later."""
    if not source.choices.get("confirm"):
        return
    record = _first(source)
    named = [name for name in record if names_ids(name)]
    if named and record.keys().isdisjoint(_IDS) and (table := read_table(source)):
        raise table.ask(f"{some(named)} may name the dialogues.", "id", suggests={"id": named[0]})


def _dialogue(record: dict[str, Any], source: Source, reasoned: list[str]) -> Dialogue:
    """Adds the role of each turn that loses its reasoning to `reasoned`."""
    if (messages := _messages(record)) is None:
        raise InputError("the list of 'messages' is missing.")
    if isinstance(record.get("chosen"), dict):  # Preference data keeps the last reply apart.
        messages = [*messages, record["chosen"]]
    told = record.get("system", record.get("systeminstruction", record.get("system_prompt", "")))
    instructions = [message_text(told if isinstance(told, dict) else {"content": told})]
    turns: list[Turn] = []
    facts = Facts()
    arrived: tuple[Triple, ...] = ()
    messages = [to_object(value, "a message") for value in messages]
    roles = list(map(message_role, messages))
    # Where it answers the user and nobody else does, `system` is a speaker and gives no orders.
    replies = {role for role in roles if is_speaker(role) and to_speaker(role) == "system"}
    told_by = (
        ["developer"] if replies == {"system"} and _answers(roles) else ["system", "developer"]
    )
    for message, role in zip(messages, roles, strict=True):
        if not role:
            raise InputError("a message's 'role' is missing.")
        if role in _CALLS:
            continue
        tool = to_text(message.get("name", "tool"), "'name'")
        if role in _TOOLS and isinstance(message.get("content"), dict):
            text, results = "", [message["content"]]
        else:
            text, results = split_message(message)
        for result in results or ([text] if role in _TOOLS else []):
            arrived += facts.new(_results(result), tool)
        if role in told_by:
            instructions.append(text)
        elif role not in _TOOLS:
            speaker = to_speaker(role)
            if speaker == "system" and has_reasoning(text):
                reasoned.append(role)
                text = answer_in(text)
            if text or not (results or is_call(message)):
                # Fine-tuning files give weight 0 to a reply that is not to be learnt.
                unscored = message.get("weight") in (0, "0.0")
                is_blank = speaker == "system" and not text.strip() and not unscored
                turn = Turn(speaker, text, knowledge=arrived, history_only=unscored)
                turns.append(replace(turn, text="", no_reference=True) if is_blank else turn)
                arrived = ()
    if turns and all(turn.speaker == "user" for turn in turns):
        turns.append(Turn("system", "", knowledge=arrived, no_reference=True))  # a bare prompt
    position = next(source.numbers)
    name = next((record[one] for one in _IDS if one in record), position)
    return Dialogue(
        to_text(name, "'id'"),
        tuple(turns),
        split_name(to_text(record.get("split", ""), "'split'")) or source.split,
        to_text(record.get("domain", ""), "'domain'"),
        to_knowledge(record.get("knowledge")),
        instructions="\n".join(filter(None, instructions)),
    )


def _answers(roles: list[str]) -> bool:
    return any(role != "system" and later == "system" for role, later in pairwise(roles))


def _results(result: Any) -> list[dict[str, Any]]:
    text = result if isinstance(result, str) else msgspec.json.encode(result).decode()
    try:
        found = msgspec.json.decode(text, type=dict[str, Any] | list[dict[str, Any]])
    except JSON_ERRORS:
        return [{"text": text}]
    return found if isinstance(found, list) else [found]
