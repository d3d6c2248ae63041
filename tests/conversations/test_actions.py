"""Which calls are actions, and that no way of ending hides one."""

import sys
import time
from pathlib import Path

import openai
import pytest

from tests.support.nodes import helper, made_public, make_tool, model_config, say, workflow
from tests.support.replies import Reply, call, calls, failure, task
from tests.support.servers import ON_BOTH_DATABASES, wait_until
from tests.support.site import REFUNDS_ALLOWED, Answer, refunds, with_refunds, with_tool

REFUND = call("refund", body='{"order": 12}')


def outcomes(actions):
    return [(action["tool"], action["outcome"]) for action in actions]


@pytest.mark.parametrize(
    ("method", "status", "settings", "expected"),
    [
        ("GET", 200, {}, []),
        ("post", 200, {}, ["done"]),
        ("DELETE", 422, {}, ["failed"]),
        ("POST", 500, {}, ["unknown"]),
        ("POST", 504, {}, ["unknown"]),
        ("POST", 200, {"read_only": ["http_request"]}, []),
    ],
)
async def test_a_request_is_an_action_by_its_method(send, provider, shop, method, status, settings, expected):
    shop.pages["/orders"] = Answer("", status)
    provider.script(call("http_request", method=method, path="/orders"))
    run = await send(with_tool(provider, "http_request", base_url=shop.url, **settings))
    assert [action.outcome for action in run.actions] == expected


@pytest.mark.parametrize("location", ["/gone", "http://unlisted.invalid/"])
async def test_a_post_is_done_whatever_becomes_of_its_redirect(send, provider, shop, location):
    shop.pages["/orders"] = Answer("", 303, {"location": location})
    shop.pages["/gone"] = Answer("", 404)
    provider.script(call("http_request", method="POST", url=f"{shop.url}/orders"))
    run = await send(with_tool(provider, "http_request", allowed_hosts=[shop.url.removeprefix("http://")]))
    assert [action.outcome for action in run.actions] == ["done"]
    assert provider.last.results[0].startswith("HTTP 303")


def test_a_wired_tool_acts_unless_it_is_read_only(build, provider):
    tools = [make_tool("pay"), make_tool("look", metadata={"read_only": True}), make_tool("wait", TimeoutError())]
    provider.script(call("pay", query="12"), call("look"), call("wait"))
    result = build(tools)(say())
    assert outcomes(result["_actions"]) == [("pay", "done"), ("wait", "unknown")]
    assert result["_actions"][0]["args"] == {"query": "12"}
    assert result["_actions"][0]["approved_by"] is None


@pytest.mark.parametrize("is_named", [True, False])
def test_a_write_acts_only_in_a_folder_that_the_owner_named(build, provider, tmp_path, is_named):
    root = str(tmp_path / "root") if is_named else ""
    provider.script(calls(*(call("write_file", file_path=path, content="x") for path in ("/a.md", "/scratch/b.md"))))
    result = build(enable_filesystem=True, filesystem_backend="filesystem", filesystem_root_dir=root)(say())
    assert [action["args"]["file_path"] for action in result["_actions"]] == ["/a.md"] * is_named


def test_an_edited_call_is_recorded_as_it_was_sent(server, provider, shop):
    server.put(with_refunds(provider, shop, require_approval=["refund"]))
    provider.script(REFUND)
    run = server.run(server.decide(server.send(), "edit", args={"body": '{"order": 13}'}, by="Support").json())
    assert [(each["args"], each["approved_by"]) for each in run["actions"]] == [({"body": '{"order": 13}'}, "Support")]


def test_a_reminder_is_no_action(server, provider):
    server.put(workflow(model_config(provider), tools=["reminders"]))
    provider.script(call("schedule", text="Tea", at="in 1 hour"))
    assert server.send()["actions"] == []
    assert len(server.api.get("/schedules").json()) == 1


@ON_BOTH_DATABASES
def test_an_action_outlasts_a_kill_and_a_cleared_conversation(server, provider, shop):
    shop.pages["/refunds"] = Answer("Refunded.", stalls=True)
    server.put(with_refunds(provider, shop, require_approval=["refund"]))
    provider.script(REFUND, failure(401), REFUND)
    run = server.decide(server.send()).json()
    wait_until(lambda: refunds(shop))
    server.restart()
    run = server.run(run)
    assert outcomes(run["actions"]) == [("refund", "unknown")]
    assert run["view"]["can_retry"] is False
    server.api.delete("/workflows/helper/conversation").raise_for_status()
    assert server.send()["approvals"][0]["is_repeat"] is True
    assert server.send(user="another")["approvals"] == []
    assert len(refunds(shop)) == 1


def test_an_action_is_listed_if_its_agent_cannot_be_taken_up_again(server, provider, shop, gate, tmp_path):
    (program := tmp_path / "time-server").symlink_to(Path(sys.executable).with_name("mcp-server-time"))
    document = with_refunds(provider, shop)
    document["nodes"].append({"id": "time", "type": "mcp_server", "config": {"command": str(program)}})
    document["edges"].append({"source": "time", "target": "agent", "label": "tool"})
    server.put(document)
    provider.script(REFUND, Reply("Refunded.", hold=gate))
    run = server.send(wait=False)
    provider.wait_for(2)
    program.unlink()
    server.restart()
    run = server.run(run)
    assert run["status"] == "failed"
    assert outcomes(run["actions"]) == [("refund", "done")]
    assert run["usage"]["llm_calls"] >= 1


def test_a_report_that_fails_answers_for_its_tasks_action(server, provider, shop, gate):
    scout = helper("scout", background=True)
    server.put(made_public(with_refunds(provider, shop, subagents=[scout], tool_rules=REFUNDS_ALLOWED)))
    provider.script(task("scout"), failure(401), failure(401))
    provider.script(REFUND, Reply("Refunded.", hold=gate), to="the scout")
    parent = server.send(user="visitor-1")
    assert parent["view"]["can_retry"] is False
    gate.set()
    [report] = wait_until(lambda: server.api.get("/reviews").json())
    assert report["kind"] == "report"
    assert outcomes(report["actions"]) == [("refund", "done")]
    assert "Part of it was done already" in server.run(report)["view"]["remark"]


def test_a_failure_after_an_action_gets_a_status_that_no_client_repeats(server, provider, shop):
    server.put(with_refunds(provider, shop))
    provider.script(REFUND, failure(401))
    with (
        openai.OpenAI(base_url=f"{server.url}/v1", api_key=server.new_key()["key"]) as client,
        pytest.raises(openai.BadRequestError, match="Part of it was done already"),
    ):
        client.chat.completions.create(model="helper", messages=[{"role": "user", "content": "Refund me"}])
    assert len(refunds(shop)) == 1
    assert len(server.api.get("/reviews").json()) == 1  # It has no conversation, so nobody else may hear of it.


def test_a_run_to_review_outlasts_pruning_until_it_is_dismissed(server, provider, shop, cli):
    server.put(made_public(with_refunds(provider, shop, tool_rules=REFUNDS_ALLOWED)))
    provider.script(REFUND, failure(401))
    run = server.send(user="visitor-1")
    cli("prune", "--runs", "0")
    assert [each["run_id"] for each in server.api.get("/reviews").json()] == [run["run_id"]]
    server.api.delete(f"/runs/{run['run_id']}/review").raise_for_status()
    cli("prune", "--runs", "0")
    assert server.runs() == []


def test_a_guests_call_is_rejected_after_72_hours_and_a_members_waits(server, provider, shop):
    server.put(made_public(with_refunds(provider, shop, require_approval=["refund"])))
    provider.script(REFUND, REFUND)
    guests, members = (server.send(user=user)["approvals"][0] for user in ("visitor-1", "member"))
    assert guests["expires_at"] == pytest.approx(time.time() + 72 * 3600, abs=600)
    assert members["expires_at"] is None
