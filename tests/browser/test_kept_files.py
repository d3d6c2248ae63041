"""Files last as the canvas suggests, and the owner can bring back what the agent deleted."""

from playwright.async_api import expect

from tests.support.nodes import model_config, workflow
from tests.support.replies import call


async def test_with_memory_and_files_switched_on_a_file_is_there_in_the_next_message(canvas, provider, server):
    await canvas.open(workflow(model_config(provider)))
    await canvas.select("Deep Agent")
    await canvas.settings.get_by_role("switch", name="Memory").click()
    await canvas.settings.get_by_role("switch", name="Files").click()
    await expect(canvas.settings.get_by_label("Keep files").locator(":checked")).to_have_text("For the conversation")
    await canvas.saved()
    write, read = call("write_file", file_path="/a.md", content="an owl"), call("read_file", file_path="/a.md")
    provider.script(write, "Saved.", read)
    server.send("Save it.")
    server.send("Show that file.")
    assert provider.last.results[-1] == "an owl"


async def test_a_deleted_folder_is_restored(canvas, provider, server, tmp_path):
    (tax := tmp_path / "papers/tax").mkdir(parents=True)
    (tax / "return.txt").write_text("an owl")
    settings = {"enable_filesystem": True, "filesystem_backend": "filesystem", "filesystem_root_dir": str(tax.parent)}
    await canvas.open(workflow(model_config(provider), settings))
    provider.script(call("delete", file_path="/tax"))
    server.send()
    await canvas.page.get_by_role("link", name="Files").click()
    await expect(canvas.button("Restore /tax")).to_be_visible()
    await canvas.assert_accessible()
    await canvas.button("Restore /tax").click()
    await expect(canvas.page.get_by_role("list", name="Files")).to_contain_text("tax")
    assert (tax / "return.txt").read_text() == "an owl"


async def test_a_key_is_marked_as_one_persons(canvas, provider, server):
    await canvas.open(workflow(model_config(provider)))
    await canvas.button("Publish").click()
    await canvas.dialog.get_by_role("tab", name="For programs").click()
    await canvas.dialog.get_by_label("Who the key is for").fill("Ada")
    await canvas.dialog.get_by_label("Only one person uses this key").check()
    await canvas.button("Make a key").click()
    mark = canvas.dialog.get_by_label("One person uses Ada")
    await expect(mark).to_be_checked()
    await mark.click()
    await expect(mark).not_to_be_checked()
    assert server.api.get("/keys").json()[0]["is_personal"] is False
