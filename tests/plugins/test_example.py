"""The package that docs/writing-a-node.md is built from, in a real server."""

import ast
import json
import re
from itertools import count

import httpx
import pytest
import yaml

import deepnode
from tests.support.example import EXAMPLE, install_example
from tests.support.nodes import model_config
from tests.support.replies import call
from tests.support.server import Server
from tests.support.servers import wait_until
from tests.support.site import KEY, Answer, Site

TEXTS_KEY = "a-key-for-the-gateway"


class Shop:
    def __init__(self, server, site, provider):
        self.server, self.site, self._ids = server, site, count(1)
        site.pages |= {"/stock": Answer("12"), "/send": Answer("sent")}
        site.pages["/translate"] = Answer({"text": "Douze.", "tokens": 30, "cost": 0.5})
        for name, key in {"warehouse": KEY, "texts": TEXTS_KEY}.items():
            body = {"provider": name, "secret": key, "base_url": site.url}
            server.api.put(f"/credentials/{name}", json=body).raise_for_status()
        self.document = yaml.safe_load((EXAMPLE / "shop.yaml").read_text())
        self.nodes = {node["id"]: node for node in self.document["nodes"]}
        self.nodes["model"]["config"] = model_config(provider)
        self.nodes["translate"]["config"]["url"] = f"{site.url}/translate"
        server.put(self.document)

    def text(self, text, sender="+15550100", key=TEXTS_KEY, **more):
        body = {"id": next(self._ids), "from": sender, "text": text, **more}
        return httpx.post(f"{self.server.url}/hooks/shop/texts", json=body, headers={"authorization": f"Bearer {key}"})

    def bodies(self, path):
        return [json.loads(visit.body) for visit in self.site.visits if visit.path == path]

    def sent(self, number):
        wait_until(lambda: len(self.bodies("/send")) >= number)
        return [each["text"] for each in self.bodies("/send")]

    def runs(self):
        return self.server.api.get("/runs").json()


@pytest.fixture
def shop(tmp_path, provider):
    server = Server(tmp_path)
    server.environment["PYTHONPATH"] = install_example(tmp_path)
    with Site() as site, server:
        yield Shop(server, site, provider)
    assert not re.search(f"{KEY}|{TEXTS_KEY}", server.log.read_text())


def test_it_imports_public_names_alone():
    for path in EXAMPLE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("deepnode"):
                assert (node.module, {each.name for each in node.names} - {*deepnode.__all__}) == ("deepnode", set())
        assert set(re.findall(r"\bdeepnode\.(\w+)", path.read_text())) <= {*deepnode.__all__}


def test_a_text_is_answered_with_the_tool_and_the_step(shop, provider):
    provider.script(call("count_stock", item="tea"), "Twelve.\n\nAnything else?")
    assert [shop.text("Any tea?", id="same").status_code for _ in range(2)] == [202, 202]
    assert shop.sent(1) == ["Douze.\n\nDouze."]
    assert (shop.site.visits[0].path, shop.site.visits[0].headers["authorization"]) == (
        "/stock?item=tea",
        f"Bearer {KEY}",
    )
    assert shop.bodies("/translate") == [{"text": "Twelve.", "to": "fr"}, {"text": "Anything else?", "to": "fr"}]
    (summary,) = shop.runs()
    run = shop.server.run(summary)
    agent = run["nodes"]["agent"]["usage"]
    assert (run["user"], run["usage"]["total_tokens"]) == ("texts-+15550100", agent["total_tokens"] + 60)
    assert run["usage"]["cost_usd"] == pytest.approx(agent["cost_usd"] + 1)
    told = [(event["node"], event["text"]) for _, event in shop.server.events(run) if event.get("kind") == "progress"]
    assert told == [("translate", f"Translating paragraph {number} of 2") for number in (1, 2)]


def test_only_the_sender_approves_by_text(shop, provider):
    shop.nodes["agent"]["config"] = {"require_approval": ["count_stock"], "enable_filesystem": True}
    shop.server.put(shop.document)
    provider.script(call("count_stock", item="tea"), call("write_file", file_path="/a.txt", content="12"), "Twelve.")
    shop.text("Any tea?")
    (asked,) = shop.sent(1)
    assert asked.startswith('May I use count_stock?\n{\n  "item": "tea"\n}\nReply with')
    approval = re.search(r"approve #\w+", asked)[0]
    shop.text(approval, sender="+15550199")
    assert shop.sent(2)[1] == "Only the person who asked can decide this."
    shop.text(approval)
    assert set(shop.sent(5)[2:]) == {"Approved.", "Douze.", "I wrote a.txt, but cannot send files."}


@pytest.mark.databases("sqlite", "postgres")
def test_a_reply_outlasts_an_outage_and_a_crash_and_a_refused_one_holds_up_no_other(shop, provider):
    shop.site.pages["/send"] = Answer("down", 503)
    shop.text("one \x00")
    shop.sent(1)
    shop.server.kill()
    shop.site.visits.clear()
    shop.site.pages["/send"] = Answer("no such number", 400)
    shop.server.start()
    wait_until(lambda: "refused a reply to the chat +15550100" in shop.server.log.read_text())
    shop.site.pages |= {"/send": Answer("sent"), "/translate": Answer({"text": "Deux.", "tokens": 1, "cost": 0})}
    shop.text("two")
    assert (shop.sent(2), len(provider.requests)) == (["Douze.", "Deux."], 2)


def test_the_webhook_refuses_what_it_should(shop):
    assert shop.text("hi", key="wrong").status_code == 403
    too_large = shop.text("x" * 2**20)
    assert too_large.status_code == 413
    assert "limit of 1 MB" in too_large.text
    assert httpx.post(f"{shop.server.url}/hooks/shop/agent").status_code == 404
    shop.server.put(shop.document | {"active": False})
    assert (shop.text("hi").status_code, shop.runs()) == (404, [])


def test_a_key_goes_to_its_own_service_alone(shop):
    shop.nodes["stock"]["config"]["credential"] = "texts"
    (problem,) = shop.server.api.post("/workflow-checks", json=shop.document).json()["problems"]
    assert (problem["node"], problem["message"]) == ("stock", "'texts' is a key for texts. Choose a key for warehouse.")


def test_settings_of_version_1_run_and_reach_the_form_as_those_of_version_2(shop):
    url = shop.nodes["translate"]["config"]["url"]
    shop.nodes["translate"] |= {"version": 1, "config": {"url": url, "to": "de"}}
    shop.server.put(shop.document)
    shop.text("hi")
    assert (shop.sent(1), shop.bodies("/translate")[0]["to"]) == (["Douze."], "de")
    api = shop.server.api
    for document in (api.get("/workflows/shop"), api.post("/workflow-imports", json=shop.document)):
        node = document.json()["nodes"][-1]
        assert (node["version"], node["config"]) == (2, {"url": url, "language": "de"})


def test_the_channel_gets_commands_and_access_rules_for_nothing(shop, provider):
    shop.text("/cost", sender="+15550199")
    assert shop.sent(1) == [
        "This bot is private. Your id is +15550199. Ask its owner to let you in, and then write again."
    ]
    (status,) = shop.server.api.get("/workflows/shop/triggers").json()
    assert [stranger["id"] for stranger in status["facts"]["strangers"]] == ["+15550199"]
    shop.text("/cost")
    assert shop.sent(2)[1] == "This conversation has cost nothing so far."
    shop.nodes["texts"]["config"]["allow_everyone"] = True
    shop.server.put(shop.document)
    shop.text("/cost", sender="+15550199")
    assert shop.sent(3)[2] == "Sorry, that is not shown here."
    assert provider.requests == []
