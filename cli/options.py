"""The flags that commands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

from ..schemas import load_settings

Command = Callable[..., Any]

FLAGS: dict[str, dict[str, Any]] = {
    "state": {"metavar": "DIR", "help": "The folder of the RocksDB state."},
    "port": {"type": int, "help": "The HTTP port. Default: 8080."},
    "broker": {"metavar": "HOST:PORT", "help": "Kafka's bootstrap servers."},
    "name": {"metavar": "NAME", "help": "The consumer group and topic prefix. Default: clickwise."},
    "format": {"metavar": "NAME", "help": "The events' shape: clickwise, segment, snowplow or ga4."},
    "model": {
        "metavar": "NAME",
        "help": "blend (default), mf, recency-frequency, covisitation, trending or published.",
    },
    "exclude_seen": {"is_flag": True, "default": None, "help": "Leave out items that the user has seen."},
}


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Add `--config` and the named FLAGS, and hand the command one `settings` argument for them."""

    def decorate(function: Command) -> Command:
        @functools.wraps(function)
        def call(config: str | None, **arguments: Any) -> Any:
            flags = {name: arguments.pop(name) for name in names}
            return function(settings=load_settings(config, flags), **arguments)

        for name in reversed(names):
            click.option("--" + name.replace("_", "-"), **FLAGS[name])(call)
        return click.option("--config", metavar="FILE", help="A TOML file of settings.")(call)

    return decorate
