"""`clickwise catalog`."""

import shutil
import tempfile
from contextlib import ExitStack
from typing import IO

import click

from ..schemas import Settings
from .options import with_settings
from .remote import Remote, url_option

NAMED = 10


@click.command("catalog")
@click.argument("file", type=click.File("rb"))
@url_option
@click.option("--force", is_flag=True, help="Go on even if over half of the items would be withdrawn.")
@with_settings()
def command(settings: Settings, file: IO[bytes], url: str, force: bool) -> None:
    """Make a feed the whole catalog of a running service. Items that it lacks are withdrawn.

    The service reads the file, with its own [input] settings. `clickwise check --catalog FILE --items`
    shows what that gives.
    """
    with ExitStack() as stack:
        if not file.seekable():  # it may have to be sent twice
            shutil.copyfileobj(file, copy := stack.enter_context(tempfile.TemporaryFile()))
            file = copy
        receipt = Remote(url, settings).call("PUT", "/v1/catalog" + "?force=true" * force, body=file)
    for reject in receipt["rejected"][:NAMED]:
        click.echo(f"Rejected {reject['place']}: {reject['detail']}", err=True)
    counts = (
        "{items:,} items: {changed:,} new or changed, {withdrawn:,} withdrawn, {rejected_count:,} rejected."
    )
    click.echo(counts.format(**receipt))
