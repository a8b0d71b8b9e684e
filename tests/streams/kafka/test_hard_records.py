"""No record stops a worker, or costs its neighbours their count."""

import json

import pytest

from support.batches import batch_of, sealed
from support.exactness import assert_exact, traffic
from support.faulty_worker import with_fault
from support.waiting import wait_for

EVENT = {"user": "odd", "item": "i1", "kind": "view"}
HALF_A_MEGABYTE = {"max.message.bytes": 524_288}


def rejects_of(deployment):
    return [json.loads(message.value()) for message in deployment.broker.read(deployment.topic("rejects"))]


def test_old_formats_odd_headers_and_an_unreadable_batch(deployment):
    """No broker of today writes the old formats, so the topic's first segment is laid on its disk."""
    value, topic = json.dumps(EVENT).encode(), deployment.topic("old")
    batches = [batch_of(magic, codec, 2 * magic + codec, value) for magic in (0, 1) for codec in (0, 1)]
    batches.append(sealed(batch_of(2, 0, 4, value, [("wrong", b"")]).replace(b"wrong", b"wr\xffng")))
    batches += batch_of(2, 4, 5, bytes(129 << 20)), batch_of(2, 0, 6, value)
    (folder := deployment.broker.folder / f"data/{topic}-0").mkdir()
    (folder / f"{0:020}.log").write_bytes(b"".join(batches))
    deployment.broker.create_topic(topic, 1, {"retention.ms": -1})
    deployment.settings |= {
        "kafka.input_topics": [topic],
        "retention.user_days": 36_500,
        "retention.item_days": 36_500,
    }
    deployment.start()
    assert_exact(deployment, [EVENT] * 6, beta=False)
    assert [(one["offset"], one["cause"]) for one in rejects_of(deployment)] == [(5, "unreadable")]


def test_a_damaged_user_record_costs_only_what_it_held(deployment):
    deployment.settings |= {"kafka.partitions": 1}
    (first,) = deployment.start()
    assert first.stop() == 0
    deployment.broker.produce(deployment.topic("users"), [(b"uodd", b"\2\0 cut short")])
    (worker,) = deployment.start()
    sent = traffic(0, 100)
    deployment.send([*sent[:50], EVENT, *sent[50:]])
    assert_exact(deployment, [*sent, EVENT], [worker])
    assert not rejects_of(deployment) and "user 'odd' is damaged" in worker.log()


def test_a_newer_user_record_costs_only_that_user(deployment):
    deployment.settings |= {"kafka.partitions": 1}
    (first,) = deployment.start()
    assert first.stop() == 0
    deployment.broker.produce(deployment.topic("users"), [(b"uodd", b"\x09\0 of a later release")])
    (worker,) = deployment.start()
    sent = traffic(0, 100)
    deployment.send([*sent[:50], EVENT, *sent[50:]])
    assert_exact(deployment, sent, [worker])
    (reject,) = rejects_of(deployment)
    assert "newer" in reject["detail"] and "odd" in json.loads(reject["text"])
    deployment.send([{"user": "odd", "kind": "forget"}])
    deployment.settle()
    deployment.send([EVENT])
    assert_exact(deployment, [*sent, EVENT], [worker])


def test_a_catalog_entry_with_a_huge_number(deployment):
    (worker,) = deployment.start()
    deployment.broker.produce(deployment.topic("catalog"), [(b"mug", b'{"available": -%b}' % (b"9" * 400))])
    deployment.send(sent := traffic(0, 100))
    assert_exact(deployment, sent, [worker])
    assert "internal_error" not in [one["cause"] for one in rejects_of(deployment)]


def test_topics_that_take_half_a_megabyte(deployment):
    broker, compact = deployment.broker, {"cleanup.policy": "compact"}
    broker.create_topic(deployment.topic("events"))
    for suffix in ("recommendations", "fallback", "users", "model"):
        broker.create_topic(deployment.topic(suffix), 1, HALF_A_MEGABYTE | compact)
    for suffix in ("by-user", "by-item", "rejects"):
        broker.create_topic(deployment.topic(suffix), 1, HALF_A_MEGABYTE)
    broker.create_topic(deployment.topic("ledger"), 1, {"max.message.bytes": 100} | compact)
    deployment.settings |= {"kafka.partitions": 1, "lists.n": 200}
    sent = [
        {"user": f"u{n % 40}" + "x" * 900, "item": f"i{n % 700}" + "y" * 900, "kind": "view"}
        for n in range(1400)
    ]
    deployment.send(sent)
    broker.produce(deployment.topic("events"), [b"\1" * 200_000])
    deployment.start()
    assert_exact(deployment, sent, beta=False)
    assert [one["size"] for one in rejects_of(deployment)] == [200_000]
    assert broker.config_of(deployment.topic("ledger"))["max.message.bytes"] == "524288"


def test_a_list_over_a_megabyte_keeps_its_first_entries(deployment):
    deployment.settings |= {"lists.n": 200, "placements": {"mail": {"publish": True}}}
    # JSON takes six bytes for each of these characters.
    sent = [{"user": f"u{n % 3}", "item": f"{n}" + "\1" * 1000, "kind": "view"} for n in range(250)]
    deployment.start()
    deployment.send(sent)
    deployment.settle()
    deployment.send(later := [sent[0] | {"user": "late"}])
    assert_exact(deployment, sent + later, beta=False)
    entries = wait_for(lambda: len(found := deployment.lists()["late"]["items"]) > 50 and found)
    assert len(entries) < 200 and len(json.dumps(entries)) > 900_000
    assert json.loads(deployment.broker.latest(deployment.topic("recommendations.mail"))[b"late"])["items"]
    assert json.loads(deployment.broker.latest(deployment.topic("fallback"))[b"all"])["items"]


@pytest.mark.parametrize("behind", [False, True])
def test_records_that_meet_a_bug_are_rejected_alone(deployment, behind):
    broker, sent = deployment.broker, []
    deployment.settings |= {"kafka.partitions": 2, "kafka.catch_up_seconds": 0.5}
    worker = with_fault(deployment.worker(), poison=True, always_behind=behind).start().wait_ready()
    for seed in range(2):
        sent += (events := traffic(seed, 400))
        poison = [{"user": "u1", "item": f"poison-{stage}"} for stage in ("intake", "user")]
        deployment.send(events[:200] + poison + events[200:])
    titles = {"first": "Mug", "second": "poison-item", "third": "poison-model", "fourth": "Pot"}
    items = [
        (item.encode(), json.dumps({"item": item, "title": title}).encode()) for item, title in titles.items()
    ]
    broker.produce(deployment.topic("catalog"), items)
    assert_exact(deployment, sent, [worker])
    assert sorted(
        (one["cause"], one["detail"][19:], one["topic"].partition(".")[2]) for one in rejects_of(deployment)
    ) == [
        *[("internal_error", "intake", "events")] * 2,
        ("internal_error", "item", "by-item"),
        *[("internal_error", "user", "by-user")] * 2,
    ]
    assert all("poison-" in one["text"] for one in rejects_of(deployment))
    assert worker.stop() == 0
    worker.start().wait_ready()
    assert [worker.get(f"/v1/items/{item}")["catalog"]["title"] for item in ("first", "fourth")] == [
        "Mug",
        "Pot",
    ]
    assert_exact(deployment, sent, [worker])


def test_foreign_records_on_the_internal_topics_are_rejected(deployment):
    (worker,) = deployment.start()
    junk = [(None, b"{}"), (b"key", None), (b"1", b"\2\x90"), (b"1", b"\3\xc1")]
    for suffix in ("by-user", "by-item"):
        deployment.broker.produce(deployment.topic(suffix), junk)
    deployment.send(sent := traffic(0, 300))
    assert_exact(deployment, sent, [worker])
    assert [one["cause"] for one in rejects_of(deployment)] == ["unreadable"] * 8

    deployment.broker.produce(deployment.topic("ledger"), [(b"format", b"99")])
    deployment.broker.produce(deployment.topic("by-user"), [(b"1", b"\x09")])
    assert worker.process.wait(120) == 1
    assert "have format 99" in worker.log().splitlines()[-1] and len(rejects_of(deployment)) == 8
