"""A cluster that loses one broker of three."""

import signal

import pytest

from support.deployment import QUICK, Deployment
from support.exactness import assert_exact, traffic
from support.three_brokers import ThreeBrokers
from support.waiting import wait_for


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ThreeBrokers(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture
def deployment(cluster, tmp_path):
    with Deployment(cluster, tmp_path, dict(QUICK)) as running:
        yield running


def post_until_counted(worker, user):
    """Through the worker's producer, all of its readers and its transactions."""
    event = {"user": user, "item": "posted", "id": "once"}
    wait_for(lambda: worker.request("POST", "/v1/events", event)[0] // 100 == 2, worker.log)
    wait_for(lambda: worker.get(f"/v1/users/{user}"), worker.log)


def test_topics_get_three_replicas_and_weaker_ones_are_reported(cluster, deployment):
    events, catalog = deployment.topic("events"), deployment.topic("catalog")
    cluster.create_topic(events, replicas=1)
    erasing = {"cleanup.policy": "compact", "max.compaction.lag.ms": 60_000}
    cluster.create_topic(placed := deployment.topic("recommendations.mail"), config=erasing, replicas=1)
    deployment.settings["placements"] = {"mail": {"publish": True}}
    cluster.create_topic(catalog, config={"cleanup.policy": "compact"}, replicas=3)
    (worker,) = deployment.start()
    for suffix in (
        "recommendations",
        "fallback",
        "rejects",
        "by-user",
        "by-item",
        "users",
        "model",
        "ledger",
    ):
        topic = deployment.topic(suffix)
        partitions = cluster.admin.list_topics(topic, timeout=60).topics[topic].partitions.values()
        assert {len(partition.replicas) for partition in partitions} == {3}
        assert cluster.config_of(topic)["min.insync.replicas"] == "2"
    weak = {line for line in worker.get("/metrics").splitlines() if line.startswith("clickwise_weak_topic{")}
    assert weak == {
        f'clickwise_weak_topic{{lacks="replicas",topic="{name}"}} 1.0' for name in (events, catalog, placed)
    }
    assert f"{events} has 1 replica" in worker.log()


def test_a_worker_outlives_the_one_broker_that_it_was_given(cluster, deployment):
    deployment.settings |= {"broker": cluster.nodes[0].address, "kafka.replication": 3}
    (worker,) = deployment.start()
    deployment.send(sent := traffic(0, 300))
    with cluster.without(cluster.nodes[0]):
        post_until_counted(worker, "meanwhile")
    cluster.restore_leaders()
    deployment.send(later := traffic(1, 300))
    assert_exact(deployment, sent + later)


def test_a_frozen_broker_is_left_without_waiting_for_a_timeout(cluster, deployment):
    # The group's requests time out after more than this, which is longer than the test waits.
    deployment.settings |= {"kafka.session_seconds": 200, "kafka.replication": 3}
    (worker,) = deployment.start()
    post_until_counted(worker, "before")
    deployment.send(sent := traffic(0, 300))
    deployment.settle()
    with cluster.without(cluster.coordinator(deployment.name), signal.SIGSTOP):
        post_until_counted(worker, "meanwhile")
        assert "no answer" not in worker.log() and "Lost the connection" not in worker.log()
        # A rebalance needs the old member to have found the new coordinator.
        deployment.start()
    deployment.send(later := traffic(1, 300))
    assert_exact(deployment, sent + later)
