"""The real Open WebUI, called as its own page calls it. Set DEEPNODE_TEST_OPEN_WEBUI to its program."""

import json
import os
import re
import subprocess
import uuid
from contextlib import contextmanager

import httpx
import pytest

from tests.support.documents import PNG
from tests.support.identity import SECRET, add_secret, with_sign_in
from tests.support.nodes import model_config, workflow
from tests.support.replies import call
from tests.support.servers import ROOT, free_port, is_listening, wait_until
from tests.support.wary_shop import SUM

PROGRAM = os.environ.get("DEEPNODE_TEST_OPEN_WEBUI")
HEADERS = json.loads((ROOT / "frontend/src/publish/open-webui-headers.json").read_text())
CHORES = {"title_generation": True, "tags_generation": True, "follow_up_generation": True}

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(1800),
    pytest.mark.skipif(not PROGRAM, reason="DEEPNODE_TEST_OPEN_WEBUI is not set"),
]


@contextmanager
def open_webui(folder, server):
    port = free_port()
    settings = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "DATA_DIR": str(folder),
        "WEBUI_SECRET_KEY": "a-secret-for-tests-" * 2,
        "BYPASS_MODEL_ACCESS_CONTROL": "true",
        # Nothing may be fetched, so documents are given whole.
        "OFFLINE_MODE": "true",
        "ENABLE_OLLAMA_API": "false",
        "ANONYMIZED_TELEMETRY": "false",
        "RAG_EMBEDDING_ENGINE": "openai",
        "BYPASS_EMBEDDING_AND_RETRIEVAL": "true",
        "ENABLE_CONTEXT_COMPACTION": "true",
        "ENABLE_FORWARD_USER_INFO_HEADERS": "true",
        "FORWARD_USER_INFO_HEADER_JWT_SECRET": SECRET,
        "OPENAI_API_BASE_URL": f"{server.url}/v1",
        "OPENAI_API_KEY": server.new_key()["key"],
        "OPENAI_API_CONFIGS": json.dumps({"0": {"headers": HEADERS}}),
    }
    command = [PROGRAM, "serve", "--host", "127.0.0.1", "--port", str(port)]
    with (
        (folder / "open-webui.log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=settings, stdout=log, stderr=log) as process,
    ):
        try:
            wait_until(lambda: is_listening(port) or process.poll() is not None, 900)
            yield f"http://127.0.0.1:{port}/api"
        finally:
            process.kill()


class Chat:
    def __init__(self, url, account):
        self.api = httpx.Client(base_url=url, headers={"authorization": f"Bearer {account['token']}"}, timeout=300)
        self.id, self.replies, self.documents = None, [], []

    def upload(self, name, content, kind):
        options = {"process": not kind.startswith("image/"), "process_in_background": False}
        file = self.api.post("/v1/files/", files={"file": (name, content, kind)}, params=options).raise_for_status()
        return {"type": "file", "id": file.json()["id"], "url": file.json()["id"], "name": name, "content_type": kind}

    def stored(self):
        return self.api.get(f"/v1/chats/{self.id}").raise_for_status().json()

    def say(self, text, *, files=(), without=0, **params):
        self.replies = self.replies[: len(self.replies) - without]
        parent = self.replies[-1] if self.replies else None
        message = {"id": str(uuid.uuid4()), "parentId": parent, "role": "user", "content": text, "files": files}
        self.replies.append(str(uuid.uuid4()))
        body = {
            "model": "helper",
            "stream": True,
            "messages": [],
            "params": params,
            "files": self.documents,
            "session_id": "a-tab",
            "chat_id": self.id,
            "id": self.replies[-1],
            "parent_id": parent,
            "user_message": message,
            "background_tasks": CHORES,
        }
        self.id = self.api.post("/chat/completions", json=body).raise_for_status().json()["chat_id"]
        wait_until(lambda: not self.api.get(f"/tasks/chat/{self.id}").json()["task_ids"], 300)
        reply = self.stored()["chat"]["history"]["messages"][self.replies[-1]]
        assert not reply.get("error")
        messages = (item for item in reply["output"] if item["type"] == "message")
        return "".join(part["text"] for item in messages for part in item["content"])


def two_users(url):
    def account(name):
        return {"name": name, "email": f"{name}@example.test", "password": "A-password-1", "role": "user"}

    ada = Chat(url, httpx.post(f"{url}/v1/auths/signup", json=account("ada"), timeout=300).raise_for_status().json())
    return ada, Chat(url, ada.api.post("/v1/auths/add", json=account("bob")).raise_for_status().json())


def test_two_users_a_document_a_picture_an_approval_an_edit_a_compaction_and_a_chart(server, provider, tmp_path):
    agent = {"conversation_memory": True, "require_approval": ["calculator"], "enable_filesystem": True}
    document = workflow(model_config(provider), {**agent, "filesystem_backend": "conversation"}, ["calculator"])
    server.put(document)
    (folder := tmp_path / "open-webui").mkdir()
    with open_webui(folder, server) as url:
        ada, bob = two_users(url)
        assert "helper" in [model["id"] for model in ada.api.get("/models").json()["data"]]

        provider.script("Hello, Ada.", "Hello, Bob.")
        assert ada.say("I am Ada") == "Hello, Ada."
        assert bob.say("I am Bob") == "Hello, Bob."
        assert "Ada" not in provider.last.text
        wait_until(lambda: ada.stored()["title"] == "I am Ada")

        ada.documents = [ada.upload("prices.txt", b"A box costs seven euros.", "text/plain")]
        provider.script(SUM, "It is 42.")
        files = [*ada.documents, ada.upload("chart.png", PNG, "image/png")]
        assert "May I use `calculator`?" in ada.say("What do six boxes cost?", files=files)
        assert provider.last.text.count("A box costs seven euros.") == 1
        assert "data:image/" in json.dumps(provider.last.body)
        assert ada.say("approve") == "It is 42."

        provider.script("Blue.", "Green.")
        ada.say("Name a colour")
        assert ada.say("Name another colour", without=1) == "Green."
        assert "Name a colour" not in provider.last.text
        assert provider.last.results == ["42"]

        provider.script(call("ls", path="/uploads"), "Here: ![Sales](/uploads/image.png)")
        chart = ada.say("Show the chart", compact_token_threshold=1)
        assert any(each.get("contextSummary") for each in ada.stored()["chat"]["history"]["messages"].values())
        assert provider.last.results[0] == "42"
        picture = httpx.get(re.fullmatch(r"Here: !\[Sales\]\((http\S+)\)", chart)[1])
        assert picture.content == PNG
        assert picture.headers["content-type"] == "image/png"
        assert len(provider.requests) == 8, "A chore has reached the agent."
        assert len({run["user"] for run in server.runs()}) == 2

        add_secret(server)
        server.put(with_sign_in(document))
        provider.script("You are signed in.")
        assert bob.say("Who am I?") == "You are signed in."
        assert server.runs()[-1]["user"].endswith(f"/signed/{bob.stored()['user_id']}")
