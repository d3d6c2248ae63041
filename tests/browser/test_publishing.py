"""The Publish dialog, and the public page on another site."""

import re
import subprocess
import sys
import threading

from playwright.async_api import expect

from tests.support.canvas import Canvas
from tests.support.documents import photo
from tests.support.nodes import made_public, model_config, workflow
from tests.support.refunds import REFUND, refunding
from tests.support.replies import Reply, call, calls, failure
from tests.support.site import REFUNDS_ALLOWED, Answer, Site


def embedding(site, server):
    tag = '<meta name="viewport" content="width=device-width">'
    tag += f'<script src="{server.url}/c/helper/embed.js" async></script>'
    site.pages["/"] = Answer(f"<!doctype html>{tag}<h1>A shop</h1>", headers={"content-type": "text/html"})
    return site.url


async def test_a_guest_on_a_listed_site_gets_an_answer_once_the_owner_approves(canvas, phone, server, provider):
    agent = {"require_approval": ["calculator"], "approver": "owner", "enable_filesystem": True}
    requested, chat = [], phone.frame_locator("iframe")
    phone.on("request", lambda sent: requested.append(sent.url))
    with Site() as listed, Site() as other:
        server.put(made_public(workflow(model_config(provider), agent, ["calculator"]), allowed_origins=[listed.url]))
        work = calls(call("write_file", file_path="/receipt.txt", content="42"), call("calculator", expression="6*7"))
        provider.script(work, "<img src=x> **Done.** [Receipt](/receipt.txt) ![pixel](https://example.com/a.png)")
        await phone.goto(embedding(listed, server))
        await phone.get_by_role("button", name="Chat").tap()
        await chat.get_by_label("Message", exact=True).fill("Refund me")
        await chat.get_by_role("button", name="Send").tap()
        await expect(chat.get_by_role("log")).to_contain_text("approval from the owner")
        await phone.reload()
        await phone.get_by_role("button", name="Chat").tap()
        await canvas.open()
        await canvas.open_in_inbox("Approval")
        await canvas.button("Approve").click()
        await expect(chat.get_by_role("log")).to_contain_text("<img src=x> Done.")
        async with phone.expect_download() as download:
            await chat.get_by_role("button", name="Download receipt.txt").tap()
        assert (await (await download.value).path()).read_text() == "42"
        assert [url for url in requested if not url.startswith((listed.url, f"{server.url}/c/"))] == []

        await phone.goto(embedding(other, server))
        await phone.get_by_role("button", name="Chat").tap()
        await expect(chat.get_by_role("main")).to_contain_text("its owner has not listed this site")
        # It is the browser that keeps the chat off a site which claims to be another.
        async with phone.expect_console_message(lambda line: "frame-ancestors" in line.text):
            await phone.locator("iframe").evaluate(
                "(frame, url) => frame.src = url", f"{server.url}/c/helper?site={listed.url}"
            )


async def test_the_page_streams_asks_takes_files_and_keeps_a_refused_message(phone, server, provider):
    document, gate = made_public(workflow(model_config(provider), {"enable_questions": True})), threading.Event()
    server.put(document | {"limits": {"user_daily_messages": 1}})
    provider.script(
        call("ask_user", question="Which **day**?", options=["Friday"]), Reply("Booked for Friday.", stall=gate)
    )
    await phone.goto(f"{server.url}/c/helper")
    log, message = phone.get_by_role("log"), phone.get_by_label("Message", exact=True)
    await phone.locator("input[type=file]").set_input_files(
        {"name": "a.txt", "mimeType": "text/plain", "buffer": b"hi"}
    )
    await message.fill("Book it")
    await message.press("Enter")
    await expect(log).to_contain_text("Which day?")
    await Canvas(phone, server).assert_accessible()
    await phone.get_by_role("button", name="Friday").tap()
    await expect(log).to_contain_text(re.compile(r"Which day\?\s*Friday\s*Booked"))
    gate.set()
    # A refusal goes when the conversation moves on, so the turn has to end first.
    await expect(phone.get_by_role("button", name="Stop")).to_be_hidden()
    await write(phone, "Another")
    await expect(phone.get_by_role("alert")).to_contain_text(["today's limit"])
    await expect(message).to_have_value("Another")
    assert "/uploads/a.txt" in provider.last.text


async def write(page, text):
    await page.get_by_label("Message", exact=True).fill(text)
    await page.get_by_role("button", name="Send").tap()


async def test_the_page_draws_files_sources_and_a_cut_and_tries_again_with_the_attachment(phone, server, provider):
    document = workflow(model_config(provider), {"enable_filesystem": True}, ["knowledge"])
    server.put(made_public(document))
    hotels = {"params": {"path": "/hotels.md"}, "content": b"Hotels may cost 120 euros a night."}
    server.api.put("/workflows/helper/nodes/knowledge/file", **hotels).raise_for_status()
    answer = "It is 120 euros [1]. See [the table](/Q4 sales.csv).\n\n![Chart](/uploads/my chart.jpg)"
    work = calls(call("search_knowledge", query="hotels"), call("write_file", file_path="/Q4 sales.csv", content="4"))
    provider.script(failure(401), work, Reply(answer, finish="length"))
    await phone.goto(f"{server.url}/c/helper")
    chart = {"name": "my chart.jpg", "mimeType": "image/jpeg", "buffer": photo(240, 120)}
    await phone.locator("input[type=file]").set_input_files(chart)
    await write(phone, "What may a hotel cost?")
    await expect(phone.get_by_role("log")).to_contain_text("Sorry, I could not finish that.")
    await phone.get_by_role("button", name="Try again").tap()
    await expect(phone.get_by_role("log")).to_contain_text("This answer was cut short")
    await expect(phone.get_by_role("list", name="Sources")).to_have_text("[1] An internal document")
    await expect(phone.get_by_role("img", name="Chart")).to_have_js_property("naturalWidth", 240)
    assert await Canvas(phone, server).download("the table") == b"4"
    await Canvas(phone, server).assert_accessible()


async def test_a_visitor_withdraws_a_request_but_cannot_stop_or_repeat_an_approved_one(phone, server, provider):
    page, log, alert = Canvas(phone, server), phone.get_by_role("log"), phone.get_by_role("alert")
    phone.on("dialog", lambda dialog: dialog.accept())
    with Site() as shop:
        shop.pages["/refunds"] = Answer("paid", stalls=True)
        server.put(refunding(provider, shop))
        provider.script(REFUND, REFUND, failure(400))
        await phone.goto(f"{server.url}/c/helper")
        await write(phone, "Refund me")
        await expect(log).to_contain_text("approval from the owner")
        await page.button("Start again").tap()
        await expect(alert).to_contain_text("still waits for a decision")
        await page.assert_accessible()
        await page.button("Stop and withdraw the request").tap()
        await expect(log).to_contain_text("You have withdrawn your request.")

        await write(phone, "Do refund me")
        await expect(log).to_contain_text("approval from the owner")
        server.decide(server.runs(2)[-1])
        await page.button("Stop").tap()
        await expect(alert).to_contain_text("can no longer be stopped")
        shop.closing.set()
        await expect(log).to_contain_text("Part of it was done already")
    await expect(page.button("Try again")).to_have_count(0)
    await expect(alert).to_be_hidden()


async def test_a_visitor_who_approves_their_own_call_is_warned_of_a_repeat(phone, server, provider):
    page, card = Canvas(phone, server), phone.get_by_role("group", name="Approval")
    with Site() as shop:
        shop.pages["/refunds"] = Answer("paid")
        server.put(refunding(provider, shop, approver="user"))
        provider.script(REFUND, REFUND)
        await phone.goto(f"{server.url}/c/helper")
        await write(phone, "Refund me")
        await expect(card).to_contain_text("May I use refund?")
        await page.button("Approve").tap()
        await expect(card).to_contain_text("This repeats a call that was made before.")
    await page.assert_accessible()


async def test_a_question_beside_a_slow_tool_appears_while_the_tool_runs(phone, server, provider):
    with Site() as shop:
        shop.pages["/refunds"] = Answer("paid", stalls=True)
        server.put(refunding(provider, shop, require_approval=[], tool_rules=REFUNDS_ALLOWED, enable_questions=True))
        provider.script(calls(REFUND, call("ask_user", question="Which card?", options=["Visa"])), "Refunded.")
        await phone.goto(f"{server.url}/c/helper")
        await write(phone, "Refund me")
        await phone.get_by_role("button", name="Visa").tap()
        await expect(phone.get_by_role("group", name="Question")).to_be_hidden()
    await expect(phone.get_by_role("log")).to_contain_text("Refunded.")


async def test_the_dialog_switches_the_page_on_and_its_snippets_work(canvas, server, provider):
    await canvas.open(workflow(model_config(provider), {"require_approval": ["calculator"]}, ["calculator"]))
    await canvas.button("Publish").click()
    dialog = canvas.dialog
    await dialog.get_by_role("switch", name="Public page").click()
    await expect(dialog).to_contain_text("All guests together can send 1,000 messages a day")
    await dialog.get_by_label("Messages for each user").fill("5")
    await canvas.page.keyboard.press("Enter")
    for words in (
        "have it use Calculator",
        "Every call of calculator waits for an approval (yours, for a guest).",
        "Each user can send 5 messages a day",
    ):
        await expect(dialog).to_contain_text(words)
    await dialog.get_by_label("Messages for all users").fill("200")
    await canvas.page.keyboard.press("Tab")
    await expect(dialog).to_contain_text("All users together can send 200 messages a day")
    await expect(dialog).not_to_contain_text("All guests together")
    await dialog.get_by_role("tab", name="For programs").click()
    await dialog.get_by_label("Who the key is for").fill("Shop")
    await dialog.get_by_label("Role").select_option("Guest")
    await canvas.button("Make a key").click()
    await expect(dialog.get_by_role("group", name="curl")).to_contain_text("dn-")
    await expect(dialog.get_by_role("list", name="Access keys")).to_contain_text(re.compile("Shop.*Guest"))
    await canvas.assert_accessible()
    provider.respond = lambda request: "It works."
    for label, program in (("curl", "sh"), ("OpenAI client", sys.executable)):
        snippet = await dialog.get_by_role("group", name=label).inner_text()
        assert (
            "It works." in subprocess.run([program, "-c", snippet], capture_output=True, text=True, check=True).stdout
        )
    await canvas.button("Revoke Shop").click()
    await canvas.button("Revoke").click()
    await expect(dialog.get_by_role("group", name="curl")).to_contain_text("YOUR_KEY")
    assert server.api.get("/keys").json() == []


async def test_the_dialog_warns_when_visitors_approve_their_own_calls(canvas, provider):
    agent = {"require_approval": ["calculator"], "approver": "user"}
    await canvas.open(workflow(model_config(provider), agent, ["calculator"]))
    await canvas.button("Publish").click()
    not_promised = canvas.dialog.get_by_role("list", name="Not promised")
    await expect(not_promised).to_contain_text("A guest's call of calculator is approved by that guest")


async def test_the_owner_writes_in_another_users_conversation_only_on_purpose(canvas, server, provider):
    await canvas.open(workflow(model_config(provider)))
    key = server.new_key()
    server.send("A customer's message", user=f"key-{key['id']}/7")
    await canvas.page.reload()
    await canvas.page.get_by_role("link", name="Chat").click()
    await canvas.page.get_by_role("button", name="A customer's message").click()
    box = canvas.page.get_by_role("textbox", name="Message", exact=True)
    await expect(canvas.page.get_by_text("This conversation belongs to")).to_contain_text(
        f"7, through the key “{key['name']}”"
    )
    await expect(box.or_(canvas.button("Regenerate"))).to_have_count(0)
    await canvas.button("Write as this user").click()
    await expect(box).to_be_visible()
    await canvas.assert_accessible()
    await canvas.page.reload()
    await canvas.button("Start my own").click()
    await box.fill("Mine")
    await canvas.button("Send").click()
    await expect(canvas.chat).to_contain_text("ok")
    assert {run["text"]: run["user"] for run in server.runs(2)}["Mine"] == "local"


async def test_publishing_a_broken_workflow_says_so_and_triggers_stack(canvas, provider):
    await canvas.open(workflow(model_config(provider)))
    await canvas.button("Schedule", canvas.page.get_by_role("navigation", name="Nodes")).click()
    await canvas.button("Run now").click()
    await expect(canvas.settings).to_contain_text("Schedule, Message: a value is required")
    corners = "(nodes) => nodes.map((node) => node.getBoundingClientRect().toJSON())"
    chat, schedule = await canvas.node("Chat").or_(canvas.node("Schedule")).evaluate_all(corners)
    assert schedule["bottom"] < chat["top"]
    await canvas.page.get_by_role("switch", name="Active").click()
    bar = canvas.page.get_by_role("region", name="Draft")
    await expect(bar).to_contain_text("Live, with problems.")
    await canvas.settings.get_by_role("textbox", name="Message").fill("Brief me")
    await expect(canvas.settings).not_to_contain_text("a value is required")
    await expect(bar).to_contain_text("This draft is not live.")
