"""Short ways to decode records and read files."""

import json

import msgspec

from clickwise.schemas import Settings
from clickwise.schemas.readers.decoder import EventDecoder
from clickwise.schemas.readers.logs import read_events
from clickwise.schemas.readers.report import Findings

NEW_YEAR = 1_767_225_600_000
ARRIVAL = NEW_YEAR + 3_600_000


def input_settings(format="clickwise", **input):
    return msgspec.convert({"format": format, "input": input}, Settings)


def decode(records, format="clickwise", headers=None, **input):
    values = [json.dumps(one).encode() if isinstance(one, dict | list) else one for one in records]
    return EventDecoder(input_settings(format, **input)).decode(values, [ARRIVAL] * len(values), headers)


def read(paths, format="clickwise", options=None, **input):
    """The events, and the rejects as (place, cause, detail)."""
    rejects = []
    batches = read_events(
        paths if isinstance(paths, list) else [paths],
        input_settings(format, **input),
        **{"findings": Findings(lambda *reject: rejects.append(reject))} | (options or {}),
    )
    return [event for batch in batches for event in batch], rejects


def written(folder, content, name="log"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
