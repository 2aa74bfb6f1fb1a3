import threading
from contextlib import suppress
from pathlib import Path

import click

from evalsite.cli.site import data_option, open_site, stop_on_signals


@click.command("worker")
@click.option("--queue", type=click.Choice(["cpu", "gpu"]), help="Serve only this queue.")
@data_option
def command(queue: str | None, data: Path | None) -> None:
    """Run one more worker for a site until Ctrl-C."""
    open_site(data, must_exist=True)
    from evalsite.jobs.crew import workers
    from evalsite.jobs.models import Queue

    queues = [queue] if queue else Queue.values
    stop_on_signals()
    with suppress(KeyboardInterrupt), workers(queues):
        click.echo(f"Serving {' and '.join(queues)} jobs. Ctrl-C stops.", err=True)
        threading.Event().wait()
