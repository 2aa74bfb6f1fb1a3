import threading
from contextlib import suppress
from pathlib import Path

import click

from evalsite.cli.site import data_option, open_site, queue_option, stop_on_signals


@click.command("worker")
@queue_option
@data_option
def command(queues: tuple[str, ...], data: Path | None) -> None:
    """Run one more worker for a site until Ctrl-C."""
    open_site(data, must_exist=True)
    from evalsite.jobs.models import Queue
    from evalsite.jobs.supervisor import workers

    queues = queues or tuple(Queue.values)
    stop_on_signals()
    with suppress(KeyboardInterrupt), workers(queues):
        click.echo(f"Serving these queues: {', '.join(queues)}. Ctrl-C stops.", err=True)
        threading.Event().wait()
