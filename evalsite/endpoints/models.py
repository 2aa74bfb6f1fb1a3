from django.db import models
from django.urls import reverse

from evalsite.projects.models import Project
from generators.endpoint.server import CONCURRENCY, Server


class Endpoint(models.Model):
    name = models.CharField(max_length=100, unique=True)
    address = models.CharField(max_length=500)
    model = models.CharField(max_length=200)
    key = models.TextField(default="")
    concurrency = models.PositiveSmallIntegerField(default=CONCURRENCY)
    shared = models.BooleanField("Every project may use it", default=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return f"{self.name} ({self.model})"

    def get_absolute_url(self) -> str:
        return reverse("endpoint", args=[self.pk])

    @classmethod
    def open_to(cls, project: Project) -> "models.QuerySet[Endpoint]":
        """Whoever has an account can make a project, and a key may cost money."""
        if project.memberships.filter(user__is_superuser=True).exists():
            return cls.objects.all()
        return cls.objects.filter(shared=True)

    @property
    def has_key(self) -> bool:
        return bool(self.key)

    @property
    def server(self) -> Server:
        return Server(self.name, self.address, self.model, self.key, self.concurrency)
