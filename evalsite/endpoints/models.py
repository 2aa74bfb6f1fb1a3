from django.db import models
from django.urls import reverse

from generators.endpoint.server import CONCURRENCY, Server


class Endpoint(models.Model):
    name = models.CharField(max_length=100, unique=True)
    address = models.CharField(max_length=500)
    model = models.CharField(max_length=200)
    key = models.TextField(default="")
    concurrency = models.PositiveSmallIntegerField(default=CONCURRENCY)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return f"{self.name} ({self.model})"

    def get_absolute_url(self) -> str:
        return reverse("endpoint", args=[self.pk])

    @property
    def has_key(self) -> bool:
        return bool(self.key)

    @property
    def server(self) -> Server:
        return Server(self.name, self.address, self.model, self.key, self.concurrency)
