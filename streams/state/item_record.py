"""The rows of the model topic, which are also the item stage's state.

A key is one letter and, for an item, the eight bytes of its hash. Applying a row twice does no harm:
its value is absolute, or it is a patch that names the version to which it applies.
"""

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest

from ...models.online.history_levels import SHAPE
from ...models.online.ranker import weights_in
from ...models.online.standing import STANDINGS
from .item_row import FORMAT

LEARNED = b"i"
"""A snapshot: Statistics, the factor state, the neighbours, and the id as JSON.

The key of its nth patch has one more byte, which is n. So a store's order is the order to apply them in.
"""
CATALOG = b"c"
OWN_KINDS = b"k"
"""The counts of the kinds that the settings add."""
PUBLISHED = b"p"
CLOCK = b"t"
SITE = b"s"
SHARED_FACTORS = b"g"
RANKER = b"w"
"""Followed by a task's name."""

MIDDLING_DAILY_EVENTS = 35_000


class PublishedVector(msgspec.Struct, array_like=True):
    item: str
    model: str
    state: bytes


class Clock(msgspec.Struct, array_like=True):
    """One item partition's view of time."""

    time: int = 0
    latest: list[int] = []
    folded_at: int = 0
    silences: list[tuple[int, int]] = []
    """The latest spans that stream time leaves out."""
    skipped: int = 0
    """The length of all earlier ones."""


class Ranker(msgspec.Struct, array_like=True):
    """One task's weights, and the names of their inputs."""

    weights: bytes
    features: list[str]
    situation: list[str]
    examples: int = 0
    senders: dict[int, float] = {}
    """How many of the latest examples each worker has learned from."""

    @property
    def network(self) -> np.ndarray:
        """For today's inputs."""
        return weights_in(self.weights, self.features, self.situation)


class Site(msgspec.Struct, array_like=True):
    """What belongs to no one item. Arrays are little-endian float32, and empty until first learned."""

    events: int = 0
    time: int = 0
    faded: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)
    table_counts: bytes = b""
    table: bytes = b""
    table_events: int = 0
    factors: bytes = b""
    weights: bytes = b""
    """With `factors` and `examples`, of formats 1 and 2. The next fold moves them to their own rows."""
    examples: int = 0
    experiment: int = 0
    variants: dict[str, list[int]] = {}
    daily_events: float = 0.0
    standings: tuple[float, ...] = (0.0,) * STANDINGS

    @property
    def quietness(self) -> float:
        """1 on a quiet site, falling toward 0 with traffic.

        A quiet site needs all of its evidence and has the time to weigh it. A busy one has neither.
        """
        return 1 / (1 + (self.daily_events / MIDDLING_DAILY_EVENTS) ** 2)

    @property
    def cell_counts(self) -> np.ndarray:
        """Pairs, returns and purchases in each cell of the table."""
        counts = np.frombuffer(self.table_counts, np.float32)
        return counts.reshape(3, *SHAPE) if len(counts) else np.zeros((3, *SHAPE), np.float32)


def key_of(text: str) -> int:
    """The 64-bit hash that stands for an id in records."""
    return xxh3_64_intdigest(text.encode())


def row_key(prefix: bytes, key: int) -> bytes:
    return prefix + key.to_bytes(8, "little")


def learned_keys(keys: np.ndarray, patches: np.ndarray) -> list[bytes]:
    """Of each item's patch of that number, or for 0 of its snapshot."""
    rows = np.empty(len(keys), [("prefix", "S1"), ("key", "<u8"), ("patch", "u1")])
    rows["prefix"], rows["key"], rows["patch"] = LEARNED, keys, patches
    return [key if key[9] else key[:9] for key in rows.view("V10").tolist()]


def encode(value: object) -> bytes:
    """Any row but a LEARNED one."""
    return FORMAT.to_bytes(2, "little") + msgspec.msgpack.encode(value)


def key_in(row_key: bytes) -> int:
    return int.from_bytes(row_key[1:9], "little")
