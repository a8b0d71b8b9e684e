"""The flags and reporting of commands that read logs and catalog files."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import msgspec

from ..schemas import CleanEvent, Item, Settings
from ..schemas.errors import ClickwiseError, checking
from ..schemas.readers.report import Findings
from ..schemas.settings.input import Fields
from .options import Command, with_settings
from .progress import progress

_EXAMPLES_A_CAUSE = 3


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

# By the name of the setting under `input`.
_FLAGS: dict[str, tuple[str, dict[str, Any]]] = {
    **{
        field: (f"--{field}-column", {"metavar": "NAME", "help": f"The column or JSON path of `{field}`."})
        for field in Fields.__struct_fields__
    },
    "columns": ("--columns", _LIST | {"help": "The columns of a log with no header."}),
    "aliases": (
        "--alias",
        _PAIRS | {"metavar": "NAME=KIND", "help": "Read a name as a kind, or as `ignore`."},
    ),
    "default_kind": ("--default-kind", {"metavar": "KIND", "help": "For events with none. Default: view."}),
    "rating_scale": ("--rating-scale", {"metavar": "LOW,HIGH", "callback": _scale, "help": "Default: 1,5."}),
    "date_format": ("--date-format", {"help": "day-first, month-first, epoch, excel or a strptime pattern."}),
    "year": ("--year", {"type": int, "help": "For dates that have none."}),
    "timezone": ("--timezone", {"metavar": "ZONE", "help": "For times that name none. Default: UTC."}),
    "delimiter": ("--delimiter", {"help": "What separates columns. Default: found from the header."}),
    "decimal": ("--decimal", {"type": click.Choice([".", ","]), "help": "The decimal mark."}),
    "encoding": ("--encoding", {"metavar": "NAME", "help": "Such as latin-1 or utf-16. Default: UTF-8."}),
    "catalog_encoding": ("--catalog-encoding", {"metavar": "NAME", "help": "Default: as --encoding."}),
    "catalog_columns": ("--catalog-columns", _LIST | {"help": "The columns of a catalog with no header."}),
    "catalog_fields": (
        "--catalog-field",
        _PAIRS | {"metavar": "FIELD=NAME", "help": "The catalog's column for item, title, categories..."},
    ),
}


def with_input(*names: str) -> Callable[[Command], Command]:
    """Like `with_settings`, with `--format` and the flags that describe a file."""

    def decorate(function: Command) -> Command:
        @functools.wraps(function)
        def call(settings: Settings, **arguments: Any) -> Any:
            flags = {name: arguments.pop(f"input_{name}") for name in _FLAGS}
            return function(settings=_with_flags(settings, flags), **arguments)

        for name, (flag, options) in reversed(_FLAGS.items()):
            click.option(flag, f"input_{name}", **options)(call)
        return with_settings(*dict.fromkeys((*names, "format")))(call)

    return decorate


def _with_flags(settings: Settings, flags: dict[str, Any]) -> Settings:
    tree = msgspec.to_builtins(settings.input)
    for name, value in flags.items():
        if value is not None:
            table = tree["fields"] if name in Fields.__struct_fields__ else tree
            table[name] = table[name] | value if isinstance(value, dict) else value
    with checking("flag", "input."):
        return msgspec.structs.replace(settings, input=msgspec.convert(tree, type(settings.input)))


class Rejects:
    """Counts rejected records by cause, and keeps the first few of each."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._examples: dict[str, dict[str, str]] = {}

    def __call__(self, place: str, cause: str, detail: str) -> None:
        self.counts[cause] += 1
        examples = self._examples.setdefault(cause, {})
        # Every unknown name is worth showing, since each needs an alias.
        if len(examples) < (20 if cause == "unknown_kind" else _EXAMPLES_A_CAUSE):
            examples.setdefault(detail, place)

    def lines(self) -> Iterator[str]:
        for cause, count in self.counts.most_common():
            yield f"  {cause}: {count:,}"
            yield from (f"    {place}: {detail}" for detail, place in self._examples[cause].items())

    def tell(self, accepted: int, what: str) -> None:
        """Report on standard error, and fail if there was nothing but rejects."""
        if self.counts:
            click.echo("\n".join([f"Rejected: {self.counts.total():,}", *self.lines()]), err=True)
            if not accepted:
                raise ClickwiseError(f"No {what} could be read.")


def time_notes(findings: Findings) -> Iterator[str]:
    yield from findings.notes
    if findings.untimed:
        yield f"Events with no time: {findings.untimed:,}. If a column holds it, give --time-column."
    if findings.future:
        yield f"Events dated in the future, and moved back: {findings.future:,}."


def events_of(
    paths: Sequence[str | Path], settings: Settings, description: str = "Reading", **options: Any
) -> Iterator[Sequence[CleanEvent]]:
    """`read_events` with a progress bar. What was rejected or ignored is reported at the end."""
    from ..schemas.readers.logs import read_events

    rejects, findings, count = Rejects(), Findings(), 0
    with progress(description) as report:
        for events in read_events(
            paths, settings, on_reject=rejects, on_progress=report, findings=findings, **options
        ):
            count += len(events)
            yield events
    if findings.ignored:
        names = ", ".join(f"{name} ({times:,})" for name, times in findings.ignored.most_common(10))
        click.echo(f"Ignored: {findings.ignored.total():,}, such as {names}", err=True)
    for note in time_notes(findings):
        click.echo(note, err=True)
    rejects.tell(count, "event")


def items_of(path: str | Path, settings: Settings) -> Iterator[Item]:
    """`read_catalog`, with its rejects reported at the end."""
    from ..schemas.readers.catalog import read_catalog

    rejects, count = Rejects(), 0
    for item in read_catalog(path, settings, on_reject=rejects):
        count += 1
        yield item
    rejects.tell(count, "item")
