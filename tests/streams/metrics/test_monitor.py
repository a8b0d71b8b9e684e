import json
import logging
import re
import sys
import time
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client import CollectorRegistry, Histogram

from clickwise.schemas import Settings
from clickwise.schemas.readers.decoder import EventDecoder
from clickwise.streams.contracts.effects import Effects
from clickwise.streams.metrics.activity import Reject
from clickwise.streams.metrics.exposition import registry_of
from clickwise.streams.metrics.logs import JsonFormatter
from clickwise.streams.metrics.monitor import Monitor
from clickwise.streams.metrics.timings import BOUNDS, Timings


def reader(monitor):
    registry = registry_of(monitor, lambda: True)
    return lambda name, **labels: registry.get_sample_value(f"clickwise_{name}", labels)


def test_batches_add_up():
    monitor = Monitor()
    read = reader(monitor)
    monitor.users = 10
    tally = {
        ("events", "view"): 5,
        ("hits", "b", "trending"): 2,
        ("users", "added"): 3,
        ("users", "removed"): 1,
    }
    waited = int(time.time() * 1000) - 20_000
    for _ in range(2):
        monitor.record(
            "user", Effects(lists=[(b"u", b"{}")], tally=Counter(tally), oldest_arrival=waited), 0.1
        )
    monitor.lag["item"] = 7
    assert read("events_total", kind="view") == 10 and read("events_total", kind="cart") == 0
    assert read("list_hits_total", variant="b", reason="trending") == 4
    assert read("users") == 14 and read("lag_records", stage="item") == 7
    assert read("batch_duration_seconds_sum", stage="user") == 0.2
    assert read("event_to_list_seconds_bucket", le="15.0") == 0 and read("event_to_list_seconds_count") == 2


def test_what_producers_name_is_bounded_and_is_no_label():
    monitor = Monitor()
    for number in range(1000):
        reject = json.dumps({"cause": "not_json", "detail": "x" * 5000, "offset": number, "value": "secret"})
        monitor.record(
            "intake", Effects(rejects=[reject.encode()], tally=Counter({("ignored", f"n{number}"): 1})), 0
        )
    monitor.record_refused([Reject("too_deep")], {"another": 2})
    assert reader(monitor)("ignored_events_total") == 1002 == monitor.activity.ignored.total()
    assert len(monitor.tally) == 2 and len(monitor.activity.ignored) == 51
    rejects = monitor.activity.rejects()
    assert [one["offset"] for one in rejects[:2]] == [None, 999] and len(rejects) == 50
    assert len(rejects[1]["detail"]) == 300 and "secret" not in str(rejects)


def test_idle_seconds_show_as_zero_and_the_unfinished_one_does_not_show():
    activity = Monitor().activity
    for now, events in ((100.2, 1), (100.9, 2), (103.5, 4), (104.1, 8)):
        activity.at(now).events += events
    assert [second.events for second in activity.seconds(100, 104.5)] == [3, 0, 0, 4]


@settings(derandomize=True)
@given(st.lists(st.floats(0, 1000) | st.sampled_from(BOUNDS)))
def test_timings_fill_the_same_buckets_as_the_librarys_histogram(durations):
    ours, theirs = Timings(), Histogram("h", "", buckets=BOUNDS, registry=(registry := CollectorRegistry()))
    for duration in durations:
        ours.observe(duration)
        theirs.observe(duration)
    assert all(
        registry.get_sample_value("h_bucket", {"le": bound}) == count for bound, count in ours.buckets()
    )


def test_a_log_record_is_one_line_of_json():
    try:
        raise ValueError("broken")
    except ValueError:
        fields = {"msg": "two\nlines: %s", "args": (1,), "levelname": "ERROR", "exc_info": sys.exc_info()}
    line = JsonFormatter().format(logging.makeLogRecord(fields | {"partition": 3}))
    record = json.loads(line)
    assert "\n" not in line and "broken" in record["traceback"]
    assert (record["level"], record["message"], record["partition"]) == ("error", "two\nlines: 1", 3)


@pytest.mark.parametrize("user", ["ann@example.org", "o'ann", 4711, -4711, ["ann"], {"ann": 1}])
@pytest.mark.parametrize("field", ["user", "item", "kind", "time", "value"])
def test_no_value_of_a_rejected_record_is_kept_where_erasure_cannot_reach(user, field):
    monitor, shapes = Monitor(), (user, [[user]], {"id": user})
    for value in shapes:
        record = json.dumps({"user": "u", "item": "i", field: value}).encode()
        rejects = EventDecoder(Settings()).decode([record], [1]).rejects
        monitor.record_refused([Reject(one.cause, one.detail) for one in rejects], {})
    assert (kept := [reject["detail"] for reject in monitor.activity.rejects()]) and all(kept)
    assert not re.search(r"\bann|4711", " ".join(kept))


def test_business_figures_and_the_feed_are_counted():
    monitor = Monitor()
    monitor.record("user", Effects(tally=Counter({("clicks", "home"): 2, ("revenue", "home"): 9.5})), 0)
    for method, status in [("PUT", 200), ("PUT", 409), ("GET", 200)]:
        monitor.record_request(method, "/v1/catalog", status, 0)
    read = reader(monitor)
    assert (read("clicks_total", placement="home"), read("revenue_total", placement="home")) == (2, 9.5)
    assert read("catalog_updates_total") == 1
