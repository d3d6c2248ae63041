"""The inbox, questions, steering, voice notes and the Usage screen."""

import threading

from playwright.async_api import expect

from tests.support.nodes import model_config, workflow
from tests.support.replies import Reply, call

SUM = call("calculator", expression="6*7")


async def test_the_inbox_has_what_waits_for_the_owner(canvas, provider, server):
    document = workflow(
        model_config(provider), {"require_approval": ["calculator"], "approver": "owner"}, ["calculator"]
    )
    server.put(document | {"name": "Shop"})
    provider.script("Hello, how can I help?", SUM)
    server.send("Good morning", user="<b>7</b>")
    run = server.send("Add it up", user="<b>7</b>")
    await canvas.open()
    await expect(canvas.page).to_have_title("(1) deepnode")
    await canvas.open_in_inbox("Add it up")
    for text in ("<b>7</b>", "Shop", "Add it up", "Hello, how can I help?", "6*7"):
        await expect(canvas.conversation).to_contain_text(text)
    await canvas.assert_accessible()
    await canvas.button("Approve").click()
    await expect(canvas.page).to_have_title("Inbox · deepnode")
    await canvas.page.goto(f"{server.url}/#/workflows/helper/runs/{run['run_id']}")
    await expect(canvas.page.get_by_role("group", name="Approved: calculator")).to_contain_text("By owner")


async def test_questions_are_answered_and_a_message_steers(canvas, provider):
    agent = {"enable_questions": True, "while_busy": "steer", "conversation_memory": True}
    await canvas.open(workflow(model_config(provider), agent, ["calculator"]))
    gate = threading.Event()
    questions = call("ask_user", question="Which day?", options=["Friday"]), call("ask_user", question="When?")
    provider.script(*questions, Reply(calls=SUM.calls, hold=gate), "Booked.")
    await canvas.say("Book it")
    await expect(canvas.button("Friday")).to_be_visible()
    await canvas.assert_accessible()
    await canvas.button("Friday").click()
    await expect(canvas.chat).to_contain_text("When?")
    await canvas.say("At noon")
    await expect(canvas.chat.get_by_role("group", name="Answered question")).to_have_count(2)
    await canvas.say("For two")
    await expect(canvas.chat).to_contain_text("Queued")
    gate.set()
    await expect(canvas.chat).to_contain_text("Booked.")
    await expect(canvas.chat.get_by_role("article")).to_have_count(1)
    for text in ("At noon", "For two"):
        await expect(canvas.chat.get_by_text(text)).to_have_count(1)
    assert provider.last.texts("user") == ["Book it", "For two"]


async def test_a_recording_reaches_the_transcription_model(canvas, provider):
    await canvas.open(workflow(model_config(provider), {"transcription_model": "whisper-1"}))
    await canvas.page.get_by_role("link", name="Chat").click()
    await canvas.button("Record a voice note").click()
    await expect(canvas.button("Stop recording")).to_be_visible()
    await canvas.page.wait_for_timeout(1000)
    await canvas.button("Stop recording").click()
    await expect(canvas.button("Remove voice-note.webm")).to_be_visible()
    await canvas.button("Send").click()
    await expect(canvas.chat).to_contain_text("2 calls")
    assert provider.last.texts("user")[0].endswith("What is six times seven?")


async def test_a_limit_is_set_kept_and_shown_against_the_usage(canvas, provider, server):
    await canvas.open(workflow(model_config(provider)))
    await canvas.button("Settings").click()
    field = canvas.page.get_by_label("Messages for each user")
    await field.fill("1.5")
    await field.press("Enter")
    await expect(canvas.settings).to_contain_text("Type a whole number")
    await field.fill("1")
    await field.press("Enter")
    await canvas.say("One")
    await expect(canvas.chat).to_contain_text("1 call")
    await canvas.say("Two")
    await expect(canvas.page.get_by_text("today's limit of 1 message")).to_be_visible()
    await expect(canvas.page.get_by_role("textbox", name="Message", exact=True)).to_have_value("Two")

    await canvas.page.goto(f"{server.url}/#/usage")
    await expect(canvas.page.get_by_text("The owner: 1 of 1")).to_be_visible()
    await canvas.page.get_by_label("Group by").select_option("model")
    await expect(canvas.page.get_by_role("row", name="gpt-4o-mini")).to_contain_text("$0.000021")
    await canvas.assert_accessible()
    assert b"gpt-4o-mini,0,100,10,110" in await canvas.download("Export CSV")
