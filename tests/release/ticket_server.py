"""An MCP server that needs a sign-in, and outlives the recording: its address and its tokens are always the same.

A sign-in is sealed together with its server's address, so the port cannot be chosen anew.
"""

import errno
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from tests.support.loopback import Quiet
from tests.support.servers import wait_until

_ADDRESS = ("127.0.0.1", 28473)
_ROOT = "http://{}:{}".format(*_ADDRESS)
URL = f"{_ROOT}/mcp"
CODE = "the-code-of-the-consent"
_CLIENT_ID = "the-registered-client"
_REFRESH_TOKEN = "the-refresh-token"
_METADATA = {
    "/.well-known/oauth-protected-resource/mcp": {"resource": URL, "authorization_servers": [_ROOT]},
    "/.well-known/oauth-authorization-server": {
        "issuer": _ROOT,
        "authorization_endpoint": f"{_ROOT}/authorize",
        "token_endpoint": f"{_ROOT}/token",
        "registration_endpoint": f"{_ROOT}/register",
        "response_types_supported": ["code"],
    },
}
_RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "tickets", "version": "1"},
    },
    "ping": {},
    "tools/list": {"tools": [{"name": "ticket", "description": "Reads it.", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "The ticket is open."}]},
}


class _Server(ThreadingHTTPServer):
    access_token = "the-first-access-token"
    renewals = 0


class _Handler(Quiet, BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path in _METADATA:
            self._send(200, _METADATA[self.path])
        else:
            self._send(405 if self.path == "/mcp" else 404, {})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        if self.path == "/register":
            self._send(201, json.loads(body) | {"client_id": _CLIENT_ID})
        elif self.path == "/token":
            self._grant(dict(parse_qsl(body)))
        elif self.headers["authorization"] == f"Bearer {self.server.access_token}":
            self._answer(json.loads(body))
        else:
            self._send(401, {"error": "invalid_token"})

    def _grant(self, form):
        is_renewal = form.get("refresh_token") == _REFRESH_TOKEN
        if form.get("client_id") == _CLIENT_ID and (is_renewal or form.get("code") == CODE):
            self.server.renewals += is_renewal
            self._send(200, {"access_token": self.server.access_token, "refresh_token": _REFRESH_TOKEN})
        else:
            self._send(400, {"error": "invalid_grant"})

    def _answer(self, message):
        envelope = {"jsonrpc": "2.0", "id": message.get("id")}
        if "id" not in message:
            self._send(202, {})
        elif message["method"] in _RESULTS:
            self._send(200, envelope | {"result": _RESULTS[message["method"]]})
        else:
            self._send(200, envelope | {"error": {"code": -32601, "message": "Method not found"}})

    def _send(self, status, body):
        payload = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)


def _bind():
    try:
        return _Server(_ADDRESS, _Handler)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return None


@contextmanager
def ticket_server():
    """Tests that run at once take turns at the port."""
    with wait_until(_bind) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def read_ticket(site):
    node = {"id": "tickets", "type": "mcp_server", "config": {"url": URL, "credential": "tickets"}}
    return site.api.post("/tool-tests", json={"node": node, "tool": "ticket", "args": {}}).json()
