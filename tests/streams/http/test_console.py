"""The console in real Chromium."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from support.browser import chromium
from support.waiting import wait_for
from support.web import metric
from support.workers import Worker

MARKUP = '<img src=x onerror="window.ran=1"></b><script>window.ran=1</script>\'"/..'
LONG = "W" * 400
CATEGORIES = ("tea", "tools", "toys")

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Three tastes, an A/B test, and markup wherever a producer can put text."""
    settings = {
        "learning.fold_seconds": 0.1,
        "variants": {"a": {}, "b": {}},
        "input.aliases": {"<i>": "ignore"},
    }
    with Worker(tmp_path_factory.mktemp("site"), settings=settings) as worker:
        catalog = [
            {
                "item": f"{category}-{n}",
                "title": f"{category} {n} {MARKUP}",
                "categories": [category + MARKUP],
            }
            for category in CATEGORIES
            for n in range(8)
        ]
        worker.request("POST", "/v1/catalog", [*catalog, {"item": MARKUP}, {"item": "..", "title": LONG}])
        for step in range(5):
            events = []
            for number in range(90):
                user, item = f"u{number}", f"{CATEGORIES[number % 3]}-{(number // 3 + step) % 8}"
                made = worker.get(f"/v1/users/{user}/recommendations")["list"]
                events += [
                    {"user": user, "item": item, "kind": kind, "list": made}
                    for kind in ("impression", "click")
                ]
            worker.request("POST", "/v1/events", events)
        odd = [{"user": user, "item": item} for user in (MARKUP, "..", LONG) for item in (MARKUP, "..")]
        worker.request("POST", "/v1/events", [*odd, odd[0] | {"kind": MARKUP}, odd[0] | {"kind": "<i>"}])
        wait_for(lambda: worker.get("/v1/items/-?id=..")["counts"])
        yield worker


@pytest.fixture(params=[(1440, 900), (360, 740)], ids=["wide", "narrow"])
def page(browser, request):
    """Fails the test on any console error, outside request or sideways scrolling."""
    page = browser.new_page(viewport=dict(zip(("width", "height"), request.param, strict=True)))
    problems = []
    page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda asked: "//127.0.0.1:" in asked.url or problems.append(asked.url))
    yield page
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate("window.ran") is None
    assert problems == []
    page.close()


def search(page, label, text):
    page.get_by_label(label).fill(text)
    page.get_by_label(label).press("Enter")


def listed(page):
    return page.locator("#list li").evaluate_all("rows => rows.map(row => row.dataset.key)")


def test_every_panel_shows_live_data_and_markup_stays_text(site, page):
    events = metric(site, "clickwise_events_total")
    page.goto(site.url)
    expect(page.locator("#state")).to_have_text("Live")
    expect(page.locator("#figures")).to_contain_text(f"{events:,.0f} events since start")
    expect(page.locator("#shelf .product")).to_have_count(12)
    expect(page.locator("#shelf")).to_contain_text(MARKUP)
    expect(page.locator("#variants .variant")).to_have_count(4)
    expect(page.locator("#reject-rows")).to_contain_text("…")
    expect(page.locator("#ignored")).to_contain_text("<i> (1)")
    table = site.get("/v1/table")
    expect(page.locator("#heat td")).to_have_count(len(table["recency"]) * len(table["frequency"]))

    for user in (MARKUP, "..", LONG):
        search(page, "Find a user", user)
        expect(page.locator("#user-title")).to_have_text(user)
        expect(page.locator("#history .name")).to_have_count(2)
        expect(page.locator("#history")).to_contain_text(MARKUP)
        expect(page.locator("#list .pill")).to_have_count(10)
    search(page, "Find an item", "absent")
    expect(page.locator("#item-about")).to_have_text("No such item is known.")
    search(page, "Find an item", MARKUP)
    expect(page.locator("#item-title")).to_have_text(MARKUP)
    expect(page.locator("#neighbours li").first).to_have_text(LONG)
    expect(page.locator("#curves svg")).to_have_count(2)
    assert page.locator("main img, main script, #ignored i").count() == 0
    assert metric(site, "clickwise_events_total") == events, "looking must write nothing"


def test_a_click_in_the_shop_changes_the_list_of_a_marked_user(site, page):
    page.goto(site.url)
    expect(page.locator("#list li")).to_have_count(10)
    before, visitor = listed(page), page.locator("#visitor").inner_text()
    assert visitor.startswith("console-") and site.get(f"/v1/users/{visitor}") is None

    page.locator("#shelf [data-key^=tools]").first.click()
    expect(page.locator("#history li")).to_have_count(1)
    expect(page.locator("#item-title")).to_contain_text("tools")
    after = listed(page)
    assert after != before and sum(item.startswith("tools") for item in after[:5]) >= 4
    assert site.get(f"/v1/users/{visitor}")["events"] == 1

    page.get_by_role("button", name="Forget me").click()
    expect(page.locator("#history li")).to_have_count(0)
    assert site.get(f"/v1/users/{visitor}") is None


def test_an_empty_service_with_a_token_asks_for_it(page, tmp_path):
    with Worker(tmp_path, settings={"http.token": "open-sesame"}) as worker:
        page.goto(worker.url)
        expect(page.locator("#state")).to_have_text("Locked")
        expect(page.locator("main")).to_be_hidden()
        search(page, "Token", "open-sesame")
        expect(page.locator("#state")).to_have_text("Live")
        expect(page.locator("#shelf")).to_contain_text("Items appear here")
        assert "open-sesame" not in page.url and "NaN" not in page.locator("main").inner_html()
        page.goto("about:blank")


class BlankPage(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


def test_a_page_of_another_origin_can_neither_write_nor_read(site, browser):
    attempts = """async (url) => {
        const body = JSON.stringify({user: "from-a-page", item: "x"});
        await fetch(url + "/v1/events", {method: "POST", mode: "no-cors", body}).catch(() => {});
        await fetch(url + "/v1/users/u1", {method: "DELETE"}).catch(() => {});
        return fetch(url + "/v1/users/u1").then((answer) => answer.text(), () => "unreadable");
    }"""
    with ThreadingHTTPServer(("127.0.0.1", 0), BlankPage) as other, browser.new_page() as page:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        assert page.evaluate(attempts, site.url) == "unreadable"
        other.shutdown()
    assert metric(site, "clickwise_http_requests_total", route="/v1/events", code="403") == 1
    assert site.get("/v1/users/from-a-page") is None and site.get("/v1/users/u1")
