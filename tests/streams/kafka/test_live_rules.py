"""Rules that change while two workers run."""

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
