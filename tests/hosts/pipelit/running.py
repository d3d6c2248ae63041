"""A running Pipelit, through its own HTTP API and WebSocket."""

import json
import uuid
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.support.servers import wait_until

KEY = "sk-wired-on-the-canvas"
WRITTEN_BY_THE_FORM = {
    "conversation_memory": False,
    "context_window": None,
    "compacting": None,
    "compacting_trigger": None,
    "compacting_keep": None,
    "workspace_id": None,
    "enable_todos": False,
    "subagents": [],
}


class Pipelit:
    def __init__(self, client, token, provider):
        self.client, self.token, self.provider = client, token, provider
        self._made = []

    def ask(self, method, path, **body):
        response = self.client.request(method, path, json=body or None)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def make(self, kind, **body):
        name = f"deepnode-test-{uuid.uuid4().hex[:12]}"
        made = self.ask("POST", f"/{kind}/", name=name, slug=name, **body)
        self._made.append(f"/{kind}/{made.get('slug', made['id'])}/")
        return made

    def clean_up(self):
        for path in reversed(self._made):
            if path.startswith("/workflows"):
                self.client.delete(f"{path}chat/history")
            self.client.delete(path)

    def flow(self, tools=(), *, prompt="", model=None, credential=None, **extra):
        """A chat trigger, a model, some tools and one Deep Agent."""
        detail = {"provider_type": "openai_compatible", "api_key": KEY, "base_url": self.provider.url}
        stored = self.make("credentials", credential_type="llm", detail=detail | (credential or {}))
        flow = Flow(self, self.make("workflows")["slug"])
        flow.add("chat", "trigger_chat")
        wired = {"llm_credential_id": stored["id"], "model_name": "gpt-4o-mini", "max_retries": 0}
        flow.add("model", "ai_model", **wired | (model or {}))
        flow.add_agent("agent", "chat", prompt, **extra)
        for tool in tools:
            flow.add(tool, tool)
            flow.wire(tool, "agent", "tool")
        return flow


class Flow:
    def __init__(self, pipelit, slug):
        self.pipelit, self.slug = pipelit, slug

    def ask(self, method, path, **body):
        return self.pipelit.ask(method, f"/workflows/{self.slug}/{path}", **body)

    def add(self, node_id, kind, **config):
        self.ask("POST", "nodes/", node_id=node_id, component_type=kind, config=config)

    def add_agent(self, node_id, after, prompt="", **extra):
        self.add(node_id, "deep_agent")
        self.configure(node_id, prompt, **extra)
        self.wire("model", node_id, "llm")
        self.wire(after, node_id)

    def configure(self, node_id="agent", prompt="", **extra):
        self.ask("PATCH", f"nodes/{node_id}/", config={"system_prompt": prompt, "extra_config": extra})

    def wire(self, source, target, label=""):
        self.ask("POST", "edges/", source_node_id=source, target_node_id=target, edge_label=label)

    def send(self, text):
        return self.ask("POST", "chat/", text=text)["execution_id"]

    def outcome(self, execution_id):
        def ended():
            execution = self.pipelit.ask("GET", f"/executions/{execution_id}/")
            return execution["status"] in ("completed", "failed") and execution

        return wait_until(ended, 120)

    def run(self, text="hi"):
        return self.outcome(self.send(text))

    def reply(self, text="hi"):
        execution = self.run(text)
        assert execution["status"] == "completed", execution["error_message"]
        return execution["final_output"]["output"]

    def history(self):
        return [message["text"] for message in self.ask("GET", "chat/history?limit=0")["messages"]]

    @contextmanager
    def watching(self):
        """Yields a list, which afterwards holds the events that the canvas got during one execution."""
        address = self.pipelit.client.base_url.copy_with(scheme="ws", path="/ws/", params={"token": self.pipelit.token})
        with connect(str(address), proxy=None) as socket:
            socket.send(json.dumps({"type": "subscribe", "channel": f"workflow:{self.slug}"}))
            socket.recv(60)
            seen = []
            yield seen
            while not seen or seen[-1]["type"] not in ("execution_completed", "execution_failed"):
                seen.append(json.loads(socket.recv(60)))


def ports(execution, node_id="agent"):
    return next(log["output"] for log in execution["logs"] if log["node_id"] == node_id)


def badges(events, node_id):
    shown = [event["data"] for event in events if event["type"] == "node_status"]
    return [badge for badge in shown if badge["node_id"] == node_id]
