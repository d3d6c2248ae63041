"""A model provider on loopback. It plays scripted replies, and refuses what real providers refuse."""

import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from tests.support.dialects import dialect_for
from tests.support.dialects.shared import RefusedError, check_conversation
from tests.support.loopback import Quiet
from tests.support.model_routes import ROUTES
from tests.support.replies import Reply, Request, failure

PATIENCE = 60


class Provider:
    def __init__(self):
        self.requests = []
        self.refusals = []
        self.service = "openai"
        """Whose rules hold for chat completions: a key of `SERVICES`."""
        self.pages = {}
        """Path to the JSON that is served there."""
        self.ollama_window = 32_768
        """What Ollama gives a model that is loaded without `num_ctx`."""
        self.loaded = {}
        self.largest_request = None
        """In bytes. A larger one overflows the context."""
        self.keeps_connections = False
        """Whether a connection stays open after an answer, as a real provider's does."""
        self.respond = lambda request: "ok"
        """Answers when no script applies."""
        self.routes, self.embedded, self.heard, self.transcript = dict(ROUTES), [], [], "What is six times seven?"
        self._scripts = {}
        self._ids = count(1)
        self._changed = threading.Condition()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.root}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *replies, to=""):
        """Queues replies for the requests whose model or system prompt contains `to`."""
        self._scripts.setdefault(to, []).extend(replies)

    def serve_tls(self, context):
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.root, self.url = (each.replace("http:", "https:") for each in (self.root, self.url))

    def take_refusals(self):
        """For a test that expects some. Any that are left fail the test."""
        taken, self.refusals[:] = [refusal.partition(": b'")[0] for refusal in self.refusals], []
        return taken

    def sent_to(self, who):
        return [request for request in self.requests if who in request.system or who == request.model]

    @property
    def last(self):
        return self.requests[-1]

    def wait_for(self, requests):
        with self._changed:
            assert self._changed.wait_for(lambda: len(self.requests) >= requests, PATIENCE)

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _next_reply(self, request):
        with self._changed:
            self.requests.append(request)
            self._changed.notify_all()
            if self.largest_request and request.size > self.largest_request:
                return failure(400, "This model's maximum context length was exceeded: prompt is too long")
            if request.is_summary:
                keys = ["summary"]
            else:
                keys = sorted((key for key in self._scripts if key in request.system or key == request.model), key=len)
            queue = self._scripts.get(keys[-1]) if keys else None
            reply = queue.pop(0) if queue else None
        if reply is None:
            reply = "THE SUMMARY" if request.is_summary else self.respond(request)
        reply = Reply(reply) if isinstance(reply, str) else reply
        return replace(reply, calls=[replace(call, id=call.id or f"call_{next(self._ids)}") for call in reply.calls])


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(Quiet, BaseHTTPRequestHandler):
    def do_GET(self):
        """The list of models, in every provider's format at once."""
        if "wrong" in str(self.headers):
            return self._send(
                401, json.dumps({"error": {"message": f"Incorrect API key: {self.headers['authorization']}"}})
            )
        provider, path = self.server.provider, self.path.partition("?")[0]
        if path in provider.pages:
            return self._send(200, json.dumps(provider.pages[path]))
        if path == "/api/ps":
            loaded = [{"model": name, "context_length": size} for name, size in provider.loaded.items()]
            return self._send(200, json.dumps({"models": loaded}))
        names = [{"id": name, "name": name} for name in ("gpt-4o-mini", "gpt-4o", "text-embedding-3-small")]
        return self._send(200, json.dumps({"data": names, "models": names}))

    def do_POST(self):
        provider, headers = self.server.provider, {name.lower(): value for name, value in self.headers.items()}
        raw = self.rfile.read(int(self.headers["content-length"]))
        if len(raw) < int(self.headers["content-length"]):
            return None  # The client was killed.
        if self.path in provider.pages:
            return self.do_GET()
        if route := provider.routes.get(self.path):
            try:
                return self._send(200, json.dumps(route(provider, raw, headers)))
            except RefusedError as refusal:
                provider.refusals.append(str(refusal))
                return self._send(400, json.dumps({"error": {"message": str(refusal)}}))
        if dialect_for(self.path) is None:
            return self._send(404, json.dumps({"error": "Not Found"}))
        body = json.loads(raw)
        dialect = dialect_for(self.path)(self.path, headers, len(raw), provider.service)
        if "/api/chat" in self.path and not body.get("messages"):
            provider.loaded[body["model"]] = body.get("options", {}).get("num_ctx", provider.ollama_window)
            return self._send(200, json.dumps({"message": {"role": "assistant"}, "done": True, "done_reason": "load"}))
        try:
            model, stream, turns, tools = dialect.read(body)
            check_conversation(turns, tools)
        except RefusedError as refusal:
            provider.refusals.append(f"{refusal}: {raw[:2000]}")
            return self._send(refusal.status, json.dumps(refusal.body or dialect.error(refusal.status, str(refusal))))
        request = Request(model, body, len(raw), headers, stream, turns, tools, self.path)
        reply = provider._next_reply(request)
        if reply.hold:
            reply.hold.wait(PATIENCE)
        if reply.recorded and "sse" in reply.recorded:
            return self._send(200, reply.recorded["sse"], {"content-type": "text/event-stream"})
        if reply.recorded:
            return self._send(reply.status, json.dumps(reply.recorded["json"]), reply.headers)
        if reply.status != 200:
            return self._send(reply.status, json.dumps(dialect.error(reply.status, reply.text)), reply.headers)
        if not stream or reply.ignores_streaming:
            return self._send(200, json.dumps(dialect.whole(request, reply)))
        frames = list(dialect.stream(request, reply))
        sent = "".join(frames[:-1] if reply.cut or reply.stall else frames)
        self._send(200, sent, {"content-type": dialect.stream_type}, short=reply.cut == "abruptly" or bool(reply.stall))
        return reply.stall and reply.stall.wait(PATIENCE)

    def _send(self, status, text, headers=None, short=False):
        payload = text.encode()
        self.send_response(status)
        defaults = {"content-type": "application/json", "content-length": len(payload) + short}
        if not self.server.provider.keeps_connections:
            defaults["connection"] = "close"
        for name, value in {**defaults, **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)
