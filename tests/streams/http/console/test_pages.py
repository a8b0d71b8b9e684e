"""The console's pages for looking, in real Chromium."""

import re

import pytest
from playwright.sync_api import expect

from support.browser import MARKUP
from support.console import NARROW, WIDE, check, console, enter, go, keys
from support.sites import relay, site
from support.waiting import wait_for
from support.web import call, metric
from support.workers import Worker

LONG = "W" * 400
CATEGORIES = ("tea", "tools", "toys")
MANAGER = "the-merchandisers-key"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Three tastes, an A/B test, and markup wherever a producer can put text."""
    settings = {
        "learning.fold_seconds": 0.1,
        "variants": {"a": {}, "b": {}},
        "input.aliases": {"<i>": "ignore"},
    }
    with Worker(tmp_path_factory.mktemp("service"), settings=settings) as worker:
        script = "javascript:window.ran=1"
        catalog = [
            {
                "item": f"{category}-{n}",
                "title": f"{category} {n} {MARKUP}",
                "categories": [category + MARKUP],
            }
            | {"url": script, "image": script, MARKUP: MARKUP}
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
        avid = [{"user": "avid", "item": f"old-{n}"} for n in range(70)]
        bad = [odd[0] | {"kind": MARKUP}, odd[0] | {"kind": "<i>"}, *[{"item": "x"}] * 60]
        worker.request("POST", "/v1/events", [*avid, *odd, *bad])
        wait_for(lambda: worker.get("/v1/items/-?id=..")["counts"])
        yield worker


@pytest.fixture(params=[WIDE, NARROW], ids=["wide", "narrow"])
def page(browser, request):
    with console(browser, request.param) as opened:
        yield opened


def test_every_page_shows_live_data_and_markup_stays_text(service, page):
    events = metric(service, "clickwise_events_total")
    page.goto(service.url)
    expect(page.locator("#state")).to_have_text("Live")
    expect(page.locator("#figures")).to_contain_text(f"{events:,.0f} events since start")
    expect(page.locator("#shelf .product")).to_have_count(12)
    expect(page.locator("#shelf")).to_contain_text(MARKUP)

    go(page, "Users")
    for user in (MARKUP, "..", LONG):
        enter(page, "Find a user", f"{user} ")
        expect(page.locator("#user-title")).to_have_text(user)
        expect(page.locator("#history .name")).to_have_count(2)
        expect(page.locator("#history")).to_contain_text(MARKUP)
        expect(page.locator("#list .pill")).to_have_count(10)
    assert page.get_by_role("button", name=re.compile("forget|reset", re.IGNORECASE)).count() == 0
    check(page)
    page.locator("#history a").filter(has_text=MARKUP).click()
    expect(page.locator("#item-title")).to_have_text(MARKUP)
    expect(page.locator("#similar")).to_contain_text(LONG)

    enter(page, "Find a product", "TOOLS 3 ")
    page.locator("#found [data-key=tools-3] a").click()
    expect(page.locator("#item dl")).to_contain_text(MARKUP)
    assert page.locator("#item dl a").count() == 0
    enter(page, "Find a product", "old-7")
    page.locator("#found [data-key=old-7] a").click()
    expect(page.locator("#item")).to_contain_text("Known from events only")

    go(page, "Rules")
    expect(page.locator("#list")).to_contain_text(MARKUP)
    go(page, "Experiments")
    expect(page.locator("#running-title")).to_have_text("a against b")
    expect(page.locator("#running tbody").first.locator("tr")).to_have_count(2)
    go(page, "Results")
    expect(page.locator("#placement-rows tbody td").nth(1)).to_have_text("450")
    go(page, "Health")
    expect(page.locator("#causes tbody tr")).to_have_text(["missing_field60", "unknown_kind1"])
    expect(page.locator("#ignored")).to_contain_text("<i> (1)")
    assert metric(service, "clickwise_events_total") == events, "looking must write nothing"


def test_a_click_in_the_shop_changes_the_test_users_list_and_keeps_the_focus(service, page):
    page.goto(service.url)
    expect(page.locator("#list li")).to_have_count(10)
    before, visitor = keys(page, "#list"), page.locator("#visitor").inner_text()
    assert visitor.startswith("console-") and service.get(f"/v1/users/{visitor}") is None

    product = page.locator("#shelf [data-key^=tools]").first
    product.press("Enter")
    expect(page.locator("#history li")).to_have_count(1)
    expect(product).to_be_focused()
    after = keys(page, "#list")
    assert after != before and sum(item.startswith("tools") for item in after[:5]) >= 4
    assert service.get(f"/v1/users/{visitor}")["events"] == 1
    reasons = page.locator("#list .words .muted, #list .pill")
    assert reasons.evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth + 1)")

    page.get_by_role("button", name="Reset the test user").click()
    expect(page.locator("#history li")).to_have_count(0)
    assert service.get(f"/v1/users/{visitor}") is None


def test_a_long_history_is_all_there(service, browser):
    with console(browser) as page:
        page.goto(f"{service.url}/#users")
        enter(page, "Find a user", "avid")
        page.get_by_role("button", name="Show more of 70").click()
        expect(page.locator("#history li")).to_have_count(70)


def test_a_hung_service_does_not_read_as_live_and_an_error_stays(service, browser):
    with relay(service) as way, console(browser) as page:
        page.goto(way.url)
        way.fault = lambda path: "mute" if "test-users" in path else None
        page.get_by_role("button", name="Reset the test user").click()
        expect(page.locator(".notice")).to_contain_text("did not answer")
        for _ in range(2):
            page.wait_for_event("response", lambda answer: answer.url.endswith("console/status"))
        page.get_by_role("button", name="Dismiss").click()
        expect(page.locator(".notice")).to_have_count(0)
        expect(page.locator("#state")).to_have_text("Live")
        way.fault = lambda path: "hang"
        expect(page.locator("#state")).to_have_text("No answer")


def test_a_new_service_asks_for_a_key_and_shows_no_prior_as_measured(browser, tmp_path):
    grants = {"merchandiser": (MANAGER, "manage"), "site": ("only-for-reading-lists", "lists")}
    granted = {name: {"secret": secret, "scopes": [scope]} for name, (secret, scope) in grants.items()}
    with (
        Worker(tmp_path, settings={"http.token": "all", "http.keys": granted}) as worker,
        console(browser) as page,
    ):
        page.goto(worker.url)
        expect(page.locator("#state")).to_have_text("Locked")
        enter(page, "Key", "only-for-reading-lists")
        expect(page.locator("#login-hint")).to_contain_text("lacks a scope")
        enter(page, "Key", f"{MANAGER} ")
        expect(page.locator("#shop")).to_contain_text("Items appear here")
        for name in ("Products", "Rules", "Experiments", "Results", "Users", "Health"):
            go(page, name)
        assert set(page.locator("#heat td:not(.corner)").all_inner_texts()) == {"–"}

        worker.request("POST", "/v1/catalog", {"item": "mug"})
        go(page, "Products")
        enter(page, "Find a product", "mug")
        unmeasured = [f"Not measured: it has had no {kind}." for kind in ("impression", "view")]
        expect(page.locator("#curves .empty")).to_have_text(unmeasured)
        go(page, "Overview")
        page.locator("#shelf .product").click()
        expect(page.locator("#history li")).to_have_count(1)
        assert MANAGER not in page.url and page.locator(".notice").count() == 0
        as_manager = {"Authorization": f"Bearer {MANAGER}"}
        assert call(worker, "DELETE", "/console/test-users/customer", headers=as_manager).status == 403


def test_a_page_of_another_origin_can_neither_write_nor_read(service, browser):
    attempts = """async (url) => {
        const body = JSON.stringify({user: "from-a-page", item: "x"});
        await fetch(url + "/v1/events", {method: "POST", mode: "no-cors", body}).catch(() => {});
        await fetch(url + "/v1/users/u1", {method: "DELETE"}).catch(() => {});
        return fetch(url + "/v1/users/u1").then((answer) => answer.text(), () => "unreadable");
    }"""
    with site() as other, browser.new_page() as page:
        page.goto(other.url)
        assert page.evaluate(attempts, service.url) == "unreadable"
    assert metric(service, "clickwise_http_requests_total", route="/v1/events", code="403") == 1
    assert service.get("/v1/users/from-a-page") is None and service.get("/v1/users/u1")


def test_a_rate_is_shown_only_where_a_trial_can_fail(tmp_path, browser):
    with Worker(tmp_path) as worker, console(browser) as page:
        sent = [{"user": kind, "item": "mug", "kind": kind} for kind in ("click", "purchase")]
        worker.request("POST", "/v1/events", sent)
        page.goto(worker.url)
        go(page, "Products")
        enter(page, "Find a product", "mug")
        expect(page.locator("#item")).to_contain_text("purchase 1")
        expect(page.locator("#curves .empty")).to_have_count(2)
        worker.request("POST", "/v1/events", {"user": "ann", "item": "mug"})
        expect(page.locator("#curves b")).to_have_text(["1 of 2"])
