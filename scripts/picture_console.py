"""Renews docs/console.png: runs the demo for a while, clicks in the little shop and takes the picture."""

import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))

from support.browser import chromium  # noqa: E402
from support.waiting import wait_for  # noqa: E402
from support.workers import CLICKWISE, Worker  # noqa: E402

LEARNING_SECONDS = 60

service = Worker(ROOT)
command = [*CLICKWISE, "demo", "--port", str(service.port), "--config", ROOT / "deploy/clickwise.toml"]
with subprocess.Popen(command, stdout=subprocess.DEVNULL) as demo, chromium() as browser:
    try:
        wait_for(lambda: service.get("/readyz"), seconds=300)
        time.sleep(LEARNING_SECONDS)
        page = browser.new_page(
            viewport={"width": 1440, "height": 900}, device_scale_factor=1.5, reduced_motion="reduce"
        )
        # The picture is of the blend, and the test user could fall into the other variant.
        names = (f"console-{number}" for number in range(100_000, 101_000))
        visitor = next(
            one for one in names if service.get(f"/v1/users/{one}/recommendations")["variant"] == "blend"
        )
        page.add_init_script(f"sessionStorage.visitor = {visitor!r}")
        page.goto(service.url)
        for place in (2, 4, 1):
            page.locator("#shelf .product").nth(place).click()
            page.wait_for_timeout(1500)
        page.mouse.move(0, 0)
        page.wait_for_timeout(500)
        above_rejects = {
            "x": 0,
            "y": 0,
            "width": 1440,
            "height": page.locator("#rejects").bounding_box()["y"],
        }
        page.screenshot(path=ROOT / "docs/console.png", full_page=True, clip=above_rejects)
    finally:
        demo.terminate()
