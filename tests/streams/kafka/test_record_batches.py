import random

import numpy as np
import pytest
from aiokafka import TopicPartition
from aiokafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder
from hypothesis import given, settings
from hypothesis import strategies as st

from clickwise.streams.kafka.transport.error_codes import InterruptionError
from clickwise.streams.kafka.transport.reader import Cursor, _unpack
from clickwise.streams.kafka.transport.record_batches import GZIP, PLAIN, ZSTD, codecs_for, record_batches
from support.batches import NOW, batch_of, sealed

short = st.none() | st.binary(max_size=200)
fields = st.none() | st.binary(max_size=3) | st.sampled_from([63, 64, 8191, 8192, 400_000]).map(bytes)


def built_by_aiokafka(rows, sequence):
    builder = DefaultRecordBatchBuilder(2, 0, 1, 77, 3, sequence, 2**20)
    for number, (key, value) in enumerate(rows):
        assert builder.append(number, NOW, key, value, [])
    return bytes(builder.build())


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(fields, fields), max_size=6), st.sampled_from([0, 70, 9000]))
def test_the_bytes_are_those_of_aiokafkas_builder(rows, padding):
    rows, done, sequence = [(b"k", None)] * padding + rows, 0, 2**31 - 2
    for batch, count in record_batches(rows, (77, 3), sequence, NOW):
        assert len(batch) <= 524_288 or count == 1
        assert batch.tobytes() == built_by_aiokafka(rows[done : done + count], (sequence + done) % 2**31)
        done += count
    assert done == len(rows)


@pytest.mark.parametrize("codec", [GZIP, ZSTD])
def test_aiokafka_reads_compressed_batches_and_none_grows(codec):
    for rows in ([(b"k", b"value" * 50), (b"gone", None)] * 2000, [(None, random.Random(0).randbytes(99))]):
        plain, packed = (
            [one.tobytes() for one, _ in record_batches(rows, (7, 3), 0, NOW, c)] for c in (0, codec)
        )
        assert [(one.key, one.value) for batch in packed for one in DefaultRecordBatch(batch)] == rows
        assert packed == plain if len(rows) == 1 else len(b"".join(packed)) < len(b"".join(plain)) / 10


def test_a_busy_worker_compresses_only_the_model():
    lists, model = TopicPartition("lists", 0), TopicPartition("model", 0)
    for count, codec in ((3, GZIP), (300, PLAIN)):
        outputs = {lists: [(b"ann", bytes(1000))] * count, model: [(b"key", None)]}
        assert codecs_for(outputs, "model") == {lists: codec, model: ZSTD}


@pytest.mark.parametrize("damaged", [0, 1])
def test_a_damaged_batch_is_not_read(damaged):
    batches = [built_by_aiokafka([(None, b"sound")], 0)] * 2
    _unpack(TopicPartition("t", 0), cursor := Cursor(0), b"".join(batches), [])
    assert [record.value for record in cursor.records] == [b"sound"] * 2
    batches[damaged] = batches[damaged].replace(b"sound", b"round")
    with pytest.raises(InterruptionError, match="bad checksum"):
        _unpack(TopicPartition("t", 0), Cursor(0), b"".join(batches), [])


def read(data):
    _unpack(TopicPartition("t", 0), cursor := Cursor(0), data, [])
    return cursor


FORMS = [(0, 0), (0, 1), (1, 0), (1, 1), (1, 2), (2, 0), (2, 1), (2, 2), (2, 3), (2, 4)]


@pytest.mark.parametrize("step", [1, -1])
def test_all_formats_and_codecs_can_share_a_fetch(step):
    forms = FORMS[::step]
    cursor = read(b"".join(batch_of(*form, offset, b"value" * 50) for offset, form in enumerate(forms)))
    assert [(one.offset, one.timestamp, one.key, one.value) for one in cursor.records] == [
        (offset, NOW if magic else -1, b"key", b"value" * 50) for offset, (magic, _) in enumerate(forms)
    ]


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(short, short, st.integers(0, 2**50)), min_size=1, max_size=4), short)
def test_a_header_key_that_is_not_utf_8_changes_nothing_else(rows, header):
    builder = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 2**30)
    for number, (key, value, time) in enumerate(rows):
        builder.append(number, time, key, value, [("wrong", header), ("right", b"x")])
    records = read(sealed(bytes(builder.build()).replace(b"wrong", b"wr\xffng"))).records
    assert [(one.key, one.value, one.timestamp) for one in records] == rows
    assert all(one.headers == [("wr\ufffdng", header), ("right", b"x")] for one in records)


@pytest.mark.slow
def test_a_batch_that_unpacks_to_too_much_is_not_unpacked():
    bomb = batch_of(2, 4, 0, bytes(129 << 20))
    first, second = read(bomb + batch_of(2, 0, 1, b"next")).records
    assert "over 128 MiB" in first.why and first.value == bomb and second.value == b"next"


@pytest.mark.parametrize("codec", [1, 3, 4])
def test_only_a_lack_of_room_gets_a_second_try(codec, monkeypatch):
    rooms, empty = [], np.empty
    monkeypatch.setattr(np, "empty", lambda *given: rooms.append(given) or empty(*given))
    sound = batch_of(2, codec, 0, bytes(100_000))
    assert read(sound).records[0].value == bytes(100_000) and len(rooms) == 2
    (damaged,) = read(sealed(sound[:61] + b"no frame" + sound[69:])).records
    assert "DecompressionError" in damaged.why and len(rooms) == 3


@pytest.mark.parametrize("form", FORMS)
def test_any_content_under_a_right_checksum_is_stepped_over(form):
    rng, sound = random.Random(0), batch_of(*form, 0, b"value" * 20, [("name", b"x")])
    content = 57 if form[0] == 2 else 17  # from the count of records, or the attributes
    for _ in range(1500):
        batch = bytearray(sound)
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(content, len(batch))
            batch[at : at + rng.choice([0, 1, 1, 4])] = rng.choice(
                [rng.randbytes(1), b"\xff" * 9, b"\x7f\xff", b"\0"]
            )
        cursor = read(sealed(bytes(batch)) + batch_of(2, 0, 1, b"next"))
        assert cursor.fetch_from == 2 and cursor.records[-1].value == b"next"
        assert all(type(one.timestamp) is type(one.offset) is int for one in cursor.records)


def test_any_damage_is_noticed_or_harmless():
    rng, sound = random.Random(0), b"".join(batch_of(*form, n, b"value") for n, form in enumerate(FORMS))
    for _ in range(3000):
        data = bytearray(sound[: rng.randrange(1, len(sound))])
        data[rng.randrange(len(data))] = rng.randrange(256)
        try:
            assert {one.value for one in read(bytes(data)).records if not hasattr(one, "why")} <= {b"value"}
        except InterruptionError as error:
            assert "bad checksum" in str(error)
