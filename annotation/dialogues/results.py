"""What a study of dialogues has gathered: its table of judgements, verdicts and boards."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from msgspec.structs import replace

from annotation.base_models import pseudonym
from annotation.batches import decode_rows
from annotation.dialogues.answers import COHERENT, PREFERENCE, SIDE_BY_SIDE, criteria_of
from annotation.dialogues.assignment import usable_items
from annotation.dialogues.design import Kind
from annotation.dialogues.models import DialogueStudy, Item, Task
from evalsite.corpus.reading import counted
from evalsite.judgements.columns import rating_columns
from evalsite.judgements.question import Question
from evalsite.judgements.table import Judgement, Judgements, Status
from evalsite.projects.models import Split
from evalsite.report.board import PAGE_DRAWS, build_leaderboard
from evalsite.report.model import Leaderboard
from evalsite.stats.column import Column
from evalsite.web.cache import PAIR_BYTES, remembered

COLLECTED = "collected"  # in place of a system, for the dialogues that people wrote


class Table(NamedTuple):
    judgements: Judgements
    questions: list[Question]


def tables(study: DialogueStudy) -> tuple[Table, Table]:
    """Its ratings, and its preferences. The unit is a whole dialogue."""
    names, overlap = study.system_names() or [COLLECTED], study.design.raters
    tasks = Task.objects.filter(item__study=study).exclude(rows="").order_by("active_at", "pk")
    ratings, preferences, raters = [], [], Counter[int]()
    for stored, is_excluded in tasks.values_list("rows", "person__excluded"):
        rows = decode_rows(stored)
        raters[rows.item[0]] += not is_excluded
        is_spare = study.kind != Kind.LIVE and raters[rows.item[0]] > overlap
        status = Status.EXCLUDED if is_excluded else Status.SPARE if is_spare else Status.RATED
        choice = rows.answers.pop(PREFERENCE, None)
        for n, system in enumerate(rows.system):
            unit, rater = f"d{rows.item[n]}", pseudonym(rows.rater[n])
            about: dict[str, Any] = {
                "status": status,
                "comment": rows.comment[n],
                "seconds": rows.seconds[n],
            }
            if answers := {key: column[n] for key, column in rows.answers.items()}:
                ratings.append(Judgement(unit, names[system], answers, rater, **about))
            if choice and n == 0:
                about["opponent"] = names[rows.system[1]]
                preferences.append(
                    Judgement(unit, names[system], {PREFERENCE: choice[0]}, rater, **about)
                )
    asked: list[Question] = [one.as_question() for one in criteria_of(study)]
    return (
        Table(Judgements.of(ratings), asked),
        Table(Judgements.of(preferences), [SIDE_BY_SIDE.as_question()]),
    )


def unrated_conversations(study: DialogueStudy) -> Counter[str]:
    """By variant, those that were given up after a failed reply, or that the annotator left."""
    if study.kind != Kind.LIVE:
        return Counter()
    begun = study.items.filter(length__gt=0, tasks__person__excluded=False)
    unrated, names = begun.exclude(pk__in=usable_items(study).values("pk")), study.system_names()
    return Counter(names[one] for own in unrated.values_list("systems", flat=True) for one in own)


def _columns(table: Table, label: str, unrated: Mapping[str, int]) -> Iterator[Column]:
    """Unrated conversations are likely to be the poor ones, so each score says how many."""
    if not len(table.judgements.counted()):
        return
    for column in rating_columns(*table, study=label):
        entries, missing = dict(column.entries), dict(column.missing)
        for name, count in unrated.items():
            note = (
                f"This leaves out {counted(count, 'conversation')} in which a reply failed or "
                "the annotator left."
            )
            if entry := entries.get(name):
                entries[name] = replace(entry, note=f"{entry.note} {note}".strip())
            else:
                missing[name] = note
        yield replace(column, entries=entries, missing=missing)


def _version(study: DialogueStudy) -> Hashable:
    """A conversation counts as left once it has been idle, which changes no row."""
    unrated = tuple(sorted(unrated_conversations(study).items()))
    return study.pk, study.created_at, study.version, study.name, unrated


def study_board(study: DialogueStudy) -> Leaderboard:
    names = study.system_names()

    def make() -> Leaderboard:
        unrated = unrated_conversations(study)
        columns = [column for table in tables(study) for column in _columns(table, "", unrated)]
        return build_leaderboard(columns, names, title=study.name, max_draws=PAGE_DRAWS)

    key = ("dialogues", _version(study), tuple(names))
    return remembered(key, make, lambda board: PAIR_BYTES * len(board.comparisons))


def _shown_tables(study: DialogueStudy, variants: Collection[str]) -> Iterator[tuple[str, Table]]:
    for label, (table, questions) in zip(["live", "side by side"], tables(study), strict=True):
        shown = table.system.among(variants) & table.opponent.among(["", *variants])
        if len(table := table[shown].counted()):
            yield f"{study.name}, {label}", Table(table, questions)


def live_tables(split: Split, variants: Collection[str]) -> Iterator[tuple[str, Table]]:
    """What live studies add to the split's leaderboard, where that shows these variants."""
    for study in split.dialogue_studies.all():
        yield from _shown_tables(study, variants)


def live_columns(split: Split, variants: Collection[str]) -> list[Column]:
    columns: list[Column] = []
    for study in split.dialogue_studies.all():
        unrated = {name: n for name, n in unrated_conversations(study).items() if name in variants}
        for label, table in _shown_tables(study, variants):
            columns += _columns(table, label, unrated)
    return columns


def live_version(split: Split) -> Hashable:
    return tuple(map(_version, split.dialogue_studies.all()))


class Verdict(StrEnum):
    KEPT = "kept"
    UNJUDGED = "awaiting judges"
    INCOHERENT = "incoherent"
    UNFINISHED = "being written"
    LEFT_OUT = "given up or excluded"


def verdicts(study: DialogueStudy) -> dict[int, Verdict]:
    """Of each collected dialogue, by its number. Most of its judges must find it coherent."""
    votes: dict[str, list[int]] = defaultdict(list)
    for row in tables(study)[0].judgements.counted():
        votes[row.unit].append(row.answers[COHERENT.key])
    found = dict.fromkeys(study.items.values_list("number", flat=True), Verdict.LEFT_OUT)
    needed = study.design.raters
    for number, state in usable_items(study).values_list("number", "state"):
        own = votes[f"d{number}"]
        if state != Item.State.FINISHED:
            found[number] = Verdict.UNFINISHED
        elif len(own) < needed:
            found[number] = Verdict.UNJUDGED
        else:
            found[number] = Verdict.KEPT if not own or 2 * sum(own) > needed else Verdict.INCOHERENT
    return found


def progress(study: DialogueStudy) -> dict[str, dict[str, int]]:
    """For each topic of a collection, or else each system, its dialogues by how they stand."""
    if study.collects:
        topics = dict(study.items.values_list("number", "conversation__topic"))
        names = dict(study.topics.values_list("pk", "title"))
        counts = Counter((topics.get(n), str(one)) for n, one in verdicts(study).items())
        states = list(map(str, Verdict))
    else:
        names = dict(enumerate(study.system_names()))
        rated = {row.unit for table, _ in tables(study) for row in table.counted()}
        usable = set(usable_items(study).values_list("pk", flat=True))
        states, counts = ["rated", "not yet rated", str(Verdict.LEFT_OUT)], Counter()
        for item in study.items.all():
            state = states[0 if item.unit in rated else 1 if item.pk in usable else 2]
            counts.update((system, state) for system in item.systems)
    found: dict[str, dict[str, int]] = {}
    for key, name in names.items():
        found[f"{name} ({key})" if name in found else name] = {s: counts[key, s] for s in states}
    return found
