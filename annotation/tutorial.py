"""The lessons that an annotator passes before the first task."""

from collections.abc import Callable

from django.db.models import F
from msgspec.structs import replace

from annotation import exercises, handing_out
from annotation.models import Annotator, Exercise
from annotation.rating_session import RatingSession, Reply
from annotation.schemas import Design, Plan, Values
from annotation.shown_example import prepare
from annotation.shown_questions import Questionnaire, check_values
from evalsite.web.cache import remembered

# A reply that is made after the transaction. Reading an example with a large graph inside it would
# keep every other annotator's save waiting.
Later = Callable[[], Reply]


def lessons_of(session: RatingSession) -> list[Exercise]:
    if session.handed or session.closed or session.excluded or session.needs_consent:
        return []
    lessons = Exercise.objects.filter(study=session.study, position__isnull=False)
    return [
        one
        for one in lessons.select_related("study__split")
        if exercises.is_in_use(one, session.design)
    ]


def questionnaire_of(design: Design, lesson: Exercise) -> Questionnaire:
    split, position = lesson.study.split, lesson.position or 0
    key = ("lesson", lesson.study.created_at, split.pk, position, lesson.text, lesson.other_text)
    texts = dict(enumerate(filter(None, [lesson.text, lesson.other_text]), 1))
    content, credits = remembered(key, lambda: prepare(split.example_at(position), texts))
    credits = replace(credits, compared=((1, 2),) if lesson.other_text else ())
    return Questionnaire(replace(design, with_reference=False), content, credits, Plan((0,)))


def next_lesson(session: RatingSession) -> Later | None:
    lessons = lessons_of(session)
    if session.lessons >= len(lessons):
        return None

    def show() -> Reply:
        task = questionnaire_of(session.design, lessons[session.lessons]).for_browser()
        task |= {"number": 0, "lesson": session.lessons + 1, "lessons": len(lessons)}
        return {"task": task, "latest": 0, "done": 0, "most": 0}

    return show


def practise(session: RatingSession, number: int, values: Values) -> Reply | Later:
    """Feedback on an answer. A lesson is passed once all its answers are in range."""
    lessons = lessons_of(session)
    if not number <= min(len(lessons), session.lessons + 1):
        return next_lesson(session) or handing_out.current(session)
    lesson = lessons[number - 1]
    questionnaire = questionnaire_of(session.design, lesson)
    (sheet,) = questionnaire.sheets
    values = check_values(sheet.criteria, values, questionnaire.texts(sheet))
    missed = exercises.missed(
        sheet.criteria, exercises.right_answers(lesson, sheet.criteria), values
    )
    annotator = Annotator.objects.filter(pk=session.annotator)
    if missed:
        annotator.update(mistakes=F("mistakes") + 1)
    else:
        annotator.update(lessons=max(number, session.lessons))
    hints = {one.key: one.answers.expected_text(lesson.expected[one.key]) for one in missed}
    return {"feedback": {"missed": hints, "explanation": lesson.explanation}}
