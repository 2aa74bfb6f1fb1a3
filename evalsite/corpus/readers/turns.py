"""A table with a row for each turn: its dialogue, its speaker and its text."""

import re
from collections.abc import Iterator
from shlex import quote

from evalsite.corpus import cells
from evalsite.corpus.columns import DATASET_FIELDS, TURN_FIELDS, candidates, key, spelling
from evalsite.corpus.lists import ROWS
from evalsite.corpus.model import Dialogue, Turn
from evalsite.corpus.readers.flat import splits_of
from evalsite.corpus.readers.flat_columns import INPUTS
from evalsite.corpus.readers.list_cells import optional_column
from evalsite.corpus.readers.listed_turns import table_of_turns
from evalsite.corpus.reading import counted, some
from evalsite.corpus.reasoning import answer_in, has_reasoning
from evalsite.corpus.source import Source
from evalsite.corpus.table import BETWEEN, Table

SYSTEM_SPEAKER = "system_speaker"  # The setting that says whose turns are the examples.
_NUMBER = re.compile(r"\d{1,15}(\.\d*)?([eE]\+?\d\d?)?")
QUESTIONED = [*TURN_FIELDS, SYSTEM_SPEAKER, ROWS, BETWEEN]


def recognises(source: Source) -> bool:
    if (table := table_of_turns(source)) is None:
        return False
    if "speaker" in source.columns:
        return bool(source.columns["speaker"])
    if (
        source.cache.get("has_speakers")
        and source.columns.get(ROWS)
        and not source.columns.get("reference")
    ):
        return True
    claims = candidates(table.names, DATASET_FIELDS)
    if any(source.columns.get(field, claims[field]) for field in ("context", "question")):
        # `message` is a usual name both for a turn's text and for the user's last turn.
        given = [key(table.names[at]) for at in (*claims["context"], *claims["question"])]
        if given != ["message"] or claims["reference"] or source.columns.get("reference"):
            return False
    has_dialogues = claims["dialogue_id"] and not any(claims[field] for field in INPUTS[2:])
    for position in candidates(table.names, TURN_FIELDS)["speaker"]:
        speakers = set(map(str, table.cells(position, 200)))
        if cells.are_both_speakers(speakers) or (has_dialogues and len(speakers) > 1):
            return True
    return bool(source.columns.get(SYSTEM_SPEAKER))


def read(source: Source) -> Iterator[tuple[int, Dialogue]]:
    table = table_of_turns(source)
    assert table is not None
    found = _locate(table)
    if table.is_empty(found["text"]):
        raise source.error(None, f"no turn has a text in '{table.header[found['text']]}'.")
    speakers, texts = _speakers(table, found["speaker"]), table.texts(found["text"])
    table.settle({position: field for field, position in found.items()})
    table.note_formatted([found["text"]])
    if reasoned := [r for r, t in enumerate(texts) if speakers[r] == "system" and has_reasoning(t)]:
        source.reading.notes.append(f"Reasoning is removed from {counted(len(reasoned), 'turn')}.")
        for row in reasoned:
            texts[row] = answer_in(texts[row])
    acts = optional_column(table, "acts", found.get("acts"), cells.to_acts)
    knowledge = optional_column(table, "knowledge", found.get("knowledge"), cells.to_knowledge)
    ids, domains = table.texts(found.get("id")), table.texts(found.get("domain"))
    if "turn" in found and "id" not in found:
        ids = _numbered_ids(table, found, speakers)
    dialogues = []
    for (split, name), rows in _rows_by_dialogue(table, found).items():
        turns, known = [], set[object]()
        for row in [row for row in rows if speakers[row] != "instructions"]:
            speaker: cells.Speaker = "system" if speakers[row] == "system" else "user"
            new = tuple(item for item in knowledge[row] if item not in known)
            known.update(new)
            own, is_blank = (ids[row], not texts[row]) if speaker == "system" else ("", False)
            turns.append(
                Turn(speaker, texts[row], acts[row], knowledge=new, id=own, no_reference=is_blank)
            )
        told = "\n".join(texts[row] for row in rows if speakers[row] == "instructions")
        dialogue = Dialogue(name, tuple(turns), split, domains[rows[0]], instructions=told)
        dialogues.append((table.numbers[rows[0]], dialogue))
    examples = counted(speakers.count("system"), "example")
    source.reading.notes.append(f"They make {counted(len(dialogues), 'dialogue')} and {examples}.")
    if blank := texts.count(""):
        source.reading.notes.append(f"There is no text in {counted(blank, 'turn')}.")
    return source.paced(dialogues)


def _numbered_ids(table: Table, found: dict[str, int], speakers: list[str]) -> list[str]:
    """Ratings name a turn by the table's own number, wherever that starts."""
    pairs = zip(table.texts(found["dialogue_id"]), table.texts(found["turn"]), strict=True)
    ids = [f"{dialogue}:{number.removesuffix('.0')}" for dialogue, number in pairs]
    splits = table.texts(found.get("split"))
    own = [(splits[row], name) for row, name in enumerate(ids) if speakers[row] == "system"]
    return ids if len(set(own)) == len(own) else [""] * len(ids)


def _locate(table: Table) -> dict[str, int]:
    said = table.source.columns
    chosen = {field: name for field, name in said.items() if field in TURN_FIELDS}
    if said.get("reference") and not said.get("text"):
        chosen["text"] = said["reference"]
    claims = candidates(table.names, TURN_FIELDS)
    if len(claims["id"]) == 1 and "id" not in chosen:
        ids = table.texts(claims["id"][0])
        if len(set(ids)) < len(ids):  # Such an id is no turn's own.
            chosen["id"] = ""
            if not claims["dialogue_id"]:
                chosen.setdefault("dialogue_id", table.header[claims["id"][0]])
    return table.locate(TURN_FIELDS, ["dialogue_id", "speaker", "text"], chosen)


def _speakers(table: Table, position: int) -> list[str]:
    """For each row: user, system, or instructions for a chat's `system` beside its assistant."""
    source, written = table.source, table.texts(position)
    if "" in written:
        raise source.error(table.numbers[written.index("")], "the speaker is empty. Fill it in.")
    names = {spelling(name): name for name in dict.fromkeys(written)}
    said = source.columns.get(SYSTEM_SPEAKER, "").replace("|", ",")
    systems = {spelling(name) for name in said.split(",")} - {""}
    if said in table.header and systems.isdisjoint(names):
        source.reading.notes.append(f"The system's turns are those of the speaker in '{said}'.")
        table.found[SYSTEM_SPEAKER] = said
        pairs = zip(written, table.texts(table.header.index(said)), strict=True)
        return ["system" if own == system else "user" for own, system in pairs]
    if not systems and all(map(cells.is_speaker, names)):
        systems = {name for name in names if cells.to_speaker(name) == "system"}
        systems = systems - {"system"} or systems
    if not systems or not systems <= names.keys():
        usual = [one for one in names if cells.is_speaker(one) and cells.to_speaker(one) != "user"]
        likely = names[(usual or [*names][:2])[-1]]
        raise table.ask(
            f"the speakers are {some(list(names.values()), 8)}. Say whose turns are the system's.",
            advice=f"Add --column {SYSTEM_SPEAKER}={quote(likely)}, or "
            "whichever it is. Put commas between several, or name a column that has it.",
        )
    table.found[SYSTEM_SPEAKER] = ",".join(names[name] for name in names if name in systems)
    source.reading.notes.append(f"The system's turns are those of {some(sorted(systems))}.")
    roles = {"system": "instructions"} | dict.fromkeys(systems, "system")
    roles = {name: roles.get(spelling(name), "user") for name in set(written)}
    return [roles[name] for name in written]


def _rows_by_dialogue(table: Table, found: dict[str, int]) -> dict[tuple[str, str], list[int]]:
    """The rows of each split and dialogue, in the order of their turns."""
    source, rows = table.source, dict[tuple[str, str], list[int]]()
    splits, names = splits_of(table, found.get("split")), table.texts(found["dialogue_id"])
    for row, identity in enumerate(zip(splits, names, strict=True)):
        rows.setdefault(identity, []).append(row)
    if "turn" not in found:
        return rows
    written = table.texts(found["turn"])
    for row, number in enumerate(written):
        if not _NUMBER.fullmatch(number):
            problem = f"'{number[:40]}' in '{table.header[found['turn']]}' is no turn's number."
            advice = "To go by the order of the rows, add --column turn=."
            raise source.ask(str(source.error(table.numbers[row], problem)), advice, whole=True)
    numbers, speakers = list(map(float, written)), table.texts(found["speaker"])
    for (_, name), own in rows.items():
        own.sort(key=numbers.__getitem__)
        # A user's turn and its reply may share a number, but one speaker's two turns may not.
        if len({(numbers[row], speakers[row]) for row in own}) < len(own):
            raise table.ask(
                f"in the dialogue '{name[:80]}', two turns of one speaker have the same number. "
                "Remove any repeated rows, and give each dialogue an id of its own.",
                advice="To go by the order of the rows all the same, add --column turn=.",
            )
    return rows
