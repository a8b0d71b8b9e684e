"""The example shop, from the home page to an order."""

import json
import subprocess
import sys

from playwright.sync_api import expect

from clickwise.client import visitor_id
from support.browser import MARKUP, SECRET
from support.data import ROOT
from support.waiting import free_port, wait_for
from support.web import segment
from support.workers import Worker, environment

FOLDER = ROOT / "examples/storefront"


def shown(page):
    expect(page.locator(".clickwise-item").first).to_be_visible()
    return page.locator(".clickwise-item").evaluate_all("cards => cards.map(card => card.dataset.item)")


def test_a_guest_browses_orders_and_logs_in(browser, tmp_path):
    port, secrets = free_port(), {"http.token": "private", "browser.secret": SECRET}
    url = f"http://127.0.0.1:{port}"
    settings = secrets | {"config": str(FOLDER / "clickwise.toml"), "browser.origins": [url]}
    with Worker(tmp_path, settings=settings) as service, browser.new_page() as page:
        command = [sys.executable, "-u", FOLDER / "shop.py", "--clickwise", service.url, "--port", str(port)]
        with subprocess.Popen(command, env=environment(secrets), stdout=subprocess.PIPE) as shop:
            try:
                assert b"Running" in shop.stdout.readline()
                visit(page, url, service)
            finally:
                shop.kill()


def visit(page, url, service):
    problems = []
    page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.goto(url)
    page.get_by_role("button", name="Yes").click()
    assert len(shown(page)) == 10
    guest = visitor_id(json.loads(page.evaluate("localStorage['clickwise.visitor']")), SECRET)

    page.goto(f"{url}/products/family-tent")
    assert set(shown(page)[:2]) == {"ridge-tent", "trail-pack"}
    page.get_by_role("link", name="Ridge tent").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Ridge tent")
    shown(page)
    page.get_by_role("button", name="Add to cart").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Your cart")
    assert set(shown(page)) == {"pocket-torch", "compass", "wool-socks"}
    page.get_by_role("button", name="Order for €149.00").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Thank you for your order")
    # Two views, the click, the cart and the purchase.
    wait_for(lambda: service.get(f"/v1/users/{guest}")["events"] == 5)

    page.get_by_label("Name").fill(MARKUP)
    page.get_by_role("button", name="Log in").click()
    expect(page.locator("header span")).to_have_text(MARKUP)
    shown(page)
    assert service.get(f"/v1/users/{segment(MARKUP)}")["events"] == 5
    assert problems == [] and page.evaluate("window.ran") is None
