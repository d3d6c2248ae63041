"""The chat panel."""

import asyncio
import threading

import pytest
from playwright.async_api import expect
from sqlalchemy import text as sql

from tests.support.nodes import model_config, workflow
from tests.support.replies import Reply, call

HOSTILE = (
    '<img src="x" onerror="document.title=1"> <b>List<int></b> 2*3*4 __init__.py\n\n'
    "![pixel](http://127.0.0.1:1/pixel.png) [link](javascript:alert(1))"
)


@pytest.fixture
def start(canvas, provider):
    return lambda **agent: canvas.open(workflow(model_config(provider), agent, ["calculator"]))


@pytest.fixture
def release():
    event = threading.Event()
    yield event
    event.set()


async def test_a_reload_or_a_restart_mid_run_loses_nothing(canvas, provider, start, release):
    await start()
    provider.script(
        Reply("Let me see.", calls=call("calculator", expression="6*7").calls), Reply("lost", hold=release), "It is 42."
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
    await expect(canvas.chat).to_contain_text(
        "Six sevens?Let me see.calculator6*7It is 42.220 tokens · 3 calls, 1 interrupted · at least"
    )
    await expect(canvas.page.locator(".working")).to_have_count(0)


async def test_stop_ends_the_run_and_the_queued_message_goes_on(canvas, provider, start, release):
    await start()
    provider.script(Reply("never", hold=release), "Second answer.")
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
