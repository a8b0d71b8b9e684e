import pytest

from support.browser import chromium
from support.waiting import wait_for
from support.workers import Worker

SETTINGS = {
    "learning.fold_seconds": 0.1,
    "http.max_body_bytes": 2**21,
    "http.allowed_hosts": ["proxy.test"],
    "placements": {"cheap": {"n": 3, "filters": ["price<10"]}},
}


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """An embedded service with sku-0 to sku-39, whose price is their number. The even ones are `even`."""
    with Worker(tmp_path_factory.mktemp("shop"), settings=SETTINGS) as worker:
        catalog = [
            {"item": f"sku-{n}", "title": f"Item {n}", "categories": ["odd" if n % 2 else "even"], "price": n}
            for n in range(40)
        ]
        views = [
            {"user": f"u{user}", "item": f"sku-{(user % 10) * 4 + step}"}
            for user in range(60)
            for step in range(4)
        ]
        assert worker.request("POST", "/v1/catalog", catalog)[1]["accepted"] == 40
        assert worker.request("POST", "/v1/events", views)[1]["accepted"] == 240
        wait_for(lambda: (worker.get("/v1/items/sku-39") or {}).get("counts", {}).get("view") == 6)
        yield worker
        assert '"level": "error"' not in worker.log()


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running
