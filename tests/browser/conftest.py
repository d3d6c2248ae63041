import os
import shutil

import pytest
from playwright.async_api import async_playwright, expect

from deepnode.server.app import has_canvas
from tests.support.canvas import Canvas
from tests.support.servers import missing

MICROPHONE = ("--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream")
PHONE = {"viewport": {"width": 390, "height": 750}, "is_mobile": True, "has_touch": True}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
async def browser():
    names = (os.environ.get("DEEPNODE_TEST_CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        missing("Chromium, on PATH or in DEEPNODE_TEST_CHROMIUM. On Debian: apt-get install chromium")
    if not has_canvas():
        missing("the built canvas. Run `make setup`.")
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=program, args=["--disable-quic", *MICROPHONE])


@pytest.fixture
async def canvas(browser, server):
    """Fails the test on a script error, on anything that the page's policy blocks, and on a request to elsewhere."""
    context = await browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
    canvas, faults = Canvas(await context.new_page(), server), []

    def is_expected(url):
        return url.removeprefix("blob:").startswith((server.url, *canvas.visits))

    context.on("weberror", lambda error: faults.append(str(error.error)))
    context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    context.on("request", lambda sent: is_expected(sent.url) or faults.append(sent.url))
    yield canvas
    await context.close()
    assert faults == []


@pytest.fixture
async def phone(browser):
    context = await browser.new_context(**PHONE)
    yield await context.new_page()
    await context.close()
