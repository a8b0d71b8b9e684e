"""`clickwise send`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import Any

import click

from ..schemas import Settings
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

    def counted(what: str, batches: Iterable[Sequence[Any]]) -> Iterator[Sequence[Any]]:
        for batch in batches:
            yield batch
            sent[what] += len(batch)

    items = counted("items", batched(items_of(catalog, settings), 5000, strict=False))
    try:
        send(settings, items, counted("events", events_of(logs, settings, "Sending", live=True)))
    finally:
        if any(sent.values()):
            click.echo(f"Sent {sent['events']:,} events and {sent['items']:,} catalog items.", err=True)
