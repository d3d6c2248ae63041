"""The chat panel."""

import asyncio

import pytest
from playwright.async_api import expect
from sqlalchemy import text as sql

from tests.support.nodes import add_step, model_config, workflow
from tests.support.replies import Reply, call, failure

HOSTILE = (
    '<img src="x" onerror="document.title=1"> <b>List<int></b> 2*3*4 __init__.py\n\n'
    "![pixel](http://127.0.0.1:1/pixel.png) [link](javascript:alert(1))"
)


@pytest.fixture
def start(canvas, provider):
    return lambda **agent: canvas.open(workflow(model_config(provider), agent, ["calculator"]))


async def test_a_reload_or_a_restart_mid_run_loses_nothing(canvas, provider, start, gate):
    await start()
    provider.script(
        Reply("Let me see.", calls=call("calculator", expression="6*7").calls), Reply("lost", hold=gate), "It is 42."
    )
    await canvas.say("Six sevens?")
    await asyncio.to_thread(provider.wait_for, 2)
    await canvas.page.get_by_role("textbox", name="Message").fill("a draft")
    await canvas.page.reload()
    await expect(canvas.chat).to_contain_text("Six sevens?Let me see.calculator6*7110 tokens · 1 call · $0.000021")
    await expect(canvas.page.get_by_role("textbox", name="Message")).to_have_value("a draft")
    for title, lit in (("Deep Agent", 1), ("AI Model", 1), ("Calculator", 0)):
        await expect(canvas.node(title).locator(".working")).to_have_count(lit)
    canvas.server.restart()
    await expect(canvas.chat).to_contain_text("Six sevens?Let me see.calculator6*7It is 42.220 tokens + ")
    await expect(canvas.chat).to_contain_text("estimated · 3 calls, 1 interrupted · $0.000042 + $")
    await expect(canvas.page.locator(".working")).to_have_count(0)


async def test_stop_ends_the_run_and_the_queued_message_goes_on(canvas, provider, start, gate):
    await start()
    provider.script(Reply("never", hold=gate), "Second answer.")
    await canvas.say("first")
    await asyncio.to_thread(provider.wait_for, 1)
    await canvas.say("second")
    await expect(canvas.chat).to_contain_text("Queued")
    await canvas.button("Stop").click()
    await expect(canvas.chat).to_contain_text("Stopped because you asked.")
    await expect(canvas.chat).to_contain_text("Second answer.")


async def test_an_edit_shows_as_a_diff_and_can_be_changed_or_rejected(canvas, provider, start):
    await start(
        enable_filesystem=True, initial_files={"/a.txt": "keep\nold\n"}, require_approval=["edit_file", "delete"]
    )
    edit = call("edit_file", file_path="/a.txt", old_string="keep\nold", new_string="keep\nnew")
    provider.script(edit, call("delete", file_path="/a.txt"))
    await canvas.say("Change it")
    await expect(canvas.chat.locator("del, ins")).to_have_text(["− old", "+ new"])
    await canvas.assert_accessible()
    await canvas.button("Edit").click()
    await canvas.chat.get_by_label("new_string").fill("mine")
    await canvas.button("Run with changes").click()
    await canvas.button("Reject").click()
    await canvas.chat.get_by_label("Reason").fill("I need it.")
    await canvas.button("Reject this call").click()
    await expect(canvas.chat).to_contain_text("3 calls")
    assert await canvas.download("Download a.txt") == b"mine\n"
    assert "I need it." in provider.last.results[-1]


async def test_text_from_a_model_or_a_file_stays_text(canvas, provider, start):
    await start(enable_filesystem=True)
    provider.script(call("write_file", file_path="/<i>.md", content=HOSTILE), HOSTILE)
    await canvas.say(HOSTILE)
    await canvas.button("Preview <i>.md").click()
    for shown in (canvas.dialog.locator(".markdown"), canvas.page.locator("[role=log] .markdown")):
        await expect(shown).to_contain_text(HOSTILE.splitlines()[0])
        await expect(shown.locator("img, b, [href^=javascript]")).to_have_count(0)


async def test_attachments_reach_the_agent_and_one_that_is_too_large_is_refused_at_once(canvas, provider, start):
    await start()
    await canvas.choose_file("Attach files", "notes.csv", "Café;5".encode("cp1252"))
    await expect(canvas.button("Remove notes.csv")).to_be_visible()
    await canvas.choose_file("Attach files", "big.bin", bytes(26 * 1024 * 1024))
    await expect(canvas.page.get_by_text("big.bin has 26.0 MB. The limit is 25 MB a file.")).to_be_visible()
    provider.script(call("read_file", file_path="/uploads/notes.csv"))
    await canvas.say("Read it")
    await expect(canvas.chat).to_contain_text("2 calls")
    assert "Café;5" in provider.last.results[0]
    await canvas.button("Preview notes.csv").click()
    await expect(canvas.dialog).to_contain_text("Café;5")


async def test_conversations_can_be_begun_returned_to_and_cleared(canvas, provider, start):
    await start(conversation_memory=True)
    for text in ("first", "second"):
        await canvas.say(text)
        await expect(canvas.chat).to_contain_text(f"{text}ok110 tokens")
        await canvas.button("New conversation").click()
    await canvas.button("Conversations").click()
    await canvas.dialog.get_by_role("button", name="first").click()
    await expect(canvas.chat).to_contain_text("firstok")
    await canvas.button("Clear this conversation").click()
    await canvas.button("Clear").click()
    await expect(canvas.chat).to_contain_text("Talk to your agent")
    await canvas.say("third")
    await expect(canvas.chat).to_contain_text("thirdok")
    assert [request.texts("user") for request in provider.requests] == [["first"], ["second"], ["third"]]


@pytest.mark.databases("postgres")
async def test_a_message_that_waits_for_want_of_a_worker_says_so(canvas, server, storage, start):
    server.flags = ["--no-worker"]
    server.restart()
    storage.database.change(sql("DELETE FROM procrastinate_workers"))
    await start()
    await canvas.say("Anyone there?")
    await expect(canvas.chat).to_contain_text("No worker is running. Your message is saved")
    server.flags = []
    server.restart()
    await expect(canvas.chat).to_contain_text("ok110 tokens")
    await expect(canvas.chat).not_to_contain_text("No worker")


async def test_a_double_click_approves_one_call_and_its_card_stays(canvas, provider, start):
    await start(enable_filesystem=True, require_approval=["write_file"])
    provider.script(*(call("write_file", file_path=f"/{name}", content="a\r\nb\r\n") for name in ("1.txt", "2.txt")))
    await canvas.say("Write")
    await canvas.button("Approve").click()
    await expect(canvas.chat.get_by_role("form")).to_contain_text("/2.txt")
    await canvas.button("Approve").dispatch_event("click", {"detail": 2})
    await canvas.button("Edit").click()
    await canvas.chat.get_by_label("content").fill("a\nc\n")
    await canvas.button("Run with changes").click()
    assert await canvas.download("Download 2.txt") == b"a\r\nc\r\n"
    await canvas.page.reload()
    await expect(canvas.chat.get_by_role("group", name="Approved: write_file")).to_contain_text("/1.txt")
    await expect(canvas.chat.get_by_role("group", name="Approved with changes")).to_contain_text("/2.txt")
    await canvas.assert_accessible()


async def test_a_failed_message_is_sent_again_whole_and_once(canvas, provider, start):
    await start()
    provider.script(failure(400), call("read_file", file_path="/uploads/a.txt"), "Read.")
    await canvas.page.evaluate(
        """() => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File(["dropped"], "a.txt"));
            document.querySelector("header").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
        }"""
    )
    await expect(canvas.button("Remove a.txt")).to_be_visible()
    await canvas.say("Read it")
    await canvas.button("Try again").dblclick()
    await expect(canvas.chat).to_contain_text("Read.")
    assert "Read it" in provider.last.text
    assert "dropped" in provider.last.results[0]
    assert len(canvas.server.api.get("/runs").json()) == 2


async def test_a_failure_after_a_typed_answer_can_be_tried_again(canvas, provider, start):
    await start(enable_questions=True)
    provider.script(call("ask_user", question="Which day?"), failure(401), "Booked.")
    await canvas.say("Book it")
    await expect(canvas.page.get_by_text("Your next message answers the question.")).to_be_visible()
    await canvas.say("Friday")
    await canvas.button("Try again").click()
    await expect(canvas.chat).to_contain_text("Booked.")


async def test_a_failure_names_its_node_as_the_canvas_does_and_leads_to_it_on_a_phone(canvas, provider):
    document = add_step(workflow(model_config(provider)), "out", ["agent"], {"text": "{{ 1 / 0 }}"}, "reply")
    document["nodes"][-1]["label"] = "Last word"
    await canvas.page.set_viewport_size({"width": 390, "height": 780})
    await canvas.open(document)
    await canvas.say("hi")
    await expect(canvas.chat).to_contain_text("Last word, Text: ")
    await canvas.assert_accessible()
    await canvas.button("Last word settings").click()
    await expect(canvas.settings.get_by_label("Node name")).to_have_value("Last word")
    await expect(canvas.settings.get_by_label("Node name")).to_be_in_viewport()


async def test_a_cut_answer_is_marked_and_its_link_gives_the_file_as_it_was(canvas, provider, start):
    await start(enable_filesystem=True, filesystem_backend="store", initial_files={"/Q4 sales.csv": "old"})
    edit = call("edit_file", file_path="/Q4 sales.csv", old_string="old", new_string="new")
    provider.script(Reply("See [the table](/Q4 sales.csv), and", finish="length"), edit, "Changed.")
    await canvas.say("Sales?")
    await expect(canvas.chat).to_contain_text("This answer was cut short")
    await expect(canvas.chat.get_by_text("It ran out of tokens")).to_have_count(1)
    await canvas.assert_accessible()
    await canvas.say("Change it")
    await expect(canvas.chat).to_contain_text("Changed.")
    assert await canvas.download("the table") == b"old"
    await canvas.page.get_by_role("link", name="Runs").click()
    await expect(canvas.page.get_by_role("navigation", name="Runs")).to_contain_text("Cut short")


async def test_an_answer_reads_as_written_and_can_be_copied(canvas, provider, start):
    plain = r"5~10 days, 20~30 dollars, $5 or $6, in C:\Users\a\.config"
    answer = f"{plain}\n\nThe area is \\(\\pi r^2\\).\n\n```python\nimport math\n```"
    await canvas.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    await start()
    provider.script(answer)
    await canvas.say("Tell me")
    await expect(canvas.chat).to_contain_text(plain)
    await expect(canvas.chat.locator("math")).to_contain_text("πr2")
    await expect(canvas.chat.locator(".hljs-keyword")).to_have_text("import")
    await canvas.assert_accessible()
    for button, text in (("Copy the answer", answer), ("Copy the code", "import math")):
        await canvas.button(button).click()
        assert (await canvas.page.evaluate("navigator.clipboard.readText()")).strip() == text


async def test_editing_and_regenerating_never_hide_that_tools_have_run(canvas, provider, start):
    await start(conversation_memory=True)
    provider.script("Eh?", call("calculator", expression="6*7"), "It is 41.", "It is 42.")
    await canvas.say("Six sevnes?")
    await canvas.button("Edit and resend").click()
    await canvas.chat.get_by_label("Edited message").fill("Six sevens?")
    await expect(canvas.button("Regenerate")).to_be_hidden()
    await canvas.page.reload()
    await canvas.button("Send again").click()
    await expect(canvas.chat).to_contain_text("It is 41.")
    await canvas.button("Regenerate").click()
    await expect(canvas.dialog).to_contain_text("These tools have already run: calculator")
    await canvas.button("Ask again").click()
    await expect(canvas.chat).to_contain_text("An earlier attempt, which ran calculatorSix sevens?It is 42.")
    assert "sevnes" not in provider.last.text
    assert "41" not in provider.last.text
    assert any("calculator" in text for text in provider.last.texts("user") + provider.last.texts("assistant"))


async def test_a_stopped_answer_is_remembered_and_counted(canvas, provider, start, gate):
    await start(conversation_memory=True)
    provider.script(Reply("Once upon a time", stall=gate))
    await canvas.say("A story")
    await expect(canvas.chat).to_contain_text("Once upon a time")
    await canvas.button("Stop").click()
    await expect(canvas.chat).to_contain_text("1 call, 1 interrupted")
    await canvas.say("go on")
    await expect(canvas.chat).to_contain_text("go onok")
    assert provider.last.texts("assistant")[0].startswith("Once upon a time")


async def test_each_conversation_keeps_its_own_draft(canvas, start):
    message = canvas.page.get_by_role("textbox", name="Message")
    await start()
    await canvas.say("first")
    await expect(canvas.chat).to_contain_text("firstok")
    await message.fill("for the first")
    await canvas.button("New conversation").click()
    await expect(message).to_have_value("")
    await message.fill("for the new one")
    await canvas.page.get_by_role("link", name="Chat").click()
    await canvas.page.get_by_role("button", name="first").click()
    await expect(message).to_have_value("for the first")
    await canvas.button("New conversation").click()
    await canvas.page.evaluate(
        "Object.keys(localStorage).filter(k => /draft/.test(k)).map(k => delete localStorage[k])"
    )
    await canvas.page.reload()  # As after another tab has sent its own draft.
    await expect(message).to_have_value("for the new one")


async def test_an_upload_outlasts_a_change_of_view_and_a_draft_goes_with_its_workflow(canvas, start):
    page, uploads = canvas.page, asyncio.Queue()
    await start()
    await page.route("**/uploads?*", lambda route: uploads.put_nowait(route))
    await canvas.choose_file("Attach files", "slow.txt", b"late")
    held = await uploads.get()
    await page.get_by_role("link", name="Chat").click()
    await expect(page.get_by_role("navigation", name="Conversations")).to_be_visible()
    await held.continue_()
    await expect(canvas.button("Remove slow.txt")).to_be_visible()

    await canvas.button("All workflows").click()
    await canvas.button("More for helper").click()
    await page.get_by_role("menuitem", name="Delete").click()
    await canvas.button("Delete").click()
    await expect(canvas.button("More for helper")).to_be_hidden()
    assert "slow.txt" not in await page.evaluate("JSON.stringify([localStorage, sessionStorage])")
