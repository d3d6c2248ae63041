"""Sends what Open WebUI sends, with the headers that Publish gives for it."""

import uuid


class OpenWebUi:
    """One chat. `path` is the branch that is shown, as (id, role, content)."""

    def __init__(self, client, *, has_ids=True, **headers):
        self._client, self._has_ids, self.path = client, has_ids, []
        self._headers = {"x-openwebui-chat-id": "chat", "x-openwebui-user-id": "ada", **headers}

    def say(self, content, *, without=0, sent_as=None):
        """Returns the reply or the error. `without` edits or regenerates, and `sent_as` is the wrapped message."""
        earlier = self.path[: len(self.path) - without]
        reply_id = uuid.uuid4().hex
        messages = [*earlier, ("", "user", sent_as or content)]
        reply, is_kept = self.request(messages, reply_id, earlier[-1][0] if earlier else "")
        self.path = [*earlier, (uuid.uuid4().hex, "user", content), (reply_id, "assistant", reply if is_kept else "")]
        return reply

    def request(self, messages, reply_id, parent_id, task=""):
        ids = {
            "x-openwebui-message-id": reply_id,
            "x-openwebui-user-message-parent-id": parent_id,
            "x-openwebui-task": task,
        }
        body = {"model": "helper", "messages": [{"role": role, "content": content} for _, role, content in messages]}
        answer = self._client.post(
            "/chat/completions", json=body, headers=self._headers | (ids if self._has_ids else {})
        )
        if answer.is_error:
            return answer.json()["error"]["message"], False
        return answer.json()["choices"][0]["message"]["content"], True
