import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    """$CHROMIUM, else the system's, else the one that `playwright install chromium` fetched."""
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        path = os.environ.get("CHROMIUM") or shutil.which("chromium")
        if not (path or os.path.exists(playwright.chromium.executable_path)):
            pytest.skip("needs Chromium: install it, or set $CHROMIUM")
        yield playwright.chromium.launch(executable_path=path, args=_OFFLINE)


@pytest.fixture
def page(browser, tmp_path):
    """Leaves a screenshot in the test's temporary folder."""
    page = browser.new_page(viewport={"width": 1500, "height": 900})
    yield page
    page.screenshot(path=tmp_path / "page.png")
    page.close()
