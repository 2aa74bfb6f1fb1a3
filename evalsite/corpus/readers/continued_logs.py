"""Fine-tuning files often have a log or a row for each reply, with all the turns before it.

One conversation is then in several of them, and those are not independent.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, islice

from msgspec.structs import replace

from evalsite.corpus.model import Dialogue
from evalsite.corpus.reading import counted
from evalsite.corpus.source import Source
from evalsite.corpus.tables import read_table

REPLIES = "replies"  # The setting that makes only each log's last reply an example.
_SAMPLE = 2000
_FEWEST, _SMALLEST_SHARE = 3, 0.02  # A few logs may end after a greeting with which others start.

Logs = Iterator[tuple[int, Dialogue]]


def with_conversations(source: Source, logs: Logs, noun: str = "log") -> Logs:
    """Only a file whose first logs continue each other is held in memory."""
    first = list(islice(logs, _SAMPLE))
    wholes = _wholes([log for _, log in first])
    if len(wholes) - len(set(wholes)) < max(_FEWEST, _SMALLEST_SHARE * len(first)):
        return chain(first, logs)
    numbers, every = zip(*first, *logs, strict=True)
    wholes = _wholes(every)
    found = f"{len(every):,} {noun}s are the starts of {counted(len(set(wholes)), 'conversation')}"
    if not source.columns.get(REPLIES) and any(len(log.examples()) > 1 for log in every):
        if (table := read_table(source)) is not None:
            table.found |= {**source.columns, REPLIES: "last"}  # The form keeps earlier answers.
        raise source.ask(
            f"its {found}, so the earlier replies would be scored several times.",
            f"Add --column {REPLIES}=last to make one example of each log, or {REPLIES}=all.",
        )
    if len({(log.split, log.id) for log in every}) < len(every):  # The id is the conversation's.
        every = tuple(replace(log, id=str(n), part_of=log.id) for n, log in enumerate(every, 1))
    if source.has_chosen("dialogue_id") or all(log.part_of for log in every):
        return zip(numbers, every, strict=True)
    source.reading.notes.append(f"The {found}, which tests take as their units.")
    return (
        (number, replace(log, part_of=log.part_of or f"conversation {whole + 1}"))
        for number, log, whole in zip(numbers, every, wholes, strict=True)
    )


def _wholes(logs: Sequence[Dialogue]) -> list[int]:
    """For each log, the place of the longest that starts with all of it."""
    longest: dict[int, int] = {}
    wholes = list(range(len(logs)))
    said = [[turn.text for turn in log.turns if not turn.no_reference] for log in logs]
    for place in sorted(wholes, key=lambda at: -len(said[at])):
        *starts, whole = accumulate(
            said[place], lambda start, text: hash((start, text)), initial=hash(logs[place].split)
        )
        wholes[place] = longest.get(whole, place)
        for start in starts[1:]:
            longest.setdefault(start, wholes[place])
    return wholes
