"""What an annotator can do. Each request is one transaction, and is safe to send twice."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from annotation import adaptive, adaptive_pairs, assignment, exercises, sql
from annotation.assignment import FreeItem
from annotation.batches import decode_rows, task_answers, task_rows
from annotation.models import Annotator, Item, Study, Task
from annotation.schemas import (
    CHECK,
    Credits,
    StudySettings,
    Values,
    decode_content,
    decode_credits,
    decode_plan,
    stored,
)
from annotation.shown_questions import (
    Given,
    Questionnaire,
    Sheet,
    applicable,
    check_values,
    shuffled,
    to_rate,
)
from evalsite.errors import InputError

Reply = dict[str, Any]
State = Task.State

# Longer than this on one screen is a pause, not work.
MOST_SECONDS = 600
# Among a study's last items nobody holds a second one, which somebody else could be rating.
LAST_ITEMS = 10


class LinkGone(Exception):
    pass


class StaleAnswer(InputError):
    """The page that sent this has not seen what is stored now."""


class Answer(NamedTuple):
    sheet: int
    values: Values
    comment: str
    was: Given  # what the page believed to be stored when the annotator began to answer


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

    def current(self, draft: int = 0, left: int = 0) -> Reply:
        """The unfinished task, or a new one. `draft` is a task that the browser has answers for,
        and `left` one that the annotator has just finished or skipped."""
        task = self.find(self.handed)
        if task is None or self.closed or self.excluded or self.needs_consent:
            return self.next_task()
        if task.questionnaire.plan.ahead and left != task.number - 1:
            earlier = self.find(task.number - 1)
            if earlier and self.resume(earlier, draft):
                return self.show(earlier)
        return self.show(task) if self.resume(task, draft) else self.next_task()

    def resume(self, task: OpenTask, draft: int) -> bool:
        """Whether the annotator is to go on with this task."""
        if task.state == State.LAPSED and task.free > 0:
            self.assign(task, State.HELD)
        started = task.state == State.LAPSED and (task.questionnaire.given or draft == task.number)
        return task.state == State.HELD or bool(started)

    def agree(self, digest: str) -> None:
        """Agreeing to a text that has since been changed does nothing."""
        if digest == self.options.consent_digest:
            Annotator.objects.filter(pk=self.annotator).update(consent=digest)
            self.consent = digest

    def save(self, number: int, answers: list[Answer], seconds: float, stay: bool) -> Reply:
        task = self.task(number)
        questionnaire = task.questionnaire
        sheets, revealed = questionnaire.sheets, questionnaire.is_revealed
        for answer in answers:
            if answer.sheet >= len(sheets):
                raise InputError("There is no such response.")
            sheet = sheets[answer.sheet]
            locked = revealed and not sheet.second_pass
            given = self.merged(questionnaire, sheet, answer, locked)
            if not questionnaire.is_answered(sheet):
                given.seconds += min(seconds, MOST_SECONDS) / len(answers)
            questionnaire.given[sheet.response] = given
        self.store(task)
        finishes = questionnaire.is_complete and task.state != State.DONE
        if finishes:
            self.assign(task, State.DONE)
            self.done += 1
        elif task.state == State.HELD or (task.state == State.LAPSED and task.free > 0):
            self.assign(task, State.HELD)
        if self.closed or self.excluded:
            return self.next_task() | {"late": bool(self.closed)}
        if finishes:
            return self.after(task)
        return self.current() if questionnaire.is_complete and not stay else self.show(task)

    def merged(
        self, questionnaire: Questionnaire, sheet: Sheet, answer: Answer, locked: bool
    ) -> Given:
        sent = check_values(sheet.criteria, answer.values, questionnaire.texts(sheet))
        old = questionnaire.given.get(sheet.response) or Given({})
        comment = old.comment if answer.comment == answer.was.comment else answer.comment
        # What is stored must be what the page started from, or what it sends, as in a repeat.
        values = {key: old.values[key] for key in sent if key in old.values}
        if values not in ({}, answer.was.values, sent) or old.comment not in (
            answer.was.comment,
            comment,
        ):
            raise StaleAnswer("Other answers to this response were saved from another tab.")
        new = Given(old.values | sent, comment, old.seconds, old.after_close)
        if new.values != old.values:
            if locked:
                raise InputError("These answers can't change once the reference has been shown.")
            if self.closed and not old.after_close and questionnaire.is_answered(sheet):
                raise InputError("The study has closed, so earlier answers can't change.")
            new.after_close = bool(self.closed)
        return new

    def skip(self, number: int, reason: str, answered: int | None) -> Reply:
        """`answered` is the number of sheets that the page knows to be answered."""
        task = self.task(number)
        if answered is not None and answered < sum(
            map(task.questionnaire.is_answered, task.questionnaire.sheets)
        ):
            raise StaleAnswer(
                "More of this example was rated in another tab, so it is not skipped."
            )
        if task.state == State.DONE:
            raise InputError("This example is rated already. Change its answers, or comment.")
        Task.objects.filter(pk=task.id).update(state=State.SKIPPED, skip_reason=reason)
        self.recount(task)
        return self.after(task)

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

    def store(self, task: OpenTask) -> None:
        given, plan = task.questionnaire.given, task.questionnaire.plan
        rows = task_rows(
            self.design, task.credits, task.item_number, self.annotator_number, given, plan.turn
        )
        sql.execute(
            """INSERT INTO annotation_judgementbatch
            (study_id, task_id, "rows", ratings, has_comment, has_late)
            VALUES (%(study)s, %(task)s, %(rows)s, %(ratings)s, %(has_comment)s, %(has_late)s)
            ON CONFLICT (task_id) DO UPDATE SET "rows" = excluded.rows, ratings = excluded.ratings,
            has_comment = excluded.has_comment, has_late = excluded.has_late""",
            study=self.study,
            task=task.id,
            rows=stored(rows),
            ratings=len(given),
            has_comment=bool(rows.comment),
            has_late=bool(rows.late),
        )
        check = plan.check
        if check and CHECK in given and check.expected.keys() & given[CHECK].values.keys():
            sql.execute(
                "UPDATE annotation_task SET check_passed = %(passed)s WHERE id = %(task)s",
                passed=not exercises.missed(
                    self.design.criteria, check.expected, given[CHECK].values
                ),
                task=task.id,
            )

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

    def after(self, task: OpenTask) -> Reply:
        if adaptive.is_due(self.study, self.schedule) and not self.closed:
            self.stored_schedule = stored(adaptive.catch_up(Study.objects.get(pk=self.study)))
        return self.next_task() if task.number == self.handed else self.current(left=task.number)

    def next_task(self) -> Reply:
        if self.closed or self.excluded:
            return self.end("excluded" if self.excluded else "closed")
        if self.quota and self.done >= self.quota:
            return self.finish()
        if self.needs_consent:
            consent = {"text": self.options.consent, "digest": self.options.consent_digest}
            return self.end("consent") | {"consent": consent, "code": ""}
        # Abandoned items are taken back as late as possible, since their annotators may return.
        # An adaptive study can't wait: its next look needs them.
        found = None if self.schedule.next_look else self.first_free()
        if found is None:
            freed = assignment.take_back_abandoned(self.study, self.design.overlap)
            self.resume_at = self.resume_at if freed is None else min(self.resume_at, freed)
            found = self.first_free()
        while found:
            self.resume_at = found.number + 1
            credits = decode_credits(found.credits)
            if responses := to_rate(self.design, credits, self.schedule, found.number):
                return self.reply(
                    self.handed + 1, State.HELD, self.hand_out(found, credits, responses)
                )
            Item.objects.filter(pk=found.id).update(free=0)  # Only dropped systems answered it.
            found = self.first_free()
        if adaptive.is_due(self.study, self.schedule):
            adaptive.catch_up(Study.objects.get(pk=self.study))
        return self.finish()

    def finish(self) -> Reply:
        """If the work ran out before their first check, it joins their last finished example."""
        if not (self.options.check_every and self.done) or exercises.has_met_check(self.annotator):
            return self.end("finished")
        finished = Task.objects.filter(annotator=self.annotator, state=State.DONE)
        task = self.task(finished.latest("number").number)
        before = task.questionnaire
        if before.plan.check is None:
            # It comes last, and in the last pass, so that no sheet changes its number.
            check = exercises.choose_check(self.study, before.sheets[-1].criteria)
            plan = replace(before.plan, order=(*before.plan.order, CHECK), check=check)
            Task.objects.filter(pk=task.id).update(plan=stored(plan))
            task = self.task(task.number)
        return self.end("finished") if task.questionnaire.is_complete else self.show(task)

    def first_free(self) -> FreeItem | None:
        while True:
            found = assignment.first_free(
                self.study, self.annotator, self.resume_at, self.schedule.horizon
            )
            if not (found and self.design.adaptive_pairs and found.number >= self.schedule.planned):
                return found
            study = Study.objects.get(pk=self.study)
            self.stored_schedule = stored(adaptive_pairs.plan_batch(study, found.number))

    def upcoming(self) -> Reply | None:
        """The task after the one that is shown, if the next save will finish that one."""
        if self.shown is None or self.closed or self.excluded or self.needs_consent:
            return None
        number, questionnaire = self.shown
        left = [
            one
            for one in questionnaire.first + questionnaire.second
            if not questionnaire.is_answered(one)
        ]
        passes = {one.second_pass for one in left}
        if len(passes) > 1 or (
            len(left) > 1 and (self.design.compares or not self.options.side_by_side)
        ):
            return None
        if number != self.handed:
            task = self.find(number + 1)
            following = task.questionnaire if task and task.state == State.HELD else None
        else:
            following = self.hold_ahead(questionnaire)
        if following is None:
            return None
        return following.for_browser() | {"number": number + 1, "finished": False}

    def hold_ahead(self, current: Questionnaire) -> Questionnaire | None:
        # What follows a check depends on its being answered, and what follows a look on its result.
        if current.plan.check or self.design.adaptive_on or 0 < self.quota <= self.done + 1:
            return None
        found = self.first_free()
        if found is None or found.number + LAST_ITEMS >= self.schedule.horizon:
            return None
        self.resume_at, credits = found.number + 1, decode_credits(found.credits)
        responses = to_rate(self.design, credits, self.schedule, found.number)
        return self.hand_out(found, credits, responses, ahead=True)

    def hand_out(
        self, item: FreeItem, credits: Credits, responses: list[int], ahead: bool = False
    ) -> Questionnaire:
        self.handed += 1
        check = None
        # Others may take the last items, so among those each task is taken to be the last.
        is_last = item.number + LAST_ITEMS >= self.schedule.horizon
        expected = 1 if is_last else self.quota or self.schedule.horizon
        if exercises.is_check_due(self.annotator, self.handed, self.options.check_every, expected):
            check = exercises.choose_check(self.study, applicable(self.design, credits))
        plan = shuffled(responses, check, self.design.overlap - item.free, ahead)
        assignment.hand_out(self.study, self.annotator, item.id, self.handed, stored(plan))
        return Questionnaire(self.design, decode_content(item.content), credits, plan)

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
