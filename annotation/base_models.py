"""What studies of responses and studies of dialogues both store."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from django.db import models
from django.urls import reverse

from annotation import sql
from annotation.schemas import Terms, study_value
from evalsite.errors import InputError
from evalsite.projects.deletable import NOT_DELETED, Deletable
from evalsite.projects.models import Project, new_token


def pseudonym(annotator: int) -> str:
    return f"A{annotator:02}" if annotator else ""


class BaseStudy(Deletable):
    """A subclass adds `project`, and its annotators' model adds the relation `annotators`."""

    name = models.CharField(max_length=100)
    instructions = models.TextField(default="")
    stored_design = models.TextField(default="{}")
    stored_options = models.TextField(default="{}")
    closed = models.BooleanField(default=False)
    crowd_token = models.CharField(max_length=64, unique=True, null=True, blank=True)
    version = models.BigIntegerField(default=0)  # It rises whenever the results could change.
    created_at = models.DateTimeField(auto_now_add=True)

    annotators: Any
    project_id: int
    # The names of its routes.
    annotators_route: ClassVar[str]
    crowd_route: ClassVar[str]

    class Meta:
        abstract = True
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["project", "name"], condition=NOT_DELETED, name="one_%(class)s_name"
            )
        ]

    def __str__(self) -> str:
        return f"the study “{self.name}”"

    @classmethod
    def revoke_links(cls, rows: models.QuerySet[Any]) -> None:
        rows.update(crowd_token=None)
        for study in rows.only("pk"):
            study.annotators.update(token=None)

    @contextmanager
    def locked(self, *, changes_results: bool = True) -> Iterator[None]:
        """A transaction in which nobody else changes its annotators, items, tasks or ratings."""
        with sql.writing():
            row = type(self)._base_manager.filter(pk=self.pk)
            row.update(version=models.F("version") + int(changes_results))
            self.refresh_from_db()
            yield

    @property
    def options(self) -> Terms:
        return study_value(self.stored_options, Terms)

    @property
    def is_imported(self) -> bool:
        return False

    @property
    def annotators_url(self) -> str:
        return reverse(self.annotators_route, args=[self.project_id, self.pk])

    @property
    def crowd_url(self) -> str:
        return reverse(self.crowd_route, args=[self.crowd_token])

    def count_links(self) -> int:
        return self.annotators.exclude(token=None).count() + bool(self.crowd_token)


class BaseAnnotator(models.Model):
    """A subclass adds `study`."""

    number = models.PositiveIntegerField()
    name = models.CharField(max_length=200)  # It may be a crowd worker's id. Only editors see it.
    from_crowd = models.BooleanField(default=False)
    token = models.CharField(max_length=64, unique=True, null=True, blank=True, default=new_token)
    excluded = models.BooleanField(default=False)
    # The digest of the consent text that they agreed to.
    consent = models.CharField(max_length=16, default="", blank=True)
    # A crowd worker's: a digest of their browser's cookie, and whether a platform gave the id.
    browser = models.CharField(max_length=64, default="", blank=True)
    id_from_platform = models.BooleanField(default=False)
    # The crowd link that they came by, once it is withdrawn. It still lets them back in.
    withdrawn_link = models.CharField(max_length=64, default="", blank=True, db_index=True)
    created_at = models.DateTimeField(auto_now_add=True)

    study: Any
    link_route: ClassVar[str]  # the name of the route of their personal link

    class Meta:
        abstract = True
        ordering = ["number"]

    def get_absolute_url(self) -> str:
        return reverse(self.link_route, args=[self.token])

    @property
    def pseudonym(self) -> str:
        return pseudonym(self.number)


def is_name_taken(project: Project, name: str, own: BaseStudy | None = None) -> bool:
    """By either kind of study, since a leaderboard names its columns after both."""
    namesakes = [*project.studies.filter(name=name), *project.dialogue_studies.filter(name=name)]
    return any(study != own for study in namesakes)


def check_name(project: Project, name: str, own: BaseStudy | None = None) -> None:
    if is_name_taken(project, name, own):
        raise InputError(f"There is a study named '{name}' already. Choose another name.")
