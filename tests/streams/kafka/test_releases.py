"""What each release stored opens whole. `scripts/record_release.py` wrote the archives by running it.

One holds a broker's files, a worker's state folder and an embedded service's, with input unread before
each of the three stages.
"""

import json
import shutil
import tarfile
from contextlib import suppress
from pathlib import Path

import pytest
from confluent_kafka import KafkaException

from support.broker import Broker
from support.deployment import QUICK, Deployment
from support.exactness import assert_exact, differences
from support.waiting import wait_for
from support.workers import Worker


@pytest.fixture(params=[1, 2])
def released(request, tmp_path):
    with tarfile.open(Path(__file__).with_name("releases") / f"format-{request.param}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return json.loads((tmp_path / "facts.json").read_text())


def assert_remembered(worker):
    for shelf in "abc":
        similar = worker.get(f"/v1/items/{shelf}0/similar?n=5")["items"]
        own = worker.get(f"/v1/users/{shelf}-user0/recommendations?n=5&purpose=next")["items"]
        assert [entry["item"][0] for entry in similar] == [shelf] * 5
        assert [entry["item"][0] for entry in own].count(shelf) >= 4  # one may be exploring
    assert "c9" not in {entry["item"] for entry in worker.get("/v1/trending?n=50")["items"]}
    assert worker.get("/v1/items/a3")["catalog"]["title"] == "Thing 3"
    assert worker.get("/v1/items/own")["counts"] == {"view": 2}
    assert worker.get("/v1/users/member")["events"] == 1
    assert worker.get("/v1/users/forgotten") is None


def assert_still_linked(worker):
    assert worker.request("POST", "/v1/events", {"user": "cookie", "item": "own"})[0] // 100 == 2
    wait_for(lambda: worker.get("/v1/users/member")["events"] == 2)


def has_unread_input(deployment):
    with suppress(KafkaException):  # while the broker loads its files
        return all(deployment.unread(f"shop.{suffix}") for suffix in ("events", "by-user", "by-item"))


def test_a_workers_disk_and_the_topics(released, tmp_path):
    sent = released["done"] + released["in_flight"]
    with (
        Broker(tmp_path / "kafka") as broker,
        Deployment(broker, tmp_path, released["settings"] | QUICK) as deployment,
    ):
        deployment.name = "shop"
        wait_for(lambda: has_unread_input(deployment))
        (worker,) = deployment.start()
        assert_exact(deployment, sent)
        assert_remembered(worker)
        assert "Rebuilding" not in worker.log()
        assert worker.stop() == 0

        shutil.rmtree(worker.state)
        worker.start().wait_ready()
        deployment.send(released["done"])  # retries, known by their ids
        assert_exact(deployment, sent)
        assert_remembered(worker)
        lists = deployment.lists()
        assert all(lists[user]["version"] >= version for user, version in released["versions"].items())
        assert not list(broker.read("shop.rejects"))
        assert_still_linked(worker)


def test_an_embedded_services_folder(released, tmp_path):
    with Worker(tmp_path / "embedded", settings=released["settings"]) as worker:
        assert not differences(worker, released["done"])
        assert_remembered(worker)
        later = released["done"][:100] + released["in_flight"]
        assert worker.request("POST", "/v1/events", later)[0] // 100 == 2
        wait_for(lambda: not differences(worker, released["done"] + released["in_flight"]), every=0.5)
        assert_still_linked(worker)
