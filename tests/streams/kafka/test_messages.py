"""Whatever an internal record holds, its decoder raises or gives messages that the kernels can trust."""

import random

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clickwise.schemas import CleanEvent, Item
from clickwise.schemas.errors import ClickwiseError
from clickwise.schemas.event_batch import EventBatch
from clickwise.streams.contracts.culprits import culprits
from clickwise.streams.contracts.facts import Facts, Link, Sum, Touch
from clickwise.streams.contracts.messages import Listing, Notice, pack, unpack_for_items, unpack_for_users

EVENTS = [CleanEvent(f"u{n}", f"i{n}", "view", n, n, id=f"e{n}", items=("a", "b")) for n in range(3)]


def mutants(packed, count=3000):
    """With bytes changed, or with well-formed MessagePack of another shape."""
    rng = random.Random(0)

    def reshaped(value):
        if isinstance(value, list) and value and rng.random() < 0.8:
            at = rng.randrange(len(value))
            return [*value[:at], reshaped(value[at]), *value[at + 1 :]]
        if isinstance(value, dict) and value:
            key = rng.choice(list(value))
            return value | {key: reshaped(value[key])}
        if isinstance(value, list | bytes) and rng.random() < 0.7:
            return rng.choice([value[:-1], value[:-8], value + value, value[::-1]])
        return rng.choice([None, -1, 2**63, "", b"", [], 0.5])

    for _ in range(count):
        at = rng.randrange(len(packed))
        yield packed[:at] + rng.randbytes(rng.randrange(3)) + packed[at + rng.randrange(3) :]
        yield packed[:1] + msgspec.msgpack.encode(reshaped(msgspec.msgpack.decode(packed[1:])))


def decoded(unpack, records):
    for record in records:
        try:
            yield unpack(record)
        except ValueError, TypeError, msgspec.MsgspecError, ClickwiseError:
            continue


@pytest.mark.parametrize(
    "messages", [EventBatch.of(EVENTS), [*EVENTS, Notice("merge", "u", 1, 1, b"x", ("v",))]]
)
def test_messages_for_users(messages):
    results = list(decoded(lambda one: unpack_for_users([one]), mutants(*pack(messages))))
    assert 100 < len(results) < 5000
    for batch in (one for one in results if isinstance(one, EventBatch)):
        columns = [batch.user, batch.item, batch.kind, batch.time, batch.arrival, *batch.optional.values()]
        assert len(set(map(len, columns))) == 1


def test_messages_for_items():
    tables = [np.zeros(2, dtype) for dtype in (Sum.dtype, Touch.dtype, Link.dtype)]
    for table in tables:
        table["item"] = 0, 1
    facts = Facts(
        2, [1], np.arange(1, 3, dtype="u8").tobytes(), b'"a"\n"b"\n', *(one.tobytes() for one in tables)
    )
    results = list(decoded(unpack_for_items, mutants(*pack([facts, Listing(Item("mug"))]))))
    assert 100 < len(results) < 5000
    for one in (message for messages in results for message in messages if isinstance(message, Facts)):
        sums, touches, links = map(
            np.frombuffer,
            (one.sums, one.touches, one.links),
            (Sum.dtype, Touch.dtype, Link.dtype),
            strict=False,
        )
        count = len(np.frombuffer(one.keys, "u8"))
        assert one.names.count(b"\n") == count
        assert {*sums["item"], *touches["item"], *links["item"], *links["earlier"]} <= set(range(count))


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from("ab!x."), max_size=30))
def test_culprits_are_those_that_fail_alone_or_complete_a_failing_pair(inputs):
    def trial(some):
        assert "!" not in some and not {"a", "b"} <= set(some)

    rest = inputs
    while found := culprits(rest, trial):
        assert {rest[index] for index in found} <= set("ab!")
        rest = [one for index, one in enumerate(rest) if index not in found]
    trial(rest)
    assert set(rest) & set("ab") or not set(inputs) & set("ab")
