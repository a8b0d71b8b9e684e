"""The script in real Chromium."""

import json
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from clickwise.client import sign_user, visitor_id
from support.browser import MARKUP, SECRET
from support.sites import relay, site
from support.waiting import wait_for
from support.web import metric

LIST = '<div data-clickwise-list data-category="plain" data-n="12"><p>Our own picks</p></div>'
VIEW = '<h1 data-clickwise-view="sku-3">Item 3</h1>'
GRANTED = 'data-consent="granted"'


class Visit:
    """A new browser profile, whose calls to the service go through a relay that records them."""

    def __init__(self, page, pages, way, service):
        self.page, self.pages, self.way, self.service = page, pages, way, service

    def open(self, body, options=GRANTED, pages=None):
        pages, path = pages or self.pages, f"/{uuid4().hex}"
        script = (
            f'<script async src="{self.way.url}/browser/clickwise.js" data-key="public" {options}></script>'
        )
        pages.pages[path] = f'<!doctype html><html lang="en">{script}{body}'
        self.page.goto(pages.url + path)

    def push(self, *command):
        self.page.evaluate("command => void clickwise.push(command)", list(command))

    def sent(self, kind):
        messages = [json.loads(body) for path, body in self.way.seen if path == "/browser/events"]
        by_id = {event["id"]: event for message in messages for event in message["events"]}
        return [event for event in by_id.values() if event["kind"] == kind]

    def visitor(self):
        stored = wait_for(lambda: self.page.evaluate("localStorage['clickwise.visitor']"))
        return visitor_id(json.loads(stored), SECRET)

    def events_of(self, user):
        return (self.service.get(f"/v1/users/{user}") or {}).get("events")

    def settle(self):
        wait_for(lambda: not self.page.evaluate("sessionStorage['clickwise.outbox']"))


@pytest.fixture
def visit(browser, pages, public):
    """Fails the test if the page met an error, or markup ran."""
    size = {"width": 800, "height": 600}
    with relay(public) as way, browser.new_context(viewport=size, reduced_motion="reduce") as profile:
        page, errors = profile.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield Visit(page, pages, way, public)
        assert errors == [] and page.evaluate("window.ran") is None


def test_nothing_is_sent_or_stored_without_consent(visit):
    visit.open(
        VIEW + LIST + '<script>(window.clickwise ||= []).push(["track", "cart", "sku-3"])</script>', ""
    )
    visit.page.wait_for_function("clickwise.loaded")
    visit.page.evaluate("url => fetch(url, {mode: 'no-cors'}).then(() => {})", f"{visit.way.url}/healthz")
    assert [path for path, _ in visit.way.seen] == ["/browser/clickwise.js", "/healthz"]
    assert visit.page.evaluate("localStorage.length + sessionStorage.length + document.cookie.length") == 0

    visit.push("consent", True)
    expect(visit.page.locator(".clickwise-item")).to_have_count(12)
    wait_for(lambda: visit.events_of(visit.visitor()) == 2)

    visit.push("consent", False)
    expect(visit.page.get_by_text("Our own picks")).to_be_visible()
    visit.push("track", "like", "sku-3")
    assert visit.page.evaluate("localStorage.length + sessionStorage.length") == 0 and not visit.sent("like")


def test_after_a_refusal_lists_can_be_drawn_with_no_id(visit):
    visit.open(VIEW + LIST, 'data-consent="denied" data-without-consent="lists"')
    visit.page.locator(".clickwise-item a").first.click()
    assert [(path, set(json.loads(body))) for path, body in visit.way.seen if body] == [
        ("/browser/lists", {"key", "lists"})
    ]


def test_only_what_was_in_view_is_an_impression_and_a_click_survives_leaving(visit):
    page, before = visit.page, metric(visit.service, "clickwise_shown_total")
    visit.open(f'{LIST}<div style="height: 3000px"></div>{LIST}')
    cards = page.locator(".clickwise").first.locator("li")
    expect(cards).to_have_count(12)
    items = cards.evaluate_all("cards => cards.map(card => card.dataset.item)")
    made = page.locator(".clickwise").first.get_attribute("data-list")
    assert [(one["items"], one["list"]) for one in wait_for(lambda: visit.sent("impression"))] == [
        (items[:4], made)
    ]

    page.get_by_role("button", name="Next items").first.click()
    wait_for(lambda: len(visit.sent("impression")) > 1)
    visitor = visit.visitor()
    cards.nth(5).click()
    assert [(one["item"], one["list"]) for one in wait_for(lambda: visit.sent("click"))] == [(items[5], made)]
    shown = [item for one in visit.sent("impression") for item in one["items"]]
    assert shown == items[: len(shown)] and 5 < len(shown) < 12
    page.wait_for_url(f"**/p/{items[5].removeprefix('sku-')}")
    visit.open("")
    visit.settle()
    assert visit.events_of(visitor) == 1
    assert metric(visit.service, "clickwise_shown_total") == before + 1


def test_a_hold_out_is_enrolled_and_a_browsers_money_does_not_count(visit):
    def publish(variants):
        book = visit.service.get("/v1/rules") | {"variants": variants}
        assert visit.service.request("PUT", "/v1/rules", book)[0] == 200

    def counted(name):
        return visit.service.get("/v1/experiments")["variants"][0][name]

    publish({"control": {"hold_out": True}, "lists": {"share": 1e-9}})
    try:
        visit.open(LIST)
        wait_for(lambda: counted("users") == 1)
        expect(visit.page.get_by_text("Our own picks")).to_be_visible()
        visit.push("track", "purchase", [{"item": "sku-1", "value": 900}, {"item": "sku-2"}])
        wait_for(lambda: counted("purchases") == 2)
        assert counted("revenue") == 0
    finally:
        publish({})


def test_the_carousel_works_by_keyboard_on_a_phone(visit):
    page = visit.page
    page.set_viewport_size({"width": 340, "height": 600})
    visit.open(f'<div style="display: grid">{LIST}</div>')
    region = page.get_by_role("region", name="Recommended for you")
    expect(region.get_by_role("link")).to_have_count(12)
    expect(region.get_by_role("link").first).to_contain_text("€10.00")
    previous = region.get_by_role("button", name="Previous items")
    expect(previous).to_be_disabled()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(previous).to_be_enabled()
    for _ in range(12):
        page.keyboard.press("Tab")
    expect(region.get_by_role("link").last).to_be_focused()
    expect(region.get_by_role("link").last).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_markup_in_the_catalog_stays_text(visit):
    visit.open('<div data-clickwise-list="hostile"></div>')
    expect(visit.page.locator(".clickwise-title")).to_have_text(MARKUP)
    visit.page.locator(".clickwise-title").click()
    assert visit.page.locator(".clickwise :is(a, img, script)").count() == 0
    assert wait_for(lambda: visit.sent("click"))[0]["item"] == MARKUP


def test_a_login_merges_the_visitor_and_a_logout_starts_a_new_one(visit):
    user = uuid4().hex
    visit.way.fault = lambda path: "mute" if path == "/browser/events" else None
    visit.open(VIEW)
    first = visit.visitor()
    wait_for(lambda: visit.events_of(first) == 1)
    visit.open("", "")
    visit.way.fault = lambda path: None
    visit.open(VIEW + LIST, f'{GRANTED} data-user="{sign_user(user, SECRET)}"')
    expect(visit.page.locator(".clickwise-item")).to_have_count(12)
    visit.settle()
    assert visit.events_of(user) == 2

    visit.open(VIEW)
    assert visit.visitor() != first
    wait_for(lambda: visit.events_of(visit.visitor()) == 1)
    assert visit.events_of(user) == 2


def test_a_token_that_no_longer_holds_is_replaced(visit):
    visit.open("", "")
    visit.page.evaluate("localStorage['clickwise.visitor'] = JSON.stringify('stale')")
    visit.open(VIEW + LIST)
    expect(visit.page.locator(".clickwise-item")).to_have_count(12)
    wait_for(lambda: visit.events_of(visit.visitor()) == 1)


@pytest.mark.parametrize("fault", ["hang", "busy", "mute"])
def test_a_failing_service_leaves_the_page_whole_and_loses_no_event(visit, fault):
    visit.way.fault = lambda path: fault if path in ("/browser/lists", "/browser/events") else None
    visit.open(VIEW + LIST)
    order = [{"item": "sku-1", "quantity": 2, "id": "order-1"}, {"item": "sku-2", "id": "order-2"}]
    visit.push("track", "purchase", order)
    visit.push("no-such-command")
    wait_for(lambda: {"/browser/lists", "/browser/events"} <= {path for path, _ in visit.way.seen})
    expect(visit.page.get_by_text("Our own picks")).to_be_visible()

    visit.way.fault = lambda path: None
    visit.open("")
    visit.push("track", "purchase", order)
    visit.settle()
    assert visit.events_of(visit.visitor()) == 3


def test_blocked_storage_does_no_harm(visit):
    visit.page.add_init_script(
        "for (const name of ['localStorage', 'sessionStorage'])"
        "  Object.defineProperty(window, name, {get() { throw new Error('blocked') }})"
    )
    visit.open(VIEW + LIST)
    expect(visit.page.locator(".clickwise-item")).to_have_count(12)
    assert wait_for(lambda: visit.sent("view"))


def test_a_page_of_another_origin_gets_nothing_even_with_a_stolen_token(visit):
    user, warnings = uuid4().hex, []
    visit.page.on("console", lambda message: message.type == "warning" and warnings.append(message.text))
    attempts = """async ([url, user]) => {
        const body = JSON.stringify({key: "public", user, events: [{id: "1", kind: "view", item: "sku-1"}]});
        await fetch(url + "/browser/events", {method: "POST", mode: "no-cors", body});
        const asked = JSON.stringify({key: "public", user, lists: [{}]});
        return fetch(url + "/browser/lists", {method: "POST", body: asked})
            .then(() => "read", () => "unreadable");
    }"""
    with site() as hostile:
        visit.open(VIEW + LIST, f'{GRANTED} data-user="{(token := sign_user(user, SECRET))}"', hostile)
        assert visit.page.evaluate(attempts, [visit.service.url, token]) == "unreadable"
        wait_for(lambda: visit.page.title() or len(warnings) >= 2)
        expect(visit.page.get_by_text("Our own picks")).to_be_visible()
    assert visit.sent("view") and visit.events_of(user) is None
