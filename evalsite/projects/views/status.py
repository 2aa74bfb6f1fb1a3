from django.db.models import Count, Min
from django.http import HttpResponse
from django.shortcuts import render

from evalsite.jobs.models import CLAIMABLE, Job, Queue, State, Worker
from evalsite.projects.access import MemberRequest


def status(request: MemberRequest) -> HttpResponse:
    """The whole site's workers. Of other projects' jobs it tells only that they exist."""
    own = set(request.user.memberships.values_list("project", flat=True))
    running = {job.worker: job for job in Job.objects.filter(state=State.RUNNING)}
    workers = list(Worker.alive().order_by("queue", "name"))
    queues = [
        {
            "name": name,
            "workers": sum(worker.queue == name for worker in workers),
            "running": sum(job.queue == name for job in running.values()),
            **Job.objects.filter(CLAIMABLE, queue=name).aggregate(
                waiting=Count("pk"), oldest=Min("created_at")
            ),
        }
        for name in Queue.values
    ]
    rows = [
        (worker, job, job and job.project_id in own)
        for worker in workers
        for job in [running.get(worker.name)]
    ]
    return render(request, "site/status.html", {"queues": queues, "workers": rows})
