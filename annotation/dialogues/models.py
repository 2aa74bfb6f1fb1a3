from django.db import models
from django.urls import reverse
from django.utils import timezone

from annotation.base_models import BaseAnnotator, BaseStudy
from annotation.dialogues.design import COLLECTING, TITLES, Design, Kind
from annotation.schemas import study_value
from evalsite.conversations.models import Conversation, Topic, TopicSet
from evalsite.projects.models import Dataset, Project, Split, StoredDialogue
from evalsite.runs.models import Variant


class DialogueStudy(BaseStudy):
    project = models.ForeignKey(Project, models.CASCADE, related_name="dialogue_studies")
    kind = models.CharField(max_length=8)
    topic_set = models.OneToOneField(TopicSet, models.CASCADE, related_name="study")
    # A live study's results join this split's leaderboard.
    split = models.ForeignKey(Split, models.SET_NULL, null=True, related_name="dialogue_studies")

    large_relations = ("items", "annotators")
    annotators_route, crowd_route = "dialogue-study", "talk-crowd"

    def get_absolute_url(self) -> str:
        return reverse("dialogue-study", args=[self.project_id, self.pk])

    @property
    def design(self) -> Design:
        return study_value(self.stored_design, Design)

    @property
    def collects(self) -> bool:
        return self.kind in COLLECTING

    @property
    def kind_title(self) -> str:
        return TITLES[Kind(self.kind)]

    @property
    def topics(self) -> models.QuerySet[Topic]:
        return Topic.objects.filter(topic_set=self.topic_set_id)

    def system_names(self) -> list[str]:
        """By their numbers."""
        return [one.name for one in self.systems.select_related("variant", "split__dataset")]


class System(models.Model):
    """A variant that people talk to, or a split whose dialogues they rate."""

    study = models.ForeignKey(DialogueStudy, models.CASCADE, related_name="systems")
    number = models.PositiveIntegerField()
    variant = models.ForeignKey(Variant, models.RESTRICT, null=True, related_name="+")
    split = models.ForeignKey(Split, models.RESTRICT, null=True, related_name="+")

    class Meta:
        ordering = ["number"]

    def __str__(self) -> str:
        return str(self.study)

    def get_absolute_url(self) -> str:
        return self.study.get_absolute_url()

    @property
    def name(self) -> str:
        return str(self.variant or self.split)


class Person(BaseAnnotator):
    study = models.ForeignKey(DialogueStudy, models.CASCADE, related_name="annotators")

    link_route = "talk"


class Item(models.Model):
    """One dialogue of a study: a conversation, or else a dialogue of a dataset."""

    class State(models.TextChoices):
        WAITING = "waiting"  # for the second person of a pair
        OPEN = "open"
        FINISHED = "finished"
        ABANDONED = "abandoned"

    study = models.ForeignKey(DialogueStudy, models.CASCADE, related_name="items")
    number = models.PositiveIntegerField()
    conversation = models.OneToOneField(Conversation, models.CASCADE, null=True, related_name="+")
    stored = models.ForeignKey(StoredDialogue, models.CASCADE, null=True, related_name="+")
    systems = models.JSONField(default=list)  # the number of each side's system
    state = models.CharField(max_length=12, choices=State, default=State.OPEN)
    length = models.PositiveIntegerField(default=0)  # the position of the next message
    moved_at = models.DateTimeField(default=timezone.now)  # when its last message came
    shown_at = models.DateTimeField(null=True)  # A variant's last reply is hidden until then.
    # Its split in every dataset of the study, from the first one that it was frozen into.
    split = models.CharField(max_length=5, default="")

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="one_dialogue")]

    @property
    def unit(self) -> str:
        """Its id in exports."""
        return f"d{self.number}"


class Role(models.TextChoices):
    USER = "user"
    WIZARD = "wizard"
    RATER = "rater"  # of a dialogue that others wrote


class Task(models.Model):
    """One turn of a relay, one side of a pair, one live conversation, or one rating."""

    class State(models.TextChoices):
        HELD = "held"
        DONE = "done"  # Only these count towards a worker's quota.
        SKIPPED = "skipped"
        LAPSED = "lapsed"  # Somebody else may be given it, but it can still be finished.

    item = models.ForeignKey(Item, models.CASCADE, related_name="tasks")
    person = models.ForeignKey(Person, models.CASCADE, related_name="tasks")
    number = models.PositiveIntegerField()  # among the person's: all that the browser knows
    role = models.CharField(max_length=8, choices=Role)
    position = models.PositiveIntegerField(default=0)  # of the turn, in a relay
    state = models.CharField(max_length=8, choices=State, default=State.HELD)
    created_at = models.DateTimeField(auto_now_add=True)
    active_at = models.DateTimeField(default=timezone.now)  # It stays once the task is done.
    ending = models.TextField(default="")  # what its person is told, if it ended in an unusual way
    unused_text = models.TextField(default="")  # a turn that came after somebody else's
    rows = models.TextField(default="")  # its judgements, as a `batches.BatchRows`

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["person", "number"], name="one_dialogue_task")
        ]

    @property
    def is_open(self) -> bool:
        return self.state in (Task.State.HELD, Task.State.LAPSED)

    def end(self, state: str, ending: str = "") -> None:
        self.state, self.ending, self.active_at = state, ending, timezone.now()
        self.save()


class FrozenDataset(models.Model):
    study = models.ForeignKey(DialogueStudy, models.CASCADE, related_name="frozen")
    dataset = models.OneToOneField(Dataset, models.CASCADE, related_name="+")
    counts = models.JSONField(default=dict)  # a `freezing.Counts`, once the dataset is ready

    class Meta:
        ordering = ["-pk"]
