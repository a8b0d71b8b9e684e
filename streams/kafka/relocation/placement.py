"""Which partitions a stored row or a waiting message belongs in."""

from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager

from aiokafka import TopicPartition

from ....schemas import CleanEvent
from ....schemas.errors import ClickwiseError
from ...contracts.messages import UserMessage
from ...experiments.outcomes import OUTCOMES
from ...shared import partition_of
from ...state import item_record, user_record
from ...state.content_record import SENTENCE
from ...state.store import Row
from ...state.user_rows import BASE
from ...users.awaiting import AWAITING
from ...users.identity import ALIASES, FORGOTTEN, SECRET
from ...users.placed import PLACED
from ...users.remake import SHAPED_BY
from ...users.stage import USER_COUNT
from ..clients import Publisher

_OF_ONE_USER = (user_record.PREFIX, BASE, ALIASES, AWAITING, OUTCOMES, PLACED)
_OF_ONE_ITEM = (
    item_record.LEARNED,
    item_record.CATALOG,
    item_record.OWN_KINDS,
    item_record.PUBLISHED,
    SENTENCE,
)
_WAITING_BYTES = 8 << 20

Write = Callable[[str, int, Row], Awaitable[None]]


def user_row_partitions(key: bytes, heirs: range) -> Sequence[int]:
    """`heirs` share out the users of the row's partition. They stop at the number of all partitions."""
    kind = key[:1]
    if kind in _OF_ONE_USER:
        return [partition_of(key[1:].decode(), heirs.stop)]
    if kind in (FORGOTTEN, SECRET, SHAPED_BY):
        return heirs  # a hash does not say whose it is, and the others are the partition's
    if kind in (USER_COUNT, b"\0"):
        return []  # each partition gets its own
    raise ClickwiseError(f"The state has a row of the unknown kind {kind!r}. Run the version that wrote it.")


def model_row_partition(key: bytes, count: int) -> int:
    return item_record.key_in(key) % count if key[:1] in _OF_ONE_ITEM else 0


def message_partition(message: UserMessage, count: int) -> int:
    """An `identify` goes to the anonymous id."""
    anonymous = isinstance(message, CleanEvent) and message.kind == "identify" and message.previous
    return partition_of(anonymous or message.user, count)


def is_user(row: Row) -> bool:
    return row[0][:1] == user_record.PREFIX and user_record.is_record(row[1])


def user_count_row(count: int) -> Row:
    return USER_COUNT, b"%d" % count


@asynccontextmanager
async def row_writer(publisher: Publisher) -> AsyncIterator[Write]:
    """Sends rows in order, some megabytes at a time. After `async with`, Kafka has them all."""
    waiting, size = defaultdict[TopicPartition, list[Row]](list), 0

    async def write(topic: str, partition: int, row: Row) -> None:
        nonlocal waiting, size
        waiting[TopicPartition(topic, partition)].append(row)
        if (size := size + 100 + len(row[1] or b"")) > _WAITING_BYTES:
            await publisher.send_batches(waiting)
            waiting, size = defaultdict(list), 0

    yield write
    await publisher.send_batches(waiting)
