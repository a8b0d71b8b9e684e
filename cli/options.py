"""The flags that commands share."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import click

from ..schemas import load_settings
from ..schemas.errors import WrongCallError
from ..schemas.settings.input import Fields

Command = Callable[..., Any]


def _names(context: click.Context, parameter: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]


def _pairs(context: click.Context, parameter: click.Parameter, texts: Sequence[str]) -> dict[str, str] | None:
    pairs = [
        pair.rpartition("=")
        for text in texts
        for pair in (text.split(",") if text.count("=") > 1 else [text])
    ]
    if not all(name for name, _, _ in pairs):
        raise click.BadParameter(f"write it as {parameter.metavar}")
    return {name.strip(): value.strip() for name, _, value in pairs} or None


def _scale(context: click.Context, parameter: click.Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(end) for end in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"write it as {parameter.metavar}") from None


_LIST = {"metavar": "A,B,C", "callback": _names}
_PAIRS = {"multiple": True, "callback": _pairs}

# By the setting's dotted name. The flag is named after its last part, unless `flag` names it.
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
    **{
        f"input.fields.{field}": {
            "flag": f"{field}-column",
            "metavar": "NAME",
            "help": f"The column or JSON path of `{field}`.",
        }
        for field in Fields.__struct_fields__
    },
    "input.columns": _LIST | {"help": "The columns of a log with no header."},
    "input.aliases": _PAIRS
    | {"flag": "alias", "metavar": "NAME=KIND", "help": "Read a name as a kind, or as `ignore`."},
    "input.default_kind": {"metavar": "KIND", "help": "For events with none. Default: view."},
    "input.rating_scale": {"metavar": "LOW,HIGH", "callback": _scale, "help": "Default: 1,5."},
    "input.date_format": {"help": "day-first, month-first, epoch, excel or a strptime pattern."},
    "input.year": {"type": int, "help": "For dates that have none."},
    "input.timezone": {"metavar": "ZONE", "help": "For times that name none. Default: UTC."},
    "input.delimiter": {"help": "What separates columns. Default: found from the header."},
    "input.decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark."},
    "input.encoding": {"metavar": "NAME", "help": "Such as latin-1 or utf-16. Default: UTF-8."},
    "input.catalog_encoding": {"metavar": "NAME", "help": "Default: as --encoding."},
    "input.catalog_columns": _LIST | {"help": "The columns of a catalog with no header."},
    "input.catalog_fields": _PAIRS
    | {"flag": "catalog-field", "metavar": "FIELD=NAME", "help": "The column of item, title, categories..."},
}
INPUT = ("format", *(name for name in FLAGS if name.startswith("input.")))
"""The flags that describe a file."""


def with_settings(*names: str, needs: Sequence[str] = ()) -> Callable[[Command], Command]:
    """Add `--config` and the named FLAGS, and hand the command one `settings` argument for them.

    Those in `needs` must be set, by a flag or otherwise.
    """

    def decorate(function: Command) -> Command:
        @functools.wraps(function)
        def call(config: str | None, **arguments: Any) -> Any:
            settings = load_settings(config, {name: arguments.pop(name.replace(".", "_")) for name in names})
            if not all(getattr(settings, name) for name in needs):
                wanted = " and ".join(f"--{name} {FLAGS[name]['metavar']}" for name in needs)
                raise WrongCallError(f"Give {wanted}.")
            return function(settings=settings, **arguments)

        for name in reversed(names):
            options = dict(FLAGS[name])
            flag = options.pop("flag", name.removeprefix("input.").replace("_", "-"))
            click.option(f"--{flag}", name.replace(".", "_"), **options)(call)
        return click.option("--config", metavar="FILE", help="A TOML file of settings.")(call)

    return decorate
