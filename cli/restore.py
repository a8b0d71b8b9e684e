"""`clickwise restore`."""

import click

from ..schemas import Settings
from .options import with_settings


@click.command("restore")
@click.argument("backup", metavar="DIR")
@with_settings("state", needs=["state"])
def command(settings: Settings, backup: str) -> None:
    """Check a backup, and make a new state folder of it."""
    from ..streams.state.backups import restore

    rows = restore(backup, settings.state or "", settings)
    click.echo(f"Restored {rows:,} rows to {settings.state}.", err=True)
