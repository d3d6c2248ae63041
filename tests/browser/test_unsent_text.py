"""What a person has typed outlasts a reload, and what somebody else does meanwhile."""

from playwright.async_api import expect

from tests.support.nodes import made_public, model_config, workflow
from tests.support.replies import call
from tests.support.suites import CASES, put_cases

KEEPS_FILES = {"enable_filesystem": True, "filesystem_backend": "store"}


async def test_an_edited_call_outlasts_a_reload_and_another_persons_decision(canvas, server, provider):
    await canvas.open(workflow(model_config(provider), {"require_approval": ["calculator"]}, ["calculator"]))
    provider.script(call("calculator", expression="6*7"), "It is 42.")
    await canvas.say("Six sevens?")
    await canvas.button("Edit", canvas.chat).click()
    await canvas.chat.get_by_label("expression").fill("6*8")
    await canvas.page.reload()
    await expect(canvas.chat.get_by_label("expression")).to_have_value("6*8")

    server.decide(server.runs(1)[0]).raise_for_status()
    await expect(canvas.chat).to_contain_text("Your edit was not sent: expression: 6*8")
    await canvas.button("Bad answer").click()
    await canvas.chat.get_by_label("Comment").fill("Not what I asked")
    await canvas.page.reload()
    await expect(canvas.chat.get_by_label("Comment")).to_have_value("Not what I asked")
    await canvas.button("Discard the edit").click()
    await expect(canvas.chat).not_to_contain_text("was not sent")


async def test_a_newer_run_does_not_replace_the_one_that_is_being_decided(canvas, server, provider):
    await canvas.open(workflow(model_config(provider), {"require_approval": ["calculator"]}, ["calculator"]))
    provider.script(call("calculator", expression="6*7"))
    server.send("Six sevens?")
    await canvas.show("Runs")
    await canvas.button("Reject").click()
    await canvas.page.get_by_label("Reason").fill("Not today")
    server.send("A newer one", user="7")
    await expect(canvas.page.get_by_role("link", name="A newer one")).to_be_visible()
    await expect(canvas.page.get_by_label("Reason")).to_have_value("Not today")


async def test_an_abandoned_edit_hides_no_message(canvas, provider):
    await canvas.open(workflow(model_config(provider)))
    await canvas.say("first")
    await canvas.button("Edit and resend").click()
    await canvas.chat.get_by_label("Edited message").fill("changed")
    await canvas.say("second")
    await expect(canvas.chat).to_contain_text("Your edit was not sent: changed")
    await expect(canvas.chat.get_by_text("first", exact=True)).to_be_visible()


async def test_a_case_that_is_being_edited_outlasts_its_deletion_and_a_reload(canvas, server, provider):
    await canvas.open(workflow(model_config(provider)))
    put_cases(server, {"name": "greets", "message": "Hi"})
    await canvas.show("Tests")
    await canvas.button("Edit").click()
    await canvas.dialog.get_by_label("The user says").fill("Good morning")
    put_cases(server)
    await canvas.button("Save").click()
    await expect(canvas.dialog).to_contain_text("deleted elsewhere")
    await canvas.page.reload()
    await canvas.button("Save").click()
    await canvas.button("Save it again").click()
    await expect(canvas.dialog).to_be_hidden()
    assert [case["turns"][0]["message"] for case in server.api.get(CASES).json()["cases"]] == ["Good morning"]


async def test_a_file_is_edited_across_a_reload_and_then_linked_as_it_is_now(canvas, provider):
    await canvas.open(workflow(model_config(provider), KEEPS_FILES))
    write, read = call("write_file", file_path="/menu.md", content="Tea"), call("read_file", file_path="/menu.md")
    provider.script(write, "Written.", read, "See [the menu](/menu.md).")
    await canvas.say("Write a menu")
    await expect(canvas.chat).to_contain_text("2 calls")
    await canvas.show("Files")
    await canvas.button("menu.md").click()
    await canvas.button("Edit").click()
    await canvas.dialog.get_by_label("Text").fill("Coffee")
    await canvas.page.reload()
    await canvas.button("Save").click()
    await expect(canvas.dialog).to_be_hidden()

    await canvas.show("Canvas")
    await canvas.say("Show it")
    await expect(canvas.button("Download menu.md")).to_have_count(2)
    assert await canvas.download("the menu") == b"Coffee"


async def test_a_visitors_message_outlasts_a_reload_until_it_is_sent(phone, server, provider):
    server.put(made_public(workflow(model_config(provider))))
    message = phone.get_by_role("textbox", name="Message", exact=True)
    await phone.goto(f"{server.url}/c/helper")
    await message.fill("Where is my order?")
    await phone.reload()
    await message.press("Enter")
    await expect(message).to_have_value("")
    await phone.reload()
    await expect(phone.get_by_role("log")).to_contain_text("Where is my order?")
    await expect(message).to_have_value("")


async def test_an_unsent_reply_is_its_typists_alone_and_goes_with_its_customer(canvas, server, provider):
    server.put(made_public(workflow(model_config(provider))))
    page, reply = canvas.page, canvas.page.get_by_role("textbox", name="Reply")
    key = server.api.post("/keys", json={"name": "Maria", "workflow_id": "helper", "role": "staff"}).json()["key"]
    conversation = f"{server.url}/#/inbox/helper/ann"
    server.send("Where is my order?", user="ann", claims={"sub": "ann"})
    await canvas.open()
    await page.goto(conversation)
    await reply.fill("Not for Maria")

    await page.goto(f"{server.url}/#token={key}")
    await expect(canvas.inbox).to_contain_text("Signed in as Maria")
    await page.goto(conversation)
    await expect(reply).to_have_value("")

    await canvas.open()
    await page.goto(conversation)
    await expect(reply).to_have_value("Not for Maria")
    await page.goto(f"{server.url}/#/workflows/helper/files")
    await canvas.button("Forget this user").click()
    await canvas.button("Forget").click()
    await expect(page.get_by_text("is forgotten")).to_be_visible()
    assert "Not for Maria" not in await page.evaluate("JSON.stringify([localStorage, sessionStorage])")
