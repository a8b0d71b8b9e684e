from support.broker import unique_name
from support.waiting import wait_for
from support.web import call, items_of, metric, segment
from support.workers import Worker

TOKEN = "passed-on-between-workers"
USERS = [f"https://site.example/{number}?a=%2F" for number in range(16)] + [".."]


def test_any_worker_answers_for_any_user_with_the_callers_key(broker, tmp_path):
    name, settings = (
        unique_name(),
        {"http.token": "the-token", "http.keys": {"site": {"secret": TOKEN, "scopes": ["manage"]}}},
    )
    signed = {"Authorization": f"Bearer {TOKEN}"}

    def ask(worker, user, tail="", body=None, **headers):
        path = f"/v1/users/{segment(user)}{tail}"
        return call(worker, "POST" if body else "GET", path, body, signed | headers)

    with (
        Worker(tmp_path / "a", broker.address, name, settings) as first,
        Worker(tmp_path / "b", broker.address, name, settings) as second,
    ):
        workers = (first, second)
        views = [{"user": user, "item": f"sku-{step}"} for user in USERS for step in range(3)]
        assert first.request("POST", "/v1/events", views)[1]["accepted"] == len(views)
        wait_for(lambda: all(0 < metric(worker, "clickwise_users") < len(USERS) for worker in workers))
        wait_for(lambda: all(ask(one, user).json().get("events") == 3 for one in workers for user in USERS))
        wait_for(lambda: all(len(items_of(worker.get("/v1/trending"))) == 3 for worker in workers))
        for worker in workers:
            for user in USERS:
                assert len(ask(worker, user, "/recommendations?n=2&purpose=next").json()["items"]) == 2
                ranked = ask(
                    worker, user, "/recommendations", {"candidates": ["sku-1"], "purpose": "next"}
                ).json()
                assert (ranked["user"], items_of(ranked)) == (user, ["sku-1"])
                assert ask(worker, user, "/recommendations?n=0").status == 400

        # What was forwarded once is never forwarded again.
        hops = {user: ask(first, user, **{"Clickwise-Forwarded": "1"}).status for user in USERS}
        assert set(hops.values()) == {200, 503}

        second.kill()
        elsewhere = next(user for user, status in hops.items() if status == 503)
        answer = ask(first, elsewhere)
        assert answer.status == 200 or (answer.status, answer.headers["Retry-After"]) == (503, "1")
        wait_for(lambda: ask(first, elsewhere).json().get("events") == 3)
