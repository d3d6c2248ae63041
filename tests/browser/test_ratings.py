"""An answer is rated in the chat, and found by its rating in Runs."""

from playwright.async_api import expect

from tests.support.nodes import model_config, workflow


async def test_a_bad_answer_is_rated_with_a_comment_and_found_again(canvas, server, provider):
    await canvas.open(workflow(model_config(provider)))
    server.send("Never rated", user="7")
    await canvas.say("Where is my order?")
    await canvas.button("Bad answer").click()
    await expect(canvas.button("Bad answer")).to_have_attribute("aria-pressed", "true")
    await canvas.chat.get_by_label("Comment").fill("<b>No</b> help")
    await canvas.button("Add", canvas.chat).click()
    await expect(canvas.chat).to_contain_text("Rated as bad: “<b>No</b> help”")
    await canvas.assert_accessible()

    await canvas.page.get_by_role("link", name="Runs").click()
    runs = canvas.page.get_by_role("navigation", name="Runs").get_by_role("link")
    await expect(runs).to_have_count(2)
    await canvas.page.get_by_role("combobox", name="Rating").select_option("Rated as bad")
    await expect(runs).to_have_count(1)
    await expect(canvas.page.get_by_role("region", name="Run", exact=True)).to_contain_text("<b>No</b> help")
