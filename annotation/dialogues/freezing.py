"""A study's conversations as dialogues of a dataset, and the job that stores such a dataset."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from statistics import fmean

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from annotation.dialogues.assignment import usable_items
from annotation.dialogues.models import DialogueStudy, FrozenDataset, Item
from annotation.dialogues.results import Verdict, verdicts
from evalsite.conversations.facts import decode_facts
from evalsite.conversations.models import Message, State
from evalsite.conversations.transcripts import Exchange, exchanges_of
from evalsite.corpus.model import Dialogue, Knowledge, Triple, Turn, triples_in
from evalsite.corpus.splits import draw_splits
from evalsite.errors import InputError
from evalsite.jobs.attempt import Attempt
from evalsite.jobs.lifecycle import enqueue
from evalsite.projects import importing
from evalsite.projects.editing import changing
from evalsite.projects.models import Dataset
from generators.neural.words import word_spans


class Counts(Struct):
    """Tables 1 and 2 of the KG-Copy paper."""

    splits: dict[str, tuple[int, int]]  # dialogues and utterances
    words: int  # the distinct ones
    # These are means over the topics that have a dialogue.
    dialogues: float
    triples: float
    entities: float
    relations: float


def _words(text: str) -> list[str]:
    return [word.text for word in word_spans(text.casefold().replace("_", " "))]


def gold_entities(text: str, used: Iterable[Triple]) -> tuple[str, ...]:
    """Of each ticked fact, the ends that the reply names. If it names neither, the object."""
    said, found = f" {' '.join(_words(text))} ", []
    for subject, _, thing in used:
        found += [end for end in (subject, thing) if f" {' '.join(_words(end))} " in said] or [
            thing
        ]
    return tuple(dict.fromkeys(found))


def _turn(message: Message, has_triples: bool) -> Turn:
    turn = Turn("system" if message.is_reply else "user", message.text)
    if not message.stored_used:
        return turn
    used = decode_facts(message.stored_used)
    entities = gold_entities(message.text, triples_in(used)) if has_triples else None
    return replace(turn, entities=entities, used_knowledge=used)


def _is_answered(exchange: Exchange, sides: int) -> bool:
    """The last is not, if a pair broke up or if a reply after the required turns failed."""
    replies = map(exchange.replies.get, range(sides))
    return all(reply and reply.state == State.DONE for reply in replies)


def dialogues_in(study: DialogueStudy, numbers: Collection[int]) -> Iterator[Dialogue]:
    """A live conversation gives one for each side, in a split that is named after its variant."""
    topics, names = {topic.pk: topic for topic in study.topics}, study.system_names()
    items = study.items.filter(number__range=(min(numbers, default=0), max(numbers, default=0)))
    items = items.select_related("conversation").prefetch_related("conversation__messages")
    for item in items.iterator(200):
        if item.number not in numbers or not (item.conversation and item.conversation.topic_id):
            continue
        topic = topics[item.conversation.topic_id]
        exchanges = exchanges_of(item.conversation.messages.all())
        exchanges = [one for one in exchanges if _is_answered(one, len(item.systems) or 1)]
        has_triples = bool(triples_in(topic.knowledge))
        for side, system in enumerate(item.systems or [None]):
            said = (one for each in exchanges for one in (each.message, each.replies[side]))
            turns = tuple(_turn(message, has_triples) for message in said)
            dialogue = Dialogue(item.unit, turns, domain=topic.title, knowledge=topic.knowledge)
            yield dialogue if system is None else replace(dialogue, split=names[system])


def good_numbers(study: DialogueStudy) -> set[int]:
    """The collected dialogues that are kept, or the live ones that were finished."""
    if study.collects:
        return {number for number, one in verdicts(study).items() if one == Verdict.KEPT}
    finished = usable_items(study).filter(state=Item.State.FINISHED)
    return set(finished.values_list("number", flat=True))


def start_freezing(study: DialogueStudy, name: str = "", seed: int = 0) -> Dataset:
    """Of the dialogues that are kept at this moment. The study can go on, and be frozen again."""
    if not study.collects:
        raise InputError("Only a collection can be made into a dataset.")
    if len(numbers := sorted(good_numbers(study))) < 3:
        raise InputError(f"Three splits need 3 kept dialogues, and there are {len(numbers)}.")
    with changing(project := study.project):
        _assign_splits(study, set(numbers), seed)
        name = importing.free_name(project, name or study.name)
        job = enqueue(project.pk, "freeze", f"Make {name}", numbers=numbers)
        dataset = project.datasets.create(name=name, description=f"Collected in {study}.", job=job)
        study.frozen.create(dataset=dataset)
    return dataset


def _assign_splits(study: DialogueStudy, numbers: set[int], seed: int) -> None:
    """A dialogue keeps its split, so that no later dataset tests a model on what it learnt."""
    items = {item.unit: item for item in study.items.all() if item.number in numbers}
    drawn = draw_splits(items, seed)
    lacking = Counter(drawn.values()) - Counter(item.split for item in items.values())
    new = [items[unit] for unit in drawn if not items[unit].split]
    for item in new:
        item.split = next((name for name in ("test", "dev") if lacking[name]), "train")
        lacking[item.split] -= 1
    Item.objects.bulk_update(new, ["split"], batch_size=500)


def freeze(attempt: Attempt, numbers: list[int]) -> None:
    dataset = attempt.job.dataset
    if dataset.ready:
        return
    frozen = FrozenDataset.objects.filter(dataset=dataset).first()
    if frozen is None:
        raise InputError("The study has been deleted.")
    attempt.begin("Storing the dialogues")
    importing.clear(attempt, dataset)
    dialogues = list(dialogues_in(frozen.study, set(numbers)))
    splits = {item.unit: item.split for item in frozen.study.items.all()}
    dialogues = [
        replace(dialogue, split=name)
        for name in ("train", "dev", "test")
        for dialogue in dialogues
        if splits[dialogue.id] == name
    ]
    summary = importing.store(attempt, dataset, dialogues)
    frozen.counts = msgspec.to_builtins(count(dialogues))
    with attempt.commit():
        importing.make_ready(dataset, summary)
        frozen.save()


def count(dialogues: list[Dialogue]) -> Counts:
    splits: dict[str, tuple[int, int]] = {}
    topics: dict[tuple[str, int], Knowledge] = {}
    for dialogue in dialogues:
        so_far, utterances = splits.get(dialogue.split, (0, 0))
        splits[dialogue.split] = so_far + 1, utterances + len(dialogue.turns)
        topics[dialogue.domain, id(dialogue.knowledge)] = dialogue.knowledge
    graphs = [set(triples_in(knowledge)) for knowledge in topics.values()]
    return Counts(
        splits,
        words=len({word for one in dialogues for turn in one.turns for word in _words(turn.text)}),
        dialogues=len(dialogues) / len(topics),
        triples=fmean(map(len, graphs)),
        entities=fmean(len({end for triple in own for end in triple[::2]}) for own in graphs),
        relations=fmean(len({triple[1] for triple in own}) for own in graphs),
    )
