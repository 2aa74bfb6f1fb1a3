"""What the rating page may ask of the server."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from annotation import handing_out, saving, sql, tutorial
from annotation.models import Item
from annotation.rating_session import RatingSession, Reply, open_session
from annotation.saving import Answer
from annotation.schemas import Values
from annotation.shown_questions import Given
from annotation.tutorial import Later
from evalsite.corpus.model import Triple
from evalsite.errors import InputError

LONGEST_COMMENT = 2000
LARGEST_REQUEST = 2**20
MOST_FACTS = 2000

Number = Annotated[int, Meta(ge=0, le=2**31 - 1)]


class Action(Struct, tag_field="do", tag=str.lower, kw_only=True):
    ahead: bool = False  # The page would like the next example too, to show it without waiting.

    def on(self, session: RatingSession) -> Reply | Later:
        raise NotImplementedError


class Resume(Action):
    draft: Number = 0

    def on(self, session: RatingSession) -> Reply | Later:
        return tutorial.next_lesson(session) or handing_out.current(session, self.draft)


class Agree(Resume):
    consent: str = ""  # the digest of the text that was shown

    def on(self, session: RatingSession) -> Reply | Later:
        session.agree(self.consent)
        return super().on(session)


class Open(Action):
    task: Number

    def on(self, session: RatingSession) -> Reply:
        return session.show(session.task(self.task))


class Seen(Struct):
    """The stored answers to a sheet, as the page last saw them."""

    values: Values = field(default_factory=dict)
    comment: str = ""


class Filled(Struct):
    sheet: Number
    values: Values
    comment: str = ""
    was: Seen = field(default_factory=Seen)

    def as_answer(self) -> Answer:
        was = Given(self.was.values, _text(self.was.comment))
        return Answer(self.sheet, self.values, _text(self.comment), was)


class Save(Action):
    task: Number
    answers: Annotated[list[Filled], Meta(min_length=1, max_length=200)]
    seconds: Annotated[float, Meta(ge=0)] = 0
    stay: bool = False  # on a finished task, of which more is to be changed

    def on(self, session: RatingSession) -> Reply:
        answers = [one.as_answer() for one in self.answers]
        return saving.save(session, self.task, answers, self.seconds, self.stay)


class Skip(Action):
    task: Number
    reason: str
    answered: Number | None = None

    def on(self, session: RatingSession) -> Reply:
        if not (reason := _text(self.reason)):
            raise InputError("Say why you are skipping this example.")
        return saving.skip(session, self.task, reason, self.answered)


class Practise(Action):
    lesson: Annotated[int, Meta(ge=1)]
    values: Values

    def on(self, session: RatingSession) -> Reply | Later:
        return tutorial.practise(session, self.lesson, self.values)


class Facts(Action):
    task: Number

    def on(self, session: RatingSession) -> Later:
        item = Item.objects.select_related("study__split").get(pk=session.task(self.task).item)

        def read() -> Reply:
            facts: dict[Triple, None] = {}
            for fact in item.study.split.example_at(item.position).knowledge:
                if not isinstance(fact, str):
                    facts[fact] = None
                if len(facts) == MOST_FACTS:
                    break
            return {"facts": list(facts)}

        return read


_actions: Any = Resume | Agree | Open | Save | Skip | Practise | Facts
_decode = msgspec.json.Decoder(_actions).decode


def answer(token: str, body: bytes) -> bytes:
    """Returns only once what it did is on disk."""
    try:
        action: Action = _decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"The request is not valid: {str(error)[:200]}") from error
    reply = sql.committed(lambda: _reply(token, action))
    return msgspec.json.encode(reply() if callable(reply) else reply)


def _reply(token: str, action: Action) -> Reply | Later:
    with open_session(token, changes_results=isinstance(action, Save | Skip)) as session:
        reply = action.on(session)
        if action.ahead and not callable(reply) and (upcoming := handing_out.upcoming(session)):
            reply["next"] = upcoming
    return reply


def _text(text: str) -> str:
    if len(text) > LONGEST_COMMENT:
        raise InputError(f"A comment or reason has at most {LONGEST_COMMENT:,} characters.")
    return text.replace("\0", "").strip()  # PostgreSQL can't store a NUL
