"""`clickwise check`: what the input maps to."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

import click

from ..schemas import CleanEvent, Settings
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
    from ..schemas.readers.decoder import encode_event

    if not (logs or catalog or settings.broker):
        raise WrongCallError("Name a LOG (- is standard input), or give --catalog or --broker.")
    if print_items and not catalog:
        raise WrongCallError("--items prints a catalog: name it with --catalog FILE.")
    lines, usable, tally = [], True, _Tally(count_items=bool(catalog))
    if logs or not catalog:
        findings = Findings()
        for events in _batches(logs, settings, limit, findings):
            tally.add(events)
            if print_events:
                click.echo(b"".join(encode_event(event) + b"\n" for event in events), nl=False)
        lines += [*_mappings(findings), *tally.lines(), *time_notes(findings), *_left_out(findings)]
        usable = bool(tally.kinds) or not (findings.rejected or findings.ignored)
    if catalog:
        catalog_usable, report = _check_catalog(catalog, settings, print_events or print_items, tally.items)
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


def _batches(
    logs: Sequence[str], settings: Settings, limit: int | None, findings: Findings
) -> Iterator[Sequence[CleanEvent]]:
    from ..schemas.readers.records.formats import chosen_format

    if logs:
        return log_events(logs, settings, "Checking", findings, in_time_order=False)
    paths = chosen_format(settings.format, settings.input).paths
    findings.mappings[f"the events on {settings.broker}"] = paths
    return topic_events(settings, "Checking", findings, {}, limit)


class _Tally:
    def __init__(self, count_items: bool) -> None:
        self.kinds: Counter[str] = Counter()
        self.items: Counter[str] = Counter()
        self._count_items = count_items
        self._span: list[int] = []

    def add(self, events: Sequence[CleanEvent]) -> None:
        from ..schemas.event_batch import EventBatch

        batch = EventBatch.of(events)
        self.kinds.update(batch.kind.tolist())
        if self._count_items:
            self.items.update(filter(None, batch.item.tolist()))
            self.items.update(chain.from_iterable(filter(None, batch.optional.get("items", ()))))
        if times := self._span + batch.time.tolist():
            self._span = [min(times), max(times)]

    def lines(self) -> Iterator[str]:
        from ..schemas.readers.times import iso

        yield f"Events: {self.kinds.total():,}"
        yield from _counts(self.kinds)
        if self._span:
            yield f"Time span: {iso(self._span[0])} to {iso(self._span[1])}"


def _check_catalog(
    path: str, settings: Settings, print_items: bool, logged: Counter[str]
) -> tuple[bool, list[str]]:
    from ..schemas.readers.catalog import encode_item, read_catalog
    from ..schemas.readers.catalog.feed import NoUsableItemError

    count, withdrawn, categories, attributes = 0, 0, Counter[str](), Counter[str]()
    findings, unlisted = Findings(), logged.copy()
    items = read_catalog(path, settings, findings=findings)
    with suppress(NoUsableItemError):  # the report says why
        while some := list(islice(items, 1000)):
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
