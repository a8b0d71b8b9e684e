import pytest

from support.browser import MARKUP, SECRET
from support.sites import site
from support.waiting import wait_for
from support.workers import Worker


@pytest.fixture(scope="module")
def pages():
    with site() as running:
        yield running


@pytest.fixture(scope="module")
def public(pages, tmp_path_factory):
    """A service that admits the pages' origin. Its items are sku-0 to sku-19, and one of markup."""
    settings = {
        "http.token": "the-private-token",
        "learning.fold_seconds": 0.1,
        "browser.key": "public",
        "browser.origins": [pages.url, "https://Shop.Example:443/"],
        "browser.secret": SECRET,
        "browser.former_secrets": ["former" * 6],
        "browser.address_per_minute": 2000,
        "input.aliases": {"wipe": "forget", "order": "purchase"},
        "placements": {"hostile": {"allow": [MARKUP]}},
    }
    with Worker(tmp_path_factory.mktemp("public"), settings=settings) as worker:
        catalog = [
            {
                "item": f"sku-{n}",
                "title": f"Item {n}",
                "price": 10,
                "currency": "EUR",
                "margin": 4,
                "url": f"/p/{n}",
            }
            | {"categories": ["plain"]}
            for n in range(20)
        ]
        script = "javascript:window.ran=1"
        hostile = {
            "item": MARKUP,
            "title": MARKUP,
            "url": script,
            "image": script,
            "currency": MARKUP,
            "price": 3,
        }
        assert worker.request("POST", "/v1/catalog", [*catalog, hostile])[1]["accepted"] == 21
        wait_for(lambda: worker.get("/v1/items/sku-19"))
        yield worker
        assert '"level": "error"' not in worker.log()
