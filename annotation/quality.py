"""How far a study has come, and how each annotator is doing."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from django.db.models import Count, Q

from annotation.batches import decode_rows, task_answers
from annotation.models import Annotator, Study, Task
from annotation.table import study_table, study_version
from evalsite.judgements import keys
from evalsite.judgements.design import response_codes
from evalsite.judgements.preference import system_pairs
from evalsite.judgements.question import Question
from evalsite.judgements.scale import Scale
from evalsite.judgements.table import Judgements, Status, is_answered
from evalsite.stats.agreement import distinct_points
from evalsite.stats.samples import Codes, Floats, Mask, pair_codes
from evalsite.web.cache import remembered

WORK_BYTES = 1500

TALLIED = {
    "rated": [Status.RATED, Status.AWAITING_LOOK],
    "empty": [Status.EMPTY],
    "spare": [Status.SPARE],
    "skipped": [Status.SKIPPED],
    "unfinished": [Status.UNFINISHED],
    "excluded": [Status.EXCLUDED],
    "late": [Status.AFTER_CLOSE],
}


@dataclass
class Work:
    annotator: Annotator
    ratings: int = 0
    seconds: float = 0
    skips: int = 0
    checks: int = 0
    failed: int = 0
    # Summed over their answers that others also gave one to, as shares of the scale.
    compared: int = 0
    on_scales: float = 0  # those of them that are numbers, and so have a distance
    equal: float = 0
    distance: float = 0
    lean: float = 0

    @property
    def pace(self) -> float:
        return self.seconds / max(1, self.ratings)

    @property
    def agreement(self) -> float:
        return 100 * self.equal / self.compared

    @property
    def mean_distance(self) -> float:
        return 100 * self.distance / self.on_scales

    @property
    def mean_lean(self) -> int:
        return round(100 * self.lean / self.on_scales)


def progress(study: Study) -> tuple[int, int]:
    """The tasks that are done, and that the study needs."""
    horizon, overlap = study.schedule.horizon, study.design.overlap
    items = study.items.filter(number__lt=horizon)
    tasks = study.tasks.filter(item__number__lt=horizon, annotator__excluded=False)
    assigned = tasks.filter(state__in=[Task.State.HELD, Task.State.DONE]).values("item")
    finished = assigned.annotate(done=Count("pk", filter=Q(state=Task.State.DONE)))
    counts = [min(overlap, done) for done in finished.values_list("done", flat=True)]
    untouched = items.filter(free=overlap).count()
    return sum(counts), overlap * (len(counts) + untouched)


def survey(study: Study) -> list[Work]:
    key = ("survey", study_version(study))
    work = remembered(key, lambda: _survey(study), lambda found: WORK_BYTES * len(found))
    # Links and the tutorial's counts change with no new version, so annotators are read afresh.
    people = study.annotators.all()
    return [replace(work.get(one.number) or Work(one), annotator=one) for one in people]


def _survey(study: Study) -> dict[int, Work]:
    work = {annotator.number: Work(annotator) for annotator in study.annotators.all()}
    tasks = study.tasks.values_list("annotator__number").annotate(
        skips=Count("pk", filter=Q(state=Task.State.SKIPPED)),
        checks=Count("check_passed"),
        failed=Count("pk", filter=Q(check_passed=False)),
    )
    for number, *counts in tasks:
        work[number].skips, work[number].checks, work[number].failed = counts

    table = study_table(study)
    table = table[~table.rater.among([""])]
    by_name = {one.annotator.pseudonym: one for one in work.values()}
    people = [by_name.get(name) for name in table.rater.names]
    firsts = first_rows(table)
    sums = {"ratings": (firsts, None), "seconds": (firsts, np.nan_to_num(table.seconds[firsts]))}
    totals: dict[str, Any] = {
        name: np.bincount(table.rater.codes[rows], amounts, len(people))
        for name, (rows, amounts) in sums.items()
    }
    table = table[~table.status.among([Status.ATTENTION_CHECK])]
    trusted = np.array([bool(one and not one.annotator.excluded) for one in people], bool)
    for question in study.questions:
        if question.key in table.answers:
            for name, amounts in _compared(question, table, trusted).items():
                totals[name] = totals.get(name, 0) + amounts
    for name, amounts in totals.items():
        for one, amount in zip(people, amounts.tolist(), strict=True):
            if one:
                setattr(one, name, amount)
    return work


def tally(study: Study) -> dict[str, int]:
    def count() -> dict[str, int]:
        table = study_table(study)
        firsts = first_rows(table)
        statuses = table.status[firsts]
        # An empty response's row may be awaiting a look, but it is nobody's rating.
        rated = table.by_person[firsts]
        return {
            name: int((statuses.among(own) & (rated | (name == "empty"))).sum())
            for name, own in TALLIED.items()
        }

    return remembered(("tally", study_version(study)), count)


def _responses(table: Judgements) -> Codes:
    systems = system_pairs(table) if table.has_preferences else table.system.codes
    return response_codes(table.unit.codes, systems, table.response)


def first_rows(table: Judgements) -> Mask:
    """Marks one row of each judgement, so that judgements can be counted.

    A judgement has several rows if several systems gave its response, or if its file had a row for
    each criterion. Where the rater is unknown, every row is taken to be a judgement. So is one that
    answers the same criteria again, as a second vote in an arena does.
    """
    judgements = pair_codes(_responses(table), table.rater.codes)
    answered = (is_answered(own).astype(np.intp) for own in table.answers.values())
    rows = keys.combined(judgements, table.system.codes, table.opponent.codes, *answered)
    if keys.count(rows) < len(rows):
        judgements = pair_codes(judgements, keys.places(rows))
    return _one_each(judgements) | table.rater.among([""])


def _one_each(codes: Codes) -> Mask:
    """The first row with each code."""
    rows = np.arange(len(codes))
    firsts = np.empty(codes.max(initial=-1) + 1, np.intp)
    firsts[codes[::-1]] = rows[::-1]
    return firsts[codes] == rows


def _compared(question: Question, table: Judgements, trusted: Mask) -> dict[str, Floats | Codes]:
    """Each rater's answers against those of the trusted others, summed as `Work` holds them."""
    table = table[is_answered(table.answers[question.key])]
    responses = _responses(table)
    kept = _one_each(pair_codes(responses, table.rater.codes))
    responses, raters = responses[kept], table.rater.codes[kept]
    values, own = question.points(table)[kept], trusted[raters]
    points, places = distinct_points(values)

    def of_others(groups: Codes, amounts: Floats | Mask) -> Any:
        return np.bincount(groups, amounts)[groups] - amounts

    others = of_others(responses, own)
    compared, others = others > 0, np.maximum(others, 1)
    amounts = {"equal": of_others(pair_codes(responses, places), own) / others}
    if isinstance(question, Scale):
        span = np.ptp(question.bounds or (points if len(points) else [0])) or 1
        gaps = (values - of_others(responses, own * values) / others) / span
        amounts |= {"on_scales": np.ones(len(gaps)), "distance": np.abs(gaps), "lean": gaps}
    sums = {
        name: np.bincount(raters, one * compared, len(trusted)) for name, one in amounts.items()
    }
    return {"compared": np.bincount(raters[compared], minlength=len(trusted)), **sums}


def remarks(study: Study, most: int = 50) -> list[tuple[str, int, str, str, str]]:
    """The latest comments and skips: pseudonym, position, example id, kind and text."""
    return remembered(("remarks", study_version(study), most), lambda: _remarks(study, most))


def _remarks(study: Study, most: int) -> list[tuple[str, int, str, str, str]]:
    commented = study.tasks.filter(batch__has_comment=True).order_by("-active_at")
    skipped = study.tasks.filter(state=Task.State.SKIPPED).select_related("item", "annotator")
    found = [
        (task, "Comment", given.comment)
        for task in commented.select_related("item", "annotator", "batch")[:most]
        for given in task_answers(decode_rows(task.batch.rows)).values()
        if given.comment
    ]
    found += [(task, "Skipped", task.skip_reason) for task in skipped.order_by("-pk")[:most]]
    found.sort(key=lambda remark: -remark[0].active_at)
    return [
        (task.annotator.pseudonym, task.item.position, task.item.example_id, kind, text)
        for task, kind, text in found[:most]
    ]
