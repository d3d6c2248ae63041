"""Kills the server at random, during side effects, parallel subagents, approvals and summaries.

Meanwhile webhooks arrive and set reminders, and their provider limits their rate and goes down.

DEEPNODE_SOAK_KILLS and DEEPNODE_SOAK_SEED make it longer, or different.
"""

import json
import os
import random
import re
import threading
import time
from collections import Counter
from contextlib import suppress
from itertools import count

import httpx
import pytest
from sqlalchemy import text as sql

from tests.support.nodes import helper, model_config, workflow
from tests.support.paying import PAYING_TOOL
from tests.support.replies import Reply, call, calls, failure, task
from tests.support.servers import ON_BOTH_DATABASES, wait_until
from tests.support.webhooks import deliver, put_with_webhook

KILLS = int(os.environ.get("DEEPNODE_SOAK_KILLS", "12"))
SEED = int(os.environ.get("DEEPNODE_SOAK_SEED", "1"))
USERS = 3
# A run is given up on once four processes in a row have died on it.
KILLS_IN_A_ROW = 3
AGENT = {
    "conversation_memory": True,
    "context_window": 3000,
    "require_approval": ["refund"],
    "subagents": [helper("clerk")],
}
# Three of these need a summary, and on the slowest machine each user still sends four.
PADDING = "and some more words " * 170
EFFECTS = ("pay", "left", "right", "refund")
TICKETS_AT_ONCE = 2
# What the requests for tickets meet, in turn.
PROVIDERS_MOODS = [429, 200, 503, 200, 200, 429, 429, 429, 200, 200, 500, *[200] * 9]


def respond(request):
    last = next(turn for turn in reversed(request.turns) if turn.role in ("user", "assistant"))
    name = re.search(r"order\d+", last.text + str(last.calls))[0]
    if "the clerk" in request.system:
        return "Paid." if last.calls else call("pay", what=last.text.split()[-1], seconds=0.02)
    if not last.calls:
        return calls(
            call("pay", what=f"{name}.pay", seconds=0.02), *(task("clerk", f"{name}.{s}") for s in EFFECTS[1:3])
        )
    return f"Done {name}" if last.calls[0].name == "refund" else call("refund", what=f"{name}.refund", seconds=0.02)


class Tickets:
    """Each pays and sets a reminder, which pays too. A few are sent at a time, and again if no answer came."""

    def __init__(self, server):
        self.server, self.runs, self.refused = server, {}, Counter()
        self._requests = count()

    def respond(self, request):
        if (status := PROVIDERS_MOODS[next(self._requests) % len(PROVIDERS_MOODS)]) != 200:
            self.refused[status] += 1
            return failure(status, retry_after="3" if status == 503 else "0")
        asked = request.texts("user")[-1]
        name, is_reminder = re.search(r"ticket\d+", asked)[0], "reminder" in asked
        if request.roles[-1] == "tool":
            return f"Done {name}"
        payment = call("pay", what=f"{name}.{'reminder' if is_reminder else 'pay'}", seconds=0.02)
        return payment if is_reminder else calls(payment, call("schedule", text=name, at="in 0.01 minutes"))

    def go_on(self, *, orders_more=True):
        for name in [name for name, run_id in self.runs.items() if run_id is None]:
            self.runs[name] = deliver(self.server, name, key=name)["run_id"]
        is_idle = not self.server.api.get("/schedules").json() and all(each["ending"] for each in self._latest())
        if is_idle and orders_more:
            self.runs |= {f"ticket{len(self.runs) + number}": None for number in range(TICKETS_AT_ONCE)}
        return is_idle

    def _latest(self):
        listed = self.server.api.get("/runs", params={"limit": 200}).json()
        return [each for each in listed if each["kind"] != "message"]

    def check(self, name, paid):
        first = self.server.run({"run_id": self.runs[name]})
        whose = {"user": first["user"], "chat": first["chat"]}
        runs = self.server.api.get("/workflows/helper/conversation", params=whose).json()
        assert [run["output"] for run in runs] == [f"Done {name}"] * len(runs)
        results = [message for message in first["nodes"]["agent"]["messages"] if message["role"] == "tool"]
        assert len(runs) in ((1, 2) if results[1]["content"].startswith("Outcome unknown") else (2,))
        totals = Counter(tickets=1, reminders=len(runs) - 1)
        for run in runs:
            (action,) = run["actions"]
            assert action["outcome"] == "unknown" or action["args"]["what"] in paid
            totals += {"finished calls": run["usage"]["llm_calls"], "cut-off calls": run["usage"]["interrupted_calls"]}
        return totals


class Customers:
    """Each sends a message, approves its refund, and sends the next. What got no answer is sent again."""

    def __init__(self, server):
        self.server, self.runs, self.seen, self.approved = server, {}, {}, set()
        self.open = dict.fromkeys(range(USERS))

    def go_on(self, *, orders_more=True):
        for user, name in self.open.items():
            if name is None and orders_more:
                name = self.open[user] = f"order{len(self.runs)}"
                self.runs[name] = None
            if name and self._has_ended(user, name):
                self.open[user] = None
        return not any(self.open.values())

    def _has_ended(self, user, name):
        body, key = {"text": f"{name}, {PADDING}", "user": user}, {"idempotency-key": name}
        run = self.server.api.post("/workflows/helper/runs", json=body, headers=key).raise_for_status().json()
        assert self.runs[name] in (None, run["run_id"])
        self.runs[name] = run["run_id"]
        if run["status"] == "waiting":
            assert name not in self.approved
            self.seen[name] = list(self.server.events(run))
            self.server.decide(run).raise_for_status()
            self.approved.add(name)
        return run["status"] in ("completed", "failed", "stopped")


@pytest.mark.timeout(600 + 10 * KILLS)
@ON_BOTH_DATABASES
def test_no_kill_loses_a_message_or_an_event_or_repeats_an_effect(server, provider, storage, gate):
    source = PAYING_TOOL + PAYING_TOOL.replace("pay", "refund").replace("PAY", "REFUND")
    server.install_plugin(source, pay="PAY", refund="REFUND")
    put_with_webhook(server, workflow(model_config(provider), AGENT, ["pay", "refund", "reminders"]))
    provider.script(Reply("The first kill cuts this call off, wherever the others fall.", hold=gate))
    customers, tickets, chance = Customers(server), Tickets(server), random.Random(SEED)
    provider.respond = lambda request: tickets.respond(request) if "ticket" in request.text else respond(request)
    for kill in range(1, KILLS + 1):
        asked, killing = len(provider.requests), threading.Timer(chance.uniform(0, 1), server.process.kill)
        with suppress(httpx.TransportError):
            while True:
                customers.go_on()
                tickets.go_on()
                if len(provider.requests) > asked and not killing.ident:
                    killing.start()
                time.sleep(0.03)
        assert killing.ident, server.log.read_text()
        server.kill()
        if storage.is_shared:  # As if the seconds had passed after which a worker counts as dead.
            storage.database.change(sql("UPDATE procrastinate_workers SET last_heartbeat = now() - interval '1 min'"))
        server.start()
        if kill % KILLS_IN_A_ROW == 0 or kill == KILLS:
            wait_until(lambda: customers.go_on(orders_more=False))
            wait_until(lambda: tickets.go_on(orders_more=False))

    paid, totals = Counter((server.folder / "paid.log").read_text().split()), Counter(kills=KILLS)
    assert set(paid.values()) == {1}
    for name, run_id in customers.runs.items():
        run = server.run({"run_id": run_id})
        numbered = list(server.events(run))
        assert (run["status"], run["output"]) == ("completed", f"Done {name}")
        assert [number for number, _ in numbered] == list(range(1, len(numbered) + 1))
        assert numbered[: len(customers.seen[name])] == customers.seen[name]
        totals += check_timeline(name, run, [event for _, event in numbered], paid)
    for name in tickets.runs:
        totals += tickets.check(name, paid)
    answered = len(provider.requests) - tickets.refused.total()
    assert totals["finished calls"] <= answered <= totals["finished calls"] + totals["cut-off calls"]
    assert {429, 503} <= set(tickets.refused)
    assert totals["summaries"] and totals["cut-off calls"]
    remembered = "".join(remembered_text(storage, user) for user in range(USERS))
    assert set(re.findall(r"(order\d+), and some", remembered)) == set(customers.runs)
    print(json.dumps(totals | Counter({"refused calls": tickets.refused.total()})))


def check_timeline(name, run, events, paid):
    def of(kind):
        return [event for event in events if event["type"] == kind]

    usage, ends = run["usage"], {event["call_id"]: event for event in of("tool_finished")}
    assert {event["call_id"] for event in of("tool_started")} == set(ends)
    assert {event["lane"] for event in of("subagent_started")} == {event["lane"] for event in of("subagent_finished")}
    assert {event["node"]: event["status"] for event in of("node_finished")} == {
        "chat": "completed",
        "agent": "completed",
    }
    assert len(of("model_started")) == usage["llm_calls"] + usage["interrupted_calls"]
    assert len(of("usage")) == usage["llm_calls"]
    effects = {each["args"]["what"]: ends[each["call_id"]] for each in of("tool_started") if each["tool"] != "task"}
    assert set(effects) == {f"{name}.{effect}" for effect in EFFECTS}
    unknown = {what for what, end in effects.items() if end["result"].startswith("Outcome unknown")}
    assert set(effects) - unknown <= set(paid)
    summaries = sum(event["purpose"] == "summary" for event in of("model_started"))
    counts = {"finished calls": usage["llm_calls"], "cut-off calls": usage["interrupted_calls"], "summaries": summaries}
    return Counter(counts, runs=1, events=len(events), effects=len(effects), unknown=len(unknown))


def remembered_text(storage, user):
    """What was summarised is archived in the conversation's files."""
    thread = f"{user}:helper"
    archived = b"".join(storage.conversations.files(thread).all().values()).decode()
    return archived + "".join(message.text for message in storage.conversations.load(thread).messages)
