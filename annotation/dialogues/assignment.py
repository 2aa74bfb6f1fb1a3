"""Which task a person gets next. Topics and variants are filled evenly."""

import random
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from itertools import combinations
from typing import NamedTuple

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotation.dialogues.design import Kind
from annotation.dialogues.models import DialogueStudy, Item, Person, Role, Task
from evalsite.conversations.models import Conversation
from evalsite.conversations.talking import start_conversation

# After so long without a step, a task may be given to somebody else.
IDLE = timedelta(minutes=15)
FEWEST_FAILURES = 3  # A variant is tried at least so often before it gets no more conversations.
# A pair's pages report every second, but a browser slows a hidden tab to once a minute.
ABSENT = timedelta(seconds=90)

chance = random.SystemRandom()


class Work(NamedTuple):
    """A task that is there to be taken. Without an item, it begins a dialogue."""

    role: Role
    item: Item | None = None
    topic_id: int | None = None
    systems: tuple[int, ...] = ()


def current_task(person: Person) -> Task | None:
    """Their latest, whether or not it has ended."""
    return person.tasks.select_related("item__conversation").last()


def count_done(person: Person) -> int:
    return person.tasks.filter(state=Task.State.DONE).count()


def has_met_quota(person: Person) -> bool:
    return person.from_crowd and count_done(person) >= person.study.options.crowd_quota


def find_work(person: Person) -> Work | None:
    """It changes nothing. What is nearest to being finished comes first."""
    study = person.study
    if study.closed or person.excluded or has_met_quota(person):
        return None
    if study.kind == Kind.LIVE:
        return _live_conversation(person)
    if study.kind == Kind.PAIRS and (waiting := waiting_partner(person)):
        return waiting
    if item := _to_rate(person):
        return Work(Role.RATER, item)
    if study.kind == Kind.RELAY and (turn := _next_turn(person)):
        return turn
    return _new_dialogue(person) if study.collects else None


def take_work(person: Person) -> None:
    """Call while the study is locked."""
    study, work = person.study, find_work(person)
    if work is None:
        return
    item = work.item or _begin(person, work)
    if work.item and item.state == Item.State.WAITING:
        begin_pair(item)
    elif study.kind == Kind.RELAY and work.role != Role.RATER:
        item.tasks.filter(state=Task.State.HELD).update(state=Task.State.LAPSED)
    number = person.tasks.count() + 1
    item.tasks.create(person=person, number=number, role=work.role, position=item.length)


def begin_pair(item: Item) -> None:
    item.state, item.moved_at = Item.State.OPEN, timezone.now()
    item.save()


def _in_hand(within: timedelta = IDLE, path: str = "") -> Q:
    fields = {"state": Task.State.HELD, "active_at__gt": timezone.now() - within}
    return Q(**{path + name: value for name, value in fields.items()})


def _tasks_of_item(*conditions: Q, **fields: object) -> Exists:
    return Exists(Task.objects.filter(*conditions, item=OuterRef("pk"), **fields))


def usable_items(study: DialogueStudy) -> QuerySet[Item]:
    """Those that were not given up, and in which no excluded person wrote."""
    wrote = ~Q(role=Role.RATER) & Q(state=Task.State.DONE, unused_text="")
    spoilt = _tasks_of_item(wrote, person__excluded=True)
    items = study.items.exclude(state=Item.State.ABANDONED).filter(~spoilt)
    if study.kind == Kind.RELAY:
        return items
    # Nobody else can take over such a conversation, so one that was left keeps no place.
    present = _tasks_of_item(_in_hand(IDLE if study.kind == Kind.LIVE else ABSENT))
    return items.filter(Q(state=Item.State.FINISHED) | present)


def _to_rate(person: Person) -> Item | None:
    counting = Q(tasks__role=Role.RATER, tasks__person__excluded=False) & (
        Q(tasks__state=Task.State.DONE) | _in_hand(path="tasks__")
    )
    finished = usable_items(person.study).filter(state=Item.State.FINISHED)
    unseen = finished.filter(~_tasks_of_item(person=person))
    needed = unseen.annotate(raters=Count("tasks", filter=counting))
    return needed.filter(raters__lt=person.study.design.raters).order_by("number").first()


def _next_turn(person: Person) -> Work | None:
    """A person keeps one role in a dialogue, so a user has never seen the wizard's facts there."""
    design, people = person.study.design, person.study.annotators.filter(excluded=False)
    free = usable_items(person.study).filter(~_tasks_of_item(_in_hand()), state=Item.State.OPEN)
    free = free.annotate(seen=_tasks_of_item(person=person)).order_by("seen", "-length", "number")
    others = people.exclude(token=None).exclude(pk=person.pk).count()
    excluded = set(person.study.annotators.filter(excluded=True).values_list("pk", flat=True))
    for item in free.prefetch_related("tasks").iterator(100):
        role, tasks = Role.WIZARD if item.length % 2 else Role.USER, item.tasks.all()
        own = [task for task in tasks if task.person_id == person.pk]
        if any(
            t.role != role or t.state == Task.State.SKIPPED or design.one_turn_each for t in own
        ):
            continue
        # In a small group, enough people must stay out of a dialogue to judge it.
        done = (task for task in tasks if task.state == Task.State.DONE)
        writers = {task.person_id: task.role for task in done if task.person_id not in excluded}
        is_needed = own or design.one_turn_each or role not in writers.values()
        if is_needed or others - len(writers) >= design.raters:
            return Work(role, item)
    return None


def waiting_partner(person: Person) -> Work | None:
    waiting = Task.objects.filter(_in_hand(ABSENT), item__state=Item.State.WAITING)
    waiting = waiting.filter(item__study=person.study, person__excluded=False)
    other = waiting.exclude(person=person).order_by("pk").first()
    if other is None:
        return None
    return Work(Role.USER if other.role == Role.WIZARD else Role.WIZARD, other.item)


def _new_dialogue(person: Person) -> Work | None:
    study = person.study
    begun = Counter(usable_items(study).values_list("conversation__topic", flat=True))
    topic_id = min(study.topics.values_list("pk", flat=True), key=begun.__getitem__)
    if begun[topic_id] >= study.design.dialogues:
        return None
    played = Counter(person.tasks.values_list("role", flat=True))
    is_wizard = study.kind == Kind.PAIRS and played[Role.WIZARD] < played[Role.USER]
    return Work(Role.WIZARD if is_wizard else Role.USER, topic_id=topic_id)


def _live_conversation(person: Person) -> Work | None:
    """The variants that have talked least, on the topic that they have had least.

    Ties go to what this person has had least, so that no variant is left to one kind of rater.
    """
    study, design = person.study, person.study.design
    items = usable_items(study).annotate(own=_tasks_of_item(person=person))
    rows = list(items.values_list("systems", "conversation__topic", "own"))
    systems = range(study.systems.count())
    talks = Counter(system for sides, *_ in rows for system in sides)
    # Without these, a variant whose replies always fail would get every new conversation.
    given_up = study.items.filter(state=Item.State.ABANDONED).values_list("systems", flat=True)
    failures = Counter(system for sides in given_up for system in sides)
    most_failures = max(design.dialogues, FEWEST_FAILURES)
    wanted = {s for s in systems if talks[s] < design.dialogues and failures[s] < most_failures}
    if not wanted:
        return None
    tries = talks + failures
    meetings = Counter(frozenset(sides) for sides, *_ in rows)
    met = Counter(system for sides, _, own in rows if own for system in sides)

    def use_of(sides: Sequence[int]) -> tuple[float, ...]:
        everybody, theirs = (sum(counts[one] for one in sides) for counts in (tries, met))
        return (
            -len(wanted.intersection(sides)),
            everybody,
            meetings[frozenset(sides)],
            theirs,
            chance.random(),
        )

    chosen = min(combinations(systems, 1 + design.side_by_side), key=use_of)
    had = Counter(topic for sides, topic, _ in rows for system in sides if system in chosen)
    known = Counter(topic for _, topic, own in rows if own)
    topics = study.topics.values_list("pk", flat=True)
    topic_id = min(topics, key=lambda topic: (had[topic], known[topic], topic))
    return Work(Role.USER, topic_id=topic_id, systems=tuple(chance.sample(chosen, len(chosen))))


def _begin(person: Person, work: Work) -> Item:
    study = person.study
    if study.kind == Kind.LIVE:
        # The variants that are not shown take part too. See `live.send` for why.
        variants = {one.number: one.variant for one in study.systems.all() if one.variant}
        order = [*work.systems, *(number for number in variants if number not in work.systems)]
        split = study.split or study.project.test_split()  # Retrieval needs a training split.
        conversation = start_conversation(
            person.pseudonym,
            [variants[number] for number in order],
            topic_id=work.topic_id,
            dataset=split.dataset if split else None,
        )
    else:
        conversation = Conversation.objects.create(project=study.project, topic_id=work.topic_id)
    return study.items.create(
        number=study.items.count() + 1,
        conversation=conversation,
        systems=list(work.systems),
        state=Item.State.WAITING if study.kind == Kind.PAIRS else Item.State.OPEN,
    )
