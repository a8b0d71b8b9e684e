"""What reading costs, beside the standard library's parsers: `python benchmarks/reading.py [LOG]`.

LOG is a gzipped CSV with the columns user, item, kind and time. The peer only parses; Clickwise also
validates, and sorts by time.
"""

import csv
import gzip
import json
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from real_data import DATA

from clickwise.schemas import Settings
from clickwise.schemas.readers.decoder import EventDecoder, encode_event
from clickwise.schemas.readers.logs import read_events
from clickwise.schemas.readers.times import LAST_MS, iso

BATCH = 1000


def microseconds(work: Callable[[], int]) -> float:
    """CPU time for each record, at the best of three runs."""
    costs = []
    for _ in range(3):
        start = time.process_time()
        count = work()
        costs.append((time.process_time() - start) / count * 1e6)
    return min(costs)


def read_log(path: Path) -> int:
    return sum(map(len, read_events([path], Settings())))


def parse_csv(path: Path) -> int:
    with gzip.open(path, "rt") as file:
        return sum(1 for _ in csv.DictReader(file))


def parse_json(lines: Iterable[bytes]) -> int:
    return sum(1 for _ in map(json.loads, lines))


def decode(records: list[bytes], format: str) -> int:
    decoder = EventDecoder(Settings(format=format))
    batches = (records[at : at + BATCH] for at in range(0, len(records), BATCH))
    return sum(len(decoder.decode(batch, [LAST_MS] * len(batch)).events) for batch in batches)


def as_segment(number: int, line: bytes) -> bytes:
    event = json.loads(line)
    record = {"type": "track", "event": "Product Viewed", "userId": event["user"], "messageId": f"m-{number}"}
    return json.dumps(
        record | {"timestamp": iso(event["time"]), "properties": {"product_id": event["item"]}}
    ).encode()


def write_csv(path: Path, last_column: str, rows: Iterable[str]) -> None:
    path.write_bytes(gzip.compress("\n".join([f"user,item,time,{last_column}", *rows]).encode(), 1))


def spelled(row: int) -> str:
    """A row a minute, so that no two times are the same."""
    return time.strftime("%d/%m/%Y %H:%M", time.gmtime(1_500_000_000 + 60 * row))


def main(log: Path, folder: Path) -> None:
    lines = [encode_event(event) for batch in read_events([log], Settings()) for event in batch]
    segment = [as_segment(number, line) for number, line in enumerate(lines[:100_000])]
    as_lines, shuffled = folder / "log.jsonl", folder / "shuffled.csv.gz"
    as_lines.write_bytes(b"\n".join(lines))
    header, *rows = gzip.decompress(log.read_bytes()).splitlines()
    random.Random(0).shuffle(rows)
    shuffled.write_bytes(gzip.compress(b"\n".join([header, *rows]), 1))
    no_kinds, day_first, json_no_kinds = (folder / name for name in ("a.csv.gz", "b.csv.gz", "c.jsonl"))
    events = [json.loads(line) for line in lines[:400_000]]
    write_csv(no_kinds, "country", (f"{one['user']},{one['item']},{one['time']},BR" for one in events))
    write_csv(
        day_first,
        "kind",
        (f"{one['user']},{one['item']},{spelled(at)},view" for at, one in enumerate(events)),
    )
    bare = [json.dumps({key: one[key] for key in ("user", "item", "time")}).encode() for one in events]
    json_no_kinds.write_bytes(b"\n".join(bare))
    cases = {
        "CSV, gzipped, in order": (partial(read_log, log), partial(parse_csv, log)),
        "CSV, gzipped, shuffled": (partial(read_log, shuffled), partial(parse_csv, shuffled)),
        "JSON Lines, in order": (partial(read_log, as_lines), partial(parse_json, lines)),
        "CSV, gzipped, no kinds": (partial(read_log, no_kinds), partial(parse_csv, no_kinds)),
        "CSV, gzipped, day first": (partial(read_log, day_first), partial(parse_csv, day_first)),
        "JSON Lines, no kinds": (partial(read_log, json_no_kinds), partial(parse_json, bare)),
        "Records, own format": (partial(decode, lines, "clickwise"), partial(parse_json, lines)),
        "Records, Segment": (partial(decode, segment, "segment"), partial(parse_json, segment)),
    }
    print("| Input | µs an event | `csv.DictReader` or `json.loads` alone | Ratio |\n|---|---|---|---|")
    for name, works in cases.items():
        ours, peer = map(microseconds, works)
        print(f"| {name} | {ours:.2f} | {peer:.2f} | {ours / peer:.2f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]) if len(sys.argv) > 1 else DATA / "logs/globo.csv.gz", Path(folder))
