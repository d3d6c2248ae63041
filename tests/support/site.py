"""A web server on loopback, and workflows that use it."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from deepnode.credentials.store import Credential, Credentials
from tests.support.nodes import model_config, workflow

KEY = "sk-test-service-key-123"


@dataclass
class Answer:
    body: bytes | str | dict = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    stalls: bool = False
    """Never ends the body."""


@dataclass
class Visit:
    method: str
    path: str
    headers: dict
    body: bytes


def redirect(location, status=302):
    return Answer(status=status, headers={"location": location})


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages, self.visits, self.closing = {}, [], threading.Event()
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def answer(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        sent = self.rfile.read(int(headers.get("content-length", 0)))
        self.server.visits.append(visit := Visit(self.command, self.path, headers, sent))
        answer = self.server.pages.get(self.path.partition("?")[0], Answer("nothing here", 404))
        answer = answer(visit) if callable(answer) else answer
        body = json.dumps(answer.body) if isinstance(answer.body, dict) else answer.body
        with suppress(ConnectionError):
            self.send_response(answer.status)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode() if isinstance(body, str) else body)
        if answer.stalls:
            self.server.closing.wait()

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer  # noqa: N815


def with_tool(provider, kind, **config):
    document = workflow(model_config(provider), tools=[kind])
    document["nodes"][-1]["config"] = config
    return document


def store_key(storage, service, url=""):
    Credentials(storage).add(Credential("key", service, url), KEY)
    return "key"


REFUNDS_ALLOWED = [{"tool": "refund", "action": "allow"}]


def with_refunds(provider, site, **agent):
    """An agent with memory, whose tool `refund` posts to the site's /refunds."""
    document = workflow(model_config(provider), {"conversation_memory": True, **agent}, ["http_request"])
    document["nodes"][-1]["config"] = {"name": "refund", "base_url": f"{site.url}/refunds", "methods": ["POST"]}
    return document


def refunds(site):
    return [visit for visit in site.visits if visit.path == "/refunds"]
