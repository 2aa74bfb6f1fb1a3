"""A damaged backup restores nothing, and leaves the site ready for a good one."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection

from evalsite.backups import databases
from evalsite.backups.restoring import restore
from evalsite.errors import InputError
from evalsite.projects.models import Project

DATABASE, WEIGHTS = "database.sqlite3", "model.safetensors"


@pytest.fixture
def backup(tmp_path, settings, django_db_setup, django_db_blocker):
    """Release 0.1.0's own, which has format 1. The site's own database is never written to."""
    archive = Path(__file__).parents[1] / "stored" / "0.1.0.tar.xz"
    shutil.unpack_archive(archive, tmp_path / "backup", filter="data")
    settings.DATA_FOLDER = site = tmp_path / "site"
    settings.STORAGES = {"default": settings.STORAGES["default"] | {"OPTIONS": {"location": site}}}
    site.mkdir()
    (site / "secret-key").write_text(settings.SECRET_KEY)
    with django_db_blocker.unblock():
        # When this file runs alone, no test asks for the database, so it has no tables yet.
        if not connection.introspection.table_names():
            call_command("migrate", verbosity=0)
        yield tmp_path / "backup"
        assert not Project.objects.exists() and not User.objects.exists()
    assert [path.name for path in site.rglob("*") if path.is_file()] == ["secret-key"]
    assert (site / "secret-key").read_text() == settings.SECRET_KEY


def add_hashes(backup):
    """Format 2, as docs/deployment.md describes it."""
    about = json.loads((backup / "backup.json").read_text()) | {"format": 2, "files": {}}
    for path in backup.rglob("*"):
        if path.is_file() and path.name != "backup.json":
            content = path.read_bytes()
            digest = {"size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
            about["files"][str(path.relative_to(backup))] = digest
    (backup / "backup.json").write_text(json.dumps(about))


@pytest.mark.parametrize("hashes", [False, True])
@pytest.mark.parametrize(
    ("name", "kept"),
    [
        *((DATABASE, kept) for kept in [None, 0, 4096 * 20, -1]),
        *((WEIGHTS, kept) for kept in [None, -1]),
        ("secret-key", None),
        ("backup.json", 10),
    ],
)
def test_a_missing_or_cut_off_file_is_found(backup, hashes, name, kept):
    if hashes:
        add_hashes(backup)
    [path] = backup.rglob(name)
    content = path.read_bytes()
    path.unlink()
    if kept is not None:
        path.write_bytes(content[:kept])
    with pytest.raises(InputError, match="othing was restored"):
        restore(backup)


def test_one_changed_byte_is_found(backup):
    add_hashes(backup)
    [path] = backup.rglob(WEIGHTS)
    content = bytearray(path.read_bytes())
    content[-1] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match=f"{WEIGHTS} has changed"):
        restore(backup)


def test_a_restore_that_fails_at_its_last_step_undoes_the_others(backup, monkeypatch, settings):
    def fail(_):
        assert list(settings.DATA_FOLDER.rglob(WEIGHTS))
        raise OSError("No space left on device")

    monkeypatch.setattr(databases, "replace_all_with", fail)
    with pytest.raises(OSError, match="No space"):
        restore(backup)
