"""What it takes for several hosts to share the jobs in one PostgreSQL database."""

from datetime import datetime
from typing import Any

from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils import timezone

# libpq's name for each option of the client, and the server's name for the same.
SERVER_SETTINGS = {
    "keepalives_idle": "tcp_keepalives_idle",
    "keepalives_interval": "tcp_keepalives_interval",
    "keepalives_count": "tcp_keepalives_count",
    "tcp_user_timeout": "tcp_user_timeout",
}


def notice_lost_hosts(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """Makes the server give up on a silent client as soon as the client would on the server.

    A host that loses its link or its power closes no connection. By default PostgreSQL would keep
    its transaction for two hours, with the locks on its job and its project. These are set after
    connecting, because poolers such as PgBouncer refuse them as options of a connection.
    """
    if connection.vendor == "postgresql":
        options = connection.settings_dict["OPTIONS"]
        values = [str(one) for own, name in SERVER_SETTINGS.items() for one in (name, options[own])]
        calls = ", ".join(["set_config(%s, %s, false)"] * len(SERVER_SETTINGS))
        connection.connection.execute(f"SELECT {calls}", values)


def shared_now() -> datetime:
    """The database's time. By its own clock, a host that is behind would never hold a lease."""
    if connection.vendor != "postgresql":
        return timezone.now()
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        return cursor.fetchone()[0]
