"""The events and catalog topics, for commands that read them as they would a file."""

from collections.abc import Iterator

from ..schemas import CleanEvent, Item, Settings
from ..schemas.errors import ClickwiseError
from ..schemas.readers.report import Findings
from .inputs import reported
from .progress import progress


def topic_events(
    settings: Settings,
    description: str,
    findings: Findings,
    offsets: dict[str, int],
    limit: int | None = None,
) -> Iterator[list[CleanEvent]]:
    """The events at and after `offsets`, which it moves on, in at most `limit` records."""
    from ..schemas.readers.decoder import EventDecoder
    from ..streams.clock import wall_clock_ms
    from ..streams.kafka.clients import read_topic

    decoder, ends, done = EventDecoder(settings), {}, 0
    with progress(description) as report:
        for source, records in read_topic(settings, limit=limit):
            place = _place(*source)
            ends[place] = records[-1].offset + 1
            new = [record for record in records if record.offset >= offsets.get(place, 0)]
            decoded = decoder.decode_records(new, wall_clock_ms(), source[0])
            for reject in decoded.rejects:
                findings.reject(f"{place} offset {new[reject.index].offset}", reject.cause, reject.detail)
            findings.ignored.update(decoded.ignored)
            report(done := done + len(records), limit)
            yield decoded.events
    for place, end in ends.items():
        if end < offsets.get(place, 0):
            raise ClickwiseError(f"{place} ends before what the model has learned: it is another topic.")
    offsets.update(ends)


def topic_items(settings: Settings) -> Iterator[Item]:
    """The catalog, with its rejects reported at the end."""
    from ..schemas.readers.catalog import BadRecordError, Patch
    from ..streams.catalog.changes import decode_change
    from ..streams.kafka.clients import read_topic

    findings, entries = Findings(), dict[str, Item]()
    for source, records in read_topic(settings, catalog=True):
        for record in records:
            try:
                change = decode_change(record.key, record.value)
                if isinstance(change, Patch):
                    entries[change.item] = change.apply(entries.get(change.item))
                elif isinstance(change, Item):
                    entries[change.item] = change
            except BadRecordError as error:
                findings.reject(f"{_place(*source)} offset {record.offset}", error.cause, error.detail)
    # The events can be learned without any of them.
    return reported(entries.values(), findings, "item", enough=True)


def _place(topic: str, partition: int) -> str:
    """Saved models keep their offsets under this name."""
    return f"{topic} partition {partition}"
