"""Rules that change while two workers run."""

import json
from concurrent.futures import ThreadPoolExecutor

from support.exactness import traffic
from support.waiting import wait_for


def test_one_of_two_changes_wins_everywhere_and_outlives_the_workers(deployment):
    workers = deployment.start(2)
    deployment.send(traffic(0, 600, users=60, items=30))
    deployment.settle()

    def put(worker, version, n):
        return worker.request("PUT", "/v1/rules", {"version": version, "lists": {"n": n}})[0]

    def lengths():
        return {len(one["items"]) for one in deployment.lists().values()}

    with ThreadPoolExecutor(2) as pool:
        for version in range(1, 6):
            statuses = list(pool.map(put, workers, [version] * 2, [3, 4]))
            assert sorted(statuses) == [200, 409]
            n = 3 + statuses.index(200)
            expected = {"version": version + 1, "lists": {"n": n}, "placements": {}, "variants": {}}
            wait_for(lambda now=expected: all(worker.get("/v1/rules") == now for worker in workers))
    wait_for(lambda: lengths() == {n}, "the sweep")

    for worker in workers:
        worker.kill()
    (fresh,) = deployment.start()
    assert fresh.get("/v1/rules") == expected
    changed = deployment.worker({"lists.n": 7}).start().wait_ready()
    assert changed.get("/v1/rules") == expected | {"version": 7, "lists": {"n": 7}}
    wait_for(lambda: lengths() == {7}, "the sweep")
    assert fresh.get("/v1/rules")["version"] == 7


def test_a_placement_gets_a_topic_that_is_filled_swept_and_tombstoned(deployment):
    worker, _ = deployment.start(2)
    deployment.send({"user": f"u{n}", "item": f"i{n % 5}"} for n in range(40))
    deployment.settle()
    rules = {"version": 1, "placements": {"mail": {"publish": True, "n": 2, "pins": ["offer"]}}}
    assert worker.request("PUT", "/v1/rules", rules)[0] == 200

    def firsts():
        latest = deployment.broker.latest(deployment.topic("recommendations.mail"))
        return {user: json.loads(one)["items"][0]["item"] for user, one in latest.items() if one}

    wait_for(lambda: firsts() == {b"u%d" % n: "offer" for n in range(40)}, deployment.logs)
    worker.kill()
    deployment.send([{"user": "u7", "kind": "forget"}])
    deployment.broker.produce(deployment.topic("catalog"), [(b"offer", None)])
    wait_for(lambda: len(now := firsts()) == 39 and "offer" not in now.values(), deployment.logs)
