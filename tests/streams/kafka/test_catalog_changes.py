"""Patches and whole feeds, across two workers."""

import shutil
from concurrent.futures import ThreadPoolExecutor

from support.deployment import QUICK, Deployment
from support.waiting import wait_for

FEED = [{"item": f"i{n}", "title": f"Item {n}", "price": n + 1} for n in range(12)]


def catalog_of(worker):
    page = worker.get("/v1/catalog?filter=available=true|false")
    return page and {entry["item"]: entry for entry in page["items"]}


def done(worker, method, body, query=""):
    """A worker answers 503 while it cannot get on, and every call here may be repeated."""

    def attempt():
        status, answer = worker.request(method, "/v1/catalog" + query, body)
        assert status in (200, 503), answer
        return status == 200 and answer

    return wait_for(attempt, worker.log)


def test_patches_from_two_workers_all_hold_through_compaction_and_a_restore(deployment, tmp_path):
    broker, topic = deployment.broker, deployment.topic("catalog")
    broker.create_topic(topic, 3, {"cleanup.policy": "compact"})
    deployment.settings["kafka.item_partitions"] = 2
    workers = deployment.start(2)
    assert done(workers[0], "PUT", FEED)["changed"] == len(catalog_of(workers[0])) == 12

    # The feed must undo a patch that the worker had not yet seen when the feed came.
    done(workers[0], "PATCH", {"item": "i0", "price": 99})
    assert done(workers[1], "PUT", FEED[:10])["changed"] == 1
    written = len(list(broker.read(topic)))
    assert done(workers[0], "PUT", FEED[:10])["changed"] == 0 and len(list(broker.read(topic))) == written

    def patch_all(worker, field):
        for value in range(5):
            done(worker, "PATCH", [{"item": entry["item"], field: value} for entry in FEED])

    with ThreadPoolExecutor() as pool:
        list(pool.map(patch_all, workers, ("stock", "rank")))
    wanted = {
        entry["item"]: {"item": entry["item"], "title": entry["title"]}
        | {"attributes": {"price": entry["price"], "stock": 4, "rank": 4}}
        | ({} if entry in FEED[:10] else {"available": False})
        for entry in FEED
    }
    wait_for(lambda: all(catalog_of(worker) == wanted for worker in workers), deployment.logs)

    for worker in workers:
        worker.kill()
        shutil.rmtree(worker.state)
    workers[0].start()
    # Another deployment has only what compaction leaves of the catalog topic.
    records = [(message.partition(), message.key(), message.value()) for message in broker.read(topic)]
    last = {record[:2]: at for at, record in enumerate(records)}
    compacted = [records[at][1:] for at in sorted(last.values())]
    assert len(compacted) < len(records) / 2
    with Deployment(broker, tmp_path / "other", dict(QUICK)) as other:
        broker.create_topic(other.topic("catalog"), 1, {"cleanup.policy": "compact"})
        broker.produce(other.topic("catalog"), compacted)
        for worker in (*other.start(), workers[0].wait_ready()):
            wait_for(lambda worker=worker: catalog_of(worker) == wanted, worker.log)
            assert worker.get("/v1/users/u/recommendations?candidates=unlisted")["items"] == []


def test_two_feeds_that_reach_two_workers_at_once_do_not_mix(deployment):
    workers = deployment.start(2)
    feeds = [[{"item": f"{name}{n}", "title": name * 20} for n in range(2500)] for name in "ab"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda worker, feed: done(worker, "PUT", feed, "?force=true"), workers, feeds))
    for worker in workers:
        wait_for(
            lambda worker=worker: (
                sorted(
                    worker.get(f"/v1/catalog?q={name * 20}&filter=available=true")["total"] for name in "ab"
                )
                == [0, 2500]
            ),
            seconds=30,
        )
