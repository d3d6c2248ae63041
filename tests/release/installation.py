"""A server with a stranger's nodes, whose model provider and Bot API are on loopback.

The environment holds their addresses, so that no port is in the stored data.
"""

import os
from contextlib import ExitStack, closing
from pathlib import Path
from unittest.mock import patch

import httpx

from tests.support.provider import Provider
from tests.support.server import Server, install_plugin
from tests.support.telegram_api import BotApi

BOT_ID = 7_100_000_000
ENVIRONMENT_BOT_TOKEN = "7200000000:AAE-a_token_in_the_environment"
VISITOR_SECRET = "a1b2c3d4e5" * 4
STRANGERS_NODES = ("sign", "report", "word_count", "shop", "parrot")


class Installation(ExitStack):
    def __init__(self, folder, database_url=""):
        super().__init__()
        self.folder, self.home, self.database_url = folder, folder / "home", database_url
        self.provider = self.enter_context(closing(Provider()))
        self.telegram = self.enter_context(closing(BotApi()))
        self.telegram.id = self.telegram.user["id"] = BOT_ID
        self.telegram.token = f"{BOT_ID}:AAE-a_stored_token_for_tests"
        source = Path(__file__).with_name("stranger.py").read_text()
        install_plugin(folder, source, {name: f"my_nodes:{name.upper()}" for name in STRANGERS_NODES})
        self.server = Server(folder)
        self.api = self.server.api
        self.server.environment |= {
            "PYTHONPATH": os.pathsep.join([str(folder), *filter(None, [os.environ.get("PYTHONPATH")])]),
            "DEEPNODE_HOME": str(self.home),
            "DEEPNODE_DATABASE_URL": database_url,
            # Empty on SQLite, which then uses the data directory's secret.key.
            "DEEPNODE_SECRET_KEY": "a passphrase for tests" if database_url else "",
            "DEEPNODE_TELEGRAM_API_URL": self.telegram.url,
            "OPENAI_BASE_URL": self.provider.url,
            "ANTHROPIC_BASE_URL": self.provider.root,
            "TAVILY_BASE_URL": self.provider.root,
            "TAVILY_API_KEY": "tvly-test-key",
            "TELEGRAM_BOT_TOKEN": ENVIRONMENT_BOT_TOKEN,
        }

    def start(self):
        with patch.dict(os.environ, {"PATH": os.environ["PATH"]}, clear=True):
            self.enter_context(self.server)

    def send(self, workflow_id, text, wait=True, **body):
        sent = self.api.post(f"/workflows/{workflow_id}/runs", json={"text": text, **body}, params={"wait": wait})
        assert sent.is_success, sent.text
        return sent.json()

    def script(self, name, *replies):
        self.provider.script(*replies, to=f"You are {name}.")

    def as_visitor(self, method, path, secret=VISITOR_SECRET, **options):
        """A request to the public page of the workflow `public`."""
        url = f"{self.server.url}/c/public{path}"
        return httpx.request(method, url, headers={"x-visitor": secret}, timeout=60, **options)

    def complete(self, key, messages, chat=None):
        """The reply of the workflow `published`, over OpenAI's protocol."""
        headers = {"authorization": f"Bearer {key}"} | ({"x-deepnode-chat": chat} if chat else {})
        body = {"model": "published", "messages": messages}
        reply = httpx.post(f"{self.server.url}/v1/chat/completions", json=body, headers=headers, timeout=60)
        return reply.raise_for_status().json()["choices"][0]["message"]["content"]

    def read(self, path):
        """What a GET returns, as JSON data."""
        if path.endswith("/events"):
            return [[number, event] for number, event in self.server.events({"run_id": path.split("/")[2]})]
        reply = self.api.get(path)
        return reply.content.hex() if reply.headers["content-type"] == "application/octet-stream" else reply.json()
