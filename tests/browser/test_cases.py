"""The Tests view, and saving a conversation as a test."""

import json

import pytest
from playwright.async_api import expect

from tests.support.judging import JUDGE, verdict
from tests.support.replies import Reply
from tests.support.shop import paid, refund, shop_workflow
from tests.support.site import Site
from tests.support.suites import CASES, put_cases

GREETS = {"name": "greets", "message": "Hi", "expect": {"answer": ["ok"]}}


@pytest.fixture
def web():
    with Site() as site:
        yield site


def region(canvas, name):
    return canvas.page.get_by_role("region", name=name, exact=True)


async def test_a_chat_becomes_a_test_that_is_edited_run_and_downloaded(canvas, provider, web, cli, tmp_path):
    def respond(request):
        if JUDGE in request.system:
            return verdict(request, is_met=True)
        return "I have refunded 5." if request.results else refund(5)

    provider.respond = respond
    await canvas.open(shop_workflow(provider, web))
    await canvas.say("Refund my mug.")
    await expect(canvas.chat).to_contain_text("I have refunded 5.")
    await canvas.button("Save as test").click()
    await expect(canvas.dialog.get_by_label("It calls")).to_have_value("refund")
    await canvas.dialog.get_by_label("It calls").fill("refnud")
    await expect(canvas.dialog).to_contain_text("The workflow has no tool of this name.")
    await canvas.dialog.get_by_label("It calls").fill("refund")
    await expect(canvas.dialog).not_to_contain_text("The workflow has no tool of this name.")
    await canvas.button("Add a check").click()
    await canvas.dialog.get_by_role("textbox", name="A model agrees that").fill("It confirms the refund.")
    await canvas.button("Stubs (1)").click()
    await canvas.button("Remove this stub").click()
    await canvas.assert_accessible()
    await canvas.button("Save").click()
    await expect(canvas.dialog).to_be_hidden()

    await canvas.show("Tests")
    await canvas.button("Run all").click()
    result = region(canvas, "Result")
    await expect(result).to_contain_text("Passed")
    await expect(result).to_contain_text("Not sent, and it has no stub")
    await expect(region(canvas, "Tests")).to_contain_text("The last run used 440 tokens")
    await canvas.assert_accessible()

    await canvas.button("Edit").click()
    await canvas.dialog.get_by_label("The user says").fill("Refund my cup.")
    await canvas.button("Save").click()
    await expect(result).to_contain_text("The test has changed since this run.")

    await canvas.button("More for the tests").click()
    await canvas.page.get_by_role("menuitem", name="Download, to run in CI…").click()
    (tmp_path / "cases.json").write_bytes(await canvas.download("Download the cases"))
    (tmp_path / "flow.zip").write_bytes(await canvas.download("Download the workflow"))
    assert cli("test", "flow.zip", "cases.json").returncode == 0
    assert paid(web) == [5]


async def test_a_run_is_stopped_and_an_edit_from_elsewhere_is_not_lost(canvas, server, provider, web, gate):
    provider.script(Reply("ok", hold=gate))
    await canvas.open(shop_workflow(provider, web))
    await canvas.show("Tests")
    await canvas.choose_file("From a case file", "cases.json", json.dumps([GREETS]).encode())
    await canvas.button("Run all").click()
    await expect(region(canvas, "Result")).to_contain_text("Running")
    await canvas.button("Stop").click()
    await expect(region(canvas, "Tests")).to_contain_text("The last run was stopped.")

    await canvas.button("Edit").click()
    await canvas.dialog.get_by_label("Name", exact=True).fill("mine")
    [case] = server.api.get(CASES).json()["cases"]
    put_cases(server, case | {"name": "theirs"}, GREETS | {"name": "added"})
    await canvas.button("Save").click()
    await expect(canvas.dialog).to_contain_text("changed elsewhere")
    await canvas.button("Replace it with mine").click()
    await expect(canvas.dialog).to_be_hidden()
    assert [each["name"] for each in server.api.get(CASES).json()["cases"]] == ["mine", "added"]
