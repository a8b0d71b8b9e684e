"""The Chromium on PATH, driven by Playwright."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")


@contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, NAMES)), None)
    assert path, f"none of {NAMES} is on PATH; scripts/test installs one"
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        yield browser
