"""`evalsite backup`"""

import os
import tempfile
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import msgspec
from django.conf import settings
from django.utils import timezone

from evalsite.backups import contents, databases, upgrading
from evalsite.backups.contents import DATABASE, Digest, Manifest
from evalsite.errors import InputError
from evalsite.projects import files

TRIES = 5


def back_up(folder: Path) -> list[str]:
    """Gives the keys of files that the storage has lost. All the rest is backed up without them."""
    if folder.exists():
        raise InputError(f"{folder} exists already. Name a new folder.")
    if upgrading.pending_migrations():
        raise InputError("This site has not been upgraded yet. Start `evalsite up` once first.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    # It is renamed at the end, so that a folder with the backup's name is always whole.
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".unfinished-") as scratch:
        draft = Path(scratch, "backup")
        draft.mkdir(mode=0o700)
        lost = _copy_site(draft)
        (draft / contents.SECRET_KEY).write_text(settings.SECRET_KEY)
        paths = sorted(path for path in draft.rglob("*") if path.is_file())
        digests = {path.relative_to(draft).as_posix(): Digest.of(path) for path in paths}
        about = Manifest(contents.FORMAT, version("evalsite"), str(timezone.now()), lost, digests)
        (draft / contents.MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(about)))
        os.sync()
        draft.rename(folder)
    return lost


def _copy_site(draft: Path) -> list[str]:
    """A running job may remove a file that the snapshot names. Then a newer snapshot is taken."""
    for _ in range(TRIES):
        (draft / DATABASE).unlink(missing_ok=True)
        databases.snapshot(draft / DATABASE)
        with databases.opened(draft / DATABASE):
            needed = list(contents.stored_in_copy())
        for stored in needed:
            if not stored.is_whole_in(draft):
                with suppress(FileNotFoundError):
                    files.copy_out(stored.key, draft / contents.FILES / stored.key)
        if not (lost := sorted(stored.key for stored in needed if not stored.is_whole_in(draft))):
            break
    return lost
