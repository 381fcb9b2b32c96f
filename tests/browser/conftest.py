import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.servers import FLOWC, SHOP, Clerk, Server
from tests.support.chat_server import ChatServer

PATIENCE = 60_000  # milliseconds
OFFLINE = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
)


# Not for the session: while Playwright is open, no other test in the thread can start a loop.
@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs a browser: apt-get install chromium fonts-dejavu-core")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser):
    """Fails the test if a script throws, or the page breaks its own content security policy."""
    faults = []
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda it: "Security Policy" in it.text and faults.append(it.text))
        yield page
    assert not faults


@pytest.fixture(scope="module")
def model():
    with ChatServer(respond=Clerk()) as model:
        yield model
        model.respond.may_finish.set()


@pytest.fixture(scope="module")
def server(tmp_path_factory, model, browser):
    folder = tmp_path_factory.mktemp("served")
    command = (*FLOWC, "serve", SHOP, "--stall-after", "2")
    with Server(folder, *command, environ=model.environ) as server:
        yield server
