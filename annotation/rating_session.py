"""One request of an annotator: their row, their tasks and the reply, in one transaction."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec import Struct

from annotation import assignment, sql
from annotation.batches import decode_rows, task_answers
from annotation.models import Annotator, Item, Task
from annotation.schemas import (
    Credits,
    StudySettings,
    decode_content,
    decode_credits,
    decode_plan,
)
from annotation.shown_questions import (
    Questionnaire,
)
from evalsite.errors import InputError

Reply = dict[str, Any]
State = Task.State


class LinkGone(Exception):
    pass


class OpenTask(Struct):
    id: int
    number: int
    state: str
    active_at: float
    item: int
    item_number: int
    free: int  # as in `Item`
    credits: Credits
    questionnaire: Questionnaire


@contextmanager
def open_session(token: str, *, changes_results: bool) -> Iterator["RatingSession"]:
    """The caller holds a transaction."""
    # Updating the study's row locks it, so requests about one study take turns.
    sql.execute(
        """UPDATE annotation_study SET version = version + %(step)s
        WHERE id = (SELECT study_id FROM annotation_annotator WHERE token = %(token)s)""",
        step=int(changes_results),
        token=token,
    )
    session = sql.select_one(
        RatingSession,
        """SELECT who.id AS annotator, who.number AS annotator_number, excluded, from_crowd,
        lessons, handed, done, resume_at, consent, study_id AS study, closed,
        stored_design, stored_options, stored_schedule
        FROM annotation_annotator AS who JOIN annotation_study AS study ON study.id = study_id
        WHERE token = %(token)s""",
        token=token,
    )
    if session is None:
        raise LinkGone
    before = session.counters
    yield session
    if session.counters != before:
        sql.execute(
            """UPDATE annotation_annotator
            SET handed = %(handed)s, done = %(done)s, resume_at = %(resume_at)s
            WHERE id = %(annotator)s""",
            annotator=session.annotator,
            **session.counters,
        )


class RatingSession(Struct, StudySettings):
    """One request of one annotator. The fields are those of `Annotator` and of `Study`."""

    annotator: int
    annotator_number: int
    excluded: bool
    from_crowd: bool
    lessons: int
    handed: int
    done: int
    resume_at: int
    consent: str
    study: int
    closed: bool
    stored_design: str
    stored_options: str
    stored_schedule: str
    shown: tuple[int, Questionnaire] | None = None  # the held task that the reply shows

    @property
    def quota(self) -> int:
        return self.options.crowd_quota if self.from_crowd else self.options.quota

    @property
    def needs_consent(self) -> bool:
        return self.options.needs_consent(self.consent)

    @property
    def counters(self) -> dict[str, int]:
        return {"handed": self.handed, "done": self.done, "resume_at": self.resume_at}

    def agree(self, digest: str) -> None:
        """Agreeing to a text that has since been changed does nothing."""
        if digest == self.options.consent_digest:
            Annotator.objects.filter(pk=self.annotator).update(consent=digest)
            self.consent = digest

    def task(self, number: int) -> OpenTask:
        if (task := self.find(number)) is None:
            raise InputError("The study has changed since this was shown. Reload the page.")
        return task

    def find(self, number: int) -> OpenTask | None:
        return sql.select_one(
            self.open_task,
            """SELECT task.id, task.number, state, active_at, item_id AS item, free, content,
            item.number AS item_number, credits, plan, batch.rows AS stored_rows
            FROM annotation_task AS task JOIN annotation_item AS item ON item.id = item_id
            LEFT JOIN annotation_judgementbatch AS batch ON batch.task_id = task.id
            WHERE annotator_id = %(annotator)s AND task.number = %(number)s""",
            annotator=self.annotator,
            number=number,
        )

    def open_task(
        self, content: str, credits: str, plan: str, stored_rows: str | None, **columns: Any
    ) -> OpenTask:
        given = task_answers(decode_rows(stored_rows)) if stored_rows else {}
        authors = decode_credits(credits)
        questionnaire = Questionnaire(
            self.design, decode_content(content), authors, decode_plan(plan), given
        )
        return OpenTask(credits=authors, questionnaire=questionnaire, **columns)

    def assign(self, task: OpenTask, state: str) -> None:
        """Marks the task as held or done, and renews its lease."""
        if state == task.state and time.time() - task.active_at < 60:
            return  # The lease was renewed within the last minute.
        sql.execute(
            "UPDATE annotation_task SET state = %(state)s, active_at = %(now)s WHERE id = %(task)s",
            state=str(state),
            now=time.time(),
            task=task.id,
        )
        if task.state != State.HELD:  # It did not count towards the item's overlap until now.
            self.recount(task)
        task.state = state

    def recount(self, task: OpenTask) -> None:
        assignment.recount(self.study, self.design.overlap, Item.objects.filter(pk=task.item))

    def show(self, task: OpenTask) -> Reply:
        return self.reply(task.number, task.state, task.questionnaire)

    def reply(self, number: int, state: str, questionnaire: Questionnaire) -> Reply:
        horizon, is_held = self.schedule.horizon, state == State.HELD
        self.shown = (number, questionnaire) if is_held else None
        held = self.handed - number + 1 if is_held else 1
        most = min(self.done + held + horizon - self.resume_at, self.quota or horizon, horizon)
        task = questionnaire.for_browser() | {"number": number, "finished": state == State.DONE}
        return {
            "task": task,
            "latest": number if is_held else self.handed,
            "done": self.done,
            "most": max(most, self.done),
        }

    def end(self, why: str) -> Reply:
        # A worker who came, and for whom nothing was left, has done all that was asked.
        earned = self.from_crowd and not self.excluded and (self.done or not self.handed)
        code = self.options.completion_code if earned else ""
        counts = {"latest": self.handed, "done": self.done, "most": self.done}
        is_unearned = why == "finished" and self.from_crowd and not earned
        return {"end": "unearned" if is_unearned else why, "code": code, **counts}
