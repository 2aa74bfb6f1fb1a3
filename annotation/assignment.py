"""Who rates what. Every function here expects its caller to hold the study's lock.

Each plain SQL statement is answered from an index, so a save takes no longer in a large study.
"""

import time

from django.db.models import Count, Min, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from msgspec import Struct

from annotation import sql
from annotation.models import Annotator, Item, Task

LEASE_SECONDS = 30 * 60
# A task in one of these states counts towards its item's overlap.
ASSIGNED = (Task.State.HELD, Task.State.DONE)


class FreeItem(Struct):
    id: int
    number: int
    free: int
    credits: str
    content: str


def first_free(study: int, annotator: int, start: int, horizon: int) -> FreeItem | None:
    """The first item from number `start` that needs a rating and is new to this annotator."""
    return sql.select_one(
        FreeItem,
        """SELECT id, number, free, credits, content FROM annotation_item AS item
        WHERE study_id = %(study)s AND free > 0 AND number >= %(start)s AND number < %(horizon)s
        AND NOT EXISTS (
            SELECT 1 FROM annotation_task WHERE item_id = item.id AND annotator_id = %(annotator)s
        )
        ORDER BY number LIMIT 1""",
        study=study,
        annotator=annotator,
        start=start,
        horizon=horizon,
    )


def hand_out(study: int, annotator: int, item: int, number: int, plan: str) -> None:
    sql.execute(
        """INSERT INTO annotation_task
        (study_id, item_id, annotator_id, number, plan, state, active_at, skip_reason)
        VALUES (%(study)s, %(item)s, %(annotator)s, %(number)s, %(plan)s, 'held', %(now)s, '')""",
        study=study,
        item=item,
        annotator=annotator,
        number=number,
        plan=plan,
        now=time.time(),
    )
    sql.execute("UPDATE annotation_item SET free = free - 1 WHERE id = %(item)s", item=item)


def take_back_abandoned(study: int, overlap: int) -> int | None:
    """Gives the number of the first item that this frees."""
    before = time.time() - LEASE_SECONDS
    # There are seldom any, and an adaptive study asks for each new task.
    if not sql.exists(
        "annotation_task WHERE study_id = %(study)s AND state = 'held' AND active_at < %(before)s",
        study=study,
        before=before,
    ):
        return None
    abandoned = Task.objects.filter(study=study, state=Task.State.HELD, active_at__lt=before)
    items = list(abandoned.values_list("item", flat=True))
    abandoned.update(state=Task.State.LAPSED)
    return recount(study, overlap, Item.objects.filter(pk__in=items))


def has_work(newcomer: Annotator) -> bool:
    study = newcomer.study
    take_back_abandoned(study.pk, study.design.overlap)
    return study.items.filter(free__gt=0).exists()


def recount(study: int, overlap: int, items: QuerySet[Item]) -> int | None:
    """Set how many ratings these items still need, and offer those that need any to everybody."""

    def tasks(*states: str) -> Coalesce:
        own = Task.objects.filter(item=OuterRef("pk"), state__in=states, annotator__excluded=False)
        return Coalesce(Subquery(own.values("item").annotate(n=Count("pk")).values("n")), 0)

    items.update(free=overlap - tasks(*ASSIGNED), skips=tasks(Task.State.SKIPPED))
    first = items.filter(free__gt=0).aggregate(first=Min("number"))["first"]
    if first is not None:
        Annotator.objects.filter(study=study, resume_at__gt=first).update(resume_at=first)
    return first


def awaits_ratings(study: int, items: int) -> bool:
    """Among the first so many items. A skip ends the wait, as nobody else may come."""
    unassigned = """annotation_item
        WHERE study_id = %(study)s AND free > 0 AND number < %(items)s AND free > skips"""
    being_rated = """annotation_task AS task JOIN annotation_item AS item ON item.id = item_id
        WHERE task.study_id = %(study)s AND state = 'held'
        AND item.number < %(items)s AND item.free >= 0"""
    return any(sql.exists(rows, study=study, items=items) for rows in (unassigned, being_rated))
