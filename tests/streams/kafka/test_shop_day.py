"""A shop's day on two workers: a feed, stock patches, a rule change, a rollback, a kill and the next feed.

A change takes a moment to reach every worker. So each list must fit one of the states that the shop was in,
or moving between, from when the list was asked for until it was answered. Published lists must fit the
present state once the sweep is done, and each of them a state that held at or after its `time`.
"""

import json
import random
import threading
import time
from bisect import bisect
from dataclasses import dataclass, replace

from support.waiting import wait_for

USERS = [f"u{n}" for n in range(40)]
FEED = {f"i{n}": {"price": float(n + 1), "brand": "ab"[n % 2], "available": True} for n in range(30)}
USUAL = {"n": 5, "purpose": "next", "fields": ["price"]}
SALE = USUAL | {"filters": ["price<=20", "brand=a"], "deny": ["i0"]}


@dataclass(frozen=True)
class State:
    catalog: dict
    rules: dict

    def eligible(self):
        on_sale = self.rules == SALE
        return {
            item: entry["price"]
            for item, entry in self.catalog.items()
            if entry["available"]
            and not (on_sale and (entry["price"] > 20 or entry["brand"] != "a" or item == "i0"))
        }

    def patched(self, patches):
        return replace(
            self, catalog={item: one | patches.get(item, {}) for item, one in self.catalog.items()}
        )


def prices(made):
    return {entry["item"]: entry["fields"].get("price") for entry in made["items"]}


def fits(made, states):
    """Midway through a change, each item is as in the state before or as in the one after."""
    allowed = {pair for state in states for pair in state.eligible().items()}
    return len(made["items"]) == 5 and set(prices(made).items()) <= allowed


def until_done(worker, method, path, body):
    def attempt():
        status, answer = worker.request(method, path, body)
        assert status in (200, 503), answer
        return status == 200 and answer

    return wait_for(attempt, worker.log)


def rows(catalog):
    return [{"item": item, **entry} for item, entry in catalog.items()]


class Day:
    """`states[settled:]` may hold now."""

    def __init__(self, deployment):
        self.deployment, self.rng = deployment, random.Random(0)
        self.states, self.settled, self.settled_at = [State(FEED, USUAL)], 0, []
        self.answers, self.closing, self.seen = [], threading.Event(), set()

    def shoppers(self):
        rng = random.Random(1)
        while not self.closing.wait(0.02):
            worker, user, first = rng.choice(self.deployment.workers), rng.choice(USERS), self.settled
            # They go on opening withdrawn items too, and one that no feed has.
            worker.request("POST", "/v1/events", {"user": user, "item": rng.choice([*FEED, "postage"])})
            if made := worker.get(f"/v1/users/{user}/recommendations"):
                self.answers.append((made, self.states[first:]))

    def change(self, state, make):
        self.states.append(state)
        make()
        wanted = state.eligible()

        def serves(worker):
            made = worker.get("/v1/trending?n=200")
            return made and prices(made) == wanted

        running = [worker for worker in self.deployment.workers if worker.running()]
        wait_for(lambda: all(map(serves, running)), self.deployment.logs)
        self.settled, asked = len(self.states) - 1, len(self.answers)
        self.settled_at.append(time.time() * 1000)
        wait_for(lambda: len(self.answers) > asked + 10, self.deployment.logs)
        wait_for(lambda: all(fits(made, [state]) for made in self.deployment.lists().values()), "the sweep")
        for message in self.deployment.broker.read(self.deployment.topic("recommendations")):
            if (place := (message.partition(), message.offset())) not in self.seen:
                self.seen.add(place)
                made = json.loads(message.value())
                assert fits(made, self.states[bisect(self.settled_at, made["time"]) :]), made

    def stock(self, worker):
        """Two listed items sell out, one changes its price, and those that were sold out come back."""
        state = self.states[-1]
        first, second, third = self.rng.sample(
            sorted(prices(wait_for(lambda: worker.get("/v1/trending")))), 3
        )
        patches = {item: {"available": True} for item, one in state.catalog.items() if not one["available"]}
        patches |= {first: {"available": False}, second: {"available": False}}
        patches[third] = {"price": state.catalog[third]["price"] - 0.5}
        self.change(state.patched(patches), lambda: until_done(worker, "PATCH", "/v1/catalog", rows(patches)))


def test_no_list_breaks_the_catalog_or_the_rules_of_its_time(deployment):
    deployment.settings |= {f"lists.{name}": value for name, value in USUAL.items()}
    (first, second), day = deployment.start(2), Day(deployment)
    until_done(first, "PUT", "/v1/catalog", rows(FEED))
    assert until_done(second, "PUT", "/v1/catalog", rows(FEED))["changed"] == 0
    deployment.send([{"user": user, "item": "postage"} for user in USERS])
    (shoppers := threading.Thread(target=day.shoppers)).start()
    try:
        day.stock(second)
        sale = {"version": 1, "lists": SALE}
        day.change(replace(day.states[-1], rules=SALE), lambda: until_done(first, "PUT", "/v1/rules", sale))
        day.stock(first)
        back = "POST", "/v1/rules/rollback", {"version": 2, "to": 1}
        day.change(replace(day.states[-1], rules=USUAL), lambda: until_done(second, *back))

        def kill_during_a_patch():
            until_done(first, "PATCH", "/v1/catalog", rows(sold_out))
            first.kill()

        sold_out = {item: {"available": False} for item in list(prices(second.get("/v1/trending")))[:3]}
        day.change(day.states[-1].patched(sold_out), kill_during_a_patch)
        night = {f"i{n}": FEED[f"i{n % 30}"] | {"price": n + 2.0} for n in range(8, 36)}
        day.change(State(night, USUAL), lambda: until_done(second, "PUT", "/v1/catalog", rows(night)))
        # It comes back with the catalog of two changes ago on its disk.
        day.change(State(night, USUAL), lambda: first.start().wait_ready())
    finally:
        day.closing.set()
        shoppers.join()
    assert [made for made, states in day.answers if not fits(made, states)] == []
    assert len(day.answers) > 70 and len(deployment.lists()) == len(USERS)
