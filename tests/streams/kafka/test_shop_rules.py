"""Withdrawal, merging and erasure, across two workers."""

import json
import re
import shutil
import time
import uuid
from zlib import crc32

from aiokafka.record import MemoryRecords

from support.deployment import look_up
from support.exactness import traffic
from support.waiting import wait_for


def view(user, item):
    return {"user": user, "item": item, "kind": "view"}


def named_in(partition, prefix=""):
    """A random id in one of the four user partitions."""
    return next(
        user for _ in range(1000) if crc32((user := prefix + uuid.uuid4().hex).encode()) % 4 == partition
    )


def items_in(one):
    return [entry["item"] for entry in one["items"]]


def contents(file):
    """With the records of a Kafka segment, which may be compressed."""
    parts = [file.read_bytes()]
    batches = MemoryRecords(parts[0] if re.match(r"\d{20}\.log", file.name) else b"")
    while batches.has_next():
        parts += [field for one in batches.next_batch() for field in (one.key, one.value) if field]
    return b"".join(parts)


def holding(folders, text):
    """The files that contain the text."""
    found = []
    for file in (file for folder in folders for file in folder.rglob("*")):
        try:
            if file.is_file() and text.encode() in contents(file):
                found.append(file)
        except FileNotFoundError:
            found.append(file)  # being compacted: look again
    return found


def test_a_withdrawn_item_leaves_every_list_and_a_new_category_holds(deployment):
    deployment.settings["lists.purpose"] = "next"
    workers, broker, catalog = deployment.start(2), deployment.broker, deployment.topic("catalog")
    deployment.send(traffic(0, 600, users=100, items=30))
    for _ in range(5):  # everyone keeps returning to it, so that any sound ranking lists it
        deployment.send([view(f"u{n}", "hit") for n in range(100)])
        deployment.settle()
    assert sum("hit" in items_in(one) for one in deployment.lists().values()) > 50

    def everywhere(query=""):
        paths = [f"/v1/users/{user}/recommendations{query}" for user in ("u0", "u1", "u4", "u5", "new")]
        paths += [f"/v1/trending{query}", f"/v1/items/i1/similar{query}"]
        return {item for worker in workers for path in paths for item in items_in(worker.get(path))}

    broker.produce(catalog, [(b"hit", None)])
    deployment.settle()
    wait_for(lambda: not any("hit" in items_in(one) for one in deployment.lists().values()), "the sweep")
    wait_for(lambda: b'"hit"' not in broker.latest(deployment.topic("fallback"))[b"all"])
    deployment.send([view(f"u{n}", "hit") for n in range(100)])
    deployment.settle()
    assert {(len(items_in(one)), "hit" in items_in(one)) for one in deployment.lists().values()} == {
        (10, False)
    }
    assert "hit" not in everywhere()

    for category, other in (("mugs", "cups"), ("cups", "mugs")):
        assert (
            workers[1].request("POST", "/v1/catalog", {"item": "hit", "categories": [category]})[0] // 100
            == 2
        )
        wait_for(lambda now=category: everywhere(f"?category={now}") == {"hit"})
        wait_for(lambda before=other: not everywhere(f"?category={before}"))


def test_identify_merges_across_partitions_once_through_a_crash(deployment):
    first, second = deployment.start(2)
    pairs = [(named_in(number % 4, "anonymous-"), named_in(number // 4, "known-")) for number in range(16)]
    deployment.send(
        [event for old, user in pairs for event in (view(old, "a"), view(old, "b"), view(user, "c"))]
    )
    deployment.settle()
    links = [{"user": user, "kind": "identify", "previous": old} for old, user in pairs]
    deployment.send(links + links, keyed=False)
    second.kill()
    second.start()
    deployment.send([view(old, "late") for old, _ in pairs] + links)
    deployment.settle()
    second.wait_ready()

    lists = deployment.lists()
    assert lists.keys() == {user for _, user in pairs}
    for worker in (first, second):
        for body in look_up(worker, "users", lists).values():
            assert body["events"] == 4
            assert {entry["item"]: entry["count"] for entry in body["history"]} == dict.fromkeys(
                ("a", "b", "c", "late"), 1
            )
    assert first.get("/v1/items/a")["counts"] == {"view": 16}


def test_a_request_right_behind_an_identify_reflects_the_anonymous_history(deployment):
    deployment.settings |= {"model": "recency-frequency", "lists.purpose": "next"}
    deployment.broker.create_topic(deployment.topic("events"), 1)
    deployment.start(2)
    pairs = [(named_in(number % 4, "anonymous-"), named_in(number // 4, "known-")) for number in range(16)]
    deployment.send([view("other", item) for pair in pairs for item in pair])
    deployment.settle()
    events = []
    for old, user in pairs:
        events += [view(old, old), {"user": user, "kind": "identify", "previous": old}]
        events += [{"user": user, "kind": "request", "id": old}, view(user, user), view(user, user)]
    deployment.send(events)

    def answers():
        lists = deployment.broker.read(deployment.topic("recommendations"))
        asked = [one for message in lists if (one := json.loads(message.value() or "{}")).get("trigger")]
        return len(asked) == len(pairs) and asked

    assert all(items_in(one)[0] == one["trigger"] for one in wait_for(answers))


def test_forget_erases_from_disks_and_topics_and_no_restore_brings_the_user_back(deployment):
    deployment.settings["storage.erase_hours"] = 8 / 3600
    staying, returning = workers = deployment.start(2)
    user, alias = named_in(0), named_in(3)
    deployment.send([view(alias, "a"), view(user, "b"), view("other", "a")])
    deployment.settle()
    deployment.send([{"user": user, "kind": "identify", "previous": alias}])
    deployment.settle()
    data = deployment.broker.folder / "data"
    logs = [
        folder
        for suffix in ("users", "recommendations", "model")
        for folder in data.glob(f"{deployment.topic(suffix)}-*")
    ]
    assert len({file.parent for file in holding(logs, user)}) >= 2  # the record and the list
    assert returning.stop() == 0
    assert holding([returning.state], user[8:])

    before = int(time.time() * 1000) - 1
    assert staying.request("DELETE", f"/v1/users/{user}")[0] // 100 == 2
    deployment.settle()
    deployment.send([view(user, "in-flight") | {"time": before}])
    deployment.settle()
    assert deployment.lists().keys() == {"other"}

    def erased_from(folders):
        wait_for(
            lambda: not any(holding(folders, name[8:]) for name in (user, alias)),
            every=0.5,
            what=lambda: holding(folders, user[8:]) + holding(folders, alias[8:]),
        )

    erased_from([*logs, staying.state])
    # This disk still has the user, and the tombstones that would remove them are gone.
    staying.kill()
    returning.start().wait_ready()
    erased_from([returning.state])
    shutil.rmtree(staying.state)
    staying.start().wait_ready()
    for worker in workers:
        found = look_up(worker, "users", [user, alias, "other"])
        assert [name for name, body in found.items() if body] == ["other"]
    assert json.loads(deployment.broker.latest(deployment.topic("recommendations"))[b"other"])
