"""Reads a chat completion request, with the habits of the programs that send one."""

import base64
import json
import mimetypes
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import BaseModel, Field

from deepnode.http_common.access import Caller
from deepnode.languages.notices import Notice
from deepnode.plumbing.text import clip, unique_name, well_formed
from deepnode.publishing.exchange import ClientMessage
from deepnode.spec import limits
from deepnode.spec.errors import InputError, TooLargeError
from deepnode.spec.identity import CLIENT, DEFAULT_USER

# These two always send the whole chat.
_CHAT_PROGRAMS = ("x-openwebui-chat-id", "x-librechat-conversation-id")
_LONGEST_ID = 200
_HISTORY_CHARACTERS = 4 * limits.MESSAGE_CHARACTERS


class _Said(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[dict[str, Any]] | None = None

    @property
    def parts(self) -> list[dict[str, Any]]:
        return self.content if isinstance(self.content, list) else [{"type": "text", "text": self.content or ""}]

    @property
    def text(self) -> str:
        return "\n\n".join(well_formed(str(part["text"])) for part in self.parts if part.get("text"))

    def attachments(self) -> Iterator[tuple[str, bytes]]:
        for part in self.parts if self.role == "user" else ():
            given = part.get(str(part.get("type")))
            match part.get("type"), given if isinstance(given, dict) else {"url": given}:
                case "image_url", {"url": str(url)}:
                    yield f"image{mimetypes.guess_extension(url[5:100].partition(';')[0]) or ''}", _decoded(url)
                case "file", {"file_data": str(data), **more}:
                    yield re.split(r"[/\\]", str(more.get("filename") or ""))[-1] or "file", _decoded(data)
                case "input_audio", {"data": str(data), **more}:
                    yield "audio.mp3" if more.get("format") == "mp3" else "audio.wav", _decoded(data)
                case kind, _ if kind != "text":
                    raise InputError(
                        f"A part of the type {clip(repr(kind), 40)} cannot be read. Send text, or a file's own data."
                    )


def _decoded(data: str) -> bytes:
    try:
        return base64.b64decode("".join(data.rpartition(";base64,")[2].split()), validate=True)
    except ValueError:
        raise InputError("An attachment has to be in base64, as in a data: URL. Other URLs are not fetched.") from None


class _StreamOptions(BaseModel):
    include_usage: bool = False


class Completion(BaseModel):
    """The workflow has its own tools and its own model settings, so the request's are passed over."""

    model: str
    messages: list[_Said] = Field(min_length=1)
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    user: str | None = None
    n: Literal[1] | None = None
    tool_choice: Any = None
    response_format: dict[str, Any] | None = None

    @property
    def wants_json(self) -> bool:
        return bool((self.response_format or {}).get("type", "text") != "text")

    def side_answer(self, headers: Mapping[str, str]) -> str | None:
        """For Open WebUI's requests for a title, tags and the like, which are not for the agent."""
        prompt = self.messages[-1].text
        chat = (
            re.search(r"<chat_history>\s*(?:USER: )?(.*)", prompt)
            if prompt.rstrip().endswith("</chat_history>")
            else None
        )
        # A question with retrieved context opens in the same way, and has no chat history.
        is_task = chat and prompt.lstrip().startswith("### Task:") and not self.stream
        if not (is_task or _header(headers, "x-openwebui-task")):
            return None
        title = " ".join((chat[1] if chat else "Chat").split()[:6])[:60]
        return json.dumps({"title": title, "tags": [], "follow_ups": [], "queries": [], "tool_calls": [], "text": ""})

    def client_message(self, headers: Mapping[str, str], caller: Caller) -> ClientMessage:
        """Blocking."""
        *earlier, last = [each for each in self.messages if each.role in ("user", "assistant")] or [self.messages[-1]]
        if last.role != "user" or self.messages[-1].role in ("tool", "function"):
            raise InputError(
                "The last message has to be the user's. The agent runs its own tools, and calls none of yours."
            )
        if self.tool_choice not in (None, "auto", "none"):
            raise InputError("tool_choice cannot be followed, as the agent calls only its own tools. Leave it out.")
        system = [("system", each.text) for each in self.messages if each.role in ("system", "developer")]
        history = [*system, *((each.role, each.text or "(an attachment)") for each in earlier if each.content)]
        if sum(len(text) for _, text in history) > _HISTORY_CHARACTERS:
            raise TooLargeError(Notice("history_too_long", most=_HISTORY_CHARACTERS))
        user = _header(headers, "x-deepnode-user", "x-openwebui-user-id") or self.user or DEFAULT_USER
        chat = _header(headers, "x-deepnode-chat", *_CHAT_PROGRAMS)
        if max(len(user), len(chat)) > _LONGEST_ID:
            raise InputError(f"The id of a user or a chat has up to {_LONGEST_ID} characters.")
        files = _named(last.attachments(), {})
        older = [file for each in earlier for file in each.attachments()]
        return ClientMessage(
            self.model,
            client_user(caller, well_formed(user)),
            chat or None,
            last.text,
            files,
            history,
            _named(iter(older[max(len(older) + len(files) - limits.ATTACHMENTS, 0) :]), files),
            is_whole=bool(earlier or _header(headers, *_CHAT_PROGRAMS)),
            key=clip(_header(headers, "idempotency-key"), _LONGEST_ID),
        )


def client_user(caller: Caller, user: str) -> str:
    """A client that has the server's token is kept apart from the canvas and the channels too."""
    return caller.user_named(user) if caller.key else CLIENT + user


def _named(files: Iterator[tuple[str, bytes]], taken: Mapping[str, bytes]) -> dict[str, bytes]:
    named: dict[str, bytes] = {}
    for name, content in files:
        named[unique_name(well_formed(name), {*taken, *named})] = content
    return named


def _header(headers: Mapping[str, str], *names: str) -> str:
    """A placeholder that a program had nothing to fill with counts as no value."""
    values = (headers.get(name, "").strip() for name in names)
    return next((each for each in values if each not in ("", "new", "null", "None") and not each.startswith("{{")), "")
