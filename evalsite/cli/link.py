from pathlib import Path

import click

from evalsite.cli.site import data_option, open_site


@click.command("link")
@click.argument("username", required=False)
@data_option
def command(username: str | None, data: Path | None) -> None:
    """Print a new one-time sign-in link, for the site's first user or for USERNAME."""
    open_site(data, must_exist=True)
    from evalsite.accounts.links import find_user, first_user, sign_in_link

    click.echo(sign_in_link(find_user(username) if username else first_user()))
