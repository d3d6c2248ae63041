"""A bot on a real server, and people who write to it."""

import re
from itertools import count

from tests.support.nodes import model_config, workflow
from tests.support.servers import wait_until
from tests.support.telegram_api import units

PATIENCE = 120
_ids = count(1)


class Person:
    """One user in one chat: by default their private chat with the bot."""

    def __init__(self, api, user=7, chat=None, topic=None, username=None, first_name="Ada"):
        self.api, self.chat, self.topic = api, chat or user, topic
        self.user = {
            "id": user,
            "is_bot": False,
            "first_name": first_name,
            **({"username": username} if username else {}),
        }
        self._read = 0
        if topic:
            api.topics.add((self.chat, topic))

    def message(self, text=None, **fields):
        chat = {"id": self.chat, "type": "private" if self.chat > 0 else "supergroup"}
        message = {"message_id": self.api.next_message_id(), "date": 1, "chat": chat, "from": self.user}
        if self.topic:
            start = {**message, "message_id": self.topic, "from": self.api.user, "forum_topic_created": {"name": "T"}}
            message |= {"message_thread_id": self.topic, "is_topic_message": True, "reply_to_message": start}
        words = text or fields.get("caption", "")
        mentions = [
            {"type": "mention", "offset": units(words[: found.start()]), "length": len(found[0])}
            for found in re.finditer(r"(?<!\w)@\w+", words)
        ]
        content = {"text": text, "entities": mentions} if text else {"caption_entities": mentions}
        return message | content | fields

    def say(self, text=None, **fields):
        self.api.deliver({"message": (message := self.message(text, **fields))})
        return message

    def file(self, content, name=None, file_id=None):
        file_id = file_id or f"file{next(_ids)}"
        self.api.files[file_id] = content
        return {"file_id": file_id, "file_unique_id": file_id, "file_size": len(content), "file_name": name or ""}

    def photo(self, content):
        return [
            self.file(b"thumbnail") | {"width": 90, "height": 90},
            self.file(content) | {"width": 800, "height": 800},
        ]

    def press(self, message, label, *, buttons=None):
        """Returns what the bot tells them."""
        press_id = f"press{next(_ids)}"
        shown = self.message("?", message_id=message.id, **{"from": self.api.user})
        data = (buttons or message.buttons)[label]
        self.api.deliver({"callback_query": {"id": press_id, "from": self.user, "message": shown, "data": data}})
        return wait_until(lambda: self.api.toasts.get(press_id), PATIENCE)

    @property
    def replies(self):
        return [
            each for each in self.api.sent if (each.chat, each.topic) == (self.chat, self.topic) and not each.is_quiet
        ]

    @property
    def progress(self):
        return [each for each in self.api.sent if each.chat == self.chat and each.is_quiet]

    def next(self):
        """The next reply that they have not read."""
        wait_until(lambda: len(self.replies) > self._read, PATIENCE)
        self._read += 1
        return self.replies[self._read - 1]

    def ask(self, text=None, **fields):
        self.say(text, **fields)
        return self.next().text


class Bot:
    """A workflow whose Telegram trigger has the token of a loopback Bot API."""

    def __init__(self, server, api, provider):
        self.server, self.api, self.provider = server, api, provider
        self.id = f"bot{api.id}"
        credential = {"provider": "telegram", "secret": api.token, "base_url": api.url}
        server.api.put(f"/credentials/{self.id}", json=credential).raise_for_status()

    def document(self, agent=None, tools=(), **trigger):
        document = workflow(model_config(self.provider), agent, tools, id=self.id, active=True)
        config = {"credential": self.id, "allowed_users": [7, 8], "public_url": self.server.url, **trigger}
        document["nodes"][0] |= {"type": "trigger_telegram", "config": config}
        return document

    def start(self, agent=None, tools=(), **trigger):
        """Returns an allowed user."""
        self.server.put(self.document(agent, tools, **trigger))
        self.until("online")
        return Person(self.api)

    def status(self, workflow_id=None):
        triggers = self.server.api.get(f"/workflows/{workflow_id or self.id}/triggers").json()
        return next(each for each in triggers if each["type"] == "trigger_telegram")

    def strangers(self):
        return self.status()["facts"]["strangers"]

    def until(self, state, detail=""):
        def status_if_reached():
            status = self.status()
            return status["state"] == state and detail in status["detail"] and status

        return wait_until(status_if_reached, PATIENCE)

    def runs(self):
        """The oldest first."""
        return self.server.api.get("/runs", params={"workflow": self.id, "limit": 200}).json()[::-1]

    def last_run(self):
        return self.server.run(self.runs()[-1])


def echo(request):
    return f"You said {request.texts('user')[-1]}"
