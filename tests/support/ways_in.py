"""One person on each way in, behind one set of methods. A new way in adds a class here, and its columns to `WAYS`."""

import asyncio
import json
import re
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import httpx
import openai
from mcp import Client
from mcp.client.oauth import BearerAuth

from tests.support.nodes import save
from tests.support.servers import wait_until
from tests.support.site import Answer
from tests.support.telegram import Bot, Person
from tests.support.telegram_api import BotApi

LOCAL_LINK = re.compile(r"\]\((?!https?://)")


class Way:
    """`told` is all that the person's program has been given, so that a test also sees what must not be in it."""

    has_server = True
    is_program = waits_for_reply = has_personal_key = False
    has_stop = has_clear = has_idempotency_key = False

    def __init__(self, audience, server, provider, site, cli, folder):
        self.audience, self.server, self.provider = audience, server, provider
        self.site, self.cli, self.folder = site, cli, folder
        self.id, self.closing, self._told = f"flow{secrets.token_hex(6)}", ExitStack(), []

    def open(self, document):
        self.server.put(self.with_door(document | {"id": self.id}))
        self.closing.callback(self.server.api.delete, f"/workflows/{self.id}")

    def with_door(self, document):
        return document

    def new_key(self):
        body = {"name": "Shop", "workflow_id": self.id, "role": self.audience, "is_personal": self.has_personal_key}
        return self.server.api.post("/keys", json=body).raise_for_status().json()["key"]

    def client(self, path, headers):
        return self.closing.enter_context(httpx.Client(base_url=self.server.url + path, headers=headers, timeout=60))

    @property
    def told(self):
        return "\n".join(self._told)

    def until(self, text, times=1):
        try:
            return wait_until(lambda: (told := self.told).count(text) >= times and told, 40)
        except AssertionError:
            raise AssertionError(f"{text!r} is not in {self.told!r}") from None

    def catch_up(self):
        """For a client that is answered only when it asks."""

    def answer(self, text):
        self.say(text)

    def command(self, name):
        self.say(f"/{name}")

    def runs(self, settled=0):
        return self.server.runs(settled, self.id)


class Terminal(Way):
    has_server = False

    def open(self, document):
        self._path, self._run_id = save(document, self.folder), ""

    def _call(self, *arguments):
        done = self.cli(*arguments, "--out", "out")
        self._told.append(done.stdout + done.stderr)
        self._run_id = next(iter(re.findall(r"deepnode resume (\w+)", done.stderr)), self._run_id)

    def say(self, text):
        self._call("run", self._path, "-m", text)

    def command(self, name):
        done = self.cli("run", self._path, stdin=f"/{name}\n")
        self._told.append(" ".join((done.stdout + done.stderr).split()))

    def decide(self, decision):
        self._call("resume", self._run_id, f"--{decision}")

    def linked_file(self, name):
        return (self.folder / "out" / name).read_bytes()


class Views(Way):
    """A program that is given the server's views, and draws their text."""

    has_stop = has_idempotency_key = True

    def _note(self, response):
        if response.is_error:
            self._told.append(response.json()["detail"])
        return response

    @property
    def told(self):
        views = self.views()
        calls = ("".join(part["text"] for part in call["parts"]) for view in views for call in view["approvals"])
        return "\n".join([*self._told, *calls, json.dumps(self.given(views), ensure_ascii=False)])

    def given(self, views):
        return views

    def _latest_call(self):
        """As on a page that has not been refreshed since."""
        self._shown = getattr(self, "_shown", None)
        for view in self.views():
            self._shown = (view["run_id"], view["approvals"][0]["id"]) if view["approvals"] else self._shown
        return self._shown or next(
            (run["run_id"], run["approvals"][0]["id"]) for run in self.runs() if run["approvals"]
        )

    def linked_file(self, name):
        view, file = next((view, file) for view in self.views() for file in view["files"] if file["path"] == f"/{name}")
        assert f"]({httpx.URL(file['path']).raw_path.decode()})" in view["answer"]
        query = {"node": file["node"], "path": file["path"]}
        return self.http.get(f"/runs/{view['run_id']}/files", params=query).raise_for_status().content

    def stop(self):
        self._note(self.http.post(f"/runs/{self.views()[-1]['run_id']}/stop"))


class Api(Views):
    """The canvas, or a program with a key."""

    def open(self, document):
        super().open(document)
        is_owner = self.audience == "owner"
        self.http = (
            self.server.api if is_owner else self.client("/api/v1", {"authorization": f"Bearer {self.new_key()}"})
        )

    def say(self, text, key=""):
        headers = {"idempotency-key": key} if key else {}
        self._note(self.http.post(f"/workflows/{self.id}/runs", json={"text": text}, headers=headers))

    def command(self, name):
        obeyed = self.http.post(f"/workflows/{self.id}/conversation/commands", json={"text": f"/{name}"})
        self._told.append(obeyed.raise_for_status().json()["said"])

    def views(self):
        listed = self.server.api.get("/runs", params={"workflow": self.id}).json()[::-1]
        runs = [self.http.get(f"/runs/{run['run_id']}").json() for run in listed]
        return runs if self.audience == "guest" else [run["view"] for run in runs]

    def given(self, views):
        """A guest's events are as much theirs as their run object."""
        ended = [view for view in views if view["ending"] and self.audience == "guest"]
        return [views, [self.http.get(f"/runs/{view['run_id']}/events").text for view in ended]]

    def decide(self, decision):
        run_id, call_id = self._latest_call()
        self._note(self.http.post(f"/runs/{run_id}/decisions", json={"approval_id": call_id, "decision": decision}))


class Page(Views):
    has_clear = True
    _addresses = count(1)

    def with_door(self, document):
        document["nodes"][0]["config"] = {"public": True}
        # Each visitor comes from an address of their own, so that many tests stay within the page's rates.
        number = next(self._addresses)
        headers = {"x-visitor": secrets.token_hex(20), "x-forwarded-for": f"192.0.2.{number % 250}"}
        self.http = self.client(f"/c/{self.id}", headers)
        return {"limits": {"user_daily_messages": 50}} | document

    def say(self, text, key=""):
        self._note(self.http.post("/messages", json={"text": text}, headers={"idempotency-key": key}))

    def command(self, name):
        self._told.append(self.http.post("/messages", json={"text": f"/{name}"}).raise_for_status().json()["said"])
        self._state = None

    def views(self):
        # Only once something has changed, as the page asks no more often than its rate allows.
        state = self.server.api.get("/runs", params={"workflow": self.id}).json()
        if getattr(self, "_state", None) != state or any(run["status"] == "running" for run in state):
            wait_until(lambda: self._refresh(state))
        return self._turns

    def _refresh(self, state):
        response = self.http.get("/conversation")
        if response.is_success:
            self._state, self._turns = state, response.json()["turns"]
        return response.is_success

    def decide(self, decision):
        run_id, call_id = self._latest_call()
        self._note(self.http.post(f"/runs/{run_id}/decisions", json={"id": call_id, "decision": decision}))

    def clear(self):
        if self._note(self.http.delete("/conversation")).is_success:
            self._told.append("This is a new conversation.")
            self._state = None


class Polling(Way):
    """A client that is answered only when it asks, with links that need no key."""

    has_stop = waits_for_reply = True

    def catch_up(self):
        self.say("Any news?")

    def stop(self):
        self.say("/stop")

    def decide(self, decision):
        self.answer(decision)

    def linked_file(self, name):
        assert not LOCAL_LINK.search(self.told)
        (url,) = [
            url for url in re.findall(r"\]\((http\S+)\)", self.told) if httpx.URL(url).params["path"] == f"/{name}"
        ]
        return httpx.get(url).raise_for_status().content


class OpenAi(Polling):
    """It streams, and sends its whole history each time, as chat programs do."""

    has_clear = has_idempotency_key = True

    def open(self, document):
        super().open(document)
        self._client = self.closing.enter_context(
            openai.OpenAI(base_url=f"{self.server.url}/v1", api_key=self.new_key())
        )
        self._history, self._asked = [], None

    def say(self, text, key="", history=None, parent=""):
        messages = [*(self._history if history is None else history), {"role": "user", "content": text}]
        headers = {"X-OpenWebUI-Chat-Id": "chat", "X-OpenWebUI-Message-Id": secrets.token_hex(8)}
        headers |= {"X-OpenWebUI-User-Message-Parent-Id": parent, "Idempotency-Key": key}
        try:
            *chunks, last = self._client.chat.completions.create(
                model=self.id, messages=messages, stream=True, extra_headers=headers
            )
        except openai.APIError as error:
            self._told.append(error.message)
            self._history = self._history if isinstance(error, openai.APIStatusError) else messages
            return
        reply = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        progress = "".join(getattr(chunk.choices[0].delta, "reasoning_content", "") for chunk in chunks)
        self._told += [progress, reply]
        self._history = [*messages, {"role": "assistant", "content": reply}]
        self._asked = self._history if "Reference: " in reply else self._asked
        assert (last.choices[0].finish_reason == "length") == ("cut short" in reply)

    def decide(self, decision):
        self.say(decision, history=self._asked)

    def clear(self):
        """A chat program starts again by going on in another branch."""
        other = [{"role": role, "content": "Something else"} for role in ("user", "assistant") * 2]
        self.provider.script("This is a new conversation.")
        self.say("Hello", history=other, parent="another-reply")


class Mcp(Polling):
    is_program = True

    def open(self, document):
        super().open(document)
        self._key, self._reference = self.new_key(), ""

    async def _call_tool(self, name, arguments):
        async def note(_progress, _total, message):
            self._told.append(message)

        async with Client(f"{self.server.url}/mcp", auth=BearerAuth(self._key)) as client:
            return await client.call_tool(name, arguments, progress_callback=note)

    def _call(self, name, **arguments):
        with ThreadPoolExecutor(1) as thread:
            result = thread.submit(asyncio.run, self._call_tool(name, arguments)).result()
        self._told += [text := result.content[0].text, " ".join(result.structured_content or ())]
        self._reference = next(iter(re.findall(r"Reference: (\S+)", text)), self._reference)

    def say(self, text):
        self._call(self.id, message=text, chat="chat")

    def answer(self, text):
        self._call("continue_run", run_id=self._reference, message=text)


class Chatting(Way):
    """A channel. The person is 7, and 9 is an owner."""

    has_stop = has_clear = True

    def access(self):
        owners = [7] if self.audience == "owner" else [9]
        return {"allowed_users": [7] * (self.audience == "member"), "owners": owners, "allow_everyone": True}

    def stop(self):
        self.say("/stop")

    def clear(self):
        self.say("/new")


class Telegram(Chatting):
    def open(self, document):
        api = BotApi()
        self.closing.callback(api.close)
        self._bot, self._person, self._owner = Bot(self.server, api, self.provider), Person(api), Person(api, 9)
        self.id, self._buttons = self._bot.id, None
        super().open(document)
        self._bot.until("online")

    def with_door(self, document):
        document["nodes"][0] |= {"type": "trigger_telegram", "config": {"credential": self.id, **self.access()}}
        return document | {"active": True}

    @property
    def told(self):
        sent = [each for each in self._person.api.sent if each.chat == self._person.chat]
        texts = (text for each in sent for text in ([each.file[0]] if each.file else each.versions[:1] or [each.text]))
        progress = (text for each in sent if each.is_quiet for text in each.versions)
        return "\n".join([*self._told, *texts, *progress])

    def say(self, text):
        self._person.say(text)

    def decide(self, decision):
        """Someone with no buttons of their own copies the owner's."""

        def latest_card():
            cards = [each for each in (*self._owner.replies, *self._person.replies) if "Approve" in each.buttons]
            self._buttons = (cards[-1], dict(cards[-1].buttons)) if cards else self._buttons
            return self._buttons

        card, buttons = wait_until(latest_card)
        self._told.append(self._person.press(card, decision.title(), buttons=buttons))

    def linked_file(self, name):
        assert not LOCAL_LINK.search(self.told)
        return wait_until(
            lambda: [each.file[1] for each in self._person.replies if each.file and each.file[0] == name]
        )[0]


class Texts(Chatting):
    """The example channel of docs/writing-a-node.md, which has no code for any of these rules."""

    _ids = count(1)

    def with_door(self, document):
        self.site.pages["/send"] = Answer("sent")
        credential = {"provider": "texts", "secret": "a-key-for-the-gateway", "base_url": self.site.url}
        self.server.api.put(f"/credentials/{self.id}", json=credential).raise_for_status()
        self._http = self.client(f"/hooks/{self.id}", {"authorization": f"Bearer {credential['secret']}"})
        document["nodes"][0] |= {"type": "texts", "config": {"credential": self.id, **self.access()}}
        return document | {"active": True}

    def _sent(self, *to):
        bodies = (json.loads(visit.body) for visit in self.site.visits if visit.path == "/send")
        return "\n".join(body["text"] for body in bodies if body["to"] in to)

    @property
    def told(self):
        return self._sent("7")

    def say(self, text):
        self._http.post("/chat", json={"id": next(self._ids), "from": "7", "text": text}).raise_for_status()

    def decide(self, decision):
        self.say(wait_until(lambda: re.findall(rf"{decision} #\w+", self._sent("7", "9")))[-1])

    def linked_file(self, name):
        self.until(f"I wrote {name}, but cannot send files.")
        assert not LOCAL_LINK.search(self.told)
        (run,) = self.runs()
        return self.server.api.get(f"/runs/{run['run_id']}/files", params={"node": "agent", "path": f"/{name}"}).content


EVERYONE = ("owner", "member", "guest")
WAYS = {
    Terminal: ("owner",),
    Api: EVERYONE,
    Page: ("guest",),
    OpenAi: ("member", "guest"),
    Mcp: ("member", "guest"),
    Telegram: EVERYONE,
    Texts: ("member", "guest"),
}
