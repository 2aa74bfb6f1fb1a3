"""Fresh sites for benchmarks to drive."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.services import Postgres, Redis
from tests.support.site import Site


@contextmanager
def fresh_site(*options, **environment):
    with (
        tempfile.TemporaryDirectory() as folder,
        Site(Path(folder, "site"), *options, **environment) as site,
    ):
        yield site


def set_ups(*options, **environment):
    with fresh_site(*options, **environment) as site:
        yield "SQLite", site
    with Postgres() as database, Redis() as broker:
        environment |= {"DATABASE_URL": database.url, "BROKER_URL": broker.url}
        with fresh_site(*options, **environment) as site:
            yield "PostgreSQL and Redis", site
