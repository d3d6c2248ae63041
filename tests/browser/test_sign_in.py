"""The embedded chat on a site whose customers sign in."""

import os
import subprocess
import sys
import time

import pytest
from playwright.async_api import expect

from tests.support.canvas import Canvas
from tests.support.identity import add_secret, token, with_sign_in
from tests.support.nodes import model_config, workflow
from tests.support.site import Answer, Site

AGENT = {"conversation_memory": True, "system_prompt": "For {{ user.claims.sub | default('nobody') }}."}
NO_STORAGE_IN_FRAMES = """if (parent !== window) Object.defineProperty(window, "localStorage", {
    get() { throw new DOMException("Denied", "SecurityError"); },
});"""


class Shop:
    def __init__(self, site, page, server):
        self.site, self.page, self.server = site, page, server
        self.chat = page.frame_locator("iframe")
        self.log, self.message = self.chat.get_by_role("log"), self.chat.get_by_label("Message", exact=True)

    async def visit(self, tags=""):
        tags = tags or f'<script src="{self.server.url}/c/helper/embed.js"></script>'
        page = f'<!doctype html><meta name="viewport" content="width=device-width">{tags}<h1>A shop</h1>'
        self.site.pages["/"] = Answer(page, headers={"content-type": "text/html"})
        await self.page.goto(self.site.url)

    async def open_chat(self):
        await self.page.get_by_role("button", name="Chat").tap()

    async def say(self, text):
        await self.message.fill(text)
        await self.chat.get_by_role("button", name="Send").tap()


@pytest.fixture
def shop(phone, server):
    with Site() as site:
        yield Shop(site, phone, server)


@pytest.fixture
def publish(server, provider, shop):
    add_secret(server)
    document = workflow(model_config(provider), AGENT)
    return lambda **chat: server.put(with_sign_in(document, allowed_origins=[shop.site.url], **chat))


async def test_the_snippets_of_publish_sign_a_customer_in(canvas, shop, provider, tmp_path):
    await canvas.open(with_sign_in(workflow(model_config(provider), AGENT), "", allowed_origins=[shop.site.url]))
    await canvas.button("Publish").click()
    await canvas.button("Make a secret").click()
    await expect(canvas.dialog.get_by_role("group", name="shown only this once")).to_be_in_viewport(ratio=0.9)
    await canvas.button("How your site signs a customer in").click()
    await canvas.assert_accessible()

    async def snippet(label):
        return await canvas.dialog.get_by_role("group", name=label).inner_text()

    name, _, secret = (await snippet("shown only this once")).partition("=")
    (tmp_path / "sign.py").write_text(f"{await snippet('in Python')}\nprint(chat_token(7, 'Zoë'), end='')")
    (tmp_path / "sign.mjs").write_text(f"{await snippet('in JavaScript')}\nprocess.stdout.write(chatToken(7, 'Zoë'))")
    tags = await snippet("On the pages")
    await canvas.page.keyboard.press("Escape")
    assert secret not in str(await canvas.saved())

    provider.script("First answer.", "Second answer.")
    for command, answer in (([sys.executable, "sign.py"], "First"), (["node", "sign.mjs"], "Second")):
        signed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {name: secret})
        shop.site.pages["/chat-token"] = Answer(signed)
        await shop.visit(tags)
        await shop.open_chat()
        await shop.say("Who am I?")
        await expect(shop.log).to_contain_text(f"{answer} answer.")
        assert provider.last.system.startswith("For 7.")
    assert len(provider.last.texts("user")) == 2


async def test_signing_in_and_out_leaves_nothing_of_one_person_to_the_next(shop, publish, provider):
    publish()
    urls, anns = [], token("ann")
    shop.page.on("request", lambda sent: urls.append(sent.url))
    provider.script("Hello, stranger.", "Hello, Ann.")
    await shop.visit()
    await shop.open_chat()
    await shop.say("hi")
    await expect(shop.log).to_contain_text("Hello, stranger.")

    await shop.page.evaluate("token => deepnode.identify(token)", anns)
    await expect(shop.log).not_to_contain_text("stranger")
    await shop.say("hi")
    await expect(shop.log).to_contain_text("Hello, Ann.")
    await shop.message.fill("My address is")
    await shop.page.evaluate("deepnode.logout()")
    await expect(shop.log).to_contain_text("Hello, stranger.")
    await expect(shop.log).not_to_contain_text("Ann")
    await expect(shop.message).to_have_value("")
    assert not [url for url in urls if anns in url]

    await shop.page.evaluate("deepnode.identify(undefined)")
    await expect(shop.chat.get_by_role("alert")).to_contain_text("could not be checked")
    await expect(shop.log).not_to_contain_text("stranger")


async def test_a_token_that_comes_after_the_next_customers_is_dropped(shop, publish, provider):
    publish()
    provider.script("Hello, stranger.", "Hello, Bob.")
    await shop.visit()
    await shop.open_chat()
    await shop.say("hi")
    await expect(shop.log).to_contain_text("Hello, stranger.")
    await shop.page.evaluate(
        """async ([anns, bobs]) => {
            const asked = [];
            const fetchToken = () => new Promise((resolve) => asked.push(resolve));
            deepnode.identify(fetchToken);
            deepnode.logout();
            deepnode.identify(fetchToken);
            asked[1](bobs);
            asked[0](anns);
        }""",
        [token("ann"), token("bob")],
    )
    await expect(shop.log).not_to_contain_text("stranger")
    await shop.say("Who am I?")
    await expect(shop.log).to_contain_text("Hello, Bob.")
    assert provider.last.system.startswith("For bob.")


async def test_an_expired_token_is_renewed_if_the_site_can(shop, publish, provider):
    publish(require_identity=True)
    alert, expired = shop.chat.get_by_role("alert"), token("ann", exp=int(time.time()) - 1)
    await shop.visit()
    await shop.open_chat()
    await expect(alert).to_have_text("Please sign in to use this chat.")
    await shop.page.evaluate("token => deepnode.identify(token)", expired)
    await expect(alert).to_contain_text("Your sign-in has expired.")

    await shop.message.fill("Still typed")
    await shop.page.evaluate(
        "tokens => deepnode.identify(async () => tokens.length > 1 ? tokens.shift() : tokens[0])",
        [expired, token("ann")],
    )
    provider.script("Welcome back.")
    await shop.chat.get_by_role("button", name="Send").tap()
    await expect(shop.log).to_contain_text("Welcome back.")
    assert provider.last.texts("user") == ["Still typed"]


async def test_the_chat_outlasts_a_reload_where_a_frame_may_store_nothing(shop, publish, provider):
    publish()
    await shop.page.add_init_script(NO_STORAGE_IN_FRAMES)
    provider.script("Still here.")
    await shop.visit()
    await shop.open_chat()
    await shop.say("hi")
    await expect(shop.log).to_contain_text("Still here.")
    await shop.page.reload()
    await shop.open_chat()
    await expect(shop.log).to_contain_text("Still here.")


async def test_a_page_that_is_off_says_so_and_breaks_no_script_of_the_site(shop, publish, server, provider):
    publish()
    await shop.visit()
    server.put(workflow(model_config(provider)))
    await shop.open_chat()
    await expect(shop.chat.get_by_role("main")).to_contain_text("It may have been switched off.")
    await shop.visit()
    await shop.page.evaluate("deepnode.identify('a token')")
    await expect(shop.page.get_by_role("button")).to_have_count(0)
    await shop.page.goto(f"{server.url}/c/helper")
    await Canvas(shop.page, server).assert_accessible()
