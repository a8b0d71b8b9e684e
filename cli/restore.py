"""`clickwise restore`."""

import click

from ..schemas import Settings
from ..schemas.errors import WrongCallError
from .options import with_settings


@click.command("restore")
@click.argument("backup", metavar="DIR")
@with_settings("state")
def command(settings: Settings, backup: str) -> None:
    """Check a backup, and make a new state folder of it."""
    if not settings.state:
        raise WrongCallError("Give --state DIR, a new folder.")
    from ..streams.state.backups import restore

    click.echo(f"Restored {restore(backup, settings.state, settings):,} rows to {settings.state}.", err=True)
