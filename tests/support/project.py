"""A project with a member in each role and an outsider, and short ways to fill it."""

import json
import shutil

import pytest
from django.urls import reverse


@pytest.fixture
def project(db, settings, django_user_model):
    from evalsite.projects.models import Project, Role

    # So that a test has only the runs that it starts; tests/leaderboard turns them on.
    project = Project.objects.create(name="Lab", without_baselines=True)
    for role in Role:
        user = django_user_model.objects.create_user(role.label.lower())
        project.memberships.create(user=user, role=role)
    django_user_model.objects.create_user("outsider")
    yield project
    for folder in ["files", "work"]:
        shutil.rmtree(settings.DATA_FOLDER / folder, ignore_errors=True)


@pytest.fixture
def browse_as(project, django_user_model):
    """`browse_as("owner")` is a signed-in client; also "editor", "viewer" and "outsider"."""
    from django.test import Client

    def signed_in(username):
        client = Client()
        client.force_login(
            django_user_model.objects.get(username=username),
            "django.contrib.auth.backends.ModelBackend",
        )
        return client

    return signed_in


@pytest.fixture
def editor(browse_as):
    return browse_as("editor")


def work_off_jobs():
    """The jobs' own code, claimed and fenced as in a worker, but in this process."""
    from evalsite.jobs import child, lifecycle
    from evalsite.jobs.attempt import Attempt

    while job := lifecycle.claimable().order_by("pk").first():
        child.work(Attempt(lifecycle.claim(job.pk)))


def write_replies():
    """Those that variants owe in conversations, in this process too."""
    from datetime import timedelta

    from django.test import override_settings

    from evalsite.conversations.dispatching import hand_out

    hand_out()
    with override_settings(CHAT_IDLE=timedelta(0)):
        work_off_jobs()
    hand_out()  # This fails the replies of a job that has failed.


def upload(project, name, content):
    from evalsite.projects.uploads import store_whole

    user = project.memberships.get(user__username="editor").user
    return store_whole(
        project, user, name, content.encode() if isinstance(content, str) else content
    )


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def add_dataset(project, content, name="data.jsonl"):
    from evalsite.projects.importing import start_import

    dataset = start_import(project, name.split(".")[0], [upload(project, name, content)])
    work_off_jobs()
    dataset.refresh_from_db()
    return dataset


def add_outputs(split, name, responses):
    from evalsite.runs import variants

    content = json_lines({"response": text} for text in responses)
    run = variants.add_outputs(split, name, upload(split.dataset.project, "out.jsonl", content))
    work_off_jobs()
    return type(run).objects.get(pk=run.pk)


@pytest.fixture
def split(project):
    """The test split of the demo's synthetic dialogues, which have acts and knowledge."""
    from evalsite.corpus.native import encode
    from evalsite.demo.dialogues import synthetic_dialogues

    content = b"\n".join(map(encode, synthetic_dialogues()))
    return add_dataset(project, content, "bookings.jsonl").splits.get(name="test")


def send_file(project, editor, address, name, content, **form):
    file = upload(project, name, content)
    editor.post(reverse(address, args=[project.pk]), {"files": [file.pk], **form})
    work_off_jobs()
