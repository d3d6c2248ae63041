"""Things are found, and files are named, by the words that people know them by."""

from playwright.async_api import expect

from tests.support.nodes import workflow


def scripted(**top):
    return workflow({"script": ["Hi."]}, model_type="scripted_model", **top)


async def test_the_palette_knows_other_words_for_a_node(canvas):
    search = canvas.page.get_by_label("Search nodes")
    await canvas.open(scripted())
    await search.fill("LLM")
    await expect(canvas.page.get_by_role("navigation", name="Nodes").get_by_role("button")).to_have_text(["AI Model"])
    await search.fill("if")
    await search.press("Enter")
    await expect(canvas.node("Switch")).to_be_visible()


async def test_a_workflow_is_found_without_its_accents_and_exported_under_its_name(canvas, server):
    page = canvas.page
    server.put(scripted(name="Résumé helper"))
    for number in range(12):
        server.put(scripted(id=f"flow{number}", name=f"Flow {number}"))
    await canvas.open()
    await page.get_by_label("Search workflows").fill("resume")
    await expect(page.get_by_text("Flow 11")).to_be_hidden()
    await page.get_by_text("Résumé helper").click()
    async with page.expect_download() as download:
        await canvas.button("Export").click()
    assert (await download.value).suggested_filename == "Résumé helper.json"
