"""What a worker is sent over HTTP goes through Kafka."""

import base64
import json

import numpy as np

from support.waiting import wait_for


def test_rejected_records_reach_the_rejects_topic(deployment):
    (worker,) = deployment.start()
    status, _ = worker.request("POST", "/v1/events", [{"user": "ann", "item": "mug"}, {"item": "pot"}])[:2]
    assert status // 100 == 2
    assert worker.request("POST", "/v1/catalog", [{"title": "Nameless"}])[0] == 400
    rejects = [json.loads(one.value()) for one in deployment.broker.read(deployment.topic("rejects"))]
    assert [(one["topic"], one["partition"], one["offset"], json.loads(one["text"])) for one in rejects] == [
        ("/v1/events", -1, 1, {"item": "pot"}),
        ("/v1/catalog", -1, 0, {"title": "Nameless"}),
    ]
    deployment.settle()
    assert worker.get("/v1/users/ann")["events"] == 1


def test_a_posted_model_is_served_by_every_worker(deployment):
    deployment.settings |= {"model": "published", "kafka.item_partitions": 2}
    workers, items = deployment.start(2), [f"{shelf}{number}" for shelf in "ab" for number in range(20)]
    vectors = np.repeat(np.eye(2), 20, axis=0) + np.random.default_rng(0).normal(0, 0.05, (40, 2))
    encoded = base64.b64encode(vectors.astype("<f4").tobytes()).decode()
    model = {"name": "shelves", "items": items, "factors": 2, "vectors": encoded}
    assert workers[0].request("POST", "/v1/model", model)[0] // 100 == 2
    deployment.send([{"user": shelf, "item": f"{shelf}0"} for shelf in "ab"])
    deployment.settle()

    def shelves(worker, user):
        return [entry["item"][0] for entry in worker.get(f"/v1/users/{user}/recommendations")["items"]]

    wait_for(
        lambda: all(shelves(one, user) == [user] * 10 for one in workers for user in "ab"), deployment.logs
    )
