"""`clickwise backup`."""

from collections.abc import Iterator

import click
import msgspec

from ..schemas import Settings
from .options import with_settings
from .remote import Remote, url_option


@click.command("backup")
@click.argument("folder", metavar="DIR")
@url_option
@with_settings()
def command(settings: Settings, folder: str, url: str) -> None:
    """Copy a running embedded service's state, as of one moment, to a new folder."""
    from ..streams.state.backups import write_backup

    def pages() -> Iterator[list[tuple[bytes, bytes]]]:
        with Remote(url, settings).answer("GET", "/v1/backup", "application/msgpack") as answer:
            # The last frame has size 0. An answer that ends before it leaves nothing to decode.
            while (size := answer.read(4)) != bytes(4):
                yield msgspec.msgpack.decode(
                    answer.read(int.from_bytes(size)), type=list[tuple[bytes, bytes]]
                )

    click.echo(f"Backed up {write_backup(folder, pages(), settings):,} rows to {folder}.", err=True)
