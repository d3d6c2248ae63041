"""One step off the usual path, the canvas still saves what was meant, and where it was meant."""

from playwright.async_api import expect

from tests.support.nodes import model_config, workflow

KEEPS_FILES = {"enable_filesystem": True, "filesystem_backend": "conversation", "conversation_memory": True}
FILE = "/workflows/helper/nodes/agent/file"


async def config_of_agent(canvas):
    return next(node["config"] for node in (await canvas.saved())["nodes"] if node["id"] == "agent")


async def test_a_limit_is_saved_once_it_is_finished_and_has_one_meaning(canvas, provider):
    await canvas.open(workflow(model_config(provider)))
    await canvas.button("Settings").click()
    field = canvas.page.get_by_label("Messages for all users")
    await field.press_sequentially("1,000")
    await field.press("Enter")
    await expect(canvas.settings).to_contain_text("Not saved. Type it with no separator, as in 1000.")
    assert not (await canvas.saved()).get("limits")

    await field.fill("1000")
    await canvas.select("Deep Agent")
    await expect(field).to_be_hidden()
    assert (await canvas.saved())["limits"] == {"daily_messages": 1000}


async def test_an_initial_file_keeps_its_row_while_its_path_is_typed(canvas, provider):
    await canvas.open(workflow(model_config(provider), {**KEEPS_FILES, "initial_files": {"2025": "a", "/b.md": "b"}}))
    await canvas.select("Deep Agent")
    await canvas.unfold("Workspace")
    second = canvas.settings.get_by_label("Path", exact=True).nth(1)
    await second.fill("")
    await second.press_sequentially("2025")
    await expect(canvas.settings).to_contain_text("Another file has this path")
    await second.press_sequentially("-plan.md")
    assert (await config_of_agent(canvas))["initial_files"] == {"2025": "a", "2025-plan.md": "b"}


async def test_a_new_file_goes_where_it_was_begun_and_replaces_nothing_unasked(canvas, provider, server):
    await canvas.open(workflow(model_config(provider), KEEPS_FILES))
    server.send(user="42", chat="first")
    place = {"user": "42", "chat": "first", "path": "/notes/bob.md"}
    server.api.put(FILE, params=place, content="Old").raise_for_status()
    await canvas.show("Files")
    await canvas.button("New file").click()
    await canvas.dialog.get_by_label("Name").fill("notes/bob.md")
    await canvas.dialog.get_by_label("Text").fill("New")

    await canvas.page.keyboard.press("Escape")
    await canvas.button("Cancel", canvas.page.get_by_role("dialog", name="Discard what you typed?")).click()
    await expect(canvas.page.get_by_text("Discard what you typed?")).to_be_hidden()
    server.send(user="42", chat="second")
    server.send(user="43")
    await canvas.page.evaluate("document.dispatchEvent(new Event('visibilitychange', {bubbles: true}))")
    await expect(canvas.page.locator("nav button", has_text="43")).to_have_count(1)
    await expect(canvas.page.locator("main select option")).to_have_count(2)

    await canvas.button("Save").click()
    await expect(canvas.dialog).to_contain_text("There is a file of that name")
    assert server.api.get(FILE, params=place).text == "Old"
    await canvas.button("Replace it with mine").click()
    await expect(canvas.dialog).to_have_count(0)
    assert server.api.get(FILE, params=place).text == "New"


async def test_formulas_prices_and_bold_chinese_show_as_they_are_meant(canvas, provider):
    await canvas.open(workflow(model_config(provider)))
    provider.script("Luigi ($$) has pasta, and Sora ($$) has sushi.\n\n$2x + 3$\n\n**注意\uff1a**这里")
    await canvas.say("Hi")
    await expect(canvas.chat).to_contain_text("1 call")
    await expect(canvas.chat).to_contain_text("Luigi ($$) has pasta, and Sora ($$) has sushi.")
    await expect(canvas.chat.locator("math")).to_have_count(1)
    await expect(canvas.chat.locator("strong")).to_have_text(["注意\uff1a"])
