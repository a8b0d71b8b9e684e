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
command = [*CLICKWISE, "demo", "--port", str(service.port)]
with subprocess.Popen(command, stdout=subprocess.DEVNULL) as demo, chromium() as browser:
    try:
        wait_for(lambda: service.get("/readyz"), seconds=300)
        time.sleep(LEARNING_SECONDS)
        page = browser.new_page(
            viewport={"width": 1440, "height": 900}, device_scale_factor=1.5, reduced_motion="reduce"
        )
        page.goto(service.url)
        for clicks, place in enumerate((2, 4, 1), 1):
            page.locator("#shelf .product").nth(place).click()
            page.locator("#history li").nth(clicks - 1).wait_for()
        page.mouse.move(0, 0)
        page.wait_for_timeout(2000)
        page.locator("body").screenshot(path=ROOT / "docs/console.png")
    finally:
        demo.terminate()
