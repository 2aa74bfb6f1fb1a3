"""Making, changing and deleting a study of dialogues. Pages and the API both call these."""

import random
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from django.db import models
from msgspec.structs import replace

from annotation.base_models import check_name
from annotation.dialogues.design import COLLECTING, MOST_ITEMS, MOST_SYSTEMS, Design, Kind
from annotation.dialogues.models import DialogueStudy, Item, Task
from annotation.dialogues.topics import NewTopic, check_topics
from annotation.schemas import Terms, stored
from evalsite.conversations.facts import encode_facts
from evalsite.conversations.models import Topic, TopicSet
from evalsite.errors import InputError
from evalsite.projects.deleting import Deletion, Entry, counted
from evalsite.projects.editing import changing
from evalsite.projects.models import Project, Split
from evalsite.runs.models import Variant


def create_study(
    project: Project,
    name: str,
    kind: Kind,
    design: Design,
    *,
    instructions: str = "",
    consent: str = "",
    topics: Sequence[NewTopic] = (),
    variants: Sequence[Variant] = (),
    splits: Sequence[Split] = (),
    board: Split | None = None,
) -> DialogueStudy:
    """A collection takes topics, a live study variants too, and one of stored dialogues splits."""
    check_topics(topics)
    _check_design(kind, design, len(topics), len(variants) + len(splits))
    with changing(project):
        check_name(project, name)
        study = project.dialogue_studies.create(
            name=name,
            kind=kind,
            instructions=instructions,
            stored_design=stored(design),
            stored_options=stored(Terms(consent=consent)),
            topic_set=TopicSet.objects.create(project=project),
            split=board,
        )
        Topic.objects.bulk_create(
            Topic(topic_set=study.topic_set, title=title, goal=goal, stored_knowledge=facts)
            for title, goal, knowledge in topics or [NewTopic("")]
            for facts in [encode_facts(knowledge)]
        )
        for number, variant in enumerate(variants):
            study.systems.create(number=number, variant=variant)
        for number, split in enumerate(splits):
            study.systems.create(number=number, split=split)
        _sample(study, splits)
    return study


def _check_design(kind: Kind, design: Design, topics: int, systems: int) -> None:
    if kind in COLLECTING:
        if not topics:
            raise InputError("Give at least one topic.")
    else:
        noun = "variant" if kind == Kind.LIVE else "split"
        if not 1 + design.side_by_side <= systems <= MOST_SYSTEMS:
            raise InputError(f"Choose {1 + design.side_by_side} to {MOST_SYSTEMS} {noun}s.")
        if not (design.criteria or design.side_by_side):
            raise InputError("Choose at least one question.")
        if kind == Kind.STORED and not design.raters:
            raise InputError("Each dialogue needs at least one rater.")
    if design.dialogues * (topics if kind in COLLECTING else systems) > MOST_ITEMS:
        raise InputError(f"A study has at most {MOST_ITEMS:,} dialogues in all.")


def _sample(study: DialogueStudy, splits: Sequence[Split]) -> None:
    """The splits take turns, so that an unfinished study is still even."""
    chance, drawn = random.Random(0), []
    for split in splits:
        # Of a conversation that is stored as several rows, the last holds the most of it.
        whole = list(dict(split.stored.values_list("conversation", "pk")).values())
        drawn.append(chance.sample(whole, min(study.design.dialogues, len(whole))))
    rounds = ([pair for pair in enumerate(row) if pair[1]] for row in zip_longest(*drawn))
    order = (pair for own in rounds for pair in chance.sample(own, len(own)))
    Item.objects.bulk_create(
        Item(study=study, number=n, stored_id=pk, systems=[system], state=Item.State.FINISHED)
        for n, (system, pk) in enumerate(order, 1)
    )


def settings_of(study: DialogueStudy) -> dict[str, Any]:
    """What `update_study` takes, as it is now."""
    return {
        "name": study.name,
        "instructions": study.instructions,
        "consent": study.options.consent,
        "dialogues": study.design.dialogues,
    }


def update_study(
    study: DialogueStudy, name: str, instructions: str, consent: str, dialogues: int
) -> None:
    with changing(study.project), study.locked():
        check_name(study.project, name, study)
        if study.kind == Kind.STORED and dialogues != study.design.dialogues:
            raise InputError("The sample of stored dialogues is drawn once, and can't change.")
        design = replace(study.design, dialogues=dialogues)
        _check_design(Kind(study.kind), design, study.topics.count(), study.systems.count())
        study.name, study.instructions = name, instructions
        study.stored_design = stored(design)
        study.stored_options = stored(replace(study.options, consent=consent))
        study.save()


def set_closed(study: DialogueStudy, closed: bool) -> None:
    """A closed study hands out nothing more. People may finish the tasks that they hold."""
    with study.locked():
        study.closed = closed
        study.save()


def tasks_done(study: DialogueStudy) -> int:
    return Task.objects.filter(item__study=study, state=Task.State.DONE).count()


class DialogueStudyDeletion(Deletion):
    def __init__(self, study: DialogueStudy) -> None:
        super().__init__(study.project, study, str(study))

    def rows(self) -> list[models.Model]:
        return [self.row, self.row.topic_set]

    def losses(self) -> list[Entry]:
        study, link = self.row, self.row.get_absolute_url()
        written = study.items.filter(length__gt=0).count()
        return [
            *counted(written, "conversation", link),
            *counted(tasks_done(study), "finished task", link),
            *counted(study.count_links(), "link"),
        ]
