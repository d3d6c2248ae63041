"""The Keys screen, key fields and sign-ins."""

import json
from urllib.parse import parse_qs, urlsplit

from playwright.async_api import expect

from tests.support.mcp_signed import signed_server
from tests.support.nodes import workflow
from tests.support.replies import call
from tests.support.site import KEY, Answer, Site, with_tool


async def test_a_key_is_seen_tested_replaced_and_deleted_in_one_place(canvas, server, provider):
    page, card = canvas.page, canvas.page.get_by_role("listitem", name="work")
    server.api.put("/credentials/work", json={"provider": "openai", "base_url": provider.url, "secret": KEY})
    server.put(workflow({"model": "gpt-6-luna", "credential": "work"}, name="Helper"))
    await canvas.open()
    await canvas.button("Keys").click()
    await expect(card).to_contain_text(f"Sent only to {provider.url}")
    await expect(card.get_by_role("link")).to_have_text("Helper")
    await canvas.button("Test").click()
    await expect(card).to_contain_text("It works")
    await canvas.assert_accessible()

    await canvas.button("Replace").click()
    await page.get_by_label("API key").fill("sk-wrong-key")
    await canvas.button("Test and save").click()
    await expect(canvas.dialog).to_contain_text("Check the key")
    await canvas.assert_accessible()
    server.send()
    assert provider.last.headers["authorization"] == f"Bearer {KEY}"
    await page.get_by_label("API key").fill("sk-the-new-key")
    await canvas.button("Test and save").click()
    await expect(canvas.dialog).to_be_hidden()
    server.send()
    assert provider.last.headers["authorization"] == "Bearer sk-the-new-key"
    assert "sk-the-new-key" not in await page.content() + await page.evaluate(
        "JSON.stringify([localStorage, sessionStorage])"
    )

    await canvas.button("Add a key").click()
    for name, fault in (("work/dev", "A name has up to 40 letters"), ("work", "Another key has this name")):
        await canvas.dialog.get_by_label("Name").fill(name)
        await expect(canvas.dialog).to_contain_text(fault)
    await page.keyboard.press("Escape")
    await canvas.button("Discard").click()

    await canvas.button("Delete").click()
    await expect(canvas.dialog).to_contain_text("will need another: Helper")
    await canvas.button("Delete", canvas.dialog).click()
    await expect(page.get_by_text("No keys are stored")).to_be_visible()


async def test_a_keys_destination_is_never_taken_from_another_engines_url(canvas, provider):
    with Site() as searxng:
        await canvas.open(with_tool(provider, "web_search", engine="searxng", base_url=searxng.url))
        await canvas.select("Web Search")
        await canvas.settings.get_by_label("Engine").select_option("Tavily")
        await expect(canvas.settings).to_contain_text("not to Tavily itself")
        await canvas.button("Add a key").click()
        await expect(canvas.dialog).to_contain_text("Sent only to https://api.tavily.com")
        assert searxng.visits == []


async def test_signing_in_to_an_mcp_server(canvas, provider, tmp_path):
    with signed_server(tmp_path) as url:
        canvas.visits.append(url.removesuffix("mcp"))
        await canvas.open(with_tool(provider, "mcp_server", url=url))
        await canvas.select("MCP Server")
        await canvas.button("Test").click()
        await expect(canvas.settings).to_contain_text("It needs a key or a sign-in")
        await canvas.button("Sign in").click()
        await canvas.assert_accessible()
        await canvas.button("Begin").click()
        address = await canvas.dialog.get_by_role("link").get_attribute("href")
        [state] = parse_qs(urlsplit(address).query)["state"]
        declined = await canvas.page.context.new_page()
        await declined.goto(f"{canvas.server.url}/?error=access_denied&state={state}")
        await expect(declined.get_by_text("You are not signed in")).to_be_visible()
        await canvas.button("Begin").click()
        async with canvas.page.context.expect_page() as opened:
            await canvas.dialog.get_by_role("link").click()
        tab = await opened.value
        await expect(tab.get_by_text("You are signed in")).to_be_visible()
        assert "code=" not in tab.url
        await expect(canvas.settings).to_contain_text(f"Sent only to {url}")
        provider.script(call("ticket", number=7))
        await canvas.say("Is it open?")
        await expect(canvas.chat).to_contain_text("2 calls")
        assert provider.last.results == ["Ticket 7 is open."]


async def test_a_key_that_cannot_be_proven_replaces_another_only_when_asked(canvas, server):
    with Site() as site:
        site.pages["/models"] = Answer({"data": [{"id": "big"}]})
        key = {"provider": "openai_compatible", "base_url": site.url, "secret": KEY}
        server.api.put("/credentials/work", json=key).raise_for_status()
        await canvas.open()
        await canvas.button("Keys").click()
        await canvas.button("Replace").click()
        await canvas.dialog.get_by_label("API key").fill("sk-garbage")
        await canvas.button("Test and save").click()
        await expect(canvas.dialog).to_contain_text("has not shown that the key is right")
        site.visits.clear()
        server.api.post("/credential-tests", json={"name": "work"}).raise_for_status()
        assert site.visits[0].headers["authorization"] == f"Bearer {KEY}"
        await canvas.dialog.get_by_label("API key").fill("sk-other-garbage")
        await expect(canvas.button("Replace it anyway")).to_be_hidden()
        await canvas.button("Test and save").click()
        await canvas.button("Replace it anyway").click()
        await expect(canvas.dialog).to_be_hidden()


async def test_an_import_asks_before_a_model_uses_the_machines_credentials(canvas):
    await canvas.open()
    document = workflow({"provider": " LangChain", "model": "bedrock_converse:nova"})
    await canvas.choose_file("Import", "flow.json", json.dumps(document).encode())
    await expect(canvas.dialog).to_contain_text("Uses this machine's own cloud credentials for")
    await expect(canvas.dialog).to_contain_text("bedrock_converse:nova")


async def test_a_connection_test_holds_only_until_its_key_is_replaced_in_any_tab(canvas, server, provider):
    server.api.put("/credentials/work", json={"provider": "openai", "base_url": provider.url, "secret": KEY})
    await canvas.open(workflow({"model": "gpt-6-luna", "credential": "work"}))
    await canvas.select("AI Model")
    await canvas.button("Test connection").click()
    result = canvas.settings.get_by_role("status", name="Connection test")
    await expect(result).to_be_visible()

    other = await canvas.page.context.new_page()
    await other.goto(f"{server.url}/#/keys")
    await canvas.button("Replace", other).click()
    await other.get_by_label("API key").fill("sk-the-new-key")
    await canvas.button("Test and save", other).click()
    await expect(result).to_be_hidden()
