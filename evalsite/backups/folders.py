"""Making and restoring a backup folder."""

import json
import os
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.management import call_command
from django.utils import timezone

from evalsite.backups import databases
from evalsite.backups.databases import COPY
from evalsite.errors import InputError
from evalsite.jobs.models import Job, State, Worker
from evalsite.projects import files
from evalsite.projects.models import Project, Upload
from evalsite.runs.models import Checkpoint

FORMAT = 1
DATABASE, MANIFEST, KEY = "database.sqlite3", "backup.json", "secret-key"
TRIES = 5


def keys_in(database: Path) -> list[str]:
    with databases.opened(database):
        uploads = Upload.objects.using(COPY).filter(received__gt=0)
        checkpoints = Checkpoint.objects.using(COPY).exclude(key="")
        return [upload.key for upload in uploads] + [one.key for one in checkpoints]


def back_up(folder: Path) -> list[str]:
    """Gives the keys of files that the storage has lost. All the rest is backed up without them."""
    if folder.exists():
        raise InputError(f"{folder} exists already. Name a new folder.")
    if databases.pending_migrations():
        raise InputError("This site has not been upgraded yet. Start `evalsite up` once first.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Renamed at the end, so that a folder with the backup's name is always whole.
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".unfinished-") as scratch:
        draft = Path(scratch, "backup")
        draft.mkdir(mode=0o700)
        lost = copy_site(draft)
        (draft / KEY).write_text(settings.SECRET_KEY)
        about = {"format": FORMAT, "evalsite": version("evalsite"), "at": str(timezone.now())}
        (draft / MANIFEST).write_text(json.dumps(about | {"lost": lost}))
        os.sync()
        draft.rename(folder)
    return lost


def copy_site(draft: Path) -> list[str]:
    """A running job may use up a file that the snapshot names. Then a newer snapshot is taken."""
    copied: set[str] = set()
    for _ in range(TRIES):
        (draft / DATABASE).unlink(missing_ok=True)
        databases.snapshot(draft / DATABASE)
        lost = []
        for key in set(keys_in(draft / DATABASE)) - copied:
            try:
                copy_whole(key, draft / "files" / key)
            except FileNotFoundError:
                lost.append(key)
            else:
                if "/checkpoints/" in key:  # an upload may still grow
                    copied.add(key)
        if not lost:
            break
    return sorted(lost)


def copy_whole(key: str, folder: Path) -> None:
    files.copy_out(key, folder)
    if not next(files.names_under(key), None):
        raise FileNotFoundError(f"{key} was deleted while it was being copied")


def restore(folder: Path) -> None:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a backup: it has no {MANIFEST}.")
    about = json.loads((folder / MANIFEST).read_bytes())
    if about["format"] > FORMAT:
        raise InputError("This backup was made by a later release of Evalsite. Upgrade first.")
    databases.migrate_safely()
    if Project.objects.exists() or Worker.alive().exists():
        raise InputError(
            "This site has projects or is running, and restoring would replace all it holds. "
            "Restore into a new --data folder or an empty database."
        )
    with tempfile.TemporaryDirectory(dir=settings.DATA_FOLDER) as scratch:
        database = Path(shutil.copyfile(folder / DATABASE, Path(scratch, DATABASE)))
        with databases.opened(database):
            databases.pending_migrations(COPY)
            call_command("migrate", database=COPY, verbosity=0)
            Worker.objects.using(COPY).all().delete()
            Job.objects.using(COPY).filter(state=State.RUNNING).update(state=State.QUEUED)
        for key in set(keys_in(database)) - set(about.get("lost", ())):
            if not (folder / "files" / key).is_dir():
                raise InputError(f"The backup lacks files/{key}. Nothing was restored.")
            files.store_folder(folder / "files" / key, key, File)
        databases.replace_all_with(database)
    if not os.environ.get("SECRET_KEY"):
        (settings.DATA_FOLDER / KEY).write_text((folder / KEY).read_text())
