from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clickwise.models import Interactions, ProbabilityTable
from clickwise.models.batch.pair_levels import PairLevels
from support.data import real_data
from support.planted import DAY

MINUTE = 60_000
UNITS = ("view", "session", "day")
EVENTS = st.lists(
    st.tuples(
        st.sampled_from("ab"),
        st.sampled_from("xyz"),
        st.builds(lambda day, minute: day * DAY + minute * MINUTE, st.integers(0, 3), st.integers(-40, 40)),
        st.sampled_from([None, None, "s1", "s2"]),
    ),
    min_size=1,
    max_size=30,
)


def slow_levels(events, moment, recency, frequency):
    levels = {}
    for user in "ab":
        own = [event for event in events if event[0] == user and event[2] < moment]
        names, visit = [], 0
        for at, (_, _, time, session) in enumerate(own):
            visit += at > 0 and time - own[at - 1][2] >= 30 * MINUTE
            names.append(session or visit)
        ticks = {
            "view": list(range(len(own))),
            "session": [list(dict.fromkeys(names)).index(name) for name in names],
            "day": [event[2] // DAY for event in own],
        }
        for item in {event[1] for event in own}:
            places = [at for at, event in enumerate(own) if event[1] == item]
            now = (moment - 1) // DAY if recency == "day" else max(ticks[recency])
            distinct = {ticks[frequency][at] for at in places}
            levels[user, item] = now - ticks[recency][places[-1]], len(distinct) - 1
    return levels


@settings(max_examples=40, deadline=None, derandomize=True)
@given(EVENTS, st.integers(0, 4))
def test_all_nine_combinations_match_a_literal_count(events, day):
    users, items, times, sessions = zip(*events, strict=True)
    data = Interactions.from_columns(users, items, times, sessions=sessions)
    for units in product(UNITS, UNITS):
        found = {
            (data.users[data.user[last]], data.items[data.item[last]]): tuple(levels)
            for last, *levels in zip(*PairLevels(data, *units, 30).before(day * DAY), strict=True)
        }
        assert found == slow_levels(sorted(events, key=lambda event: event[2]), day * DAY, *units)


def three_days(last_kind):
    kinds = ["view", "view", "view", "view", last_kind]
    return Interactions.from_columns("aaaaa", "xxyyx", np.array([0, 0, 0, 1, 2]) * DAY, kinds=kinds)


def test_the_choice_is_a_purchase_or_else_a_return():
    options = {"recency_levels": 2, "frequency_levels": 2, "shape": "empirical"}
    shop, news = (ProbabilityTable(**options).fit(three_days(kind)) for kind in ("purchase", "view"))
    assert shop.pairs.tolist() == news.pairs.tolist() == [[1, 2], [0, 1]]
    assert shop.chosen.tolist() == [[0, 0], [0, 1]]
    assert news.chosen.tolist() == [[1, 0], [0, 1]]


def test_a_log_of_one_hour_still_fills_the_table():
    data = Interactions.from_columns("aaaa", "xyxx", np.arange(4) * 20 * MINUTE)
    assert ProbabilityTable().fit(data).chosen.sum() == 2


def test_one_event_dated_years_ahead_ages_nothing():
    times = np.append(np.arange(2000) * DAY // 200, 9999 * DAY)
    users, items = np.random.default_rng(0).integers(30, size=(2, 2001))
    data = Interactions.from_columns(users, items, times)
    model, clean = ProbabilityTable().fit(data), ProbabilityTable().fit(data.select(slice(-1)))
    assert np.array_equal(model.scores(data.users), clean.scores(data.users))


def test_the_books_counts():
    columns = np.loadtxt(
        real_data("logs/pyoptbook.csv.gz"), np.int64, delimiter=",", skiprows=1, usecols=(0, 1, 3)
    )
    model = ProbabilityTable(periods=1).fit(Interactions.from_columns(*columns.T))
    assert (model.pairs[:, :7].sum(), model.chosen[:, :7].sum()) == (203_456, 2_038)
    assert model.table[0, 0] == pytest.approx(0.0125, abs=0.001)
