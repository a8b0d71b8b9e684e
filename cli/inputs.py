"""Reads a command's logs and catalog files, and says what was left out."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from ..schemas import CleanEvent, Item, Settings
from ..schemas.errors import ClickwiseError
from ..schemas.readers.report import Findings
from .progress import progress


def log_events(
    paths: Sequence[str | Path], settings: Settings, description: str, findings: Findings, **options: Any
) -> Iterator[Sequence[CleanEvent]]:
    """`read_events` with a progress bar."""
    from ..schemas.readers.logs import read_events

    with progress(description) as report:
        yield from read_events(paths, settings, on_progress=report, findings=findings, **options)


def events_of(
    paths: Sequence[str | Path], settings: Settings, description: str = "Reading", **options: Any
) -> Iterator[Sequence[CleanEvent]]:
    findings = Findings()
    return reported(log_events(paths, settings, description, findings, **options), findings, "event")


def items_of(path: str | Path | None, settings: Settings) -> Iterator[Item]:
    from ..schemas.readers.catalog import read_catalog

    findings = Findings()
    return reported(read_catalog(path, settings, findings=findings) if path else (), findings, "item")


def reported[Read](
    parts: Iterable[Read], findings: Findings, what: str, enough: bool = False
) -> Iterator[Read]:
    """The parts, then the findings on standard error. Nothing but rejects is a failure, unless `enough`."""
    for part in parts:
        enough = enough or bool(part)
        yield part
    if findings.ignored:
        names = ", ".join(f"{name} ({times:,})" for name, times in findings.ignored.most_common(10))
        click.echo(f"Ignored: {findings.ignored.total():,}, such as {names}", err=True)
    for line in (*time_notes(findings), *(rejects(findings) if findings.rejected else ())):
        click.echo(line, err=True)
    if findings.rejected and not enough:
        raise ClickwiseError(f"No {what} could be read.")


def rejects(findings: Findings) -> Iterator[str]:
    yield f"Rejected: {findings.rejected.total():,}"
    for cause, count in findings.rejected.most_common():
        yield f"  {cause}: {count:,}"
        yield from (f"    {place}: {detail}" for detail, place in findings.examples[cause].items())


def time_notes(findings: Findings) -> Iterator[str]:
    yield from dict.fromkeys(findings.notes)
    if findings.untimed:
        yield f"Events with no time: {findings.untimed:,}. If a column holds it, give --time-column."
    if findings.future:
        yield f"Events dated in the future, and moved back: {findings.future:,}."
