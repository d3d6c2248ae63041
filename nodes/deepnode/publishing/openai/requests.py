"""Reads the messages of a request, in either of OpenAI's protocols, and who sends them."""

import base64
import mimetypes
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel

from deepnode.http_common import identity
from deepnode.http_common.access import Caller
from deepnode.languages.notices import Notice
from deepnode.plumbing.text import clip, unique_name, well_formed
from deepnode.publishing.branches import NO_WORDS
from deepnode.publishing.exchange import ClientMessage
from deepnode.publishing.openai.chat_programs import (
    CHAT_HEADERS,
    REPLY_HEADERS,
    context_and_words,
    header,
    parent_id,
)
from deepnode.publishing.unsent_replies import ends_with_reference
from deepnode.spec import limits
from deepnode.spec.errors import InputError, TooLargeError, UnauthorizedError
from deepnode.spec.identity import CLIENT, DEFAULT_USER

_LONGEST_ID = 200
_HISTORY_CHARACTERS = 4 * limits.MESSAGE_CHARACTERS
_TEXT_PARTS = ("text", "input_text", "output_text")
_NOT_THE_USERS = "The last message has to be the user's. The agent runs its own tools, and calls none of yours."
_UNCHECKED_TOKEN = (
    "Open WebUI names its user in a signed token, which cannot be checked. Use an access key, and make Open WebUI's "
    "secret the workflow's identity secret. Or paste the headers that Publish shows into Open WebUI's connection."
)


class Said(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[dict[str, Any]] | None = None

    @property
    def parts(self) -> list[dict[str, Any]]:
        return self.content if isinstance(self.content, list) else [{"type": "text", "text": self.content or ""}]

    @property
    def texts(self) -> list[str]:
        return [well_formed(str(part["text"])) for part in self.parts if part.get("text")]

    @property
    def text(self) -> str:
        return "\n\n".join(self.texts)

    def context_and_words(self, headers: Mapping[str, str]) -> tuple[str, str]:
        """What a chat program has put before the user's words, once, and those words."""
        if self.role != "user":
            return "", self.text
        parts = [context_and_words(headers, text) for text in self.texts]
        contexts = dict.fromkeys(context for context, _ in parts if context)
        return "\n\n".join(contexts), "\n\n".join(words for _, words in parts if words)

    def attachments(self) -> Iterator[tuple[str, bytes]]:
        for part in self.parts if self.role == "user" else ():
            given = part.get(str(part.get("type")), part)  # The Responses protocol does not nest them.
            match part.get("type"), given if isinstance(given, dict) else {"url": given}:
                case ("image_url", {"url": str(url)}) | ("input_image", {"image_url": str(url)}):
                    yield f"image{mimetypes.guess_extension(url[5:100].partition(';')[0]) or ''}", _decoded(url)
                case "file" | "input_file", {"file_data": str(data), **more}:
                    yield re.split(r"[/\\]", str(more.get("filename") or ""))[-1] or "file", _decoded(data)
                case "input_audio", {"data": str(data), **more}:
                    yield "audio.mp3" if more.get("format") == "mp3" else "audio.wav", _decoded(data)
                case kind, _ if kind not in _TEXT_PARTS:
                    raise InputError(
                        f"A part of the type {clip(repr(kind), 40)} cannot be read. Send text, or a file's own data."
                    )


def _decoded(data: str) -> bytes:
    try:
        return base64.b64decode("".join(data.rpartition(";base64,")[2].split()), validate=True)
    except ValueError:
        raise InputError("An attachment has to be in base64, as in a data: URL. Other URLs are not fetched.") from None


class ModelRequest(BaseModel):
    """The workflow has its own tools and its own model settings, so the request's are passed over."""

    model: str
    stream: bool | None = None
    user: str | None = None
    safety_identifier: str | None = None
    tool_choice: Any = None

    def user_id(self, headers: Mapping[str, str], caller: Caller) -> str:
        named = header(headers, "x-deepnode-user", "x-openwebui-user-id") or self.user or self.safety_identifier
        if identity.OPEN_WEBUI_HEADER in headers and not (named or caller.identity):
            raise UnauthorizedError(_UNCHECKED_TOKEN)  # All its users would be one.
        return client_user(caller, _checked_id(named or DEFAULT_USER))

    def message_of(
        self, messages: Sequence[Said], headers: Mapping[str, str], caller: Caller, chat: str = ""
    ) -> ClientMessage:
        """Blocking."""
        if self.tool_choice not in (None, "auto", "none"):
            raise InputError("tool_choice cannot be followed, as the agent calls only its own tools. Leave it out.")
        is_chat_program = bool(header(headers, *CHAT_HEADERS))
        spoken = [each for each in messages if each.role in ("user", "assistant")]
        continues = is_chat_program and bool(spoken) and spoken[-1].role == "assistant"
        if continues:
            # An empty message asks what has become of the run that the reply names.
            spoken.append(Said(role="user", content="" if ends_with_reference(spoken[-1].text) else "Continue."))
        if not spoken or spoken[-1].role != "user" or messages[-1].role in ("tool", "function"):
            raise InputError(_NOT_THE_USERS)
        *earlier, last = spoken
        history = [("system", each.text) for each in messages if each.role in ("system", "developer")]
        history += [(each.role, each.context_and_words(headers)[1] or NO_WORDS) for each in earlier if each.content]
        require_short_history(sum(len(text) for _, text in history))
        context, words = last.context_and_words(headers)
        files = _named(last.attachments(), {})
        reply_id = _checked_id(header(headers, *REPLY_HEADERS))
        sent = ClientMessage(
            self.model,
            self.user_id(headers, caller),
            _checked_id(chat or header(headers, "x-deepnode-chat", *CHAT_HEADERS)) or None,
            words,
            files,
            history,
            is_whole=bool(earlier) or is_chat_program,
            key=clip(header(headers, "idempotency-key"), _LONGEST_ID) or ("" if continues else reply_id),
            context=context,
            reply_id=reply_id,
            parent_id=reply_id if continues else _checked_id(parent_id(headers, is_alone=not earlier)),
        )
        return with_earlier_files(sent, [file for each in earlier for file in each.attachments()])


def with_earlier_files(sent: ClientMessage, older: Sequence[tuple[str, bytes]]) -> ClientMessage:
    """As many of the latest as there is room for."""
    older = [*older, *sent.earlier_files.items()]
    latest = older[max(len(older) + len(sent.files) - limits.ATTACHMENTS, 0) :]
    return replace(sent, earlier_files=_named(iter(latest), sent.files))


def require_short_history(characters: int) -> None:
    if characters > _HISTORY_CHARACTERS:
        raise TooLargeError(Notice("history_too_long", most=_HISTORY_CHARACTERS))


def client_user(caller: Caller, user: str) -> str:
    """A client that has the server's token is kept apart from the canvas and the channels too."""
    return caller.user_named(user) if caller.key else CLIENT + user


def _checked_id(given: str) -> str:
    if len(given) > _LONGEST_ID:
        raise InputError(f"The id of a user, a chat or a message has up to {_LONGEST_ID} characters.")
    return str(well_formed(given))


def _named(files: Iterator[tuple[str, bytes]], taken: Mapping[str, bytes]) -> dict[str, bytes]:
    named: dict[str, bytes] = {}
    for name, content in files:
        named[unique_name(well_formed(name), {*taken, *named})] = content
    return named
