"""The public page in a visitor's language and the owner's colour, with ratings and input methods."""

from contextlib import AsyncExitStack

import pytest
from playwright.async_api import expect

from tests.support.canvas import Canvas
from tests.support.nodes import made_public, model_config, workflow
from tests.support.replies import failure

LOOK = {"title": "Acme", "greeting": "Hello from **Acme**.", "suggestions": ["Where is my order?"], "color": "#ffe600"}

# Chromium reports the key during the composition. Safari reports it afterwards.
CONFIRM_A_WORD = """box => {
    const press = (more) => box.dispatchEvent(
        new KeyboardEvent("keydown", {key: "Enter", keyCode: 229, bubbles: true, cancelable: true, ...more}));
    const compose = (type) => box.dispatchEvent(new CompositionEvent(type, {bubbles: true}));
    compose("compositionstart");
    const isLeftAloneInChromium = press({isComposing: true});
    compose("compositionend");
    return {chromium: isLeftAloneInChromium, safari: press({isComposing: false})};
}"""


@pytest.fixture
async def visit(browser, server):
    async with AsyncExitStack() as stack:

        async def open_page(**options):
            context = await browser.new_context(viewport={"width": 390, "height": 750}, **options)
            stack.push_async_callback(context.close)
            page = await context.new_page()
            await page.goto(f"{server.url}/c/helper")
            return page

        yield open_page


@pytest.mark.parametrize(
    ("locale", "scheme", "remark", "retry"),
    [
        ("de-DE", "light", "Das konnte ich leider nicht abschließen.", "Erneut versuchen"),
        ("ja-JP", "dark", "最後まで処理できませんでした。", "再試行"),
    ],
)
async def test_a_visitor_meets_the_owners_look_in_their_own_language(
    visit, server, provider, locale, scheme, remark, retry
):
    server.put(made_public(workflow(model_config(provider)), **LOOK))
    provider.script(failure(400), "See [the tracking page](https://example.com).")
    page = await visit(locale=locale, color_scheme=scheme)
    log, suggestion = page.get_by_role("log"), page.get_by_role("button", name="Where is my order?")
    await expect(page.locator("html")).to_have_attribute("lang", locale[:2])
    await expect(page.get_by_role("heading")).to_have_text("Acme")
    await expect(log).to_contain_text("Hello from Acme.")
    await suggestion.click()
    await expect(log).to_contain_text(remark)
    await expect(suggestion).to_be_hidden()
    await page.get_by_role("button", name=retry).click()
    await expect(page.get_by_role("link", name="the tracking page")).to_be_visible()
    assert provider.last.texts("user")[-1].endswith("Where is my order?")
    assert await page.evaluate("document.documentElement.scrollWidth") == 390
    await Canvas(page, server).assert_accessible()


async def test_a_visitor_rates_an_answer_comments_and_takes_it_back(visit, server, provider):
    server.put(made_public(workflow(model_config(provider)), **LOOK))
    provider.script("No idea.")
    page = await visit()
    bad = page.get_by_role("button", name="Bad answer")
    await page.get_by_role("button", name="Where is my order?").click()
    await bad.click()
    await page.get_by_role("textbox", name="Comment").fill("That is no help.")
    await Canvas(page, server).assert_accessible()
    await page.get_by_role("button", name="Submit comment").click()
    await expect(page.get_by_role("log")).to_contain_text("Thank you for your comment.")
    (run,) = server.runs(1)
    assert run["view"]["feedback"] == {"rating": "down", "comment": "That is no help."}
    await page.reload()
    await expect(bad).to_have_attribute("aria-pressed", "true")
    await bad.click()
    await expect(bad).to_have_attribute("aria-pressed", "false")
    assert server.run(run)["view"]["feedback"] is None


async def test_the_enter_that_confirms_a_word_sends_nothing(visit, canvas, server, provider):
    await canvas.open(made_public(workflow(model_config(provider))))
    provider.respond = lambda request: f"Got {request.texts('user')[-1]}"
    for page in (await visit(), canvas.page):
        box = page.get_by_role("textbox", name="Message", exact=True)
        await box.fill("注文")
        assert await box.evaluate(CONFIRM_A_WORD) == {"chromium": True, "safari": True}
        await box.fill("注文はどこ")
        await box.press("Enter")
        await expect(page.get_by_role("log")).to_contain_text("Got 注文はどこ")
    assert [run["text"] for run in server.runs(2)] == ["注文はどこ", "注文はどこ"]


async def test_the_owner_sets_the_look_under_publish(visit, canvas, server, provider):
    await canvas.open(workflow(model_config(provider)))
    await canvas.button("Publish").click()
    dialog = canvas.dialog
    await dialog.get_by_role("switch", name="Public page").click()
    await canvas.saved()  # What is saved along with the switch would go live at once.
    await dialog.get_by_text("The page's look").click()
    await dialog.get_by_role("textbox", name="Colour").fill("teal")
    await expect(dialog).to_contain_text("three or six hex digits")
    await dialog.get_by_label("Pick from a palette").fill("#0f766e")
    await dialog.get_by_role("textbox", name="Title").fill("Ayuda")
    await dialog.get_by_role("combobox", name="Language").select_option("Spanish")
    await canvas.assert_accessible()
    await expect(dialog).to_contain_text("once you go live")
    await canvas.page.keyboard.press("Escape")
    await canvas.button("Go live…").click()
    await canvas.button("Go live", dialog).click()
    await expect(canvas.page.get_by_role("region", name="Draft")).to_contain_text("People get what you see here")
    page = await visit()
    await expect(page).to_have_title("Ayuda")
    await expect(page.get_by_role("button", name="Enviar")).to_have_css("background-color", "rgb(15, 118, 110)")
