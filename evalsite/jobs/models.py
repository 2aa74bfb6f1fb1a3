import re
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from evalsite.jobs.hosts import shared_now


class Queue(models.TextChoices):
    CPU = "cpu"
    GPU = "gpu"
    SERVED = "served"  # Runs of served models, which mostly wait for a server.


# Its jobs keep a variant loaded for conversations. Model workers poll it, so it has no messages.
CHAT_QUEUE = "chat"


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


OPEN_STATES = [State.QUEUED, State.RUNNING]
CLAIMABLE = models.Q(state=State.QUEUED) & (
    models.Q(after=None) | models.Q(after__state=State.DONE)
)
HEARTBEAT = timedelta(seconds=5)
# No person would give a folder such a name, so the site may delete whatever has one.
WORK_FOLDER_NAME = re.compile(r"job-\d+-\d{20}")


class Job(models.Model):
    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="jobs")
    title = models.TextField()
    kind = models.CharField(max_length=40)  # a name in `child.HANDLERS`
    arguments = models.JSONField(default=dict)
    queue = models.CharField(max_length=8, choices=Queue)
    after = models.ForeignKey("self", models.SET_NULL, null=True, related_name="followers")
    # The job whose work this one shares.
    leader = models.ForeignKey("self", models.CASCADE, null=True, related_name="helpers")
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
    worker = models.TextField(default="")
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
    def work_folder(self) -> Path:
        """For files that only this job needs. It outlives a crash, but not the job."""
        return settings.DATA_FOLDER / "work" / f"job-{self.pk}-{self.created_at:%Y%m%d%H%M%S%f}"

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

    def queue_report(self) -> str:
        """What a job that is free to start is waiting for."""
        workers = Worker.alive().filter(queue=self.queue).count()
        if not workers:
            return (
                f"No worker serves the {self.queue} queue. "
                f"Start one with: evalsite worker --queue {self.queue}"
            )
        jobs = Job.objects.filter(queue=self.queue)
        running = jobs.filter(state=State.RUNNING).count()
        ahead = jobs.filter(CLAIMABLE, pk__lt=self.pk).count()
        return (
            f"Waiting for a worker on the {self.queue} queue. "
            f"Workers busy: {min(running, workers)} of {workers}. Jobs ahead: {ahead}."
        )


class Worker(models.Model):
    name = models.TextField(unique=True)
    queue = models.CharField(max_length=8)
    device = models.TextField()
    seen_at = models.DateTimeField()

    @classmethod
    def alive(cls) -> "models.QuerySet[Worker]":
        return cls.objects.filter(seen_at__gt=shared_now() - 4 * HEARTBEAT)


class LogLine(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="log")
    at = models.DateTimeField(auto_now_add=True)
    text = models.TextField()

    class Meta:
        ordering = ["pk"]
