"""Lists that grow, the run history, and a phone's screen."""

import asyncio
import threading

from playwright.async_api import expect

from benchmarks import seeding
from tests.support.nodes import model_config, workflow
from tests.support.replies import Reply, call, failure

LONG = "Quarterly_report_for_the_northern_and_western_regions_" * 3
PIXEL = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000d49444154789c6360f8cfc0f01f00050001ff89993d1d0000000049454e44ae426082"
)


def scripted(**top):
    return workflow({"script": ["Hi."]}, model_type="scripted_model", **top)


async def test_workflows_are_searched_sorted_renamed_and_erased(canvas, server):
    page = canvas.page
    server.put(scripted(name="The oldest"))
    server.send()
    for number in range(40):
        server.put(scripted(id=f"flow{number}", name=f"Flow {number}"))
    await canvas.open()
    await page.get_by_label("Sort by").select_option("Name")
    await expect(page.get_by_text("Flow 11")).to_be_visible()
    await expect(page.get_by_text("The oldest")).to_be_hidden()
    await canvas.button("Show more (29)").click()
    await expect(page.get_by_text("The oldest")).to_be_visible()
    await page.get_by_label("Search workflows").fill("oldest")
    await expect(page.get_by_text("Flow 11")).to_be_hidden()
    await canvas.button("More for The oldest").click()
    await page.get_by_role("menuitem", name="Rename").click()
    await canvas.dialog.get_by_label("Name").fill("Still the oldest")
    await canvas.button("Rename").click()
    await canvas.button("More for Still the oldest").click()
    await page.get_by_role("menuitem", name="Delete").click()
    await expect(canvas.dialog).to_contain_text("Its conversations and runs stay")
    await canvas.dialog.get_by_label("Also erase its conversations").check()
    await canvas.assert_accessible()
    await canvas.button("Delete").click()
    await expect(page.get_by_text("No workflow matches")).to_be_visible()
    assert server.api.get("/runs").json() == []


async def test_what_a_deleted_workflow_left_is_erased_on_the_usage_screen(canvas, server):
    server.put(scripted())
    server.send()
    server.api.delete("/workflows/helper").raise_for_status()
    await canvas.open()
    await canvas.page.evaluate("location.hash = '#/usage'")
    await canvas.button("Erase").click()
    await canvas.dialog.get_by_role("button", name="Erase").click()
    await expect(canvas.page.get_by_text("Deleted workflows")).to_be_hidden()
    assert server.api.get("/runs").json() == []


async def test_users_come_in_pages_and_usage_totals_them_all(canvas, server, storage):
    page = canvas.page
    seeding.seed(storage, 3200)
    await canvas.open(scripted(id=seeding.WORKFLOW))
    await page.get_by_role("link", name="Files").click()
    visitors = page.get_by_role("navigation", name="Files and memory").get_by_role("button", name="visitor")
    await expect(visitors).to_have_count(36)
    await canvas.button("Show more users").click()
    await expect(visitors).to_have_count(73)
    await page.get_by_role("searchbox", name="Find a user").fill("leaver")
    await canvas.button("leaver-3").click()
    await expect(page.get_by_role("combobox", name="Conversation").get_by_role("option")).to_have_count(4)

    await page.evaluate("location.hash = '#/usage'")
    await page.get_by_role("combobox", name="Group by").select_option("user")
    await expect(page.get_by_role("row", name="All users")).to_contain_text("3,200")
    await expect(page.locator("tbody tr")).to_have_count(400)


async def test_the_oldest_of_many_conversations_and_runs_can_be_opened(canvas, server):
    page = canvas.page
    await canvas.open(scripted())
    for number in range(101):
        server.send(f"Question {number}" if number else "The oldest", chat=number)
    await page.get_by_role("link", name="Chat").click()
    for _ in range(2):
        await canvas.button("Show older conversations").click()
    await page.get_by_role("button", name="The oldest").click()
    await expect(canvas.chat).to_contain_text("The oldestHi.")
    await page.get_by_label("Search conversations").fill("question 77")
    await expect(page.get_by_role("navigation", name="Conversations").get_by_role("button")).to_have_count(1)
    await canvas.assert_accessible()

    await page.get_by_role("link", name="Runs").click()
    await page.get_by_label("Search runs").fill("oldest")
    await expect(page.get_by_role("navigation", name="Runs").get_by_role("link")).to_have_count(1)
    await page.get_by_label("Status").select_option("Failed")
    await expect(page.get_by_text("No run matches.")).to_be_visible()


async def show_earlier_in_place(canvas):
    """The two earlier turns are taller than the gap above the first one that was shown, so they begin out of view."""
    await canvas.button("Show earlier messages").click()
    opening = canvas.chat.get_by_text("The opening", exact=True)
    await expect(opening).to_be_attached()
    await expect(opening).not_to_be_in_viewport()
    await expect(canvas.chat.get_by_text("Question 2", exact=True)).to_be_in_viewport()


async def test_a_long_conversation_is_headed_by_its_first_message_and_read_back_in_place(canvas, server):
    await canvas.open(scripted())
    for number in range(22):
        server.send(f"Question {number}" if number else "The opening")
    server.send("Another chat", chat="other")
    await canvas.page.get_by_role("link", name="Chat").click()
    await expect(canvas.chat).to_contain_text("Question 21")
    await expect(canvas.chat).not_to_contain_text("The opening")
    await expect(canvas.page.get_by_role("heading", name="The opening")).to_be_visible()
    await show_earlier_in_place(canvas)
    await canvas.page.goto(f"{server.url}/#/inbox/helper/local")
    await expect(canvas.conversation).to_contain_text("Question 21")
    await show_earlier_in_place(canvas)


async def test_the_history_shows_live_cost_a_stop_a_failed_runs_files_and_images(canvas, server, provider):
    page, detail, release = canvas.page, canvas.page.get_by_role("region", name="Run"), threading.Event()
    await canvas.open(workflow(model_config(provider), {"enable_filesystem": True}))
    photo = server.api.post("/uploads", params={"name": "a.png"}, content=PIXEL).json()["id"]
    provider.script(call("write_file", file_path="/a.md", content="kept"), failure(400))
    server.send("Fails", files=[photo])
    provider.script(call("ls", path="/"), Reply("never", hold=release))
    server.send("Runs on", wait=False)
    await asyncio.to_thread(provider.wait_for, 4)
    await page.get_by_role("link", name="Runs").click()
    await expect(page.get_by_role("link", name="Runs on")).to_contain_text("$0.000021")
    await canvas.button("Stop").click()
    await expect(detail).to_contain_text("Stopped because you asked.")
    release.set()
    await page.get_by_role("link", name="Fails").click()
    assert await canvas.download("Download a.md") == b"kept"
    await detail.get_by_role("button", name="gpt-4o-mini").first.click()
    await expect(detail.locator("img").last).to_have_js_property("naturalWidth", 1)
    await canvas.assert_accessible()


async def test_the_first_screen_the_chat_and_the_history_fit_a_phone(canvas, server, provider):
    page = canvas.page

    async def assert_fits():
        assert await page.evaluate("document.documentElement.scrollWidth") == 390
        await canvas.assert_accessible()

    await page.set_viewport_size({"width": 390, "height": 780})
    server.put(workflow(model_config(provider), {"require_approval": ["calculator"]}, ["calculator"], name=LONG))
    await canvas.open()
    await assert_fits()
    await page.get_by_role("button", name=LONG).first.click()
    provider.script(call("calculator", expression="6*7"), f"{LONG}\n\n```python\nprint('{LONG}')\n```")
    await page.get_by_role("textbox", name="Message").fill(LONG)
    await canvas.button("Send").click()
    await canvas.button("Approve").click()
    await expect(canvas.chat).to_contain_text("2 calls")
    await expect(canvas.button("Send")).to_be_in_viewport(ratio=1)
    await assert_fits()
    await page.get_by_role("link", name="Details").click()
    await expect(page.get_by_role("region", name="Run")).to_contain_text("calculator")
    await assert_fits()
    await page.get_by_role("link", name="All runs").click()
    await expect(page.get_by_role("link", name=LONG)).to_be_visible()


async def test_a_wrong_address_says_what_is_wrong(canvas, server):
    page = canvas.page
    await canvas.open()
    await page.goto(f"{server.url}/#/workflows/gone")
    await expect(page.get_by_text("There is no workflow 'gone'.")).to_be_visible()
    await canvas.assert_accessible()
    await page.goto(f"{server.url}/#/runs/gone")
    await expect(page.get_by_text("Choose a starter")).to_be_visible()
    await page.goto(f"{server.url}/inbox")
    await expect(page.get_by_role("main")).to_have_text("There is no page at this address.")
