"""Files that arrive in resumable pieces."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F
from django.template.defaultfilters import filesizeformat
from django.urls import reverse

from evalsite.errors import InputError
from evalsite.jobs.models import Job
from evalsite.projects.models import Project, Upload

MOST_FILES = 500
LONGEST_NAME = 200


def start_or_resume(project: Project, user: User, name: str, size: int, fingerprint: str) -> Upload:
    if name in {".", ".."} or any(c in "/\\" or c < " " for c in name):
        raise InputError(f"'{name}' is not a plain file name. Rename the file.")
    if len(name.encode()) > LONGEST_NAME:
        raise InputError(f"The file's name is longer than {LONGEST_NAME} bytes. Rename it.")
    if size > settings.UPLOAD_LIMIT:
        raise InputError(f"{name} is past the limit of {filesizeformat(settings.UPLOAD_LIMIT)}.")
    identity = {"user": user, "name": name, "size": size, "fingerprint": fingerprint}
    upload = project.uploads.filter(job=None, **identity).first()
    free = shutil.disk_usage(settings.DATA_FOLDER).free
    if size - (upload.received if upload else 0) > free:
        raise InputError(f"{name} doesn't fit: the server has {filesizeformat(free)} free.")
    if upload is None:
        upload = Upload(project=project, **identity)
        upload.path.parent.mkdir(parents=True)
        upload.path.touch()
        upload.save()
    return upload


def add_piece(upload: Upload, offset: int, piece: bytes) -> None:
    """A piece for any place but the end is ignored; `upload.received` tells where to go on."""
    if offset + len(piece) > upload.size:
        raise InputError(f"More of {upload.name} arrived than its size. Choose the file again.")
    if offset != upload.received:
        return
    with upload.path.open("r+b") as file:
        file.seek(offset)
        file.write(piece)
        file.flush()
        os.fsync(file.fileno())  # the count below must never run ahead of the disk
    Upload.objects.filter(pk=upload.pk, received=offset).update(received=offset + len(piece))
    upload.refresh_from_db()


def store_whole(project: Project, user: User, name: str, content: bytes) -> Upload:
    upload = start_or_resume(project, user, name, len(content), fingerprint="")
    add_piece(upload, 0, content)
    return upload


def hand_over(uploads: list[Upload], job: Job) -> None:
    """Call in the transaction that makes the job: a form sent twice then makes only one."""
    free = Upload.objects.filter(pk__in=[upload.pk for upload in uploads], job=None)
    if free.update(job=job) != len(uploads):
        raise InputError("These files have been submitted already.")


def paths(job: Job) -> list[Path]:
    return [upload.path for upload in job.uploads.select_related("project")]


def remove_on_commit(folder: Path) -> None:
    transaction.on_commit(lambda: shutil.rmtree(folder, ignore_errors=True))


def discard(uploads: Iterable[Upload]) -> None:
    for upload in uploads:
        remove_on_commit(upload.path.parent)
        upload.delete()


class UploadsWidget(forms.SelectMultiple):
    """A file chooser that static/upload.js drives. The form itself carries only upload ids."""

    template_name = "forms/uploads.html"

    def use_required_attribute(self, initial: Any) -> bool:
        return False  # files that were sent before a form came back with errors still count

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        context = super().get_context(name, value, attrs)
        sent = [choice for _, choices, _ in context["widget"]["optgroups"] for choice in choices]
        return context | {"sent": [choice for choice in sent if choice["selected"]]}


class UploadsField(forms.ModelMultipleChoiceField):
    widget = UploadsWidget
    default_error_messages = {
        "required": "Choose a file.",
        "invalid_choice": "That upload is unfinished or already used. Choose the file again.",
    }

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(Upload.objects.none(), **kwargs)

    def offer(self, project: Project, user: User) -> None:
        self.queryset = project.uploads.filter(user=user, job=None, received=F("size"))
        self.widget.attrs |= {
            "data-upload-to": reverse("uploads", args=[project.pk]),
            "data-most-files": MOST_FILES,
        }

    def label_from_instance(self, obj: Any) -> str:
        return obj.name

    def clean(self, value: Any) -> Any:
        return list(super().clean(value))
