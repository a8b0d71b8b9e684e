"""A log that is sent all at once is learned in its own order, and at its own pace."""

import json
import random

import numpy as np
import pytest

from clickwise.schemas import CleanEvent, Settings
from clickwise.streams.intake.backfill import LEAST_STEP, BackfillPace
from clickwise.streams.kafka.clients import send
from support.embedded import DAY, HOUR, MINUTE, START


def simulated_news(weeks=5, a_week=1000):
    """Each week has five stories of its own, and a stranger asks for a list in its middle.

    Partitions keep no order within a step of 250 events, so at its end a list could know of the next week.
    """
    rng, events = random.Random(0), []
    for week in range(weeks):
        for nth in range(a_week):
            time = START + 7 * DAY * (week * a_week + nth) // a_week
            events.append(
                CleanEvent(f"u{rng.randrange(600)}", f"{week}-{rng.randrange(5)}", "view", time, time)
            )
            if nth == a_week * 6 // 10:
                events.append(CleanEvent(f"stranger{week}", "", "request", time, time, str(week)))
    return events


def test_each_week_of_a_backfill_is_ranked_by_what_was_known_then(deployment):
    send(Settings(broker=deployment.broker.address, name=deployment.name), [], [simulated_news()])
    deployment.start()
    deployment.settle()
    lists = deployment.lists()
    for week in range(1, 5):
        stories = [entry["item"] for entry in lists[f"stranger{week}"]["items"][:3]]
        assert {story.split("-")[0] for story in stories} == {str(week)}, stories
        scores = [entry["score"] for entry in lists[f"stranger{week}"]["items"]]
        assert scores[2] > 2 * scores[5], "the earlier weeks' stories are far behind"


def test_timestamps_give_the_order_of_sending_across_partitions(deployment):
    send(Settings(broker=deployment.broker.address, name=deployment.name), [], [simulated_news()])
    records = deployment.broker.read(deployment.topic("events"))
    times = sorted((json.loads(record.value())["time"], record.timestamp()[1]) for record in records)
    stamps = [stamp for _, stamp in times]
    assert stamps == sorted(stamps) and len(set(stamps)) > 4


@pytest.mark.parametrize(
    ("gap", "tied", "expected"),
    [(MINUTE, 1, LEAST_STEP), (HOUR // 1000, 1, 1000), (100, 1, 10_000), (DAY, 1500, 10_000)],
)
def test_a_step_covers_an_hour_and_several_timestamps(gap, tied, expected):
    pace, times, at = BackfillPace(), START + np.arange(200_000) // tied * gap, 0
    times[::100] = 0  # wrong clocks
    for _ in range(12):
        step = pace.step(0, 10_000)
        pace.took(times[at : at + step])
        at += step
    assert pace.step(0, 10_000) == pytest.approx(expected, rel=0.15)
