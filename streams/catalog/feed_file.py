"""Reads a feed to its end, into a file of packed entries.

A service has a large feed read by another process, which runs this module. A thread would hold the
interpreter's lock against every request.
"""

import asyncio
import subprocess
import sys
from array import array
from collections.abc import Iterable
from typing import IO

import msgspec
import numpy as np

from ...schemas import Item, Settings
from ...schemas.errors import ClickwiseError, WrongCallError
from ...schemas.readers.catalog import read_catalog
from ...schemas.readers.report import Findings
from ..state.catalog_record import digest_of, encode_entry

ROW = np.dtype([("key", "u8"), ("digest", "u8"), ("start", "u8"), ("size", "u8")])
REJECTS_NAMED = 100
SMALL_BYTES = 64 << 10
"""Up to here, reading takes less time than starting a process."""


class FeedReject(msgspec.Struct):
    place: str
    cause: str
    detail: str


class Reading(msgspec.Struct):
    rows: bytes = b""
    """A ROW for each item."""
    rejected_count: int = 0
    rejected: list[FeedReject] = []
    holds_until: float = 0
    """When the same bytes would give other items."""
    error: str | None = None

    def reject(self, place: str, cause: str, detail: str) -> None:
        self.rejected_count += 1
        if len(self.rejected) < REJECTS_NAMED:
            self.rejected.append(FeedReject(place, cause, detail.encode(errors="replace").decode()))


def pack_items(items: Iterable[Item], file: IO[bytes]) -> bytes:
    """Returns the rows. Of several entries with one id, the last counts."""
    numbers, start = array("Q"), 0
    for item in items:
        size = file.write(packed := encode_entry(item))
        numbers.extend((digest_of(item.item.encode()), digest_of(packed), start, size))
        start += size
    file.flush()
    rows = np.frombuffer(numbers, ROW)[::-1]
    return rows[np.sort(np.unique(rows["key"], return_index=True)[1])[::-1]].tobytes()


async def read_feed(body: IO[bytes], file: IO[bytes], settings: Settings) -> Reading:
    """`body` is at its end. WrongCallError if it is cut short or unreadable."""
    is_small, settings = body.tell() <= SMALL_BYTES, Settings(input=settings.input)
    body.seek(0)
    if is_small:
        reading = await asyncio.to_thread(_read, body, file, settings)
    else:
        files = body.fileno(), file.fileno()
        command = [sys.executable, "-P", "-m", __name__, *map(str, files)]
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, pass_fds=files)
        try:
            answer, _ = await asyncio.to_thread(child.communicate, msgspec.msgpack.encode(settings))
        finally:
            child.kill()
        if child.returncode:
            raise ClickwiseError(
                f"The feed's reader ended with status {child.returncode}. Nothing was changed."
            )
        reading = msgspec.msgpack.decode(answer, type=Reading)
    if reading.error:
        raise WrongCallError(f"{reading.error} Nothing was changed.")
    return reading


def _read(body: IO[bytes], file: IO[bytes], settings: Settings) -> Reading:
    findings = Findings((reading := Reading()).reject)
    try:
        items = read_catalog(body, settings, findings=findings, name="the feed")
        reading.rows, reading.holds_until = pack_items(items, file), findings.holds_until
    except ClickwiseError as error:
        reading.error = str(error).encode(errors="replace").decode()
    return reading


if __name__ == "__main__":
    given = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Settings)
    with open(int(sys.argv[1]), "rb") as feed, open(int(sys.argv[2]), "wb") as entries:
        sys.stdout.buffer.write(msgspec.msgpack.encode(_read(feed, entries, given)))
