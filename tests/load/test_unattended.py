"""Schedules, webhooks and reports each run once and are delivered, while processes are killed at random."""

import random
import re
import time
from collections import Counter
from contextlib import ExitStack, suppress

import httpx
import pytest

from tests.support.clock import Clock, moment
from tests.support.cluster import Cluster
from tests.support.nodes import add_trigger, helper
from tests.support.replies import task
from tests.support.server import Server
from tests.support.servers import ON_BOTH_DATABASES, wait_until
from tests.support.telegram import Bot, Person
from tests.support.telegram_api import BotApi

SECRET = "a-secret-for-the-hook"
# Where the clock is set, whether all servers are down meanwhile, and the one time that is then due.
STEPS = [
    ("2040-03-24 02:30+01:00", False, "2040-03-24 02:30+01:00"),
    ("2040-03-25 03:00+02:00", False, "2040-03-25 03:00+02:00"),  # There is no 02:30 on this day.
    ("2040-10-27 12:00+02:00", True, "2040-10-27 02:30+02:00"),
    ("2040-10-28 02:30+02:00", False, "2040-10-28 02:30+02:00"),
    ("2040-10-28 02:30+01:00", False, None),  # It is 02:30 again.
    ("2040-10-29 02:30+01:00", False, "2040-10-29 02:30+01:00"),
]


def respond(request):
    said = re.findall(r"report-event\d|event\d|\d{10}", request.texts("user")[-1])[-1]
    if "the scout" in request.system:
        return f"report-{said}"
    return task("scout", said) if said.startswith("event") and not request.results else f"answer-{said}"


def until_accepted(servers, text):
    """As a sender would, it tries again with the same delivery id."""
    headers = {"authorization": f"Bearer {SECRET}", "idempotency-key": text}

    def accepted():
        with suppress(httpx.TransportError):
            return all(httpx.post(url, content=text, headers=headers, timeout=60).status_code == 202 for url in servers)

    wait_until(accepted)


@pytest.mark.timeout(600)
@ON_BOTH_DATABASES
def test_each_runs_once_and_is_delivered(tmp_path, provider, database_url):
    chance, api, provider.respond = random.Random(1), BotApi(), respond
    with ExitStack() as stack:
        stack.callback(api.close)
        cluster = stack.enter_context(Cluster(tmp_path)) if database_url else None
        servers = [cluster.server, cluster.add_server()] if cluster else [stack.enter_context(Server(tmp_path))]
        clock, workers = Clock(tmp_path, "2040-03-23 12:00Z"), cluster.add_workers(2) if cluster else []
        for server in servers:
            server.restart(**clock.environment)
        bot, ada, first = Bot(servers[0], api, provider), Person(api), servers[0]
        first.api.put("/credentials/hook", json={"provider": "webhook", "secret": SECRET})
        document, to = (
            bot.document({"subagents": [helper("scout", background=True)]}),
            {"user": "telegram-7", "chat": "7"},
        )
        add_trigger(
            document,
            "schedule",
            cron="30 2 * * *",
            timezone="Europe/Berlin",
            text="{{ trigger.payload.due_at | int }}",
            **to,
        )
        first.put(add_trigger(document, "webhook", credential="hook", **to))

        def kill_one():
            time.sleep(chance.uniform(0, 1.2))
            victim = chance.choice([*servers, *workers])
            if victim in servers:
                victim.restart()
            else:
                victim.kill()
                workers[workers.index(victim)] = cluster.add_workers(1)[0]

        expected = set()
        for number, (now, is_down, due) in enumerate(STEPS):
            for server in servers if is_down else ():
                server.kill()
            clock.set(now)
            for server in servers if is_down else ():
                server.start()
            for _ in range(2):
                until_accepted([f"{server.url}/hooks/{bot.id}/webhook" for server in servers], f"event{number}")
                kill_one()
            expected |= {f"answer-event{number}", f"answer-report-event{number}"}
            expected |= {f"answer-{moment(due):.0f}"} if due else set()
            wait_until(lambda: {each.text for each in ada.replies} >= expected, 120)  # noqa: B023

        runs = first.runs(workflow=bot.id)
        assert Counter(run["output"] for run in runs if not run["subagent"]) == Counter(expected)
        assert sum(bool(run["subagent"]) for run in runs) == len(STEPS)
        # A kill just after Telegram has taken a reply repeats it, directly after its first copy.
        texts = [each.text for each in ada.replies]
        assert sorted(text for text, before in zip(texts, [None, *texts], strict=False) if text != before) == sorted(
            expected
        )
