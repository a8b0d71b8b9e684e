"""`clickwise replay`"""

import gc
from typing import BinaryIO

import click

from ..schemas import Settings
from ..streams.contracts.effects import Effects
from .inputs import events_of, items_of
from .options import INPUT, with_settings


@click.command("replay")
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
@click.option(
    "--lists", type=click.File("wb"), default="-", help="Where the lists go. Default: standard output."
)
@click.option("--only-requested", is_flag=True, help="Write only the answers to request events.")
@click.option("--catalog", metavar="FILE", help="Items to enter before the first event.")
@with_settings("state", "model", "exclude_seen", *INPUT)
def command(
    logs: tuple[str, ...], lists: BinaryIO, only_requested: bool, catalog: str | None, settings: Settings
) -> None:
    """Feed logs through the engine in time order, and write its lists as JSON Lines."""
    from ..streams.embedded import Engine

    def write(effects: Effects) -> None:
        for rows in (effects.lists, *effects.placed.values()):
            lists.write(b"\n".join([*filter(None, [value for _, value in rows]), b""]))

    batches = events_of(logs, settings)
    with Engine(settings, write, only_requested) as engine:
        # Numba leaves a great many objects behind, and every full collection would walk them.
        gc.freeze()
        if catalog:
            engine.list_items(list(items_of(catalog, settings)))
        engine.replay(batches)
        if settings.state:
            held = f"{engine.user_count:,} users and {engine.core.model.item_count:,} items"
            click.echo(f"{settings.state} now holds {held}.", err=True)
    lists.flush()
