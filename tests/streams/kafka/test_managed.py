"""Clusters that refuse topic settings, as a real broker with a policy does."""

import subprocess
from pathlib import Path

import pytest

from support.broker import Broker, jars
from support.deployment import QUICK, Deployment
from support.exactness import assert_exact, traffic

HOUR = 3_600_000


@pytest.fixture(scope="module")
def managed(tmp_path_factory):
    folder, source = (
        tmp_path_factory.mktemp("managed"),
        Path(__file__).parents[2] / "support/ManagedPolicy.java",
    )
    subprocess.run(["javac", "-proc:none", "-cp", jars(), "-d", folder, source], check=True)
    policies = dict.fromkeys(
        ["create.topic.policy.class.name", "alter.config.policy.class.name"], source.stem
    )
    with Broker(folder / "kafka", policies, environment={"CLASSPATH": str(folder)}) as broker:
        yield broker


@pytest.fixture
def deployment(managed, tmp_path):
    with Deployment(managed, tmp_path, dict(QUICK)) as running:
        yield running


def slow_to_erase(deployment):
    """Of a worker that counts exactly: the topics that it reports."""
    (worker,) = deployment.start()
    deployment.send(sent := traffic(0, 200))
    assert_exact(deployment, sent)
    lines = [line for line in worker.get("/metrics").splitlines() if line.startswith("clickwise_weak_topic{")]
    assert all('lacks="erasure"' in line for line in lines)
    return {line.split('"')[3].partition(".")[2] for line in lines}


def test_floors_like_confluent_clouds_cost_the_defaults_no_promise(managed, deployment):
    deployment.name = "floors" + deployment.name
    assert slow_to_erase(deployment) == set()
    ledger = managed.config_of(deployment.topic("ledger"))
    assert (ledger["segment.bytes"], ledger["delete.retention.ms"]) == (str(64 << 20), "60000")


def test_a_time_under_the_floor_becomes_the_nearest_allowed(managed, deployment):
    deployment.name, deployment.settings["storage.erase_hours"] = "floors" + deployment.name, 1
    managed.create_topic(deployment.topic("recommendations"), 1, {"cleanup.policy": "compact"})
    assert slow_to_erase(deployment) == {"recommendations", "users", "model"}
    for suffix in ("recommendations", "users"):
        assert managed.config_of(deployment.topic(suffix))["max.compaction.lag.ms"] == str(6 * HOUR)
    assert managed.config_of(deployment.topic("by-user"))["segment.ms"] == str(6 * HOUR)


def test_with_few_settings_like_msk_serverless_the_rest_are_left_out(managed, deployment):
    deployment.name, deployment.settings["kafka.retention_hours"] = "fixed" + deployment.name, 30
    assert slow_to_erase(deployment) == {"recommendations", "users", "model"}
    assert managed.config_of(deployment.topic("users"))["cleanup.policy"] == "compact"
    assert managed.config_of(deployment.topic("by-user"))["retention.ms"] == str(30 * HOUR)
    assert "erasure takes longer than storage.erase_hours" in deployment.workers[0].log()


def test_a_cluster_that_refuses_every_topic_is_quoted(deployment):
    deployment.name = "closed" + deployment.name
    worker = deployment.worker().start()
    assert worker.process.wait(300) == 1
    assert "Ask the platform team" in worker.log().splitlines()[-1]
