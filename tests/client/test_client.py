"""Both clients, against a real service behind a relay that fails on demand."""

import asyncio
import inspect
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from uuid import uuid4

import pytest

from clickwise.client import AsyncClient, Client, ClientError, Event, Query
from support.sites import in_turn, relay
from support.waiting import wait_for
from support.web import segment
from support.workers import Worker

KEY = "a-key-for-the-client"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Its own format and default kind are not the client's."""
    settings = {
        "http.token": KEY,
        "format": "segment",
        "input.default_kind": "like",
        "learning.fold_seconds": 0.1,
    }
    with Worker(tmp_path_factory.mktemp("service"), settings=settings) as worker:
        yield worker


@pytest.fixture
def way(service):
    with relay(service) as running:
        yield running


@pytest.fixture
def user():
    return f"../{uuid4().hex} é?&"


class Driven:
    """An AsyncClient that is called as a Client is, with its loop in another thread."""

    def __init__(self, client, loop):
        self._client, self._loop = client, loop

    def __getattr__(self, name):
        async def run(*given):
            result = getattr(self._client, name)(*given)
            return await result if inspect.isawaitable(result) else result

        return lambda *given: asyncio.run_coroutine_threadsafe(run(*given), self._loop).result()


@pytest.fixture(params=[Client, AsyncClient])
def connect(request, way):
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    @contextmanager
    def connected(key=KEY, **options):
        client = request.param(way.url, key, **{"timeout": 60, "write_timeout": 60} | options)
        client = Driven(client, loop) if request.param is AsyncClient else client
        yield client
        client.close()

    yield connected
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


def profile(service, user):
    return service.get(f"/v1/users/{segment(user)}") or {"events": 0}


def test_the_two_clients_have_the_same_calls():
    def calls(client):
        methods = inspect.getmembers(client, inspect.isfunction)
        return {name: inspect.signature(one) for name, one in methods if name[0] != "_" or name == "__init__"}

    assert calls(Client) == calls(AsyncClient)


def test_a_catalog_events_lists_and_erasure(connect, service, user):
    tag = uuid4().hex
    mug, pot, tea = (f"{name}/{tag}" for name in ("mug", "pot", "tea"))
    with connect() as client:
        assert (
            client.list_items([{"item": item, "categories": [tag]} for item in (mug, pot, tea)]).accepted == 3
        )
        assert client.send([Event(user, mug), Event(user, pot, "cart")]).accepted == 2
        counts = wait_for(lambda: (service.get(f"/v1/items/mug%2F{tag}") or {}).get("counts"))
        assert counts == {"view": 1}
        ours = Query(categories=(tag,), exclude=(mug, pot))
        made = client.recommend(user, ours)
        assert (made.user, [entry.item for entry in made.items]) == (user, [tea])
        assert [entry.item for entry in client.trending(ours)] == [tea]
        assert pot in [entry.item for entry in client.similar(mug, Query(categories=(tag,)))]
        first, second = client.page(user, [Query(categories=(tag,), purpose="recently-viewed", n=1), ours])
        assert (first.items[0].item, second.items[0].item) == (pot, tea)
        assert client.patch_items([{"item": tea, "title": "Tea"}]).accepted == 1
        titled = Query(categories=(tag,), exclude=(mug, pot), fields=("title",))
        wait_for(lambda: client.recommend(user, titled).items[0].fields == {"title": "Tea"})
        client.track(Event(user, tea))
        client.forget(user)
    assert profile(service, user)["events"] == 0


def test_tracked_events_go_in_batches_and_in_order_without_a_flush(connect, service, way, user):
    with connect() as client:
        way.fault = lambda path: "busy"
        for number in range(2500):
            client.track(Event(user, f"sku-{number}"))
        way.fault, way.seen = in_turn(), []
        wait_for(lambda: profile(service, user)["events"] == 2500)
    assert len(way.seen) <= 4
    assert profile(service, user)["history"][0]["item"] == "sku-2499"


def test_lost_answers_and_outages_count_nothing_twice(connect, service, way, user):
    way.fault = in_turn("mute", "busy", "mute", None, "mute", "busy")
    with connect() as client:
        assert client.send([Event(user, "mug")] * 3).accepted == 3
        client.track(Event(user, "mug"))
    assert len(way.seen) == 7 and profile(service, user)["events"] == 4


def test_threads_share_a_client(connect, service, user):
    with connect() as client, ThreadPoolExecutor(4) as threads:
        list(
            threads.map(
                lambda n: client.flush() if n % 50 == 0 else client.track(Event(user, "mug")), range(500)
            )
        )
    assert profile(service, user)["events"] == 490


def test_a_rejected_record_is_named_by_its_place_and_the_rest_count(connect, user, caplog):
    events = [Event(user, "mug")] * 1001 + [Event(user, "mug", "no-such-kind")]
    with connect() as client:
        receipt = client.send(events)
        assert (receipt.accepted, [(one.index, one.cause) for one in receipt.rejected]) == (
            1001,
            [(1001, "unknown_kind")],
        )
        assert client.send(events[-1:]).rejected[0].index == 0
        client.track(events[-1])
    assert "no-such-kind" in caplog.text


def test_a_refusal_is_not_retried_and_carries_the_reason(connect, way):
    with connect("wrong") as client, pytest.raises(ClientError, match="Bearer") as raised:
        client.recommend("u")
    assert (raised.value.status, len(way.seen)) == (401, 1)


def test_a_silent_service_ends_a_read_and_a_full_queue_says_so(connect, service, way, user):
    way.fault = lambda path: "busy" if "events" in path else "hang"
    with connect(timeout=0.2, max_waiting=2) as client:
        with pytest.raises(ClientError, match="did not answer"):
            client.recommend(user)
        client.track(Event(user, "mug"))
        client.track(Event(user, "pot"))
        with pytest.raises(ClientError, match="2 events are waiting"):
            client.track(Event(user, "tea"))
        way.fault = in_turn()
    assert profile(service, user)["events"] == 2


def test_closing_says_how_many_events_were_not_stored(connect, way, user):
    with pytest.raises(ClientError, match="1 events are not stored yet"), connect("wrong") as client:
        client.track(Event(user, "mug"))


def test_events_outlive_a_fork_and_an_exit_with_no_close(service, user):
    program = f"""
import os
from clickwise.client import Client, Event
client = Client({service.url!r}, {KEY!r})
client.track(Event({user!r}, "before"))
child = os.fork()
client.track(Event({user!r}, "parent" if child else "child"))
child and os.wait()
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)
    history = profile(service, user)["history"]
    assert {one["item"]: one["count"] for one in history} == {"before": 1, "parent": 1, "child": 1}


def test_importing_loads_nothing_heavy():
    program = "import sys, clickwise.client; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], check=True, capture_output=True, text=True
    ).stdout
    heavy = {"numpy", "numba", "scipy", "pyarrow", "faust", "aiohttp", "urllib3", "jwt", "clickwise.streams"}
    assert "clickwise.client" in loaded and not heavy & set(loaded.split())
