"""`clickwise move`."""

from pathlib import Path

import click

from ..schemas import Settings
from ..schemas.errors import ClickwiseError
from .options import with_settings


@click.command("move")
@with_settings("state", "broker", "name", needs=["state", "broker"])
def command(settings: Settings) -> None:
    """Move a stopped embedded service's state to a new Kafka deployment.

    Give it the settings that the workers will have. The folder stays usable, so that you can go back.
    """
    import asyncio

    from ..streams.embedded import Engine, contents
    from ..streams.kafka.relocation.move import move
    from ..streams.state.rocks import EMBEDDED

    if not Path(settings.state or "", EMBEDDED).is_dir():
        raise ClickwiseError(f"{settings.state} holds no state of an embedded service.")
    published = []
    with Engine(settings, lambda effects: published.extend(effects.lists), keep_rules=True) as engine:
        rows = (
            contents.fresh_lists(engine, published),
            contents.user_rows(engine),
            contents.model_rows(engine),
        )
        asyncio.run(move(settings, *rows, engine.core.kept_since))
        click.echo(
            f"Moved {engine.user_count:,} users and {engine.core.model.item_count:,} items. "
            f"Start workers with a new --state. Then delete {settings.state}: erasure no longer reaches it.",
            err=True,
        )
