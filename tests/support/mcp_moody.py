"""An MCP server of the last revision, in this process, that refuses or fails the requests that a test names."""

import json
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.loopback import Quiet

FORGETS = "forgets its sessions"
HANGS_UP = "carries the call out, and hangs up"
_GREETING = {
    "protocolVersion": "2025-11-25",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "a", "version": "1"},
}
_TOOLS = [
    {"name": "pay", "inputSchema": {"type": "object"}, "outputSchema": {"type": "object", "required": ["receipt"]}},
    {"name": "look", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}},
]


class MoodyServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        self.moods = defaultdict(list)
        """For each method, what its next requests get: a status, FORGETS, HANGS_UP, or None for an answer."""
        self.methods, self.carried_out, self.sessions = [], [], set()
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(Quiet, BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(405)

    def do_DELETE(self):
        self._send(405)

    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.methods.append(method := request["method"])
        with server.lock:
            mood = server.moods[method].pop(0) if server.moods[method] else None
        if mood == FORGETS:
            server.sessions.clear()
        if isinstance(mood, int):
            self._send(mood, {"retry-after": "0"})
        elif method == "initialize":
            server.sessions.add(session := f"session-{len(server.methods)}")
            self._answer(request, _GREETING, {"mcp-session-id": session})
        elif (session := self.headers["mcp-session-id"]) not in server.sessions:
            self._send(404 if session else 400)
        elif method == "tools/list":
            self._answer(request, {"tools": _TOOLS})
        elif method == "tools/call":
            server.carried_out.append(request["params"]["name"])
            self.close_connection = mood == HANGS_UP
            if mood != HANGS_UP:
                self._answer(request, {"content": [{"type": "text", "text": "Done that."}]})
        else:
            self._send(202)

    def _answer(self, request, result, headers=None):
        body = json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}).encode()
        self._send(200, {"content-type": "application/json", **(headers or {})}, body)

    def _send(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in {**(headers or {}), "content-length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
