"""Daily limits, and the sums of what was spent."""

import csv
from concurrent.futures import ThreadPoolExecutor

import pytest

from deepnode import ConfigError
from deepnode.runs.usage import spending
from deepnode.runs.usage.report import usage_by
from deepnode.spec.control import Control
from deepnode.spec.errors import LimitError
from deepnode.spec.pauses import Decision
from deepnode.workflow.validation import validate
from tests.support.cluster import Cluster
from tests.support.nodes import helper, model_config, workflow
from tests.support.replies import Reply, call, calls, task

SUM = call("calculator", expression="6*7")


def limited(provider, agent=None, **limits):
    """Each call costs a dollar."""
    model = model_config(provider, prices={"gpt-4o-mini": {"input": 10_000, "output": 0}})
    return workflow(model, agent, ["calculator"], limits=limits)


def post(server, user):
    return server.api.post("/workflows/helper/runs", json={"text": "hi", "user": user}, params={"wait": True})


@pytest.mark.databases("sqlite", "postgres")
def test_limits_and_totals_outlast_clearing_pruning_and_restarts(server, provider, cli):
    server.put(limited(provider, user_daily_messages=2, daily_cost_usd=3))
    hostile = '=HYPERLINK("http://example.com"),x'
    assert [post(server, hostile).status_code for _ in range(3)] == [200, 200, 429]
    before = server.api.get("/usage").json()
    server.api.delete("/workflows/helper/conversation", params={"user": hostile}).raise_for_status()
    assert cli("prune", "--runs", "0").returncode == 0
    server.restart()
    assert (server.api.get("/runs").json(), server.api.get("/usage").json()) == ([], before)
    assert "today's limit of 2 messages" in post(server, hostile).json()["detail"]
    assert ([post(server, user).status_code for user in "ab"], len(provider.requests)) == ([200, 429], 3)

    by = {name: server.api.get("/usage", params={"by": name}).json() for name in ("workflow", "model")}
    assert [(row["key"], row["total_tokens"], row["cost_usd"]) for rows in by.values() for row in rows] == [
        ("helper", 330, 3),
        ("gpt-4o-mini", 330, 3),
    ]
    exported = server.api.get("/usage", params={"by": "user", "format": "csv"}).content.decode("utf-8-sig")
    assert [row[:2] for row in csv.reader(exported.splitlines())] == [
        ["user", "messages"],
        [f"'{hostile}", "2"],
        ["a", "1"],
    ]
    assert [(each["used"], each["user"]) for each in server.api.get("/usage/limits").json()] == [
        (2, hostile),
        (3, None),
    ]


async def test_a_run_under_way_stops_at_its_next_call_with_parallel_subagents(send, provider):
    provider.script(calls(*(task("a", f"job {number}") for number in range(5))))
    run = await send(limited(provider, {"subagents": [helper("a")]}, user_daily_cost_usd=2.5))
    assert (run.status, len(provider.requests), run.usage.cost_usd) == ("stopped", 3, 3)
    assert "the daily limit is reached (limits.user_daily_cost_usd)" in run.output


async def test_calls_of_unknown_cost_count_as_their_estimate(send, provider):
    provider.respond = lambda _: Reply("ok", usage=None)
    document = limited(provider, user_daily_cost_usd=1)
    await send(document, "word " * 200)
    with pytest.raises(LimitError):
        await send(document)


async def test_each_call_is_booked_on_its_own_day_in_the_workflows_zone(send, provider, storage, monkeypatch):
    days = {"Asia/Tokyo": "2027-01-01"}
    monkeypatch.setattr(spending, "today_in", days.__getitem__)
    document = limited(provider, {"require_approval": ["calculator"]}, daily_cost_usd=1) | {"timezone": "Asia/Tokyo"}
    provider.script(SUM)
    run = await send(document)
    days["Asia/Tokyo"] = "2027-01-02"
    decision = Decision(approval_id=run.approvals[0].id, decision="approve")
    assert (await send.runs.resume(run.run_id, Control(decisions=[decision]))).status == "completed"
    booked = usage_by(storage.database, "day", None, None, None)
    assert [(row.key, row.messages, row.cost_usd) for row in booked] == [("2027-01-01", 1, 1), ("2027-01-02", 0, 1)]


@pytest.mark.databases("postgres")
def test_two_servers_and_two_workers_together_keep_the_limits(provider, tmp_path):
    with Cluster(tmp_path) as cluster, ThreadPoolExecutor(12) as pool:
        servers = [cluster.server, cluster.add_server()]
        cluster.server.put(limited(provider, user_daily_messages=3, daily_cost_usd=4))

        def send(number):
            body = {"text": "hi", "user": number % 2, "chat": number}
            return servers[number // 2 % 2].api.post("/workflows/helper/runs", json=body)

        accepted = [each.json() for each in pool.map(send, range(12)) if each.status_code == 202]
        cluster.add_workers(2)
        assert sorted(cluster.server.run(run)["status"] for run in accepted) == ["completed"] * 4 + ["stopped"] * 2
        assert len(provider.requests) == 4


def test_a_dollar_limit_needs_a_price_and_guests_who_approve_get_a_warning(provider):
    document = workflow(model_config(provider, "openai_compatible", model="mine"), {"require_approval": ["read_file"]})
    with pytest.raises(ConfigError, match=r"limits\.daily_cost_usd.*no known price.*daily_messages"):
        validate(document | {"limits": {"daily_cost_usd": 1}})
    document["nodes"][0] |= {"type": "trigger_telegram", "config": {"allow_everyone": True}}
    assert validate(document).warnings == ()
    document["nodes"][2]["config"]["approver"] = "user"
    assert [each.code for each in validate(document).warnings] == ["guests_approve"]
