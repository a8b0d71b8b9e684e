"""A worker that does not get on says so, whatever the cause."""

import json

from support.exactness import assert_exact, traffic
from support.faulty_worker import with_fault
from support.waiting import wait_for
from support.web import metric


def stall_shown(worker):
    wait_for(lambda: worker.request("GET", "/readyz")[0] == 503, worker.log, seconds=60)
    assert (metric(worker, "clickwise_stalled"), metric(worker, "clickwise_ready")) == (1, 0)
    assert worker.get("/readyz?stalled=ok") and worker.get("/v1/trending")
    return worker.request("GET", "/readyz")[1]["error"]


def test_a_producer_that_leaves_a_transaction_open(deployment):
    deployment.settings["stall_seconds"] = 3
    (worker,), sent, topic = deployment.start(), traffic(0, 200), deployment.topic("events")
    producer = deployment.broker.producer(**{"transactional.id": "late", "transaction.timeout.ms": 300_000})
    producer.init_transactions()
    producer.begin_transaction()
    for event in sent:
        producer.produce(topic, json.dumps(event).encode(), partition=0)
    producer.flush()
    wait_for(lambda: metric(worker, "clickwise_lag_records", stage="intake") >= 200, seconds=60)
    wait_for(lambda: topic in stall_shown(worker), seconds=60)
    producer.commit_transaction()
    assert_exact(deployment, sent)
    wait_for(lambda: metric(worker, "clickwise_stalled") == 0)


def test_commits_that_keep_failing(deployment):
    deployment.settings["stall_seconds"] = 3
    worker = with_fault(deployment.worker(), interrupt="item").start().wait_ready()
    deployment.send(traffic(0, 200))
    wait_for(lambda: f"{deployment.name}.by-" in stall_shown(worker), seconds=60)
