"""`clickwise send`."""

from collections.abc import Iterator, Sequence
from itertools import batched

import click

from ..schemas import CleanEvent, Item, Settings
from ..schemas.errors import WrongCallError
from .inputs import events_of, items_of
from .options import INPUT, with_settings


@click.command("send")
@click.argument("logs", metavar="LOG...", nargs=-1)
@click.option("--catalog", metavar="FILE", help="A catalog to publish before the events.")
@with_settings("broker", "name", *INPUT, needs=["broker"])
def command(settings: Settings, logs: tuple[str, ...], catalog: str | None) -> None:
    """Publish logs to the events topic, in time order and keyed by user.

    An event keeps its own time, so an old log teaches as it should. Events without ids count again
    if they are sent again.
    """
    if not logs and not catalog:
        raise WrongCallError("Give a LOG or --catalog FILE.")
    from ..streams.kafka.clients import send

    sent = {"events": 0, "items": 0}

    def items() -> Iterator[Sequence[Item]]:
        for batch in batched(items_of(catalog, settings), 5000, strict=False):
            yield batch
            sent["items"] += len(batch)

    def events() -> Iterator[Sequence[CleanEvent]]:
        for batch in events_of(logs, settings, "Sending", live=True):
            yield batch
            sent["events"] += len(batch)

    try:
        send(settings, items(), events())
    finally:
        if any(sent.values()):
            click.echo(f"Sent {sent['events']:,} events and {sent['items']:,} catalog items.", err=True)
