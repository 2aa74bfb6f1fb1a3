"""Wizard-of-Oz collection (Chaudhuri et al., 2019, section 3): people write both sides.

Call the functions that change something while the study is locked.
"""

from datetime import timedelta

from django.utils import timezone

from annotation.dialogues.assignment import ABSENT, begin_pair, waiting_partner
from annotation.dialogues.design import Kind
from annotation.dialogues.models import Item, Role, Task
from evalsite.conversations.facts import encode_facts
from evalsite.conversations.models import Speaker
from evalsite.corpus.model import Knowledge

# In a pair, the longest that one waits for a partner, or for the partner's next message.
LONGEST_WAIT = timedelta(minutes=5)
REPORT_EVERY = timedelta(seconds=10)

TOO_LATE = "Somebody else took this turn while you were away. It still counts as done for you."
NO_PARTNER = "Nobody came to talk to you. Your wait counts as a finished task."
PARTNER_LEFT = "Your partner has left. This counts as a finished task for you."
YOU_LEFT = "You left the conversation or were away too long, so it doesn't count as a task."


def is_their_turn(task: Task) -> bool:
    item = task.item
    return item.state == Item.State.OPEN and (task.role == Role.WIZARD) == (item.length % 2 == 1)


def write(task: Task, text: str, used: Knowledge) -> None:
    item, study = task.item, task.person.study
    is_relay = study.kind == Kind.RELAY
    # A turn by somebody who is excluded would leave the whole dialogue out, with the others' turns.
    if is_relay and (task.state == Task.State.LAPSED or task.person.excluded):
        task.unused_text = text
        task.end(Task.State.DONE, "" if task.person.excluded else TOO_LATE)
        return
    assert item.conversation
    speaker = Speaker.SYSTEM if task.role == Role.WIZARD else Speaker.USER
    writer, _ = item.conversation.participants.get_or_create(
        speaker=speaker, name=task.person.pseudonym
    )
    item.conversation.messages.create(
        participant=writer,
        position=item.length,
        text=text,
        stored_used=encode_facts(used) if task.role == Role.WIZARD else "",
    )
    item.length, item.moved_at = item.length + 1, timezone.now()
    if item.length == 2 * study.design.turns:
        item.state = Item.State.FINISHED
    item.save()
    if is_relay or item.state == Item.State.FINISHED:
        for own in item.tasks.filter(state=Task.State.HELD):
            own.end(Task.State.DONE)


def is_due_to_report(task: Task) -> bool:
    return timezone.now() - task.active_at > REPORT_EVERY


def report_presence(task: Task) -> None:
    """One side of a pair is still there. If the other is not, the conversation ends."""
    now, item = timezone.now(), task.item
    if item.state == Item.State.WAITING and _join_another_who_waits(task):
        return
    held = item.tasks.filter(state=Task.State.HELD)
    if now - task.active_at > ABSENT:
        # Neither could report if the site was down, so the partner's time starts again too.
        held.update(active_at=now)
        return
    held.filter(pk=task.pk).update(active_at=now)
    partner, is_overdue = held.exclude(pk=task.pk).first(), now - item.moved_at > LONGEST_WAIT
    if partner is None:
        if is_overdue:
            _end_pair(item, None, NO_PARTNER)
    elif now - partner.active_at > ABSENT:
        _end_pair(item, partner, PARTNER_LEFT)
    elif is_overdue:
        _end_pair(item, task if is_their_turn(task) else partner, PARTNER_LEFT)


def _join_another_who_waits(task: Task) -> bool:
    """Somebody who came while this person's page was silent has begun a wait of their own."""
    work = None if task.person.excluded else waiting_partner(task.person)
    if work is None or work.item is None:
        return False
    task.item.state = Item.State.ABANDONED
    task.item.save()
    task.item, task.role, task.active_at = work.item, work.role, timezone.now()
    task.save()
    begin_pair(work.item)
    return True


def leave(task: Task) -> None:
    _end_pair(task.item, task, PARTNER_LEFT)


def _end_pair(item: Item, leaver: Task | None, told: str) -> None:
    """Whoever stayed is credited. The dialogue is kept if it has half of its turns."""
    for task in item.tasks.filter(state=Task.State.HELD):
        if task == leaver:
            task.end(Task.State.SKIPPED, YOU_LEFT)
        else:
            task.end(Task.State.DONE, told)
    is_enough = 2 * (item.length // 2) >= item.study.design.turns
    item.state = Item.State.FINISHED if is_enough else Item.State.ABANDONED
    item.save()
