"""Topics as real clusters have them."""

import json
import time
from datetime import UTC, datetime

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import ConfigResource, NewPartitions

from support.exactness import assert_exact, traffic
from support.waiting import wait_for


def refusal(worker):
    """The last line of a worker that must exit with status 1."""
    if not worker.running():
        worker.start()
    assert worker.process.wait(300) == 1
    return worker.log().splitlines()[-1]


def config_of(broker, topic):
    (answer,) = broker.admin.describe_configs([ConfigResource("topic", topic)]).values()
    return {key: entry.value for key, entry in answer.result().items()}


def test_foreign_topics_with_any_codec_transactions_and_growth(deployment):
    broker, web, app = deployment.broker, deployment.topic("web"), deployment.topic("app")
    broker.create_topic(web, 3)
    broker.create_topic(app, 1)
    broker.create_topic(deployment.topic("recommendations"), 3, {"cleanup.policy": "compact"})
    deployment.settings["kafka.input_topics"] = [web, app]
    sent = []
    for seed, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        sent += (events := traffic(seed, 500))
        deployment.send(events, web, keyed=False, **{"compression.type": codec})
    producer = broker.producer(**{"transactional.id": deployment.name})
    producer.init_transactions()
    for seed in range(10, 16):
        producer.begin_transaction()
        deployment.send(events := traffic(seed, 100), app, producer=producer)
        if seed % 2:
            producer.abort_transaction()
        else:
            producer.commit_transaction()
            sent += events
    workers = deployment.start(2)
    assert_exact(deployment, sent, beta=False)

    broker.admin.create_partitions([NewPartitions(app, 4)])[app].result()
    wait_for(lambda: len(broker.partitions(app)) == 4)
    sent += (events := traffic(20, 500))
    deployment.send(events, app, keyed=False)
    assert_exact(deployment, sent, workers, beta=False)

    for suffix in ("recommendations", "users"):
        config = config_of(broker, deployment.topic(suffix))
        assert (config["cleanup.policy"], config["max.compaction.lag.ms"]) == ("compact", str(6 * 3_600_000))
    assert config_of(broker, deployment.topic("rejects"))["retention.ms"] == str(168 * 3_600_000)


def test_bad_records_are_rejected_and_their_neighbours_count(deployment):
    deployment.start()
    good = {"user": "u", "item": "i", "kind": "view"}
    bad = [
        b"not json",
        b'{"item": "i"}',
        b'{"user": "u", "item": "i", "kind": "hug"}',
        b"[" * 5000,
        b"\xff" * 900_000,
    ]
    values = [value for one in bad for value in (json.dumps(good).encode(), one)]
    deployment.broker.produce(deployment.topic("events"), [(b"k", value) for value in values])
    assert_exact(deployment, [good] * len(bad), beta=False)
    rejects = [json.loads(message.value()) for message in deployment.broker.read(deployment.topic("rejects"))]
    assert [reject["offset"] for reject in rejects] == [1, 3, 5, 7, 9]
    assert all(reject["cause"] and reject["topic"] == deployment.topic("events") for reject in rejects)


@pytest.mark.parametrize("start", ["end", "time"])
def test_the_start_position_holds_for_the_first_start_only(deployment, start):
    deployment.broker.create_topic(deployment.topic("events"), 2)
    deployment.send(traffic(0, 200))
    time.sleep(0.01)
    moment, sent = datetime.now(UTC).isoformat(), []
    if start == "time":
        deployment.send(sent := traffic(1, 200))
    deployment.settings["kafka.start"] = moment if start == "time" else start
    (worker,) = deployment.start()
    worker.kill()
    deployment.send(later := traffic(2, 200))
    worker.start()
    assert_exact(deployment, sent + later)


def test_expired_group_offsets_cause_no_recount(deployment):
    (worker,) = deployment.start()
    deployment.send(sent := traffic(0, 300))
    deployment.settle()
    assert worker.stop() == 0
    deployment.broker.admin.delete_consumer_groups([deployment.name])[deployment.name].result()
    worker.start().wait_ready()
    deployment.send(later := traffic(1, 300))
    assert_exact(deployment, sent + later)


def test_lost_input_stops_the_worker_until_the_loss_is_accepted(deployment):
    broker, events = deployment.broker, deployment.topic("events")
    broker.create_topic(events, 1)
    (worker,) = deployment.start()
    deployment.send(sent := traffic(0, 100))
    deployment.settle()
    worker.stop()
    deployment.send(traffic(1, 100))
    (deleted,) = broker.admin.delete_records([TopicPartition(events, 0, 200)]).values()
    deleted.result()
    assert f"Offsets 100 to 199 of {events}[0] were deleted before they were read" in refusal(worker)
    worker.settings["kafka.accept_loss"] = True
    worker.start().wait_ready()
    deployment.send(later := traffic(2, 100))
    assert_exact(deployment, sent := sent + later)

    broker.delete_topic(events)
    broker.create_topic(events, 2)
    assert f"The topic {events} was deleted" in refusal(worker)
    worker.settings["kafka.accept_loss"] = False
    assert "kafka.accept_loss" in refusal(worker)
    deployment.send(later := traffic(3, 100))
    worker.settings["kafka.accept_loss"] = True
    worker.start()
    assert_exact(deployment, sent + later)


def test_internal_topics_that_would_lose_data_are_refused(deployment):
    broker, users, by_user = deployment.broker, deployment.topic("users"), deployment.topic("by-user")
    broker.create_topic(users, 4)
    worker = deployment.worker()
    assert f"{users} has cleanup.policy=delete, which would lose data. Set it to compact" in refusal(worker)
    broker.delete_topic(users)
    worker.start().wait_ready()
    deployment.send(traffic(0, 100))
    deployment.settle()
    worker.stop()
    assert f"{by_user} has 4 partitions" in refusal(deployment.worker({"kafka.partitions": 8}))
    assert "Delete the state folder" in refusal(
        deployment.worker({"state": str(worker.state), "name": deployment.name + "x"})
    )
    broker.delete_topic(users)
    assert f"{users} was deleted and recreated. To start afresh" in refusal(worker)
    broker.produce(deployment.topic("ledger"), [(b"format", b"99")])
    assert "have format 99" in refusal(worker)


def test_a_missing_input_topic_is_named(deployment):
    assert "The topic clicks-typo of kafka.input_topics" in refusal(
        deployment.worker({"kafka.input_topics": ["clicks-typo"]})
    )


def test_a_backlog_that_meets_an_empty_model_ends_in_full_lists(deployment):
    deployment.broker.create_topic(deployment.topic("events"), 2)
    deployment.send([{"user": f"u{n}", "item": f"i{n % 40}"} for n in range(500)], keyed=False)
    deployment.start()
    deployment.settle()
    wait_for(lambda: [len(one["items"]) for one in deployment.lists().values()] == [10] * 500)
