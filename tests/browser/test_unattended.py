"""Background tasks, schedules, webhooks and reminders on the canvas."""

import asyncio
import subprocess
import threading

from playwright.async_api import expect

from tests.support.nodes import add_trigger, helper, model_config, workflow
from tests.support.replies import Reply, call, calls, task


async def test_tasks_live_in_the_chat_and_a_report_shows_up_by_itself(canvas, provider):
    agent = {"subagents": [helper("scout", background=True), helper("miner", background=True)]}
    await canvas.open(workflow(model_config(provider), agent, ["calculator"]))
    gate = threading.Event()
    provider.script(calls(task("scout", "Find gold"), task("miner", "Dig")), "On it.", "Hello.", "It is north.")
    for name in ("scout", "miner"):
        provider.script(call("calculator", expression="6*7"), Reply("Found.", hold=gate), to=f"the {name}")
    await canvas.say("Go")
    scout, miner = (canvas.chat.get_by_role("region", name=f"Background task of {name}") for name in ("scout", "miner"))
    await expect(scout).to_contain_text("110 tokens")
    await scout.get_by_role("button", name="Its work").click()
    await expect(scout).to_contain_text("calculator")
    await canvas.button("Stop this task", miner).click()
    await expect(miner).to_contain_text("Stopped")
    await canvas.say("hi")
    await expect(canvas.chat).to_contain_text("Hello.")
    await canvas.assert_accessible()
    gate.set()
    await expect(canvas.chat).to_contain_text("It is north.")
    await expect(canvas.chat.get_by_text("A background task reports")).to_have_count(1)


async def test_a_schedule_is_set_without_cron_and_read_back(canvas, provider):
    await canvas.open(add_trigger(workflow(model_config(provider)), "schedule", text="Brief me"))
    await canvas.select("Schedule")
    settings = canvas.settings
    await settings.get_by_label("When", exact=True).select_option("Once a week")
    await settings.get_by_label("Weekday").select_option("On Friday")
    await settings.get_by_label("Time of day").fill("17:30")
    await settings.get_by_label("Time zone").fill("Asia/Tokyo")
    await expect(settings).to_contain_text("At 17:30 on Friday, in Asia/Tokyo")
    await expect(settings.get_by_role("list", name="Next times").get_by_text("Fri")).to_have_count(3)
    assert (await canvas.saved())["nodes"][-1]["config"]["cron"] == "30 17 * * 5"
    await canvas.assert_accessible()
    await settings.get_by_label("When", exact=True).select_option("A cron expression")
    await settings.get_by_label("Cron expression").fill("30 25 * * 5")
    await expect(settings).to_contain_text("hour is impossible")
    await settings.get_by_label("Cron expression").fill("30 5 * * 5")
    await canvas.button("Go live…").click()
    await canvas.button("Go live", canvas.dialog).click()
    await canvas.button("Run now").click()
    await expect(canvas.page.get_by_role("region", name="Run", exact=True)).to_contain_text("Brief me")


async def test_a_webhook_shows_its_url_and_last_delivery_and_its_call_waits_in_the_inbox(canvas, provider, server):
    document = workflow(model_config(provider), {"require_approval": ["calculator"]}, ["calculator"])
    await canvas.open(add_trigger(document, "webhook"))
    provider.script(call("calculator", expression="6*7"))
    await canvas.select("Webhook")
    await canvas.button("Add a secret").click()
    await canvas.button("Make one up").click()
    secret = await canvas.dialog.get_by_label("Webhook secret").input_value()
    await canvas.button("Test and save").click()
    await expect(canvas.settings).to_contain_text("Nothing has been delivered yet.")
    url = await canvas.settings.get_by_role("group", name="URL", exact=True).inner_text()
    command = await canvas.settings.get_by_role("group", name="Try it with curl", exact=True).inner_text()
    assert url in command
    pasted = await asyncio.to_thread(
        subprocess.run, ["bash", "-c", command], input=f"{secret}\n", capture_output=True, text=True, check=True
    )
    assert "run_id" in pasted.stdout
    await expect(canvas.settings).to_contain_text("Last delivery")
    await expect(canvas.page).to_have_title("(1) helper · deepnode")
    await canvas.assert_accessible()
    await canvas.button("Run now").click()
    await expect(canvas.page.get_by_role("region", name="Run", exact=True)).to_contain_text("hello")
    assert server.runs(2)[-1]["payload"]["body"] == {"hello": "world"}


async def test_a_reminder_is_seen_and_cancelled(canvas, provider, server):
    await canvas.open(workflow(model_config(provider), {}, ["reminders"]))
    provider.script(call("schedule", text="<b>Tea</b>", cron="0 16 * * *"), "Set.")
    await canvas.say("Remind me")
    await canvas.button("1 reminder").click()
    await expect(canvas.page.get_by_role("list", name="Reminders")).to_contain_text("At 16:00 every day")
    await canvas.assert_accessible()
    await canvas.button("Cancel the reminder “<b>Tea</b>”").click()
    await expect(canvas.button("1 reminder")).to_be_hidden()
    assert server.api.get("/schedules").json() == []
