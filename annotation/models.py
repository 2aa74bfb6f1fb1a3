from django.db import models
from django.urls import reverse

from annotation.base_models import BaseAnnotator, BaseStudy
from annotation.schemas import StudySettings
from evalsite.jobs.models import Job
from evalsite.judgements.question import Question
from evalsite.projects.models import Project, Split
from evalsite.runs.models import Run

REFERENCE = "Reference"


class Study(StudySettings, BaseStudy):
    """Change its items, tasks or ratings only while it is `locked`. That keeps overlaps exact."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="studies")
    split = models.ForeignKey(Split, models.RESTRICT, related_name="studies")
    stored_schedule = models.TextField(default="{}")
    # Only a study of imported ratings has one.
    job = models.OneToOneField(Job, models.RESTRICT, null=True, related_name="study")

    large_relations = ("batches", "items", "annotators", "tasks")
    annotators_route, crowd_route = "study-annotators", "crowd"

    def get_absolute_url(self) -> str:
        return reverse("study", args=[self.project_id, self.pk])

    @property
    def is_imported(self) -> bool:
        return self.job_id is not None

    @property
    def questions(self) -> list[Question]:
        return [*self.design.imported, *(one.as_question() for one in self.design.criteria)]

    @property
    def lessons(self) -> "models.QuerySet[Exercise]":
        return self.exercises.exclude(position=None)

    def runs(self) -> list[Run]:
        return [one.run for one in self.systems.select_related("run__variant") if one.run]

    def count_ratings(self) -> int:
        """All that are stored, whether or not they count in the results."""
        return self.batches.aggregate(all=models.Sum("ratings", default=0))["all"]

    def system_names(self) -> dict[int, str]:
        names = dict(self.systems.values_list("number", "run__variant__name"))
        reference = REFERENCE
        while self.project.variants.filter(name=reference).exists():
            reference += " (dataset)"
        return {number: name or reference for number, name in names.items()}


class StudySystem(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="systems")
    number = models.PositiveIntegerField()  # 0 is the reference, which has no run
    run = models.ForeignKey(Run, models.RESTRICT, null=True, related_name="rated_in")

    class Meta:
        ordering = ["number"]

    def __str__(self) -> str:
        return str(self.study)

    def get_absolute_url(self) -> str:
        return self.study.get_absolute_url()


class Item(models.Model):
    """One example of a study, with all the systems' responses."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="items", db_index=False)
    number = models.PositiveIntegerField()  # items are handed out in this order
    position = models.PositiveIntegerField()  # in the split
    # The overlap, less the tasks that are held or done. Late work can take it below 0.
    free = models.IntegerField()
    skips = models.PositiveIntegerField()
    example_id = models.TextField()
    dialogue_id = models.TextField()
    credits = models.TextField()  # a `schemas.Credits`
    content = models.TextField()  # a `schemas.Content`

    class Meta:
        indexes = [
            models.Index(fields=["study", "position"]),
            models.Index(fields=["study", "number"], condition=models.Q(free__gt=0), name="pool"),
        ]


class Annotator(BaseAnnotator):
    study = models.ForeignKey(Study, models.CASCADE, related_name="annotators", db_index=False)
    lessons = models.PositiveIntegerField(default=0)  # of the tutorial, passed
    mistakes = models.PositiveIntegerField(default=0)  # in the tutorial
    handed = models.PositiveIntegerField(default=0)  # the number of their latest task
    done = models.PositiveIntegerField(default=0)
    # They have seen every free item below this number, so the search for work starts here.
    resume_at = models.PositiveIntegerField(default=0)

    link_route = "rate"

    class Meta(BaseAnnotator.Meta):
        constraints = [
            models.UniqueConstraint(fields=["study", "number"], name="one_annotator_number"),
            models.UniqueConstraint(fields=["study", "from_crowd", "name"], name="one_annotator"),
        ]


class Task(models.Model):
    """An item in one annotator's hands."""

    class State(models.TextChoices):
        HELD = "held"
        DONE = "done"
        SKIPPED = "skipped"
        LAPSED = "lapsed"  # it went back to the pool, but may still be finished

    study = models.ForeignKey(Study, models.CASCADE, related_name="tasks")
    item = models.ForeignKey(Item, models.CASCADE, related_name="tasks", db_index=False)
    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="tasks", db_index=False)
    number = models.PositiveIntegerField()  # among the annotator's: all that the browser knows
    plan = models.TextField()  # a `schemas.Plan`
    state = models.CharField(max_length=8, choices=State)
    active_at = models.FloatField()  # Unix time; it stays as it is once the task is done
    skip_reason = models.TextField(default="")
    check_passed = models.BooleanField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["item", "annotator"], name="never_twice"),
            models.UniqueConstraint(fields=["annotator", "number"], name="one_task_number"),
        ]
        indexes = [
            models.Index(
                fields=["study", "active_at"], condition=models.Q(state="held"), name="held_tasks"
            )
        ]


class JudgementBatch(models.Model):
    """Some rows of a study's table of judgements: those of one task, or a part of an import."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="batches")
    task = models.OneToOneField(Task, models.CASCADE, null=True, related_name="batch")
    rows = models.TextField()  # a `batches.BatchRows`
    # These repeat what `rows` holds, so that a query can count or find it.
    ratings = models.PositiveIntegerField()  # One that several systems share counts once.
    has_comment = models.BooleanField(default=False)
    has_late = models.BooleanField(default=False)


class Exercise(models.Model):
    """A response whose right ratings are known: a lesson of the tutorial, or an attention check."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="exercises")
    # A lesson's example. A check has none, since it hides among any example's responses.
    position = models.PositiveIntegerField(null=True)
    text = models.TextField()
    # The second response, in a study of preferences.
    other_text = models.TextField(default="", blank=True)
    expected = models.JSONField()  # a `schemas.Ranges`
    explanation = models.TextField(default="")

    class Meta:
        ordering = ["pk"]
