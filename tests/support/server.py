"""A real deepnode server that a test can kill and start again."""

import json
import os
from contextlib import ExitStack

import httpx

from tests.support.forking import start_module
from tests.support.servers import free_port, running, wait_until

TOKEN = "a-token-for-tests"


class Server:
    def __init__(self, folder, python=None, flags=()):
        """It is a fork of the warm parent, unless a `python` is named to start it cold."""
        self.folder, self.python, self.port, self.flags = folder, python, free_port(), flags
        self.url, self.log = f"http://127.0.0.1:{self.port}", folder / "server.log"
        self.environment = {"DEEPNODE_TOKEN": TOKEN}
        # By default both sides drop an idle connection after five seconds, and a request can fall between them.
        limits = httpx.Limits(keepalive_expiry=1)
        headers = {"authorization": f"Bearer {TOKEN}"}
        self.api = httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=90, limits=limits)
        self._running = ExitStack()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self.api.close()
        assert "Traceback" not in self.log.read_text(), self.log.read_text()

    def start(self):
        command = ["deepnode", "serve", "--no-browser", "--port", str(self.port), *self.flags]
        options = {"cwd": self.folder, "env": os.environ | self.environment}
        if self.python:
            command = [self.python, "-m", *command]
        else:
            options["start"] = start_module
        self.process = self._running.enter_context(running(command, self.port, self.log, **options))
        self.api.get("/health")

    def kill(self):
        self._running.close()

    def restart(self, **environment):
        self.kill()
        self.environment |= environment
        self.start()

    def put(self, document):
        return self.api.put(f"/workflows/{document['id']}", json=document).raise_for_status()

    def send(self, text="hi", *, wait=True, **body):
        sent = self.api.post("/workflows/helper/runs", json={"text": text, **body}, params={"wait": wait})
        assert sent.status_code == (200 if wait else 202), sent.text
        return sent.json()

    def run(self, run, wait=True):
        return self.api.get(f"/runs/{run['run_id']}", params={"wait": wait}).json()

    def new_key(self, workflow="helper"):
        return self.api.post("/keys", json={"name": "Shop", "workflow_id": workflow}).raise_for_status().json()

    def runs(self, count=0, workflow="helper"):
        """The oldest first, once so many have ended or wait."""

        def settled():
            listed = self.api.get("/runs", params={"workflow": workflow, "limit": 200}).json()[::-1]
            return sum(each["status"] not in ("queued", "running") for each in listed) >= count and [listed]

        return [self.run(each, wait=False) for each in wait_until(settled)[0]]

    def decide(self, run, decision="approve", index=0, **more):
        body = {"approval_id": run["approvals"][index]["id"], "decision": decision, **more}
        return self.api.post(f"/runs/{run['run_id']}/decisions", json=body)

    def events(self, run, after=0):
        """Yields each event's number and data, as it arrives."""
        with self.api.stream("GET", f"/runs/{run['run_id']}/events", headers={"last-event-id": str(after)}) as stream:
            fields = {}
            for line in stream.iter_lines():
                name, _, value = line.partition(": ")
                fields[name] = value
                if not line and "data" in fields:
                    event = json.loads(fields.pop("data"))
                    assert fields["event"] == event["type"]
                    yield int(fields["id"]), event

    def install_plugin(self, source, **entries):
        """Installs a node package as pip would, and restarts."""
        install_plugin(self.folder, source, {name: f"my_nodes:{target}" for name, target in entries.items()})
        self.restart(PYTHONPATH=str(self.folder))


def install_plugin(folder, source, entries):
    (folder / "my_nodes.py").write_text(source)
    info = folder / "my_nodes-1.dist-info"
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_text("Name: my_nodes\nVersion: 1\n")
    lines = ["[deepnode.nodes]", *(f"{name} = {target}" for name, target in entries.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))
