import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"no browser is installed: none of {', '.join(names)} is on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """Offline, with empty storage. Any error in a script, or any request, fails the test."""
    with browser.new_context(offline=True) as context:
        context.set_default_timeout(20_000)
        page, faults = context.new_page(), []
        context.on("weberror", lambda event: faults.append(event.error))
        context.on("console", lambda message: message.type == "error" and faults.append(message.text))
        context.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
        yield page
    assert not faults
