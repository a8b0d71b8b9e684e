import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from clickwise.schemas import CleanEvent
from clickwise.schemas.event_batch import EventBatch

text, clock = st.text(min_size=1, max_size=3), st.integers(0, 2**50)
events = st.builds(
    CleanEvent,
    *(text, text, text, clock, clock),
    *[st.none() | text] * 3,
    st.sampled_from([None, 0.0, 1.5]),
    st.lists(text, max_size=2).map(tuple),
    st.none() | text,
)
plain = st.builds(CleanEvent, text, text, text, clock, clock)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(events, max_size=3) | st.lists(plain, max_size=3), max_size=4))
def test_columns_lose_nothing_when_joined_packed_and_cut(parts):
    expected = [event for part in parts for event in part]
    batch = EventBatch.unpack(EventBatch.joined(map(EventBatch.of, parts)).pack())
    assert list(batch) == [batch[at] for at in range(len(batch))] == expected
    assert list(batch[1:]) == expected[1:]
    assert list(batch[np.arange(len(batch))[::-1]]) == expected[::-1]
