"""The job that makes a checkpoint of uploaded files or of a Hub name."""

import shutil
from pathlib import Path

import msgspec

from evalsite.jobs.attempt import Attempt
from evalsite.projects import uploads
from evalsite.projects.importing import reading_uploads
from evalsite.runs.models import Checkpoint
from generators import checkpoints, hub


def local_folder(checkpoint: Checkpoint) -> Path:
    if checkpoint.hub_name:
        return hub.download(checkpoint.hub_name, checkpoint.commit)
    return checkpoint.folder


def record_description(attempt: Attempt, checkpoint: Checkpoint) -> None:
    checkpoint.description = msgspec.to_builtins(checkpoints.describe(local_folder(checkpoint)))
    with attempt.commit():
        checkpoint.save()
        uploads.discard(attempt.job.uploads.all())


def take_in_checkpoint(attempt: Attempt) -> None:
    checkpoint = attempt.job.checkpoint
    if checkpoint.hub_name:
        checkpoint.commit = checkpoint.commit or hub.resolve(checkpoint.hub_name)
        with attempt.commit():
            checkpoint.save()
        attempt.begin(f"Downloading commit {checkpoint.commit[:10]}")
    elif not checkpoint.folder.exists():
        attempt.begin("Unpacking and checking the files")
        with reading_uploads(attempt):
            unpack(attempt, checkpoint)
    record_description(attempt, checkpoint)


def unpack(attempt: Attempt, checkpoint: Checkpoint) -> None:
    """The folder appears whole or not at all, and the uploads stay until it has."""
    shutil.rmtree(checkpoint.home, ignore_errors=True)
    scratch = checkpoint.home / f"attempt-{attempt.job.attempt}"
    try:
        links = []
        for number, path in enumerate(uploads.paths(attempt.job)):
            link = scratch / str(number) / path.name
            link.parent.mkdir(parents=True)
            link.hardlink_to(path)
            links.append(link)
        checkpoints.take_in(links, scratch / "model")
        with attempt.commit():
            (scratch / "model").rename(checkpoint.folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
