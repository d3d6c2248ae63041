"""A user's own time zone: who sets it, what follows it, and when it goes."""

import time

import httpx
import pytest
from sqlalchemy import select

from deepnode.conversations.erasing import erase
from deepnode.conversations.service import Conversations
from deepnode.runs.history.pruning import erase_idle_conversations, prune_runs
from deepnode.spec.identity import Speaker
from deepnode.storage.zone_table import user_zones
from deepnode.workflow.validation import validate
from tests.support.clock import moment
from tests.support.nodes import helper, made_public, model_config, workflow
from tests.support.replies import call
from tests.support.servers import ON_BOTH_DATABASES

AGENT = {"conversation_memory": True, "system_prompt": "It is {{ today }}."}


@pytest.fixture
def use(server, provider, clock):
    """Makes the calls one after the other, and returns the last one's result."""
    clock.set("2040-03-20 22:00Z")
    document = workflow(model_config(provider), AGENT, ["reminders", "datetime"], timezone="Europe/Berlin")
    server.put(made_public(document))

    def run(*replies, **body):
        provider.script(*replies, "Done.")
        server.send(**body)
        return provider.last.results[-1]

    return run


def due(server):
    return [each["next_at"] for each in server.api.get("/schedules").json()]


@ON_BOTH_DATABASES
def test_a_zone_is_kept_for_its_user_alone_and_all_times_follow_it(server, provider, use):
    assert "(Wednesday, Asia/Tokyo)" in use(call("datetime"), user="aiko", timezone="asia/tokyo")
    assert "not known" not in use(call("schedule", text="Tea", at="09:00"), user="aiko", chat="another")
    assert provider.last.system == "It is 2040-03-21."
    assert provider.last.prefaces == ['date="Wednesday 2040-03-21" zone="Asia/Tokyo"']
    assert "(Tuesday, Europe/Berlin)" in use(call("datetime"), user="ben")
    assert "own time zone is not known" in use(call("schedule", text="Tea", at="09:00"), user="ben")
    assert provider.last.system == "It is 2040-03-20."
    assert due(server) == [moment("2040-03-21 00:00Z"), moment("2040-03-21 08:00Z")]

    server.api.delete("/workflows/helper").raise_for_status()
    server.put(workflow(model_config(provider), AGENT, ["datetime"]))
    assert "UTC" in use(call("datetime"), user="aiko")


def test_what_the_agent_sets_holds_at_once_and_until_the_browser_moves(server, use):
    to_tokyo = call("set_timezone", timezone="Asia/Tokyo")
    assert "Asia/Tokyo" in use(to_tokyo, call("datetime"), timezone="Europe/Paris")
    assert "Asia/Tokyo" in use(call("schedule", text="Tea", cron="0 9 * * *"), timezone="Europe/Paris")
    assert "America/Lima" in use(call("datetime"), timezone="America/Lima")
    assert "These reminders keep their times" in use(to_tokyo)


def test_the_user_is_shown_a_new_zone_and_that_a_reminder_is_cancelled(server, use):
    use(call("schedule", text="Tea", at="09:00"))
    (tea,) = server.api.get("/schedules").json()
    use(call("set_timezone", timezone="Asia/Tokyo"), call("cancel_schedule", id=tea["id"]))
    assert server.runs()[-1]["view"]["remark"] == "Time zone set: Asia/Tokyo\n\nCancelled a reminder."


def test_an_unknown_zone_and_a_time_at_a_clock_change_are_not_guessed(server, provider, use):
    assert "ask the user where they are" in use(call("set_timezone", timezone="Springfield"))
    assert "is skipped. Ask the user" in use(call("schedule", text="Tea", at="2040-03-25 02:30"))
    twice = use(call("schedule", text="Tea", at="2040-10-28 02:30"))
    assert "give 2040-10-28 02:30+02:00 or 2040-10-28 02:30+01:00" in twice
    use(call("schedule", text="Tea", at="2040-10-28 02:30+01:00"))
    assert due(server) == [moment("2040-10-28 01:30Z")]
    refused = server.api.post("/workflows/helper/runs", json={"text": "hi", "timezone": "Mars/Base"})
    assert refused.status_code == 422
    assert "there is no time zone" in refused.text


def test_a_visitors_browser_gives_the_zone_and_an_odd_one_is_passed_over(server, provider, use):
    for count, zone in enumerate(["Asia/Tokyo", "Etc/Unknown"], 1):
        body, headers = {"text": "hi", "timezone": zone}, {"x-visitor": "a" * 40}
        httpx.post(f"{server.url}/c/helper/messages", json=body, headers=headers).raise_for_status()
        server.runs(count)
    assert provider.last.prefaces == ['date="Wednesday 2040-03-21" zone="Asia/Tokyo"', ""]


def test_callers_who_share_a_user_cannot_move_each_others_clock(server, provider, use):
    provider.script(call("set_timezone", timezone="Asia/Tokyo"), call("datetime"), "Done.")
    headers = {"authorization": f"Bearer {server.new_key()['key']}"}
    body = {"text": "hi", "timezone": "America/Lima"}
    server.api.post("/workflows/helper/runs?wait=true", json=body, headers=headers).raise_for_status()
    refusal, now = provider.last.results
    assert "in a chat of their own" in refusal
    assert "Europe/Berlin" in now


@ON_BOTH_DATABASES
@pytest.mark.parametrize("has_memory", [True, False])
async def test_a_zone_goes_with_its_user(send, storage, provider, has_memory):
    def users_with_zones():
        return {row.user_id for row in storage.database.rows(select(user_zones))}

    document = workflow(model_config(provider), {"conversation_memory": has_memory})
    for user in ("forgotten", "idle", "regular"):
        await send(document, speaker=Speaker(user), timezone="Asia/Tokyo")
    before = time.time()
    await send(document, speaker=Speaker("regular", "another"))
    await erase(Conversations(send.runs), "helper", "forgotten")
    assert users_with_zones() == {"idle", "regular"}
    prune_runs(storage, before, dry_run=False)
    erase_idle_conversations(storage, "helper", before)
    assert users_with_zones() == {"regular"}


@pytest.mark.parametrize(
    ("settings", "is_idle"),
    [
        ({"lead_tools": []}, True),
        ({"lead_tools": [], "subagents": [helper("scout", background=True)]}, True),
        ({"lead_tools": [], "subagents": [helper("scout")]}, False),
        ({"lead_tools": ["schedule"]}, False),
    ],
)
def test_reminders_that_nobody_can_set_are_a_problem_at_their_node(provider, settings, is_idle):
    warnings = validate(workflow(model_config(provider), settings, ["reminders"])).warnings
    assert [each.node for each in warnings if "no agent can use" in each.message] == ["reminders"] * is_idle


def test_a_time_that_passed_a_moment_ago_is_due_at_once(server, provider, use):
    provider.script(call("schedule", text="Tea", at="2040-03-20 23:00"), to="It is")
    server.send()
    assert [run["origin"] for run in server.runs(2)] == ["message", "schedule"]
