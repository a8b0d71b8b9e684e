"""A merchandiser's work in real Chromium, on two Kafka workers and with a key that can only manage."""

import signal

import pytest
from playwright.sync_api import expect

from support.broker import unique_name
from support.browser import MARKUP
from support.console import NARROW, console, enter, go, keys
from support.waiting import wait_for
from support.web import items_of, metric
from support.workers import Worker

MANAGER = "the-merchandisers-key"
USERS = [f"u{number}" for number in range(40)]


@pytest.fixture(scope="module")
def workers(broker, tmp_path_factory):
    """Phones are looked at together, and each is bought with its case."""
    folder, name = tmp_path_factory.mktemp("workers"), unique_name()
    settings = {
        "http.token": "all",
        "http.keys": {"merchandiser": {"secret": MANAGER, "scopes": ["manage"]}},
        "learning.fold_seconds": 0.1,
        "lists": {"exploration": 0},
    }
    with (
        Worker(folder / "a", broker.address, name, settings) as first,
        Worker(folder / "b", broker.address, name, settings) as second,
    ):
        both = (first, second)
        catalog = [
            {
                "item": f"{kind}-{n}",
                "title": f"{kind.title()} {n} {MARKUP}",
                "categories": [kind],
                "price": price,
            }
            | {"image": f"{first.url}/console/logo.svg"}
            for kind, price in [("phone", 300), ("case", 20), ("lamp", 50)]
            for n in range(4)
        ]
        first.request("POST", "/v1/catalog", catalog)
        events = [
            {"user": user, "item": item, "kind": kind}
            for n, user in enumerate(USERS)
            for kind, items in [
                ("view", [f"phone-{(n + 1) % 4}", f"phone-{n % 4}"]),
                ("purchase", [f"phone-{n % 4}", f"case-{n % 4}"]),
            ]
            for item in items
        ]
        first.request("POST", "/v1/events", events)
        wait_for(lambda: all(0 < metric(one, "clickwise_users") < len(USERS) for one in both))
        wait_for(lambda: all(one.get("/v1/items/case-3")["counts"] == {"purchase": 10} for one in both))
        wait_for(lambda: all(one.get(f"/v1/users/{user}") for one in both for user in USERS))
        yield both


@pytest.fixture
def page(browser, workers):
    with console(browser) as opened:
        opened.goto(workers[0].url)
        enter(opened, "Key", MANAGER)
        expect(opened.locator("#state")).to_have_text("Live")
        yield opened


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def listed(worker, query=""):
    return items_of(worker.get(f"/v1/users/u1/recommendations?{query}") or {"items": []})


def test_a_product_is_found_withdrawn_and_restored(page, workers):
    go(page, "Products")
    page.get_by_label("Find a product").fill("phone 2 ")
    page.locator("#found [data-key=phone-2] a").click()
    expect(page.locator("#item-title")).to_have_text(f"Phone 2 {MARKUP}")
    page.wait_for_function("document.querySelector('.portrait img')?.naturalWidth > 0")
    wait_for(lambda: keys(page, "#similar") == items_of(workers[0].get("/v1/items/phone-2/similar?n=6")))
    assert {"phone-1", "phone-3"} <= set(keys(page, "#similar")) and keys(page, "#complements")[0] == "case-2"

    press(page, "Withdraw")
    expect(page.locator("#item .pill")).to_have_text("Withdrawn")
    expect(page.locator("#item-about")).to_contain_text("next feed")
    wait_for(lambda: "phone-2" not in items_of(workers[1].get("/v1/trending?n=20")))
    press(page, "Restore")
    expect(page.locator("#item .pill")).to_have_text("On sale")
    wait_for(lambda: "phone-2" in items_of(workers[1].get("/v1/trending?n=20")))
    assert workers[1].get("/v1/items/phone-2")["catalog"]["title"] == f"Phone 2 {MARKUP}"


def test_rules_are_previewed_published_and_rolled_back(page, workers):
    other = workers[1]
    version = other.get("/v1/rules")["version"]
    go(page, "Rules")
    enter(page, "New placement", "home")
    expect(page.locator("#form-title")).to_have_text("home")
    page.get_by_label("User", exact=True).fill("u1")
    page.get_by_label("Length").fill("3")
    page.get_by_label("Pin a product").fill("lamp 3")
    page.locator(".picker [data-key=lamp-3] button").click()
    page.get_by_label("Position").fill("2")
    press(page, "Add a boost")
    page.get_by_label("Products with").fill("colour")
    expect(page.locator("#preview .failed")).to_contain_text("colour")
    expect(page.get_by_label("Products with")).to_be_focused()
    page.get_by_label("Products with").fill("category=Case")
    expect(page.locator("#form .matches")).to_contain_text("Nothing in the catalog matches")
    page.get_by_label("Products with").fill("category=case")
    cases = other.get("/v1/catalog?filter=category=case")["total"]
    expect(page.locator("#form .matches")).to_have_text(f"Matches {cases} in the catalog.")
    page.get_by_label("Times").fill("100000")
    wait_for(lambda: [item[:4] for item in keys(page, "#list")] == ["case", "lamp", "case"])
    assert other.get("/v1/rules")["version"] == version, "a preview must publish nothing"

    # Someone else's change to another placement is kept.
    book = other.get("/v1/rules")
    assert other.request("PUT", "/v1/rules", book | {"placements": {"mail": {"n": 5}}})[0] == 200
    expect(page.locator("#publish-title")).to_have_text(f"Rules, version {version + 1}")
    press(page, "Publish")
    expect(page.locator("#publish-title")).to_have_text(f"Rules, version {version + 2}")
    wait_for(lambda: listed(other, "placement=home")[1:2] == ["lamp-3"])
    assert other.get("/v1/rules")["placements"] == {
        "mail": {"n": 5},
        "home": {
            "n": 3,
            "pins": [{"item": "lamp-3", "position": 2}],
            "boosts": [{"filter": "category=case", "by": 100000}],
        },
    }
    expect(page.locator("#versions li").first).to_contain_text("home added")

    # A change to the same one is not overwritten.
    page.get_by_label("Length").fill("4")
    book = other.get("/v1/rules")
    book["placements"]["home"]["n"] = 7
    assert other.request("PUT", "/v1/rules", book)[0] == 200
    expect(page.locator("#publish-about")).to_contain_text("Someone else has changed home")
    expect(page.get_by_role("button", name="Publish")).to_be_disabled()
    press(page, "Discard")
    expect(page.get_by_label("Length")).to_have_value("7")

    page.set_viewport_size(NARROW["viewport"])
    go(page, "Rules")
    press(page, f"Roll back to version {version}")
    expect(page.locator("#form-title")).to_have_text("All lists")
    wait_for(lambda: other.get("/v1/rules")["placements"] == {})


def test_an_experiment_is_started_read_and_ended(page, workers):
    other = workers[1]
    go(page, "Experiments")
    page.get_by_role("group", name="Variant 1").get_by_label("Model").select_option(label="No lists")
    press(page, "Start the experiment")
    expect(page.locator("#running-title")).to_have_text("control against challenger")
    wait_for(lambda: all(one.get("/v1/rules")["variants"] for one in workers))

    lists = {user: other.get(f"/v1/users/{user}/recommendations") for user in USERS}
    shown = [user for user, made in lists.items() if made["items"]]
    assert 0 < len(shown) < len(USERS) and {lists[user]["variant"] for user in shown} == {"challenger"}
    events = [{"user": user, "item": "lamp-1"} for user in USERS]
    for kind in ("click", "purchase"):
        events += [
            {"user": user, "item": "lamp-0", "kind": kind, "list": lists[user]["list"]} for user in shown
        ]
    other.request("POST", "/v1/events", events)
    revenue = f"{50 * len(shown):,.2f}"
    expect(page.locator("#running tbody").first.locator("tr td:last-child")).to_have_text(["0.00", revenue])
    wait_for(lambda: page.locator(".verdict").inner_text() == other.get("/v1/experiments")["verdict"])

    go(page, "Results")
    expect(page.locator("#placement-rows tbody td").last).to_have_text(revenue)
    assert page.locator(".curve.good rect:not([height='0'])").count() >= 1
    go(page, "Experiments")
    press(page, "End the experiment")
    expect(page.locator("#ended-0")).to_contain_text(revenue)
    expect(page.get_by_role("button", name="Start the experiment")).to_be_visible()


def test_the_figures_are_of_all_workers_and_a_frozen_one_is_named(page, workers):
    for times, worker in enumerate(workers, 2):
        worker.request("POST", "/v1/events", [{"item": "no-user"}] * times)
    expect(page.locator("#about")).to_contain_text("Kafka, 2 workers")
    expect(page.locator(".figure").filter(has_text="Users").locator("strong")).to_have_text(str(len(USERS)))
    go(page, "Users")
    for user in USERS[:8]:
        enter(page, "Find a user", user)
        expect(page.locator("#user-title")).to_have_text(user)
        assert keys(page, "#history")
    go(page, "Health")
    expect(page.locator("#causes tbody tr")).to_have_text(["missing_field5"])

    workers[1].process.send_signal(signal.SIGSTOP)
    try:
        expect(page.locator("#state")).to_have_text("1 of 2 workers in trouble")
        expect(page.locator("#worker-rows .failed")).to_contain_text(f":{workers[1].port} does not answer")
    finally:
        workers[1].process.send_signal(signal.SIGCONT)
    expect(page.locator("#state")).to_have_text("Live")
    assert '"level": "error"' not in workers[1].log()
