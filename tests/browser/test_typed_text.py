"""What a person typed in the editor is still there after an error, a reload or somebody else's change."""

import pytest
from playwright.async_api import expect

from tests.support.drafts import Drafting, settings_of
from tests.support.nodes import made_public, workflow

BOT_TOKEN = "123456789:" + "A1b2C3d4E5" * 3 + "F6g7H"


@pytest.fixture
def document():
    return workflow({"script": ["Hi."]}, model_type="scripted_model", name="Helper")


async def test_a_change_that_clashes_outlasts_a_reload(canvas, document):
    name, clash = canvas.page.get_by_label("Workflow name"), canvas.page.get_by_text("changed in another tab")
    await canvas.open(document)
    Drafting(canvas.server).change(name="Theirs")
    await name.fill("Mine")
    await expect(clash).to_be_visible()
    await canvas.page.reload()
    await expect(clash).to_be_visible()
    await expect(name).to_have_value("Mine")

    await canvas.button("Discard mine and load theirs").click()
    await expect(name).to_have_value("Theirs")
    await canvas.page.reload()
    await expect(name).to_have_value("Theirs")


async def test_a_change_to_a_workflow_that_was_deleted_meanwhile_outlasts_a_reload(canvas, document):
    await canvas.open(document)
    canvas.server.api.delete("/workflows/helper").raise_for_status()
    await canvas.page.get_by_label("Workflow name").fill("Mine")
    await expect(canvas.button("Bring it back")).to_be_visible()
    await canvas.page.reload()
    await canvas.button("Bring it back").click()
    assert (await canvas.saved())["name"] == "Mine"


async def test_a_save_whose_answer_was_lost_is_no_clash_with_the_next(canvas, document):
    async def lose_answer(route):
        if route.request.method != "PUT" or lost:
            return await route.fallback()
        lost.append(await route.fetch())
        return await route.abort()

    name, lost = canvas.page.get_by_label("Workflow name"), []
    await canvas.open(document)
    await canvas.page.route("**/draft", lose_answer)
    async with canvas.page.expect_event("requestfailed", lambda sent: sent.method == "PUT"):
        await name.fill("One")
    await name.fill("Two")
    assert (await canvas.saved())["name"] == "Two"


async def test_a_key_that_the_server_refuses_is_not_stored_by_the_browser(canvas, document):
    document["nodes"].append({"id": "bot", "type": "trigger_telegram"})
    await canvas.open(document)
    await canvas.select("Telegram")
    await canvas.settings.get_by_label("Owners", exact=True).fill(BOT_TOKEN)
    await canvas.page.keyboard.press("Tab")
    await expect(canvas.page.get_by_text("Your latest changes are not saved")).to_be_visible()
    await canvas.page.goto(canvas.server.url)
    await expect(canvas.page.get_by_text("Your workflows")).to_be_visible()
    assert BOT_TOKEN not in await canvas.page.evaluate("JSON.stringify([sessionStorage, localStorage])")


async def test_half_an_address_is_never_let_in(canvas, document):
    await canvas.open(made_public(document))
    await canvas.select("Chat")
    sites = canvas.settings.get_by_label("Sites that may embed it")
    await sites.press_sequentially("https://shop.example.co")
    assert "allowed_origins" not in settings_of(await canvas.saved(), "chat")
    await sites.press_sequentially("m")
    await sites.blur()
    await canvas.saved()
    assert settings_of(Drafting(canvas.server).live(), "chat")["allowed_origins"] == ["https://shop.example.com"]


async def test_a_number_that_is_being_typed_undoes_nothing_of_another_tab(canvas, document):
    document["nodes"][2]["config"] = {"enable_handover": True}
    await canvas.open(document)
    await canvas.select("Deep Agent")
    await canvas.unfold("People")
    hours = canvas.settings.get_by_label("Take back after (hours)")
    await hours.fill("48")
    Drafting(canvas.server).change("agent", enable_handover=False)
    await canvas.page.evaluate("dispatchEvent(new Event('focus'))")
    await expect(hours).to_be_hidden()
    assert settings_of(await canvas.saved(), "agent") == {"enable_handover": False, "handover_timeout_hours": 48}


async def test_a_limit_that_is_no_number_outlasts_another_node_and_a_reload(canvas, document):
    field = canvas.page.get_by_label("Messages for all users")
    await canvas.open(document)
    await canvas.button("Settings").click()
    await field.press_sequentially("1,000")
    await canvas.select("Deep Agent")
    await canvas.page.reload()
    await canvas.button("Settings").click()
    await expect(field).to_have_value("1,000")
    await expect(canvas.settings).to_contain_text("Not saved. Type it with no separator")
