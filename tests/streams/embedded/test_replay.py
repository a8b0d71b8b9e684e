import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import pytest

from clickwise.schemas import CleanEvent, Item
from clickwise.streams.embedded import Engine
from clickwise.streams.embedded.pacing import between_folds
from clickwise.streams.items.stage import ItemStage
from clickwise.streams.serving.core import Core
from support.commands import clickwise
from support.embedded import DAY, HOUR, START, Site, settings_of
from support.tally import differences, tally


def log(count=6000, seed=0):
    rng, now, events = random.Random(seed), START, []
    for number in range(count):
        now += rng.choice([0, 0, 500, 20_000, HOUR if number % 50 == 0 else 1])
        user = rng.randrange(150)
        if number % 10 == 9:
            events.append(CleanEvent(f"u{user + 5}", "", "request", now, now, f"r{number}"))
        item = f"i{user % 5}-{int(rng.random() ** 2 * (10 + number // 100))}"
        events.append(
            CleanEvent(f"u{user}", item, rng.choice(["view", "view", "click", "impression"]), now, now)
        )
    return events


def replayed(events, only_requested=True, batch=10_000):
    lists = []
    engine = Engine(
        settings_of(lists={"exploration": 0.1}), lambda one: lists.extend(one.lists), only_requested
    )
    engine.replay(events[start : start + batch] for start in range(0, len(events), batch))
    return [json.loads(value) for _, value in lists if value]


def answers(lists):
    return {made["trigger"]: made for made in lists if made["trigger"]}


@pytest.fixture(scope="module")
def whole():
    return answers(replayed(log()))


@pytest.mark.slow
def test_the_same_input_gives_the_same_lists_however_it_is_read(whole):
    assert len(whole) == 600 and answers(replayed(log(), batch=37)) == whole


def test_only_requested_changes_no_answer(whole):
    every = replayed(log(), only_requested=False)
    assert len(every) > 2000 and answers(every) == whole


@pytest.mark.parametrize("cut", [333, 2501, 5002])
def test_a_list_does_not_change_when_later_events_do(whole, cut):
    events = log()
    now = events[cut - 1].time
    other = [CleanEvent(f"u{n % 200}", f"other{n % 30}", "purchase", now, now) for n in range(500)]
    earlier = answers(replayed(events[:cut] + other))
    assert len(earlier) > cut / 12 and earlier.items() <= whole.items()


def test_requests_teach_nothing(whole):
    fewer = answers(replayed([event for event in log() if not event.id or event.id.endswith("99")]))
    assert len(fewer) == 60 and all(made["items"] == whole[name]["items"] for name, made in fewer.items())


def test_state_comes_back_whole_with_the_facts_that_were_not_folded(tmp_path):
    site = Site(state=str(tmp_path))
    site.list(Item("a0", available=False))
    site.learn_tastes()
    before = site.items("a-0")
    site.engine.close()
    site = Site(state=str(tmp_path))
    assert "a0" not in before and site.engine.user_count == 400
    site.now += HOUR
    events = [site.event("x", "p"), site.event("x", "q", "click")]
    site.engine.feed(events)
    assert site.queries.item("p") is None
    site.engine.close()
    for _ in range(2):
        with Engine(settings_of(state=str(tmp_path))) as engine:
            assert differences(tally(events), engine.queries.user, engine.queries.item) == []
            assert (
                len({entry.item for entry in engine.recommend("a-0", now_ms=site.now).items} & set(before))
                >= 7
            )


def test_the_command_writes_json_lines_and_keeps_no_state(tmp_path):
    rows = [{"user": "u", "item": "a", "time": 2}, {"user": "u", "kind": "request", "time": 3, "id": "r"}]
    (tmp_path / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in reversed(rows)))
    command = [Path(sys.executable).with_name("clickwise"), "replay", "log.jsonl"]
    env = os.environ | {"CLICKWISE_LISTS_PURPOSE": "next"}
    lines = subprocess.run(
        command, cwd=tmp_path, env=env, capture_output=True, check=True
    ).stdout.splitlines()
    made = [json.loads(line) for line in lines]
    assert [(one["trigger"], one["items"][0]["item"]) for one in made] == [(None, "a"), ("r", "a")]
    assert [path.name for path in tmp_path.iterdir()] == ["log.jsonl"]


def test_the_service_expires_nobody_from_a_replay_of_an_old_log(tmp_path):
    with Engine(settings_of(state=str(tmp_path))) as engine:
        engine.replay([[CleanEvent(user, "old", "view", 10**12, 10**12) for user in "uv"]])
    site = Site(state=str(tmp_path))
    site.now = int(time.time() * 1000)
    site.feed([site.event("u", "new")])
    site.wait(DAY)
    assert [site.queries.user(user)["events"] for user in "uv"] == [2, 1]
    assert site.queries.item("old")["counts"] == {"view": 2}
    site.wait(400 * DAY)
    assert site.queries.user("v") is None
    site.engine.close()


def test_only_requested_changes_no_answer_after_a_merge():
    events = [
        CleanEvent("anon", "a", "view", START, START),
        CleanEvent("ann", "a", "view", START + 1, START + 1),
        CleanEvent("ann", "", "identify", START + 1, START + 1, previous="anon"),
        CleanEvent("ann", "", "request", START + 1, START + 1, "r"),
    ]
    assert replayed(events) == [answers(replayed(events, only_requested=False))["r"]]


def test_a_zero_time_neither_stalls_the_folds_nor_expires_its_user():
    events = [CleanEvent("odd", "old", "view", 0, 0)]
    events += [CleanEvent(f"u{n}", f"i{n}", "view", START + n, START + n) for n in range(12)]
    events.append(CleanEvent("odd", "", "request", START + HOUR // 6, START + HOUR // 6, "r"))
    engine = Engine(settings_of())
    engine.replay([events])
    assert len(replayed(events)[0]["items"]) == 10 and engine.queries.user("odd")["events"] == 1


@pytest.mark.parametrize(("step", "longest"), [(DAY, 100), (0, 16)])
def test_a_replay_folds_between_timestamps_if_the_log_has_any(step, longest):
    events = [CleanEvent(f"u{n}", "mug", "view", n // 100 * step, n // 100 * step) for n in range(100, 400)]
    runs = between_folds([events], ItemStage(Core(settings_of()), 0), 1.0)
    assert max(len(run) for run, _ in runs) == longest


def test_a_replay_folds_within_a_timestamp_that_goes_on_and_on():
    events = [CleanEvent(f"u{n}", "mug", "view", START, START) for n in range(400)]
    runs = between_folds([events], ItemStage(Core(settings_of()), 0), 1.0)
    assert [len(run) for run, _ in runs] == [160, 160, 80]


def test_a_replay_into_a_state_folder_says_what_it_left_there(tmp_path):
    (log := tmp_path / "log.csv").write_text("user,item\nann,tea\nann,pot\nbob,tea\ncy,tea\n")
    said = clickwise("replay", log, "--only-requested", "--state", tmp_path / "state")
    assert f"{tmp_path / 'state'} now holds 3 users and 2 items." in said
