from django.db import models
from django.urls import reverse
from django.utils import timezone


class Queue(models.TextChoices):
    CPU = "cpu"
    GPU = "gpu"


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


OPEN_STATES = [State.QUEUED, State.RUNNING]


class Job(models.Model):
    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="jobs")
    title = models.TextField()
    kind = models.CharField(max_length=40)  # a name in `child.HANDLERS`
    arguments = models.JSONField(default=dict)
    queue = models.CharField(max_length=8, choices=Queue)
    after = models.ForeignKey("self", models.SET_NULL, null=True, related_name="followers")
    created_at = models.DateTimeField(auto_now_add=True)

    state = models.CharField(max_length=12, choices=State, default=State.QUEUED)
    # Rises with each claim. A write counts only if it names the current attempt.
    attempt = models.PositiveIntegerField(default=0)
    # While queued, when to send the message again; while running, when the lease ends.
    due_at = models.DateTimeField(default=timezone.now)
    sends = models.PositiveIntegerField(default=0)
    crashes = models.PositiveIntegerField(default=0)
    furthest_crash = models.FloatField(default=0)

    progress = models.FloatField(default=0)
    step = models.TextField(default="")
    device = models.TextField(default="")
    # An estimate while running; the time itself afterwards.
    ends_at = models.DateTimeField(null=True)
    error = models.TextField(default="")
    retryable = models.BooleanField(default=True)
    result = models.JSONField(default=dict)

    class Meta:
        indexes = [models.Index(fields=["state", "due_at"])]

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.project_id, self.pk])

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STATES

    @property
    def is_done(self) -> bool:
        return self.state == State.DONE

    @property
    def can_retry(self) -> bool:
        return self.retryable and self.state in [State.FAILED, State.CANCELLED]

    @property
    def seconds_left(self) -> float | None:
        if self.state != State.RUNNING or self.ends_at is None:
            return None
        return max(1.0, (self.ends_at - timezone.now()).total_seconds())

    @property
    def held_by(self) -> "Job | None":
        """The earlier job that this one is waiting for."""
        waiting = self.state == State.QUEUED and self.after and not self.after.is_done
        return self.after if waiting else None


class LogLine(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="log")
    at = models.DateTimeField(auto_now_add=True)
    text = models.TextField()

    class Meta:
        ordering = ["pk"]
