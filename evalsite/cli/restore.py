from pathlib import Path

import click

from evalsite.cli.site import data_option, open_site


@click.command("restore")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@data_option
def command(folder: Path, data: Path | None) -> None:
    """Bring the backup in FOLDER back, into an empty site on SQLite or PostgreSQL."""
    open_site(data)
    from evalsite.backups.folders import restore

    restore(folder)
    click.echo("Restored. Start the site with `evalsite up`.", err=True)
