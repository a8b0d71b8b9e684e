"""`clickwise tail`."""

import sys
from itertools import islice

import click
from msgspec.json import encode

from ..schemas import Settings
from .options import with_settings


@click.command("tail")
@click.option("--from-start", is_flag=True, help="Begin with the lists that the topic holds already.")
@click.option("--user", metavar="ID", help="Only this user's lists.")
@click.option("--count", type=click.IntRange(1), metavar="N", help="Stop after N lines.")
@with_settings("broker", "name", needs=["broker"])
def command(settings: Settings, from_start: bool, user: str | None, count: int | None) -> None:
    """Print lists as they are published, as JSON Lines.

    A user who is forgotten, merged or expired shows as {"user": ..., "items": null}.
    """
    from ..streams.kafka.clients import follow_lists

    key = None if user is None else user.encode()
    try:
        for records in follow_lists(settings, from_start=from_start):
            wanted = islice((record for record in records if key in (None, record.key)), count)
            lines = [one.value or encode({"user": one.key.decode(), "items": None}) for one in wanted]
            sys.stdout.buffer.write(b"".join(line + b"\n" for line in lines))
            sys.stdout.buffer.flush()
            if count is not None and not (count := count - len(lines)):
                return
    except KeyboardInterrupt:
        pass  # the usual way to end it
