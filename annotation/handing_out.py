"""Which task an annotator is shown next: one that they hold, a new one, or none."""

from msgspec.structs import replace

from annotation import adaptive, adaptive_pairs, assignment, exercises
from annotation.assignment import FreeItem
from annotation.models import Item, Study, Task
from annotation.rating_session import OpenTask, RatingSession, Reply, State
from annotation.schemas import CHECK, Credits, decode_content, decode_credits, stored
from annotation.shown_questions import Questionnaire, applicable, shuffled, to_rate

# Among a study's last items nobody holds a second one, which somebody else could be rating.
LAST_ITEMS = 10


def current(session: RatingSession, draft: int = 0, left: int = 0) -> Reply:
    """The unfinished task, or a new one. `draft` is a task that the browser has answers for,
    and `left` one that the annotator has just finished or skipped."""
    task = session.find(session.handed)
    if task is None or session.closed or session.excluded or session.needs_consent:
        return next_task(session)
    if task.questionnaire.plan.ahead and left != task.number - 1:
        earlier = session.find(task.number - 1)
        if earlier and _resume(session, earlier, draft):
            return session.show(earlier)
    return session.show(task) if _resume(session, task, draft) else next_task(session)


def _resume(session: RatingSession, task: OpenTask, draft: int) -> bool:
    """Whether the annotator is to go on with this task."""
    if task.state == State.LAPSED and task.free > 0:
        session.assign(task, State.HELD)
    started = task.state == State.LAPSED and (task.questionnaire.given or draft == task.number)
    return task.state == State.HELD or bool(started)


def after(session: RatingSession, task: OpenTask) -> Reply:
    if adaptive.is_due(session.study, session.schedule) and not session.closed:
        session.stored_schedule = stored(adaptive.catch_up(Study.objects.get(pk=session.study)))
    if task.number == session.handed:
        return next_task(session)
    return current(session, left=task.number)


def next_task(session: RatingSession) -> Reply:
    if session.closed or session.excluded:
        return session.end("excluded" if session.excluded else "closed")
    if session.quota and session.done >= session.quota:
        return _finish(session)
    if session.needs_consent:
        consent = {"text": session.options.consent, "digest": session.options.consent_digest}
        return session.end("consent") | {"consent": consent, "code": ""}
    # Abandoned items are taken back as late as possible, since their annotators may return.
    # An adaptive study can't wait: its next look needs them.
    found = None if session.schedule.next_look else _first_free(session)
    if found is None:
        freed = assignment.take_back_abandoned(session.study, session.design.overlap)
        session.resume_at = session.resume_at if freed is None else min(session.resume_at, freed)
        found = _first_free(session)
    while found:
        session.resume_at = found.number + 1
        credits = decode_credits(found.credits)
        if responses := to_rate(session.design, credits, session.schedule, found.number):
            return session.reply(
                session.handed + 1, State.HELD, _hand_out(session, found, credits, responses)
            )
        Item.objects.filter(pk=found.id).update(free=0)  # Only dropped systems answered it.
        found = _first_free(session)
    if adaptive.is_due(session.study, session.schedule):
        adaptive.catch_up(Study.objects.get(pk=session.study))
    return _finish(session)


def _finish(session: RatingSession) -> Reply:
    """If the work ran out before their first check, it joins their last finished example."""
    needs_check = session.options.check_every and session.done
    if not needs_check or exercises.has_met_check(session.annotator):
        return session.end("finished")
    finished = Task.objects.filter(annotator=session.annotator, state=State.DONE)
    task = session.task(finished.latest("number").number)
    before = task.questionnaire
    if before.plan.check is None:
        # It comes last, and in the last pass, so that no sheet changes its number.
        check = exercises.choose_check(session.study, before.sheets[-1].criteria)
        plan = replace(before.plan, order=(*before.plan.order, CHECK), check=check)
        Task.objects.filter(pk=task.id).update(plan=stored(plan))
        task = session.task(task.number)
    return session.end("finished") if task.questionnaire.is_complete else session.show(task)


def _first_free(session: RatingSession) -> FreeItem | None:
    while True:
        schedule = session.schedule
        found = assignment.first_free(
            session.study, session.annotator, session.resume_at, schedule.horizon
        )
        if not found or not session.design.adaptive_pairs or found.number < schedule.planned:
            return found
        study = Study.objects.get(pk=session.study)
        session.stored_schedule = stored(adaptive_pairs.plan_batch(study, found.number))


def upcoming(session: RatingSession) -> Reply | None:
    """The task after the one that is shown, if the next save will finish that one."""
    if session.shown is None or session.closed or session.excluded or session.needs_consent:
        return None
    number, questionnaire = session.shown
    sheets = questionnaire.first + questionnaire.second
    left = [one for one in sheets if not questionnaire.is_answered(one)]
    passes = {one.second_pass for one in left}
    one_at_a_time = session.design.compares or not session.options.side_by_side
    if len(passes) > 1 or (len(left) > 1 and one_at_a_time):
        return None
    if number != session.handed:
        task = session.find(number + 1)
        following = task.questionnaire if task and task.state == State.HELD else None
    else:
        following = _hold_ahead(session, questionnaire)
    if following is None:
        return None
    return following.for_browser() | {"number": number + 1, "finished": False}


def _hold_ahead(session: RatingSession, shown: Questionnaire) -> Questionnaire | None:
    # What follows a check depends on its being answered, and what follows a look on its result.
    if shown.plan.check or session.design.adaptive_on or 0 < session.quota <= session.done + 1:
        return None
    found = _first_free(session)
    if found is None or found.number + LAST_ITEMS >= session.schedule.horizon:
        return None
    session.resume_at, credits = found.number + 1, decode_credits(found.credits)
    responses = to_rate(session.design, credits, session.schedule, found.number)
    return _hand_out(session, found, credits, responses, ahead=True)


def _hand_out(
    session: RatingSession,
    item: FreeItem,
    credits: Credits,
    responses: list[int],
    ahead: bool = False,
) -> Questionnaire:
    session.handed += 1
    check = None
    # Others may take the last items, so among those each task is taken to be the last.
    is_last = item.number + LAST_ITEMS >= session.schedule.horizon
    expected = 1 if is_last else session.quota or session.schedule.horizon
    every = session.options.check_every
    if exercises.is_check_due(session.annotator, session.handed, every, expected):
        check = exercises.choose_check(session.study, applicable(session.design, credits))
    plan = shuffled(responses, check, session.design.overlap - item.free, ahead)
    assignment.hand_out(session.study, session.annotator, item.id, session.handed, stored(plan))
    return Questionnaire(session.design, decode_content(item.content), credits, plan)
