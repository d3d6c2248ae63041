"""Staff look after customers in the Inbox, on a phone."""

import io

import pytest
from PIL import Image
from playwright.async_api import expect

from tests.support.handover import Staff
from tests.support.nodes import made_public
from tests.support.orders import CUSTOMER, from_file, with_node
from tests.support.replies import call
from tests.support.site import Answer, Site

ANN = {"user": "visitor-site/ann-7", "claims": {"sub": "ann-7", "name": "Ann Lee", "email": "ann@example.com"}}
BOB = {"user": "visitor-site/bob-8", "claims": {"sub": "bob-8", "name": "Bob Ray"}}
REFUND = call("refund", order_id="1042", amount=89.5)


@pytest.fixture
def shop(server, provider):
    with Site() as site:
        order = {"status": "delivered", "total": 89.5, "items": [{"name": "Blue teapot", "quantity": 1}]}
        site.pages["/customers/ann-7/orders/1042"] = Answer(order)
        site.pages["/refunds"] = Answer({"refunded": True})
        tools = from_file(site, fixed_arguments=CUSTOMER)
        document = with_node(provider, "openapi", tools, conversation_memory=True, enable_handover=True)
        server.put(made_public(document) | {"name": "Tea shop"})
        yield site


@pytest.fixture
async def staff_key(canvas, server, shop):
    key = server.api.post("/keys", json={"name": "Maria", "workflow_id": "helper", "role": "staff"}).json()
    await canvas.page.set_viewport_size({"width": 390, "height": 780})
    await canvas.page.goto(f"{server.url}/#token={key['key']}")
    await expect(canvas.inbox).to_contain_text("Nothing needs you")
    return key


def upload_photo(server):
    Image.new("RGB", (320, 200), "steelblue").save(photo := io.BytesIO(), "PNG")
    return server.api.post("/uploads?name=teapot.png", content=photo.getvalue()).json()["id"]


async def test_an_approval_shows_all_that_the_decision_rests_on(canvas, server, provider, shop, staff_key):
    provider.script(call("look_up_order", order_id="1042"), REFUND)
    run = server.send("It arrived broken", files=[upload_photo(server)], **ANN)
    await canvas.open_in_inbox("Ann Lee")
    server.send("Do not refund!", wait=False, **ANN)

    card = canvas.conversation.get_by_role("form", name="Approval of refund")
    await expect(card).to_contain_text("Do not refund!")
    await expect(card.get_by_role("definition")).to_contain_text(["1042", "89.5"])
    await expect(card.get_by_role("button")).to_have_text(["Approve", "Reject"])
    for words in ("Signed in", "ann@example.com"):
        await expect(canvas.conversation).to_contain_text(words)
    looked_up = canvas.conversation.get_by_role("group", name="Call of look_up_order")
    await expect(looked_up.get_by_text("Blue teapot", exact=True)).to_be_visible()
    await expect(canvas.conversation.get_by_role("img", name="teapot.png")).to_have_js_property("naturalWidth", 320)
    assert await canvas.page.evaluate("document.documentElement.scrollWidth") == 390
    await canvas.assert_accessible()

    await canvas.button("Reject").click()
    await canvas.button("Reject this call").click()
    await expect(canvas.chat).to_contain_text("Rejected by Maria")
    assert server.run(run)["status"] == "completed"
    assert [visit.method for visit in shop.visits] == ["GET"]


async def test_a_reply_stays_with_its_conversation_until_it_is_sent(canvas, server, shop, staff_key):
    await canvas.page.set_viewport_size({"width": 1280, "height": 800})
    for customer in (BOB, ANN):
        server.send("/person My teapot", **customer)
    await canvas.open_in_inbox("Ann Lee")
    reply = canvas.page.get_by_role("textbox", name="Reply")
    await reply.fill("Here is a label, Ann.")
    await canvas.choose_file("Attach files", "label.txt", b"To the shop")
    await expect(canvas.button("Remove label.txt")).to_be_visible()
    await canvas.open_in_inbox("Bob Ray")
    await expect(canvas.conversation.get_by_role("heading", level=2)).to_have_text("Bob Ray")
    await expect(reply).to_have_value("")
    await canvas.open_in_inbox("Ann Lee")

    # Colleagues settle both, and Ann's leaves the list while it is open.
    for customer in (BOB, ANN):
        Staff(server, user=customer["user"]).give_back()
    await expect(canvas.inbox).to_contain_text("Nothing needs you")
    await canvas.page.reload()
    await expect(reply).to_have_value("Here is a label, Ann.")
    server.kill()
    async with canvas.page.expect_event("requestfailed", lambda request: request.url.endswith("/replies")):
        await canvas.button("Send reply").click()
    await expect(canvas.conversation).to_contain_text("Your reply could not reach the server")
    server.start()
    await canvas.button("Send reply").click()
    await expect(canvas.page.get_by_role("group", name="Reply from Maria")).to_contain_text("label.txt")
    await expect(reply).to_have_value("")
    await expect(canvas.inbox).to_contain_text("Maria has it")
    server.send("Thank you!", **ANN)
    await expect(canvas.inbox).to_contain_text("Has written again")
    await expect(canvas.chat).to_contain_text("Thank you!")
    await canvas.assert_accessible()

    await canvas.button("Give back to the agent").click()
    await expect(canvas.chat).to_contain_text("Maria gave the conversation back")
    replies = [run["output"] for run in Staff(server, user=ANN["user"]).conversation() if run["kind"] == "reply"]
    assert replies == ["Here is a label, Ann."]


async def test_what_the_owner_types_in_a_guests_conversation_is_a_reply(canvas, server, provider, shop):
    server.send("Where is my order?", **ANN)
    await canvas.open()
    await canvas.page.goto(f"{server.url}/#/workflows/helper/chat")
    await canvas.page.get_by_role("button", name="Ann Lee").click()
    await canvas.page.get_by_role("textbox", name="Reply").fill("It left today.")
    await expect(canvas.button("Write as this user")).to_have_count(0)
    await canvas.button("Send reply").click()
    await expect(canvas.chat.get_by_role("group", name="Reply from")).to_contain_text("It left today.")
    await expect(canvas.button("Give back to the agent")).to_be_visible()
    await canvas.assert_accessible()
    assert len(provider.requests) == 1
    await canvas.button("Clear this conversation").click()
    await expect(canvas.dialog).to_contain_text("Clear the conversation of Customer ann-7?")
    await canvas.button("Cancel").click()
    await canvas.page.get_by_role("link", name="Runs").click()
    await canvas.page.get_by_role("link", name="Reply from a person").click()
    await expect(canvas.page.get_by_role("region", name="Run", exact=True)).to_contain_text("It left today.")


async def test_staff_have_only_the_inbox_until_their_key_is_revoked(canvas, server, staff_key):
    run = server.send("Where is my order?", **BOB)
    server.api.post(f"/runs/{run['run_id']}/feedback", json={"rating": "down", "comment": "No help at all"})
    for page in ("keys", "usage", "workflows/helper"):
        await canvas.page.goto(f"{server.url}/#/{page}")
        await expect(canvas.inbox.get_by_role("link")).to_contain_text("Bad rating")
    await canvas.assert_accessible()
    await canvas.open_in_inbox("Bob Ray")
    await expect(canvas.page.get_by_role("group", name="Run to review")).to_contain_text("No help at all")
    await canvas.button("Dismiss").click()
    await canvas.page.get_by_role("link", name="Back to the Inbox").click()
    await expect(canvas.inbox).to_contain_text("Nothing needs you")
    await canvas.button("All conversations").click()
    await canvas.page.get_by_role("button", name="Bob Ray").click()
    await expect(canvas.chat).to_contain_text("Rated as bad")

    server.api.delete(f"/keys/{staff_key['id']}").raise_for_status()
    await expect(canvas.page.get_by_role("heading", name="Sign in to deepnode")).to_be_visible()


async def test_the_owner_makes_a_staff_link_and_tries_it_without_being_signed_out(canvas, server, shop):
    await canvas.open()
    await canvas.page.goto(f"{server.url}/#/workflows/helper")
    await canvas.button("Publish").click()
    await canvas.dialog.get_by_role("tab", name="For staff").click()
    await canvas.dialog.get_by_label("Your colleague's name").fill("Maria")
    await canvas.button("Make a sign-in link").click()
    link = await canvas.dialog.get_by_role("group", name="Their sign-in link").inner_text()
    tab = await canvas.page.context.new_page()
    await tab.goto(link)
    await expect(tab.get_by_role("region", name="Inbox")).to_contain_text("Signed in as Maria")
    await tab.get_by_role("button", name="Sign out").click()
    await tab.get_by_label("Link or token").fill(server.new_key()["key"])
    await tab.get_by_role("button", name="Sign in").click()
    await expect(tab.get_by_role("status").filter(has_text="Only a staff key can sign in")).to_be_visible()
    await canvas.page.reload()
    await expect(canvas.button("Publish")).to_be_visible()
