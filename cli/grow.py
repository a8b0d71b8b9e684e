"""`clickwise grow`."""

import click

from ..schemas import Settings
from .options import with_settings


@click.command("grow")
@click.option(
    "--partitions", type=click.IntRange(2, 4096), required=True, help="A multiple of the present number."
)
@with_settings("broker", "name", needs=["broker"])
def command(settings: Settings, partitions: int) -> None:
    """Spread a deployment's users over more partitions, so that it can use more workers.

    Stop the workers first. Events wait in Kafka meanwhile. If it is interrupted, run it again.
    """
    import asyncio

    from ..streams.kafka.relocation.grow import grow

    former = asyncio.run(grow(settings, partitions))
    click.echo(
        f"Grew from {former} partitions. Start the workers with kafka.partitions = {partitions}.",
        err=True,
    )
