import pytest
from aiokafka import TopicPartition
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from hypothesis import given, settings
from hypothesis import strategies as st

from clickwise.streams.kafka.transport.reader import Cursor, _unpack
from clickwise.streams.kafka.transport.record_batches import BATCH_BYTES, record_batches
from clickwise.streams.kafka.transport.wire import InterruptionError

NOW = 1_767_225_600_000
fields = st.none() | st.binary(max_size=3) | st.sampled_from([63, 64, 8191, 8192, 400_000]).map(bytes)


def built_by_aiokafka(rows, sequence):
    builder = DefaultRecordBatchBuilder(2, 0, 1, 77, 3, sequence, 2 * BATCH_BYTES)
    for number, (key, value) in enumerate(rows):
        assert builder.append(number, NOW, key, value, [])
    return bytes(builder.build())


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(fields, fields), max_size=6), st.sampled_from([0, 70, 9000]))
def test_the_bytes_are_those_of_aiokafkas_builder(rows, padding):
    rows, done, sequence = [(b"k", None)] * padding + rows, 0, 2**31 - 2
    for batch, count in record_batches(rows, (77, 3), sequence, NOW):
        assert len(batch) < 2**20
        assert batch.tobytes() == built_by_aiokafka(rows[done : done + count], (sequence + done) % 2**31)
        done += count
    assert done == len(rows)


@pytest.mark.parametrize("damaged", [0, 1])
def test_a_damaged_batch_is_not_read(damaged):
    batches = [built_by_aiokafka([(None, b"sound")], 0)] * 2
    _unpack(TopicPartition("t", 0), cursor := Cursor(0), b"".join(batches), [])
    assert [record.value for record in cursor.records] == [b"sound"] * 2
    batches[damaged] = batches[damaged].replace(b"sound", b"round")
    with pytest.raises(InterruptionError, match="bad checksum"):
        _unpack(TopicPartition("t", 0), Cursor(0), b"".join(batches), [])
