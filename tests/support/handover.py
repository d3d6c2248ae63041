"""A person on the staff, who looks after one conversation over the HTTP API."""

import json

from tests.support.replies import call
from tests.support.servers import wait_until

HAND_OVER = call("hand_over", reason="They want a person.")
PERSON_ASKED = "A person has been asked"
AGENT_IS_BACK = "The assistant is back"


class Staff:
    def __init__(self, server, workflow="helper", user="local", chat=None):
        self.server, self.workflow = server, workflow
        self.speaker = {"user": user} | ({"chat": chat} if chat else {})
        self._path = f"/workflows/{workflow}/conversation"

    @classmethod
    def of(cls, server, run):
        return cls(server, run["workflow_id"], run["user"], run["chat"])

    def try_reply(self, text, files=None, key=None):
        uploads = [self._upload(name, content) for name, content in (files or {}).items()]
        body, headers = {**self.speaker, "text": text, "files": uploads}, {"idempotency-key": key} if key else {}
        return self.server.api.post(f"{self._path}/replies", json=body, headers=headers)

    def reply(self, text, files=None, key=None):
        return self.try_reply(text, files, key).raise_for_status().json()

    def _upload(self, name, content):
        return self.server.api.post("/uploads", params={"name": name}, content=content).json()["id"]

    def give_back(self):
        self.server.api.delete(f"{self._path}/handover", params=self.speaker).raise_for_status()

    def handover(self):
        return self.server.api.get(f"{self._path}/handover", params=self.speaker).raise_for_status().json()

    def conversation(self):
        return self.server.api.get(self._path, params={**self.speaker, "limit": 100}).raise_for_status().json()

    def notices(self):
        return [run["notice"] for run in self.conversation() if run["kind"] == "notice"]

    def until_held(self, run):
        return wait_until(lambda: (found := self.server.run(run, wait=False))["view"]["is_held"] and found)


def records_in(request):
    """For each record of a hand-over that the model was sent, its lines."""
    records = (text for text in request.texts("user") if text.startswith("<handover>"))
    return [[json.loads(line) for line in text.splitlines() if line.startswith("{")] for text in records]
