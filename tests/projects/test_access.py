"""Every address inside a project is tried, so that a new page can't forget its check."""

import re
import uuid

import pytest
from django.test import Client

from evalsite.projects.models import Project, Role
from evalsite.runs.variants import run_baseline
from evalsite.urls import inside
from tests.support.project import work_off_jobs

STAND_INS = {"int": "1", "slug": "csv", "str": "x", "uuid": str(uuid.uuid4())}
ROUTES = [re.sub(r"<(\w+):\w+>", lambda m: STAND_INS[m[1]], str(url.pattern)) for url in inside]


def test_every_view_names_the_role_that_it_needs():
    assert [url.name for url in inside if not hasattr(url.callback, "role")] == []


def test_outsiders_and_strangers_get_nothing(project, browse_as):
    outsider, stranger = browse_as("outsider"), Client()
    for route in ROUTES:
        address = f"/projects/{project.pk}/{route}"
        assert outsider.get(address).status_code == outsider.post(address).status_code == 404
        assert stranger.get(address).url.startswith("/sign-in/")


@pytest.mark.parametrize(
    ("user", "route"),
    [
        ("viewer", "datasets/new/"),
        ("viewer", "uploads/"),
        ("viewer", "variants/new/hub/"),
        ("viewer", "variants/1/delete/"),
        ("viewer", "runs/new/"),
        ("viewer", "jobs/1/cancel/"),
        ("editor", "members/invitations/"),
        ("editor", "members/1/"),
        ("editor", "delete/"),
    ],
)
def test_a_role_has_its_limits(project, browse_as, user, route):
    assert browse_as(user).post(f"/projects/{project.pk}/{route}").status_code == 403


def test_ids_from_another_project_lead_nowhere(split, browse_as, django_user_model):
    run = run_baseline(split, "echo")
    work_off_jobs()
    own = Project.objects.create(name="Own")
    own.memberships.create(user=django_user_model.objects.get(username="outsider"), role=Role.OWNER)
    outsider = browse_as("outsider")

    for route in [
        f"?split={split.pk}",
        f"leaderboard.csv?split={split.pk}",
        f"datasets/{split.dataset_id}/",
        f"datasets/{split.dataset_id}/export/",
        f"splits/{split.pk}/examples/0/",
        f"variants/{run.variant_id}/",
        f"runs/{run.pk}/export/",
        f"jobs/{run.job_id}/",
    ]:
        assert (
            browse_as("viewer").get(f"/projects/{split.dataset.project_id}/{route}").status_code
            == 200
        )
        assert outsider.get(f"/projects/{own.pk}/{route}").status_code == 404

    form = {"baselines": "template", "split": split.pk}
    page = outsider.post(f"/projects/{own.pk}/variants/new/baselines/", form)
    assert "split" in page.context["form"].errors
