"""Purposes, objections, pages and audiences, across two workers and a crash."""

from support.waiting import wait_for
from support.web import items_of


def test_any_worker_serves_every_purpose_and_objections_count_once(deployment):
    deployment.settings["lists.purpose"] = "buy-again"
    workers = deployment.start(2)
    steps = [("phone", "view"), ("phone", "purchase"), ("case", "purchase")]
    events = [
        {"user": f"u{n}", "item": f"{item}-{n % 2}", "kind": kind} for n in range(40) for item, kind in steps
    ]
    events += [{"user": f"fan{n}", "item": "phone-0"} for n in range(12)]
    objections = [{"user": "u0", "item": "case-0", "kind": "return", "id": "r"}]
    objections += [{"user": "fan0", "item": "case-0", "kind": "dislike", "id": "d"}]
    deployment.send(events + objections)
    deployment.settle()
    workers[0].kill()
    deployment.send(objections)
    workers[0].start().wait_ready()
    deployment.settle()
    lists = deployment.lists()
    assert items_of(lists["u0"]) == ["phone-0"] and set(items_of(lists["u2"])) == {"phone-0", "case-0"}
    counts = {"purchase": 20, "return": 1, "dislike": 1}
    for worker in workers:
        wait_for(lambda worker=worker: (worker.get("/v1/items/case-0") or {}).get("counts") == counts)
        audience = wait_for(lambda worker=worker: worker.get("/v1/items/case-0/audience?n=11"))
        assert {one["user"] for one in audience["users"]} == {f"fan{n}" for n in range(1, 12)}
        for user in ("fan1", "fan4"):
            page = {"user": user, "lists": [{"purpose": "complements", "context": ["phone-1"], "n": 1}, {}]}
            wait_for(lambda worker=worker, page=page: worker.request("POST", "/v1/pages", page)[0] == 200)
            made = worker.request("POST", "/v1/pages", page)[1]["lists"]
            assert list(map(items_of, made)) == [["case-1"], []]
    deployment.send([{"user": "fan1", "kind": "forget"}])
    deployment.settle()
    assert "fan1" not in {one["user"] for one in workers[1].get("/v1/items/case-0/audience")["users"]}
