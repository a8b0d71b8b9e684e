"""The Chromium on PATH, driven by Playwright."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")
MARKUP = '<img src=x onerror="window.ran=1"></b><script>window.ran=1</script>\'"/..'
SECRET = "a-secret-that-signs-the-ids-in-tests"

expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, NAMES)), None)
    assert path, f"none of {NAMES} is on PATH; scripts/test installs one"
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        yield browser
