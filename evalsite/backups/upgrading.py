"""Bringing a database up to this release, after making a copy of it."""

import shutil
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection, connections
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from evalsite.backups.databases import snapshot
from evalsite.errors import InputError
from evalsite.storage import data_folder


def pending_migrations(database: str = "default") -> bool:
    """Whether an earlier release made this database. One from a later release is refused."""
    executor = MigrationExecutor(connections[database])
    loader = executor.loader
    if any(
        app in loader.migrated_apps
        for app, _ in loader.applied_migrations.keys() - loader.graph.nodes
    ):
        raise InputError("This database was made by a later release of Evalsite. Upgrade first.")
    return bool(loader.applied_migrations and executor.migration_plan(loader.graph.leaf_nodes()))


def migrate_safely() -> Path | None:
    """Gives the copy that was made first, if one was."""
    copy = None
    if pending_migrations() and connection.vendor == "sqlite":
        copy = settings.DATA_FOLDER / f"before-upgrade-{timezone.now():%Y%m%d-%H%M%S}.sqlite3"
        copy.touch(mode=0o600)
        try:
            snapshot(copy)
        except BaseException:
            copy.unlink()
            raise
    if connection.vendor == "sqlite":
        _let_file_shrink()
    data_folder.make_secrets_private(settings.DATA_FOLDER)
    call_command("migrate", verbosity=0)
    return copy


def _let_file_shrink() -> None:
    """Unless it is told to, SQLite never gives the space of deleted rows back to the disk.

    Telling it rewrites the file once, through a temporary copy and the journal. Without room for
    both, that is left for a later start.
    """
    path = Path(connection.settings_dict["NAME"])
    with connection.cursor() as cursor:
        (shrinks,) = cursor.execute("PRAGMA auto_vacuum").fetchone()
        if shrinks or shutil.disk_usage(path).free < 3 * path.stat().st_size:
            return
        with suppress(OperationalError):  # The temporary folder may be too small.
            cursor.execute("PRAGMA auto_vacuum=FULL")
            cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
