"""`clickwise check`: what the input maps to."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import batched, chain

import click

from ..schemas import Settings
from ..schemas.errors import ClickwiseError, WrongCallError
from ..schemas.readers.report import Findings
from .inputs import log_events, rejects, time_notes
from .options import INPUT, with_settings
from .tables import printable
from .topic_inputs import topic_events

_NAMES_SHOWN = 30


@click.command()
@click.argument("logs", metavar="[LOG]...", nargs=-1)
@click.option("--catalog", metavar="FILE", help="Check a catalog file.")
@click.option("--events", "print_events", is_flag=True, help="Print the mapped events as JSON Lines.")
@click.option("--items", "print_items", is_flag=True, help="Print the catalog's mapped items as JSON Lines.")
@click.option("--limit", type=click.IntRange(min=1), help="Read at most this many records of the topics.")
@with_settings("broker", "name", *INPUT)
def command(
    settings: Settings,
    logs: tuple[str, ...],
    catalog: str | None,
    print_events: bool,
    print_items: bool,
    limit: int | None,
) -> None:
    """Say what a log or topic maps to, and what would be rejected.

    It changes nothing and commits no offsets. The exit status is 1 if there are records and none is usable.
    """
    if not (logs or catalog or settings.broker):
        raise WrongCallError("Name a LOG (- is standard input), or give --catalog or --broker.")
    if print_items and not catalog:
        raise WrongCallError("--items prints a catalog: name it with --catalog FILE.")
    lines, usable, logged = [], True, Counter[str]()
    if logs or not catalog:
        usable, lines = _check_events(logs, settings, limit, print_events, logged if catalog else None)
    if catalog:
        catalog_usable, report = _check_catalog(catalog, settings, print_events or print_items, logged)
        lines += report
        usable = usable and catalog_usable
    # A name that the terminal's encoding lacks must not end the report.
    text = (
        "\n".join(lines)
        .encode(encoding := sys.stdout.encoding or "utf-8", "backslashreplace")
        .decode(encoding)
    )
    click.echo(text, err=print_events or print_items)
    if not usable:
        raise ClickwiseError("The input has no usable record.")


def _check_events(
    logs: Sequence[str], settings: Settings, limit: int | None, printing: bool, logged: Counter[str] | None
) -> tuple[bool, list[str]]:
    """Counts the events' items in `logged`."""
    from ..schemas.event_batch import EventBatch
    from ..schemas.readers.decoder import EventDecoder, encode_event
    from ..schemas.readers.times import iso

    findings, kinds, span = Findings(), Counter[str](), list[int]()
    if logs:
        batches = log_events(logs, settings, "Checking", findings, in_time_order=False)
    else:
        findings.mappings[f"the events on {settings.broker}"] = EventDecoder(settings).format.paths
        batches = topic_events(settings, "Checking", findings, {}, limit)
    for batch in map(EventBatch.of, filter(None, batches)):
        kinds.update(batch.kind.tolist())
        span = [min([*span, int(batch.time.min())]), max([*span, int(batch.time.max())])]
        if logged is not None:
            logged.update(filter(None, chain(batch.item.tolist(), *batch.optional.get("items", ()))))
        if printing:
            click.echo(b"\n".join(map(encode_event, batch)))
    return bool(kinds) or not (findings.rejected or findings.ignored), [
        *_mappings(findings),
        f"Events: {kinds.total():,}",
        *_counts(kinds),
        *([f"Time span: {iso(span[0])} to {iso(span[1])}"] if span else ()),
        *time_notes(findings),
        *_left_out(findings),
    ]


def _check_catalog(
    path: str, settings: Settings, print_items: bool, logged: Counter[str]
) -> tuple[bool, list[str]]:
    from ..schemas.readers.catalog import encode_item, read_catalog
    from ..schemas.readers.catalog.feed import NoUsableItemError

    count, withdrawn, categories, attributes = 0, 0, Counter[str](), Counter[str]()
    findings, unlisted = Findings(), logged.copy()
    items = read_catalog(path, settings, findings=findings)
    with suppress(NoUsableItemError):  # the report says why
        for some in batched(items, 1000, strict=False):
            count += len(some)
            withdrawn += sum(not item.available for item in some)
            categories.update(category for item in some for category in item.categories)
            attributes.update(name for item in some for name in item.attributes)
            for item in some if unlisted else ():
                del unlisted[item.item], unlisted[item.group or ""]
            if print_items:
                click.echo(b"\n".join(map(encode_item, some)))
    return count > 0 or not findings.rejected, [
        *_mappings(findings),
        f"Items: {count:,}, of which {withdrawn:,} are unavailable",
        f"Categories: {len(categories):,}",
        *_counts(categories),
        f"Attributes: {len(attributes):,}",
        *_counts(attributes),
        *_left_out(findings),
        *(
            [f"Items of the log that are not in the catalog: {len(unlisted):,} of {len(logged):,}"]
            if logged
            else ()
        ),
        *_counts(unlisted),
    ]


def _mappings(findings: Findings) -> Iterator[str]:
    for name, mapping in findings.mappings.items():
        yield f"Mapping of {name}"
        yield from (
            f"  {field:<10} <- {', else '.join(map(printable, paths))}"
            for field, paths in mapping.items()
            if paths
        )


def _left_out(findings: Findings) -> Iterator[str]:
    if findings.ignored:
        yield f"Ignored: {findings.ignored.total():,} (to use an event name, give --alias NAME=KIND)"
        yield from _counts(findings.ignored)
    yield from rejects(findings)


def _counts(counts: Counter[str]) -> Iterator[str]:
    yield from (f"  {printable(name)}: {count:,}" for name, count in counts.most_common(_NAMES_SHOWN))
    if len(counts) > _NAMES_SHOWN:
        yield f"  and {len(counts) - _NAMES_SHOWN:,} more"
