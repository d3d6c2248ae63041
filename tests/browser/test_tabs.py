"""Open tabs are told of changes, and leave the browser connections to work with."""

import pytest
from playwright.async_api import expect

from tests.support.nodes import made_public, model_config, workflow
from tests.support.replies import call

SET_HIDDEN = """(isHidden) => {
    Object.defineProperty(document, "hidden", { value: isHidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.fixture
async def context(browser, server, provider):
    server.put(made_public(workflow(model_config(provider))))
    made = await browser.new_context()
    yield made
    await made.close()


async def write(tab, text):
    await tab.get_by_label("Message", exact=True).fill(text)
    await tab.get_by_role("button", name="Send").click()


async def open_tab(context, server):
    tab = await context.new_page()
    async with tab.expect_response(lambda answer: "/conversation" in answer.url):
        await tab.goto(f"{server.url}/c/helper")
    return tab


async def test_more_visible_tabs_than_connections_share_one_stream(context, server, provider):
    streams = []
    context.on("request", lambda sent: sent.url.endswith("/changes") and streams.append(sent))
    first, *others = [await open_tab(context, server) for _ in range(7)]
    provider.script("First answer.", "Second answer.")
    await write(others[-1], "One")
    for tab in (first, *others):
        await expect(tab.get_by_role("log")).to_contain_text("First answer.")
    assert len(streams) == 1
    await first.close()
    await write(others[-1], "Two")
    await expect(others[0].get_by_role("log")).to_contain_text("Second answer.")
    await expect(others[0].get_by_role("article")).to_have_count(2)


async def test_a_hidden_tab_holds_no_connection_and_catches_up_when_it_is_shown(context, server, provider):
    await context.add_init_script("delete Navigator.prototype.locks")  # As over plain HTTP.
    hidden = []
    for _ in range(6):
        hidden.append(await open_tab(context, server))
        await hidden[-1].evaluate(SET_HIDDEN, True)
    provider.script("An answer.")
    await write(shown := await open_tab(context, server), "Hello")
    await expect(shown.get_by_role("log")).to_contain_text("An answer.")
    await expect(hidden[0].get_by_role("article")).to_have_count(0)
    await hidden[0].evaluate(SET_HIDDEN, False)
    await expect(hidden[0].get_by_role("log")).to_contain_text("An answer.")


async def test_a_tab_outlasts_a_restart_and_learns_that_the_page_is_off(context, server, provider):
    tab = await open_tab(context, server)
    await write(tab, "Hello")
    await expect(tab.get_by_role("log")).to_contain_text("ok")
    (first,) = server.runs(1)
    server.restart()
    provider.script("A later answer.")
    server.send("Again", user=first["user"])
    await expect(tab.get_by_role("log")).to_contain_text("A later answer.")
    await expect(tab.get_by_role("alert")).to_have_count(0)
    server.put(workflow(model_config(provider)))
    await expect(tab.get_by_role("alert")).to_contain_text("switched off")


async def test_the_inbox_counts_all_shows_a_page_and_hears_of_new_calls(canvas, server, provider):
    agent = {"require_approval": ["calculator"], "approver": "owner"}
    server.put(workflow(model_config(provider), agent, ["calculator"]))
    await canvas.open()
    provider.script(*[call("calculator", expression="6*7")] * 7)
    for user in range(7):
        server.send(user=user)
    await expect(canvas.page).to_have_title("(7) deepnode")
    await expect(canvas.inbox).to_contain_text("7 waiting")
    await expect(canvas.inbox.get_by_role("listitem")).to_have_count(3)
    await canvas.inbox.get_by_role("link", name="Open the Inbox").click()
    await expect(canvas.inbox.get_by_role("listitem")).to_have_count(7)
    await expect(canvas.button("Show more")).to_be_hidden()
