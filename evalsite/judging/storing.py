"""A judge's ratings in the database, and as rows of a study's table of judgements."""

import secrets
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from django.db import connection
from django.db.models import F, QuerySet
from msgspec import Struct
from msgspec.structs import replace

from annotation.criteria import Criterion
from annotation.models import Study
from evalsite.jobs.attempt import Attempt
from evalsite.judgements.joining import joined
from evalsite.judgements.labels import Labels
from evalsite.judgements.table import Judgement, Judgements, RaterKind, Status, answer_column
from evalsite.judges.replies import Reply
from evalsite.judging.models import Judge, JudgeBatch, JudgeReply
from evalsite.projects.deleting import delete_in_steps
from evalsite.runs.models import Run

BATCH = 2000  # rows


class Rows(Struct, gc=False):
    """Columns, in which a system is given by its run's id. A rating is of that run's text."""

    unit: list[str]
    dialogue: list[str]
    run: list[int]
    opponent: list[int]  # 0 where there is none
    by_rule: list[bool]
    answers: dict[str, list[Any]]


def store(
    attempt: Attempt,
    judge: Judge,
    rows: Iterable[Judgement],
    positions: Mapping[str, int],
    describe: Callable[[], str] = str,
) -> None:
    """Replaces all the judge's ratings. Each row's system is a run's id, as text.

    Part of a judge's ratings would be no random sample, so boards see none until all are stored.
    `describe` gives the judge's note, once the rows have ended.
    """
    prefix = f"{attempt.job.pk}-"
    edition = prefix + secrets.token_hex(8)
    left = judge.batches.filter(edition__startswith=prefix).exclude(edition=judge.edition)
    delete_in_steps(attempt, left)  # An earlier attempt may have left some.
    batch: list[Judgement] = []
    runs: set[int] = set()
    for row in chain(rows, [None]):
        if batch and (row is None or len(batch) == BATCH):
            runs |= _store_batch(attempt, judge, edition, batch, positions)
            batch = []
        batch += [row] if row else []
    with attempt.commit():
        own = Judge.objects.select_for_update().filter(pk=judge.pk)
        earlier = list(own.values_list("edition", flat=True))
        own.update(edition=edition, rated_runs=sorted(runs), note=describe())
        mark_changed(judge.study)
    judge.refresh_from_db()
    delete_in_steps(attempt, judge.batches.filter(edition__in=earlier))


def _store_batch(
    attempt: Attempt,
    judge: Judge,
    edition: str,
    rows: list[Judgement],
    positions: Mapping[str, int],
) -> set[int]:
    keys = dict.fromkeys(key for row in rows for key in row.answers)
    columns = Rows(
        unit=[row.unit for row in rows],
        dialogue=[row.dialogue for row in rows],
        run=[int(row.system) for row in rows],
        opponent=[int(row.opponent or 0) for row in rows],
        by_rule=[row.status == Status.EMPTY for row in rows],
        answers={key: [row.answers.get(key) for row in rows] for key in keys},
    )
    places = [positions[unit] for unit in columns.unit]
    with attempt.commit():
        judge.batches.create(
            edition=edition,
            first=min(places),
            last=max(places),
            rows=msgspec.json.encode(columns).decode(),
            explanations=msgspec.json.encode([row.comment for row in rows]).decode(),
        )
    return {*columns.run, *columns.opponent} - {0}


def mark_changed(study: Study) -> None:
    """Boards are cached by this number."""
    Study.objects.filter(pk=study.pk).update(version=F("version") + 1)


def is_outdated(judge: Judge) -> bool:
    """A study's design can change until a person rates, and the judge was asked the old one."""
    asked = msgspec.json.decode(judge.stored_criteria, type=tuple[Criterion, ...])
    return asked != judge.study.design.criteria


def judge_table(
    judge: Judge, runs: Mapping[str, Run], *, position: int | None = None, explained: bool = False
) -> Judgements:
    """Its ratings of these runs, under their names. With `position`, only the batches there."""
    batches: QuerySet[JudgeBatch] = judge.batches.filter(edition=F("judge__edition")).order_by("pk")
    if position is not None:
        batches = batches.filter(first__lte=position, last__gte=position)
    stored = list(batches.values_list("rows", "explanations" if explained else "edition"))
    parts = [msgspec.json.decode(rows, type=Rows) for rows, _ in stored]

    def column(name: str) -> list[Any]:
        return [value for part in parts for value in getattr(part, name)]

    names = {0: ""} | {run.pk: name for name, run in runs.items()}
    sides = [np.array(column(name), np.intp) for name in ("run", "opponent")]
    keys = dict.fromkeys(key for part in parts for key in part.answers)
    comments = (text for _, texts in stored for text in msgspec.json.decode(texts))
    size = len(sides[0])
    table = Judgements.from_columns(
        Labels.of(column("unit")),
        _named(sides[0], names),
        {
            key: answer_column(
                [a for p in parts for a in p.answers.get(key) or [None] * len(p.run)]
            )
            for key in keys
        },
        opponent=_named(sides[1], names),
        dialogue=Labels.of(column("dialogue")),
        rater=Labels.filled(judge.name, size),
        rater_kind=Labels.filled(RaterKind.JUDGE, size),
        status=Labels([Status.RATED, Status.EMPTY], np.array(column("by_rule"), np.intp)),
        comment=Labels.of(comments) if explained else Labels.filled("", size),
    )
    return table[np.isin(sides[0], list(names)) & np.isin(sides[1], list(names))]


def _named(runs: np.ndarray, names: Mapping[int, str]) -> Labels:
    distinct, codes = np.unique(runs, return_inverse=True)
    return Labels.coded((names.get(run, "") for run in distinct.tolist()), codes)


def counting(study: Study) -> list[Judge]:
    return [judge for judge in study.judges.exclude(edition="") if not is_outdated(judge)]


def with_judges(study: Study, people: Judgements, runs: Mapping[str, Run]) -> Judgements:
    """People's table, with the rows of the study's judges for these runs."""
    tables = [table for judge in counting(study) if len(table := judge_table(judge, runs))]
    if not tables:
        return people
    return replace(joined([replace(people, standing=None), *tables]), standing=people.standing)


class StoredReplies:
    """Not fenced by the attempt: a reply is paid for, whichever attempt asked."""

    def __init__(self, judge: Judge) -> None:
        self.judge, self._project = judge, judge.study.project_id
        self._lock, self._own_thread = threading.Lock(), threading.get_ident()

    def get(self, requests: Sequence[str]) -> dict[str, Reply]:
        """Another judge of the project may have sent the same request."""
        found: dict[str, Reply] = {}
        replies = JudgeReply.objects.filter(judge__study__project=self._project)
        for start in range(0, len(requests), BATCH):
            some = replies.filter(request__in=requests[start : start + BATCH])
            for request, reply in some.values_list("request", "reply"):
                found[request] = msgspec.json.decode(reply, type=Reply)
        return found

    def put(self, request: str, reply: Reply) -> None:
        # Django gives each of the requests' threads a connection, so they take turns and close it.
        with self._lock:
            try:
                self.judge.replies.create(
                    request=request, reply=msgspec.json.encode(reply).decode()
                )
            finally:
                if threading.get_ident() != self._own_thread:
                    connection.close()
