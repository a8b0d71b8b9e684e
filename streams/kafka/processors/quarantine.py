"""Keeps a message that a stateful stage cannot take from stopping every worker in turn.

A stage that has raised is thrown away. Trials on fresh ones find the messages to blame, and the next session
sends those to the rejects topic, in the transaction that takes their neighbours.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from aiokafka import TopicPartition

from ...contracts.culprits import culprits
from ...contracts.effects import Effects
from ...intake.rejects import Place, encode_reject
from ..transport.cluster import place
from ..transport.reader import Record, Unreadable

log = logging.getLogger(__name__)

Unpack = Callable[[bytes], Sequence[Any]]
_WHOLE = -1


def reject(effects: Effects, where: Place, value: bytes | None, error: Exception | str) -> None:
    """`error` is a fault of ours, or text that says why the bytes cannot be read."""
    ours = isinstance(error, Exception)
    cause, detail = ("internal_error", f"{type(error).__name__}: {error}") if ours else ("unreadable", error)
    if ours and not effects.tally["rejects", cause]:
        log.error("Rejecting a record at offset %d of %s[%d]", where[2], *where[:2], exc_info=error)
    effects.rejects.append(
        encode_reject(value or b"", where, cause, detail.encode(errors="replace").decode())
    )
    effects.tally["rejects", cause] += 1


class Quarantine:
    """It lasts as long as the process. Another owner of the partition finds the same messages again."""

    def __init__(self) -> None:
        self._held: defaultdict[TopicPartition, dict[int, dict[int, Exception | str]]] = defaultdict(dict)
        """Why, by source, offset and place in the record."""

    def holds_any(self, source: TopicPartition) -> bool:
        return bool(self._held[source])

    def admitted(self, source: TopicPartition, record: Record, unpack: Unpack, rejects: Effects) -> list[Any]:
        """The record's other messages."""
        held, where = self._held[source].get(record.offset, {}), Place(*source, record.offset)
        if _WHOLE in held:
            reject(rejects, where, record.value, held[_WHOLE])
            return []
        messages = list(unpack(record.value))
        for index, error in held.items():
            reject(rejects, where, msgspec.json.encode(messages[index]), error)
        return [message for index, message in enumerate(messages) if index not in held]

    def investigate(
        self,
        source: TopicPartition,
        records: Sequence[Record],
        unpack: Unpack,
        trial: Callable[[list[Any]], object],
        dispensable: Callable[[Any], bool],
    ) -> bool:
        """Whether any more messages are to blame, and all of them may be done without."""
        held, suspects, found = self._held[source], [], []
        for record in records:
            known = held.get(record.offset, {})
            try:
                messages = [] if _WHOLE in known else list(unpack(record.value))
            except MemoryError:
                raise
            except Exception as error:
                why = record.why if isinstance(record, Unreadable) else f"no message of Clickwise: {error}"
                found.append((record.offset, _WHOLE, why))
            else:
                suspects += [(record.offset, at, one) for at, one in enumerate(messages) if at not in known]
        for number, error in culprits(suspects, lambda some: trial([one for *_, one in some])).items():
            offset, index, message = suspects[number]
            if not dispensable(message):
                return False
            found.append((offset, index, error))
        for offset, index, why in found:
            held.setdefault(offset, {})[index] = why
        if found:
            log.warning("Setting aside %d messages of %s for the rejects topic", len(found), place(source))
        return bool(found)

    def release(self, source: TopicPartition, before: int) -> None:
        """The input before this offset is committed."""
        if held := self._held[source]:
            self._held[source] = {offset: why for offset, why in held.items() if offset >= before}
