"""Storing an annotator's answers and skips. Each request is safe to send twice."""

from typing import NamedTuple

from annotation import exercises, handing_out, sql
from annotation.batches import task_rows
from annotation.models import Task
from annotation.rating_session import OpenTask, RatingSession, Reply, State
from annotation.schemas import CHECK, Values, stored
from annotation.shown_questions import Given, Questionnaire, Sheet, check_values
from evalsite.errors import InputError

# Longer than this on one screen is a pause, not work.
MOST_SECONDS = 600


class StaleAnswer(InputError):
    """The page that sent this has not seen what is stored now."""


class Answer(NamedTuple):
    sheet: int
    values: Values
    comment: str
    was: Given  # what the page believed to be stored when the annotator began to answer


def save(
    session: RatingSession, number: int, answers: list[Answer], seconds: float, stay: bool
) -> Reply:
    task = session.task(number)
    questionnaire = task.questionnaire
    sheets, revealed = questionnaire.sheets, questionnaire.is_revealed
    for answer in answers:
        if answer.sheet >= len(sheets):
            raise InputError("There is no such response.")
        sheet = sheets[answer.sheet]
        locked = revealed and not sheet.second_pass
        given = _merged(session, questionnaire, sheet, answer, locked)
        if not questionnaire.is_answered(sheet):
            given.seconds += min(seconds, MOST_SECONDS) / len(answers)
        questionnaire.given[sheet.response] = given
    _store(session, task)
    finishes = questionnaire.is_complete and task.state != State.DONE
    if finishes:
        session.assign(task, State.DONE)
        session.done += 1
    elif task.state == State.HELD or (task.state == State.LAPSED and task.free > 0):
        session.assign(task, State.HELD)
    if session.closed or session.excluded:
        return handing_out.next_task(session) | {"late": bool(session.closed)}
    if finishes:
        return handing_out.after(session, task)
    if questionnaire.is_complete and not stay:
        return handing_out.current(session)
    return session.show(task)


def _merged(
    session: RatingSession, questionnaire: Questionnaire, sheet: Sheet, answer: Answer, locked: bool
) -> Given:
    sent = check_values(sheet.criteria, answer.values, questionnaire.texts(sheet))
    old = questionnaire.given.get(sheet.response) or Given({})
    comment = old.comment if answer.comment == answer.was.comment else answer.comment
    # What is stored must be what the page started from, or what it sends, as in a repeat.
    values = {key: old.values[key] for key in sent if key in old.values}
    is_comment_seen = old.comment in (answer.was.comment, comment)
    if values not in ({}, answer.was.values, sent) or not is_comment_seen:
        raise StaleAnswer("Other answers to this response were saved from another tab.")
    new = Given(old.values | sent, comment, old.seconds, old.after_close)
    if new.values != old.values:
        if locked:
            raise InputError("These answers can't change once the reference has been shown.")
        if session.closed and not old.after_close and questionnaire.is_answered(sheet):
            raise InputError("The study has closed, so earlier answers can't change.")
        new.after_close = bool(session.closed)
    return new


def _store(session: RatingSession, task: OpenTask) -> None:
    given, plan = task.questionnaire.given, task.questionnaire.plan
    rows = task_rows(
        session.design, task.credits, task.item_number, session.annotator_number, given, plan.turn
    )
    sql.execute(
        """INSERT INTO annotation_judgementbatch
        (study_id, task_id, "rows", ratings, has_comment, has_late)
        VALUES (%(study)s, %(task)s, %(rows)s, %(ratings)s, %(has_comment)s, %(has_late)s)
        ON CONFLICT (task_id) DO UPDATE SET "rows" = excluded.rows, ratings = excluded.ratings,
        has_comment = excluded.has_comment, has_late = excluded.has_late""",
        study=session.study,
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
                session.design.criteria, check.expected, given[CHECK].values
            ),
            task=task.id,
        )


def skip(session: RatingSession, number: int, reason: str, answered: int | None) -> Reply:
    """`answered` is the number of sheets that the page knows to be answered."""
    task = session.task(number)
    questionnaire = task.questionnaire
    if answered is not None and answered < sum(
        map(questionnaire.is_answered, questionnaire.sheets)
    ):
        raise StaleAnswer("More of this example was rated in another tab, so it is not skipped.")
    if task.state == State.DONE:
        raise InputError("This example is rated already. Change its answers, or comment.")
    Task.objects.filter(pk=task.id).update(state=State.SKIPPED, skip_reason=reason)
    session.recount(task)
    return handing_out.after(session, task)
