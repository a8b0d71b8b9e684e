import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clickwise.schemas import CleanEvent
from clickwise.schemas.event_batch import EventBatch
from clickwise.schemas.readers.logs.ordering import sorted_by_time


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.lists(st.integers(0, 5), max_size=6), max_size=12),
    st.integers(1, 3),
    st.integers(1, 4),
    st.integers(2, 3),
)
def test_it_sorts_as_a_stable_sort_in_memory_does(times, held, block, fan_in):
    batches = [
        [CleanEvent(f"{b}.{n}", "i", "view", t, t) for n, t in enumerate(some)]
        for b, some in enumerate(times)
    ]
    ordered = sorted_by_time(map(EventBatch.of, batches), held, block, fan_in)
    result = [event for batch in ordered for event in batch]
    assert result == sorted((event for batch in batches for event in batch), key=lambda event: event.time)


def peak_bytes(batches):
    tracemalloc.start()
    log = (
        EventBatch.of([CleanEvent(f"user {n}", "i", "view", (n * 7919 + b) % 1000, 0) for n in range(1000)])
        for b in range(batches)
    )
    assert sum(map(len, sorted_by_time(log, most_held=2, block=250, fan_in=4))) == batches * 1000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.slow
def test_memory_does_not_grow_with_the_log():
    assert peak_bytes(80) < 1.5 * peak_bytes(10)
