"""A Bot API on loopback, for one bot. It refuses what Telegram refuses, and delivers updates as Telegram does."""

import json
import re
import threading
import time
from dataclasses import dataclass, field
from email.parser import BytesParser
from email.policy import HTTP
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlsplit

import httpx

from tests.support.forking import preload
from tests.support.loopback import Quiet

MEGABYTE = 1024 * 1024
_JSON_FIELDS = ("entities", "reply_markup", "reply_parameters", "commands", "allowed_updates", "link_preview_options")
_NUMBERS = ("chat_id", "message_id", "message_thread_id", "offset", "timeout")
_STYLES = {"bold", "italic", "underline", "strikethrough", "spoiler", "code", "pre", "text_link", "blockquote"}
_bot_ids = count(7_000_000_001)


class RefusalError(Exception):
    def __init__(self, status, description, **parameters):
        super().__init__(description)
        self.status, self.parameters = status, parameters


def bad_request(description, **parameters):
    return RefusalError(400, f"Bad Request: {description}", **parameters)


def flood(seconds):
    return RefusalError(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)


def units(text):
    return len(text.encode("utf-16-le")) // 2


def check_text(text, entities):
    if not text.strip():
        raise bad_request("message text is empty")
    if units(text) > 4096:
        raise bad_request("message is too long")
    if len(entities) > 100:
        raise bad_request("ENTITIES_TOO_LONG")
    encoded = text.encode("utf-16-le")
    for entity in entities:
        start, end = entity["offset"], entity["offset"] + entity["length"]
        if entity["type"] not in _STYLES or not 0 <= start < end <= units(text):
            raise bad_request("can't parse entities")
        try:
            encoded[start * 2 : end * 2].decode("utf-16-le")
        except UnicodeError:
            raise bad_request("entity begins or ends in the middle of a UTF-16 symbol") from None
        if entity["type"] == "text_link" and "." not in (urlsplit(entity["url"]).hostname or ""):
            raise bad_request(f"entity URL '{entity['url']}' is invalid: Wrong HTTP URL")


@dataclass
class Sent:
    """A message of the bot's, as its chat shows it now."""

    id: int
    chat: int
    topic: int | None = None
    reply_to: int | None = None
    is_quiet: bool = False
    text: str = ""
    entities: list = field(default_factory=list)
    buttons: dict = field(default_factory=dict)
    file: tuple | None = None
    versions: list = field(default_factory=list)
    is_deleted: bool = False

    def styled(self, style):
        encoded = self.text.encode("utf-16-le")
        spans = [(each["offset"], each["offset"] + each["length"]) for each in self.entities if each["type"] == style]
        return [encoded[start * 2 : end * 2].decode("utf-16-le") for start, end in spans]


class BotApi:
    def __init__(self):
        preload("deepnode.channels.telegram.client")  # A server that talks to this will need it.
        self.id = next(_bot_ids)
        self.token = f"{self.id}:AAE-a_token_for_tests_{self.id}"
        self.user = {"id": self.id, "is_bot": True, "first_name": "Helper", "username": "Helper_bot"}
        self.sent, self.calls, self.commands = [], [], []
        self.toasts, self.files, self.moved = {}, {}, {}
        self.blocked, self.topics = set(), set()
        self.violations = []
        """Requests that broke a documented rule, which a careful bot never makes."""
        self.before = lambda method, fields: None
        """May raise a RefusalError, or a ConnectionError to drop the connection."""
        self.after = lambda method, fields: None
        """Likewise, once the request has taken effect."""
        self.repeats = lambda update: False
        """Whether an update is delivered once more, after it was confirmed."""
        self.webhook, self.webhook_error = None, ""
        self.pending = []
        self.update_ids, self._message_ids = count(500), count(1)
        self._sends, self._flooded_until = [], {}
        self._poller = None
        self._is_closed = False
        self._changed = threading.Condition()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.api = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        threading.Thread(target=self._call_webhook, daemon=True).start()

    def close(self):
        with self._changed:
            self._is_closed, self._poller = True, None
            self._changed.notify_all()
        self._server.shutdown()
        self._server.server_close()

    def next_message_id(self):
        return next(self._message_ids)

    def deliver(self, *updates):
        with self._changed:
            self.pending += [{"update_id": next(self.update_ids), **update} for update in updates]
            self._changed.notify_all()

    def _confirm(self, updates):
        again = [
            {**update, "is_repeat": True} for update in updates if "is_repeat" not in update and self.repeats(update)
        ]
        self.pending = again + [update for update in self.pending if update not in updates]

    def _call_webhook(self):
        with httpx.Client(trust_env=False, timeout=60) as client:
            while True:
                with self._changed:
                    self._changed.wait_for(lambda: self._is_closed or (self.webhook and self.pending))
                    if self._is_closed:
                        return
                    update, webhook = self.pending[0], self.webhook
                headers = {"x-telegram-bot-api-secret-token": webhook.get("secret_token", "")}
                try:
                    answer = client.post(webhook["url"], json=update, headers=headers)
                    error = "" if answer.is_success else f"Wrong response from the webhook: {answer.status_code}"
                except httpx.HTTPError:
                    error = "Connection refused"
                with self._changed:
                    self.webhook_error = error or self.webhook_error
                    self._confirm([] if error else [update])
                time.sleep(0.2 if error else 0)

    def call(self, token, method, fields):
        if token != self.token:
            raise RefusalError(401, "Unauthorized")
        self.calls.append(method)
        try:
            self.before(method, fields)
        except RefusalError as refusal:
            if refusal.status == 429 and method != "sendChatAction":
                self._flooded_until[fields.get("chat_id")] = time.monotonic() + refusal.parameters["retry_after"]
            raise
        with self._changed:
            result = getattr(self, "_" + re.sub("([A-Z])", r"_\1", method).lower())(**fields)
        self.after(method, fields)
        return result

    def _violation(self, refusal):
        self.violations.append(str(refusal))
        return refusal

    def _get_me(self):
        return self.user

    def _set_my_commands(self, commands):
        self.commands = [each["command"] for each in commands]
        return True

    def _get_updates(self, offset=0, timeout=0, **_):
        if self.webhook:
            raise RefusalError(409, "Conflict: can't use getUpdates method while webhook is active")
        self._poller = mine = object()
        self._changed.notify_all()
        self._confirm([each for each in self.pending if each["update_id"] < offset and each.get("was_fetched")])
        self._changed.wait_for(lambda: self.pending or self._poller is not mine, timeout)
        if self._poller is not mine:
            rival = "setWebhook" if self.webhook else "other getUpdates"
            raise RefusalError(409, f"Conflict: terminated by {rival} request")
        for update in self.pending[:100]:
            update["was_fetched"] = True
        return [dict(update) for update in self.pending[:100]]

    def _set_webhook(self, url, **settings):
        # As a self-hosted server does, it takes plain HTTP. It calls no other machine.
        if urlsplit(url).hostname != "127.0.0.1":
            raise bad_request("bad webhook: Failed to resolve host: Name or service not known")
        if not re.fullmatch(r"[\w-]{0,256}", settings.get("secret_token", "")):
            raise self._violation(bad_request("secret token contains unallowed characters"))
        self.webhook, self._poller = {"url": url, **settings}, None
        self._changed.notify_all()
        return True

    def _delete_webhook(self):
        self.webhook = None
        return True

    def _get_webhook_info(self):
        info = {"url": (self.webhook or {}).get("url", ""), "last_error_message": self.webhook_error or None}
        info["last_error_date"] = int(time.time()) if self.webhook_error else None
        return {**info, "has_custom_certificate": False, "pending_update_count": len(self.pending)}

    def _check_chat(self, chat, topic=None):
        if chat in self.blocked:
            raise RefusalError(403, "Forbidden: bot was blocked by the user")
        if chat in self.moved:
            raise bad_request("group chat was upgraded to a supergroup chat", migrate_to_chat_id=self.moved[chat])
        if topic and (chat, topic) not in self.topics:
            raise bad_request("message thread not found")

    def _check_rate(self, chat):
        now = time.monotonic()
        in_chat = [now - at for at, other in self._sends if other == chat]
        if (
            now < self._flooded_until.get(chat, 0)
            or any(ago < 1 for ago in in_chat)
            or (chat < 0 and sum(ago < 60 for ago in in_chat) >= 20)
            or sum(now - at < 1 for at, _ in self._sends) >= 30
        ):
            raise self._violation(flood(1))
        self._sends.append((now, chat))

    def _write(self, message, text, entities=(), reply_markup=None, link_preview_options=None):
        buttons = {
            b["text"]: b["callback_data"] for row in (reply_markup or {}).get("inline_keyboard", ()) for b in row
        }
        try:
            check_text(text, entities)
            if any(len(data.encode()) > 64 for data in buttons.values()):
                raise bad_request("BUTTON_DATA_INVALID")
        except RefusalError as refusal:
            raise self._violation(refusal) from None
        if (message.text, message.entities, message.buttons) == (text, list(entities), buttons):
            raise bad_request("message is not modified")
        self._check_rate(message.chat)
        message.text, message.entities, message.buttons = text, list(entities), buttons
        message.versions.append(text)
        return {"message_id": message.id, "date": 1, "chat": {"id": message.chat, "type": "private"}}

    def _new(self, chat_id, message_thread_id=None, reply_parameters=None, disable_notification="false"):
        self._check_chat(chat_id, message_thread_id)
        reply_to = (reply_parameters or {}).get("message_id")
        return Sent(self.next_message_id(), chat_id, message_thread_id, reply_to, disable_notification == "true")

    def _send_message(self, text="", entities=(), reply_markup=None, link_preview_options=None, **address):
        message = self._new(**address)
        result = self._write(message, text, entities, reply_markup)
        self.sent.append(message)
        return result

    def _send_document(self, document, **fields):
        name, content = fields.pop(document.removeprefix("attach://"))
        message = self._new(**fields)
        if not content:
            raise self._violation(bad_request("file must be non-empty"))
        if len(content) > 50 * MEGABYTE:
            raise self._violation(RefusalError(413, "Request Entity Too Large"))
        self._check_rate(message.chat)
        message.file = (name, content)
        self.sent.append(message)
        return {"message_id": message.id}

    def _find(self, chat_id, message_id):
        self._check_chat(chat_id)
        for message in self.sent:
            if (message.chat, message.id) == (chat_id, message_id) and not message.is_deleted:
                return message
        raise bad_request("message not found")

    def _edit_message_text(self, chat_id, message_id, **content):
        return self._write(self._find(chat_id, message_id), **content)

    def _delete_message(self, chat_id, message_id):
        self._find(chat_id, message_id).is_deleted = True
        return True

    def _send_chat_action(self, chat_id, action, message_thread_id=None):
        self._check_chat(chat_id, message_thread_id)
        return True

    def _answer_callback_query(self, callback_query_id, text=""):
        if len(text) > 200:
            raise self._violation(bad_request("MESSAGE_TOO_LONG"))
        if callback_query_id in self.toasts:
            raise bad_request("query is too old and response timeout expired or query ID is invalid")
        self.toasts[callback_query_id] = text
        return True

    def _get_file(self, file_id):
        if file_id not in self.files:
            raise bad_request("invalid file_id")
        if len(self.files[file_id]) > 20 * MEGABYTE:
            raise bad_request("file is too big")
        # In local mode, a file's id here is its path on disk.
        path = file_id if file_id.startswith("/") else f"documents/{file_id}"
        return {"file_id": file_id, "file_unique_id": file_id, "file_path": path}


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False


class _Handler(Quiet, BaseHTTPRequestHandler):
    def do_GET(self):
        api = self.server.api
        file_id = self.path.removeprefix(f"/file/bot{api.token}/documents/")
        try:
            api.before("download", {"file_id": file_id})
            self._send(200, api.files[file_id])
        except (RefusalError, KeyError) as error:
            self._send(getattr(error, "status", 404), b"no")

    def do_POST(self):
        token, _, method = self.path.removeprefix("/bot").partition("/")
        try:
            status, reply = 200, {"ok": True, "result": self.server.api.call(token, method, self._fields())}
        except RefusalError as refusal:
            status = refusal.status
            reply = {"ok": False, "error_code": status, "description": str(refusal), "parameters": refusal.parameters}
        self._send(status, json.dumps(reply).encode())

    def _fields(self):
        body, kind = self._body(), self.headers.get("content-type", "")
        fields = {} if kind.startswith("multipart") else dict(parse_qsl(body.decode()))
        if kind.startswith("multipart"):
            for part in (
                BytesParser(policy=HTTP).parsebytes(f"content-type: {kind}\r\n\r\n".encode() + body).iter_parts()
            ):
                content, name = part.get_payload(decode=True), part.get_filename()
                fields[part.get_param("name", header="content-disposition")] = (
                    (name, content) if name else content.decode()
                )
        return {key: json.loads(value) if key in _JSON_FIELDS + _NUMBERS else value for key, value in fields.items()}

    def _body(self):
        if "chunked" not in self.headers.get("transfer-encoding", ""):
            length = int(self.headers.get("content-length", 0))
            if len(body := self.rfile.read(length)) < length:
                raise ConnectionError
            return body
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _send(self, status, payload):
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)
