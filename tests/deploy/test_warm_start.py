"""A kernel that the start-up misses would be compiled under traffic, and would be missing from the image."""

import subprocess
import sys

SCENARIO = """
import gc
from numba.core.dispatcher import Dispatcher
from clickwise.evaluation.shop import Shop
from clickwise.schemas import CleanEvent, Query, Settings
from clickwise.streams.embedded import Engine
from clickwise.streams.users.kernel.batch import run_users
import numpy as np

def loaded():
    kernels = [one for one in gc.get_objects() if isinstance(one, Dispatcher)]
    return {(one.py_func.__qualname__, signature) for one in kernels for signature in one.overloads}

with Engine(Settings()) as engine:
    at_start, shop = loaded(), Shop(seed=1)
    engine.core.runner._run_users = run_users  # with the check of types that the runner skips
    engine.list_items(shop.catalog, shop.now)
    engine.publish("model", ["sku-1", "sku-2"], np.eye(2, dtype=np.float32), "serve")
    for _ in range(3000):
        page = shop.step(lambda user: engine.recommend(user, now_ms=shop.now))
        engine.feed(page.events)
        if page.changes:
            engine.list_items(page.changes, shop.now)
        engine.tick(shop.now)
    now, queries = shop.now, engine.queries
    query = Query(filters=("price<20",), context=("sku-1",), exclude=("sku-2",), candidates=("sku-3",))
    queries.recommend(page.user, query, now), queries.similar("sku-1", Query(), now)
    queries.trending(Query(), now), queries.user(page.user), queries.item("sku-1"), queries.table()
    engine.feed([CleanEvent("new", "", "identify", now, now, previous=page.user)])
    engine.feed([CleanEvent("new", "", "forget", now, now)])
    engine.tick(now + 500 * 86_400_000)
    assert at_start
    print(*sorted({name for name, _ in loaded() - at_start}))
"""


def test_traffic_needs_no_kernel_that_the_start_did_not_load():
    result = subprocess.run([sys.executable, "-c", SCENARIO], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    assert result.stdout.split() == [], result.stdout
