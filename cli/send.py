"""`clickwise send`."""

from collections.abc import Iterator, Sequence
from itertools import islice

import click

from ..schemas import CleanEvent, Item, Settings
from ..schemas.errors import WrongCallError
from .inputs import events_of, items_of, with_input


@click.command("send")
@click.argument("logs", metavar="LOG...", nargs=-1)
@click.option("--catalog", metavar="FILE", help="A catalog to publish before the events.")
@with_input("broker", "name")
def command(settings: Settings, logs: tuple[str, ...], catalog: str | None) -> None:
    """Publish logs to the events topic, in time order and keyed by user.

    An event keeps its own time, so an old log teaches as it should. Events without ids count again
    if they are sent again.
    """
    if not settings.broker:
        raise WrongCallError("Give --broker HOST:PORT.")
    if not logs and not catalog:
        raise WrongCallError("Give a LOG or --catalog FILE.")
    from ..streams.kafka.clients import send

    sent = {"events": 0, "items": 0}

    def items() -> Iterator[list[Item]]:
        rest = items_of(catalog, settings) if catalog else iter(())
        while batch := list(islice(rest, 5000)):
            yield batch
            sent["items"] += len(batch)

    def events() -> Iterator[Sequence[CleanEvent]]:
        for batch in events_of(logs, settings, "Sending", live=True) if logs else ():
            yield batch
            sent["events"] += len(batch)

    try:
        send(settings, items(), events())
    finally:
        if any(sent.values()):
            click.echo(f"Sent {sent['events']:,} events and {sent['items']:,} catalog items.", err=True)
