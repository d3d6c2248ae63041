"""Changing a workflow that other people use."""

import json
import re
from itertools import count

import pytest
from playwright.async_api import expect

from tests.support.canvas import Canvas
from tests.support.drafts import Drafting, prompt_of, settings_of
from tests.support.nodes import add_trigger, made_public, model_config, workflow
from tests.support.replies import call
from tests.support.site import Site, with_refunds

FIRST, SECOND = "Version one, whole.", "Version two, whole."


@pytest.fixture
def document(provider):
    """It answers with the version that its prompt names."""
    provider.respond = lambda request: re.search(r"Version.*", request.system)[0]
    made = workflow(model_config(provider), {"system_prompt": FIRST, "conversation_memory": True}, name="Shop")
    return made_public(add_trigger(made, "schedule", text="Report", cron="0 * * * *", user="reports"))


@pytest.fixture
def bar(canvas):
    return canvas.page.get_by_role("region", name="Draft", exact=True)


async def write_prompt(canvas, text):
    await canvas.select("Deep Agent")
    await canvas.settings.get_by_role("textbox", name="System prompt").fill(text)
    await canvas.saved()


async def go_live(canvas):
    await canvas.button("Go live…").click()
    await canvas.button("Go live", canvas.dialog).click()
    await expect(canvas.dialog).to_be_hidden()


async def test_a_visitor_and_a_schedule_only_ever_meet_whole_versions(canvas, bar, phone, server, clock, document):
    hours = count(8)

    async def others_meet(version):
        hour, before = next(hours), len(server.runs())
        clock.set(f"2040-01-02 {hour:02}:00Z")
        await phone.get_by_label("Message", exact=True).fill(f"Hello at {hour}")
        await phone.get_by_role("button", name="Send").tap()
        await expect(phone.get_by_role("log")).to_contain_text(re.compile(rf"Hello at {hour}\s*{version}"))
        met = {run["kind"]: run["output"] for run in server.runs(before + 2)[before:]}
        assert met == {"message": version, "schedule": version}

    await canvas.open(document)
    await phone.goto(f"{server.url}/c/helper")
    await expect(bar).to_contain_text("People get what you see here.")
    await others_meet(FIRST)

    await write_prompt(canvas, "Version two, on {{ tod")
    await canvas.select("AI Model")
    await canvas.page.keyboard.press("Delete")
    await expect(canvas.nodes).to_have_count(3)
    await expect(bar).to_contain_text("This draft is not live.")
    await canvas.button("Go live…").click()
    await expect(canvas.dialog).to_contain_text("It cannot go live until this is mended")
    await expect(canvas.button("Go live", canvas.dialog)).to_be_disabled()
    await canvas.button("Cancel").click()
    await others_meet(FIRST)

    await canvas.button("Undo (Ctrl+Z)").click()
    await write_prompt(canvas, "Version two, in part.")
    await canvas.show("Runs")
    await canvas.page.get_by_role("link", name="Hello at 9").click()
    await expect(canvas.page.get_by_role("heading", name="Hello at 9")).to_be_visible()
    await canvas.button("Save as test").click()
    await canvas.dialog.get_by_label("Kind of check").select_option("The answer contains")
    await canvas.dialog.get_by_role("textbox", name="The answer contains").fill("whole")
    await canvas.button("Save").click()
    await canvas.button("Go live…").click()
    await canvas.button("Run the tests first").click()
    await expect(canvas.dialog).to_contain_text("With this draft: 1 failed.")
    await canvas.dialog.get_by_role("link", name="Hello at 9").click()
    await canvas.button("Run this test").click()
    await expect(canvas.page.get_by_role("region", name="With the live version")).to_contain_text("Passed")
    await expect(canvas.page.get_by_role("region", name="With the draft")).to_contain_text("the answer lacks 'whole'")
    await expect(canvas.button("Run all")).to_be_enabled()
    await others_meet(FIRST)

    await canvas.show("Canvas")
    await write_prompt(canvas, SECOND)
    await canvas.say("Which version is this?")
    await expect(canvas.chat.get_by_text(SECOND)).to_be_visible()
    await expect(canvas.button("Regenerate")).to_be_visible()
    await others_meet(FIRST)

    await canvas.show("Tests")
    live_result = canvas.page.get_by_role("region", name="With the live version")
    await expect(live_result).to_be_visible()
    await canvas.button("Go live…").click()
    await expect(canvas.dialog.get_by_role("list", name="Changes")).to_contain_text(f"− {FIRST}+ {SECOND}")
    await canvas.button("Run the tests first").click()
    await expect(canvas.dialog).to_contain_text("With this draft: 1 passed.")
    await canvas.assert_accessible()
    await canvas.button("Go live", canvas.dialog).click()
    await expect(bar).to_contain_text("People get what you see here.")
    await expect(live_result).to_have_count(0)
    await others_meet(SECOND)

    await canvas.button("Go back").click()
    await expect(bar).to_contain_text("This draft is not live.")
    await others_meet(FIRST)
    await canvas.button("All workflows").click()
    await expect(canvas.page.get_by_role("button", name="Shop Draft is not live")).to_be_visible()


async def test_going_live_shows_what_was_changed_elsewhere_and_what_is_no_longer_promised(canvas, bar, provider):
    with Site() as shop:
        await canvas.open(made_public(with_refunds(provider, shop, require_approval=["refund"])))
    drafting = Drafting(canvas.server)
    await write_prompt(canvas, FIRST)
    canvas.server.put(drafting.live() | {"description": "From a script"})
    await canvas.button("Go live…").click()
    await expect(canvas.dialog).to_contain_text("The live version was replaced after this draft was begun.")
    await expect(canvas.dialog).to_contain_text("− From a script")
    drafting.change("agent", require_approval=[], tool_rules=[{"tool": "refund", "action": "allow"}])
    await canvas.button("Go live", canvas.dialog).click()
    await expect(canvas.dialog).to_contain_text("Nothing went live")
    await expect(canvas.dialog.get_by_role("list", name="No longer promised")).to_contain_text("refund waits")
    await canvas.assert_accessible()
    assert prompt_of(drafting.live()) is None

    await canvas.button("Cancel").click()
    await canvas.button("Discard draft").click()
    await canvas.button("Discard").click()
    await expect(bar).to_contain_text("People get what you see here.")
    assert drafting.draft()["description"] == "From a script"


async def test_publish_speaks_of_the_live_version_and_leads_to_going_live(canvas, document):
    canvas.server.put(document)
    Drafting(canvas.server).change(retention_days=30)
    await canvas.open()
    await canvas.page.goto(f"{canvas.server.url}/#/workflows/helper")
    await canvas.button("Publish").click()
    publish, going_live = (canvas.page.get_by_role("dialog", name=name) for name in ("Publish", "Go live"))
    await expect(publish).to_contain_text("Conversations are kept until you erase them.")
    await canvas.assert_accessible()
    await canvas.button("Go live…", publish).click()
    await canvas.button("Go live", going_live).click()
    await expect(publish).to_contain_text("once it has been idle for 30 days")
    await expect(publish).not_to_contain_text("Your draft is not live.")


async def test_undo_paste_and_import_neither_open_nor_close_a_workflow(canvas, server, provider, document):
    await canvas.open(document)
    drafting = Drafting(server)
    other = workflow(model_config(provider), {"system_prompt": SECOND}, limits={"daily_messages": 1})
    await canvas.choose_file("Import", "other.json", json.dumps(other).encode())
    await canvas.button("Replace this workflow").click()
    await expect(canvas.page.get_by_text("It is now your draft, and is not live yet.")).to_be_visible()
    await go_live(canvas)
    live = drafting.live()
    assert prompt_of(live) == SECOND
    assert live["active"] is True
    assert live["limits"] == document["limits"]
    assert settings_of(live, "chat") == {"public": True}

    await canvas.select("Chat")
    await canvas.page.keyboard.press("Control+d")
    await expect(canvas.nodes).to_have_count(4)
    await canvas.saved()
    assert [bool(node.get("config", {}).get("public")) for node in drafting.draft()["nodes"]].count(True) == 1

    await canvas.button("Publish").click()
    await canvas.dialog.get_by_role("switch", name="Public page").click()
    await canvas.button("Close").click()
    await canvas.page.keyboard.press("Control+z")
    await expect(canvas.nodes).to_have_count(3)
    await canvas.saved()
    assert not server.api.get("/workflows").json()[0]["public"]


async def test_active_says_what_it_leaves_open_and_a_pause_closes_all(canvas, phone, server, document):
    await canvas.open(document)
    await phone.goto(f"{server.url}/c/helper")
    await canvas.button("Pause").click()
    await expect(canvas.node("Schedule")).to_contain_text("Paused")
    await canvas.saved()
    await phone.get_by_label("Message", exact=True).fill("Hello")
    await phone.get_by_role("button", name="Send").tap()
    await expect(phone.get_by_role("main")).to_contain_text("Please try again later.")
    await canvas.assert_accessible()
    await canvas.button("End the pause").click()
    await canvas.page.get_by_role("switch", name="Active").click()
    await expect(canvas.page.get_by_text("Messages still come in through the public page")).to_be_visible()
    await canvas.saved()
    await phone.get_by_role("button", name="Send").tap()
    await expect(phone.get_by_role("log")).to_contain_text(FIRST)


async def test_a_card_says_that_its_tool_was_corrected_while_it_waited(canvas, server, provider):
    with Site() as shop:
        server.put(made_public(with_refunds(provider, shop, require_approval=["refund"])))
    provider.script(call("refund", body="{}"))
    server.send()
    Drafting(server).change("http_request", base_url=f"{shop.url}/v2/refunds")
    await canvas.open()
    await canvas.page.goto(f"{server.url}/#/workflows/helper")
    await expect(canvas.page.get_by_role("form", name="Approval of refund")).to_contain_text("still uses the old ones")


async def test_a_duplicate_and_an_export_carry_the_documents(canvas, server, provider):
    def documents_of(workflow_id):
        return [each["path"] for each in server.api.get(f"/workflows/{workflow_id}/nodes/knowledge/files").json()]

    await canvas.open(workflow(model_config(provider), tools=["knowledge"], name="Shop"))
    server.api.put("/workflows/helper/nodes/knowledge/file?path=/rules.md", content=b"Be kind.").raise_for_status()
    await canvas.button("Export").click()
    archive = await canvas.download("With its documents")
    await canvas.button("All workflows").click()
    await canvas.button("More for Shop").click()
    await canvas.page.get_by_role("menuitem", name="Duplicate").click()
    assert documents_of((await canvas.saved())["id"]) == ["/rules.md"]
    await canvas.button("All workflows").click()
    await expect(canvas.page.get_by_text("Choose a starter")).to_be_visible()
    await canvas.choose_file("Import", "shop.zip", archive)
    imported = await canvas.saved()
    assert imported["id"] != "helper"
    assert documents_of(imported["id"]) == ["/rules.md"]


async def test_a_second_tab_learns_that_the_draft_went_live_on_a_phone(canvas, bar, server, document):
    await canvas.open(document)
    await write_prompt(canvas, SECOND)
    await expect(bar).to_contain_text("This draft is not live.")
    small = Canvas(await canvas.page.context.new_page(), server)
    await small.page.set_viewport_size({"width": 390, "height": 750})
    await small.page.goto(f"{server.url}/#/workflows/helper/chat")
    for control in (small.button("Publish"), small.page.get_by_role("switch", name="Active")):
        await expect(control).to_be_in_viewport(ratio=1)
    await go_live(small)
    await expect(bar).to_contain_text("People get what you see here.")
