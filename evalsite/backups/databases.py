"""Copying a whole database, to and from a SQLite file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from django.apps import apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, connections, models, transaction

from evalsite.projects.bulk import insert_rows

COPY = "copy"


@contextmanager
def opened(path: Path) -> Iterator[None]:
    """The file as the database named `COPY`."""
    entry = {"ENGINE": "django.db.backends.sqlite3", "NAME": path}
    connections.settings[COPY] = connections.configure_settings({"default": entry})["default"]
    try:
        yield
    finally:
        connections[COPY].close()
        del connections[COPY], connections.settings[COPY]


def copy_sqlite(source: Path, target: Path) -> None:
    with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(target)) as copy:
        live.backup(copy)  # One step copies one moment's state. In WAL mode no writer waits.
        copy.execute("PRAGMA journal_mode=DELETE")


def snapshot(path: Path) -> None:
    if connection.vendor == "sqlite":
        copy_sqlite(connection.settings_dict["NAME"], path)
        return
    with opened(path), transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        call_command("migrate", database=COPY, verbosity=0)
        copy_rows("default", COPY)


def replace_all_with(path: Path) -> None:
    """All or nothing."""
    if connection.vendor == "sqlite":
        connection.ensure_connection()
        with closing(sqlite3.connect(path)) as copy:
            copy.backup(connection.connection)
        return
    with opened(path):
        copy_rows(COPY, "default")


def copy_rows(source: str, target: str) -> None:
    """Replaces all that the target holds, or nothing. Both must be migrated to this release."""
    into = connections[target]
    tables = apps.get_models(include_auto_created=True)
    # Foreign keys are checked at the commit, so the order of tables doesn't matter.
    with transaction.atomic(using=target), into.cursor() as cursor:
        for model in tables:
            cursor.execute(f"DELETE FROM {into.ops.quote_name(model._meta.db_table)}")
        for model in tables:
            copy_table(model, source, target)
        for statement in into.ops.sequence_reset_sql(no_style(), tables):
            cursor.execute(statement)


def copy_table(model: type[models.Model], source: str, target: str) -> None:
    fields, into = model._meta.local_concrete_fields, connections[target]
    stored = model._base_manager.using(source).order_by()
    rows = stored.values_list(*[field.attname for field in fields]).iterator(200)
    while batch := list(islice(rows, 200)):
        values = [
            tuple(field.get_db_prep_save(v, into) for field, v in zip(fields, row, strict=True))
            for row in batch
        ]
        insert_rows(model, [str(field.column) for field in fields], values, using=target)
