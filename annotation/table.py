"""A study's table of judgements: its stored rows under their names, each with its status."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np
from django.db.models import QuerySet
from msgspec.structs import replace

from annotation.base_models import pseudonym
from annotation.batches import RULE, UNKNOWN, BatchRows, decode_rows
from annotation.comparisons import decided_by_rule
from annotation.models import Item, Study, Task
from annotation.schemas import CHECK, Design, Schedule, decode_credits
from annotation.shown_questions import applicable, asked_of, to_rate
from evalsite.judgements.labels import Labels
from evalsite.judgements.table import COUNTED, Judgements, RaterKind, Status, answer_column
from evalsite.stats.samples import Codes, Mask, renumber
from evalsite.stats.sequential import Standing
from evalsite.web.cache import remembered

STATUSES = list(Status)
CODE = {status: code for code, status in enumerate(STATUSES)}


def study_version(study: Study) -> Hashable:
    """Changes with its ratings and how they count. Read afresh, as `study` may be older."""
    version = Study.objects.filter(pk=study.pk).values_list("version", flat=True).first()
    settings = study.stored_design, study.stored_options, study.stored_schedule
    return study.pk, study.created_at, version, settings


def study_table(study: Study) -> Judgements:
    """Everything that is stored, with annotators under their pseudonyms."""
    names = study.system_names()
    key = ("judgements", study_version(study), tuple(names.items()))
    return remembered(key, lambda: read_table(study, names), lambda table: table.nbytes)


def example_table(study: Study, item: Item) -> Judgements:
    if study.is_imported:
        table = study_table(study)
        return table[table.unit.among([item.example_id])]
    # An open study's whole table changes with every save, so only this example's part is read.
    return read_table(study, study.system_names(), item=item)


def read_table(
    study: Study, names: Mapping[int, str], *, look: int | None = None, item: Item | None = None
) -> Judgements:
    """`look` is how many items of an adaptive study count; by default those of its latest look."""
    design, items, batches = study.design, study.items.order_by("number"), study.batches.all()
    if item:
        items, batches = items.filter(pk=item.pk), batches.filter(task__item=item)
    if study.is_imported and not design.imported:  # Its job has not finished.
        batches = batches.none()
    stored = list(
        batches.order_by("task", "pk").values_list("rows", "task__state", "task__active_at")
    )
    parts = [decode_rows(text) for text, *_ in stored]
    excluded = list(study.annotators.filter(excluded=True).values_list("number", flat=True))
    numbers = {name: _numbers(parts, name) for name in ("item", "system", "rater")}
    statuses = np.select(
        [numbers["rater"] == RULE, np.isin(numbers["rater"], excluded)],
        [CODE[Status.EMPTY], CODE[Status.EXCLUDED]],
        CODE[Status.RATED],
    )
    if study.is_imported:
        table = _named(items, names, parts, numbers, statuses)
        return replace(table, standing=_renamed(design.imported_standing, names))

    statuses = _task_statuses(study, [task for _, *task in stored], parts, numbers, statuses)
    rated, width = statuses == CODE[Status.RATED], numbers["rater"].max(initial=0) + 1
    tasks = renumber(numbers["item"][rated] * width + numbers["rater"][rated])[0]
    parts.append(
        lowest := _by_rule(design, study.schedule, items, Counter((tasks // width).tolist()))
    )
    numbers = {name: np.append(own, _numbers([lowest], name)) for name, own in numbers.items()}
    statuses = np.append(statuses, np.full(len(lowest), CODE[Status.EMPTY]))
    standing = _standing(study, names, look)
    if standing and standing.examples:
        # Means stay with the verdicts between looks, so that a board never contradicts itself.
        counted = np.isin(statuses, [CODE[status] for status in COUNTED])
        statuses[counted & (numbers["item"] >= standing.examples)] = CODE[Status.AWAITING_LOOK]
    table = _named(items, names, parts, numbers, statuses)
    return replace(table[np.argsort(numbers["item"], kind="stable")], standing=standing)


def _task_statuses(
    study: Study,
    tasks: Sequence[Sequence[Any]],
    parts: Sequence[BatchRows],
    numbers: Mapping[str, Codes],
    statuses: Codes,
) -> Codes:
    """The first `overlap` tasks of an item to be finished count, each as a whole.

    Counting a part of an example would move only the systems that its annotator reached.
    `tasks` holds the state of each batch's task, and when it was last active.
    """
    owners = np.repeat(np.arange(len(parts)), [len(part) for part in parts]).astype(np.intp)
    states = np.array([state for state, _ in tasks], str)
    is_check, is_late = numbers["system"] == CHECK, np.array(_joined(parts, "late", False), bool)
    reasons: dict[Status, Mask] = {
        Status.ATTENTION_CHECK: is_check,
        Status.EXCLUDED: statuses == CODE[Status.EXCLUDED],
        Status.SKIPPED: (states == Task.State.SKIPPED)[owners],
        Status.AFTER_CLOSE: np.isin(owners, owners[is_late & ~is_check]),
        Status.UNFINISHED: (states != Task.State.DONE)[owners],
    }
    usable = np.flatnonzero(~np.logical_or.reduce(list(reasons.values())))
    candidates, firsts = np.unique(owners[usable], return_index=True)
    finished = np.array([at for _, at in tasks], float)
    items = numbers["item"][usable[firsts]]
    order = np.lexsort((finished[candidates], items))
    places = np.arange(len(order)) - np.searchsorted(items[order], items[order])
    counts = np.zeros(len(parts), bool)
    counts[candidates[order]] = places < study.design.overlap
    systems, codes = np.unique(numbers["system"], return_inverse=True)
    ends = np.array([study.schedule.end_of(system) for system in systems.tolist()], np.intp)
    reasons[Status.SPARE] = ~counts[owners] | (numbers["item"] >= ends[codes])
    return np.select(list(reasons.values()), [CODE[one] for one in reasons], CODE[Status.RATED])


def _by_rule(
    design: Design, schedule: Schedule, items: QuerySet[Item], raters: Mapping[int, int]
) -> BatchRows:
    """Empty responses count only as far as the rating has come, or they would sink a system's
    early mean. An item that holds nothing else counts once the one before it is rated.

    `raters` says how many people's answers count on each item.
    """
    rows, reached = BatchRows(answers={one.key: [] for one in design.criteria}), 1
    for number, stored_credits in items.values_list("number", "credits"):
        credits = decode_credits(stored_credits)
        if number in raters:
            reached = raters[number]
        elif reached and to_rate(design, credits, schedule, number):
            reached = 0
        found: list[tuple[int, dict[str, Any]]] = []
        # Each preference is one game, so the rule's are repeated for each person's.
        for system, opponent, outcome in [*decided_by_rule(credits)] * reached:
            found.append((system, dict.fromkeys(rows.answers, outcome)))
            rows.opponent.append(opponent)
        for system in credits.empty if reached else ():
            asked = asked_of(system, applicable(design, credits))
            lowest = {one.key: one.answers.lowest for one in asked}
            if any(one is not None for one in lowest.values()) and schedule.includes(
                system, number
            ):
                found.append((system, lowest))
        for system, answers in found:
            rows.item.append(number)
            rows.system.append(system)
            rows.rater.append(RULE)
            for key, column in rows.answers.items():
                column.append(answers.get(key))
    return rows


def _standing(study: Study, names: Mapping[int, str], look: int | None) -> Standing | None:
    design, schedule = study.design, study.schedule
    if not design.adaptive_on:
        return None
    return Standing(
        design.adaptive_on,
        schedule.latest_look(design) if look is None else look,
        {names[system]: size for system, size in schedule.dropped.items()},
        # The reference is numbered 0. It is only there to compare with, so it can't be the best.
        tuple(name for system, name in names.items() if system and system not in schedule.dropped),
    )


def _renamed(standing: Standing | None, names: Mapping[int, str]) -> Standing | None:
    return standing and standing.renamed({str(number): name for number, name in names.items()})


def _named(
    items: QuerySet[Item],
    names: Mapping[int, str],
    parts: Sequence[BatchRows],
    numbers: Mapping[str, Codes],
    statuses: Codes,
) -> Judgements:
    found = list(items.values_list("number", "example_id", "dialogue_id"))
    places = numbers["item"] - (found[0][0] if found else 0)
    systems, system_codes = renumber(numbers["system"] - CHECK)
    raters, rater_codes = renumber(np.maximum(numbers["rater"], UNKNOWN))
    others: dict[str, Any] = {}
    if any(part.response for part in parts):
        others["response"] = _response_ids(numbers["item"], _numbers(parts, "response"))
    for name, stored_name in [("response", "response_id"), ("comment", "comment")]:
        if any(getattr(part, stored_name) for part in parts):
            others[name] = Labels.of(_joined(parts, stored_name, ""))
    if any(part.opponent for part in parts):
        opponents, codes = renumber(_numbers(parts, "opponent") - CHECK)
        others["opponent"] = Labels.coded(
            (names.get(n + CHECK, "") for n in opponents.tolist()), codes
        )
    if any(part.seconds for part in parts):
        others["seconds"] = np.array(_joined(parts, "seconds", np.nan))
    keys = dict.fromkeys(key for part in parts for key in part.answers)
    return Judgements.from_columns(
        Labels.coded((example for _, example, _ in found), places),
        Labels.coded((names.get(n + CHECK, "") for n in systems.tolist()), system_codes),
        {key: answer_column(_answers(parts, key)) for key in keys},
        dialogue=Labels.coded((dialogue for *_, dialogue in found), places),
        rater=Labels(list(map(pseudonym, raters.tolist())), rater_codes),
        rater_kind=Labels(
            [RaterKind.PERSON, RaterKind.RULE], (numbers["rater"] == RULE).astype(np.intp)
        ),
        status=Labels(STATUSES, statuses),
        **others,
    )


def _response_ids(items: Codes, responses: Codes) -> Labels:
    """A check and an empty response have no number, and get no id."""
    width = responses.max() + 2
    distinct, codes = renumber(np.where(responses < 0, 0, items * width + responses + 1))
    ids = (f"r{n // width + 1}-{n % width}" if n else "" for n in distinct.tolist())
    return Labels(list(ids), codes)


def _numbers(parts: Sequence[BatchRows], name: str) -> Codes:
    return np.fromiter(_joined(parts, name, -1), np.intp, sum(map(len, parts)))


def _joined(parts: Sequence[BatchRows], name: str, blank: Any) -> list[Any]:
    return list(chain.from_iterable(getattr(p, name) or repeat(blank, len(p)) for p in parts))


def _answers(parts: Sequence[BatchRows], key: str) -> list[Any]:
    return list(chain.from_iterable(p.answers.get(key) or repeat(None, len(p)) for p in parts))
