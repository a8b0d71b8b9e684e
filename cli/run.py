"""`clickwise run`."""

import click
import msgspec

from ..schemas import Settings
from .options import with_settings

DEFAULT_STATE = "./clickwise-state"


@click.command("run")
@with_settings("broker", "name", "state", "port", "format", "model", "exclude_seen")
@click.option("--verbose", is_flag=True, help="Log what the libraries do too.")
def command(settings: Settings, verbose: bool) -> None:
    """Run the service.

    Alone, it takes events and gives lists over HTTP. With --broker it is a Kafka worker: start more,
    each with its own --state and --port, to scale out. The state is in ./clickwise-state by default.
    """
    from ..streams.http.access.gate import check_exposure
    from ..streams.metrics.logs import configure_logging
    from ..streams.signals import outlast_hangups

    settings = msgspec.structs.replace(settings, state=settings.state or DEFAULT_STATE)
    check_exposure(settings)
    configure_logging(verbose)
    outlast_hangups()
    if settings.broker:
        from ..streams.kafka.worker import run_worker

        run_worker(settings)
    else:
        from ..streams.embedded.service import run_embedded

        run_embedded(settings)
