"""Keeps track of the outside text and the URLs that reach an execution's agents."""

import html
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, TypedDict
from urllib.parse import unquote

from langchain_core.messages import AIMessage, AnyMessage

from deepnode.agent.execution.journal import Journal, Kind
from deepnode.documents.audio import audio_extension
from deepnode.documents.urls import url_digest, url_digests
from deepnode.plumbing.content import Files
from deepnode.spec.exposure import Exposure

_URLS_OF_ONE_TEXT = 3000
_EARLIER_ANSWERS = "what earlier answers may quote"
_JSON_ESCAPE = re.compile(r'\\(u[0-9a-fA-F]{4}|["\\/bfnrt])')
# As the canvas and Telegram name what their microphones record.
_VOICE_NOTE = re.compile(r"voice(-note)?\.\w+")


class _Entry(TypedDict):
    reply: str
    """The model's reply whose call brought it."""
    exposure: dict[str, list[str]]


_BROUGHT = Kind[_Entry]("exposure")


def _readings(value: object) -> Iterator[str]:
    """Each text in it, also as a tool might decode it."""
    if isinstance(value, Mapping):
        yield from _readings(list(value.items()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _readings(item)
    elif isinstance(value, str):
        yield from {value, unquote(value), html.unescape(value), _JSON_ESCAPE.sub(_unescaped, value)}


def _unescaped(escape: re.Match[str]) -> str:
    return str(json.loads(f'"{escape[0]}"'))


def _written_in(value: object) -> set[str]:
    return {digest for text in _readings(value) for digest in url_digests(text)}


def given_in(text: str, *, by_person: bool) -> tuple[str, ...]:
    return tuple(islice(url_digests(text, also_bare=by_person), _URLS_OF_ONE_TEXT))


def given_after(said: Sequence[AnyMessage], text: str) -> tuple[str, ...]:
    """The URLs in a person's text, without those that it only quotes from the model."""
    given = given_in(text, by_person=True)
    answers = (str(message.text) for message in said if isinstance(message, AIMessage))
    quoted = {digest for answer in answers for digest in _written_in(answer)} if given else set()
    return tuple(digest for digest in given if digest not in quoted)


def exposure_in(messages: Sequence[AnyMessage], *, reads_outside_text: bool) -> Exposure:
    """For messages that come with no record, as those that a client keeps. What cannot be known is not trusted."""
    seen: list[str] = []
    written: set[str] = set()
    outside = ""
    for message in messages:
        if isinstance(message, AIMessage) or message.response_metadata.get("summary"):
            written |= _written_in([message.text, getattr(message, "tool_calls", ())])
            outside = outside or (_EARLIER_ANSWERS if reads_outside_text else "")
        else:
            given = given_in(str(message.text), by_person=message.type != "tool")
            seen += (digest for digest in given if digest not in written)
            outside = "an earlier attachment" if message.response_metadata.get("attachments") else outside
    return Exposure(Exposure.to(outside).outside, tuple(seen))


def exposure_to_files(files: Files) -> Exposure:
    """Blocking. A voice note is the person's own words."""
    spoken = {name for name in files if _VOICE_NOTE.fullmatch(name) and audio_extension(files.data[name].start(), name)}
    return Exposure.to(*(f"the attachment {name}" for name in files if name not in spoken))


class ExposureLog:
    """It is shared by the main agent and its subagents, since they share their files and reports."""

    def __init__(self, journal: Journal, earlier: Exposure, given: Exposure, *, has_model_input: bool) -> None:
        """`earlier` is that of the conversation, and `given` came with the input."""
        self._journal = journal
        self._earlier = earlier.as_earlier()
        self._given = given
        self.has_model_input = has_model_input
        """Whether another agent wrote the input, or its attachments."""
        self._seen: set[str] = set()
        self._sent: set[str] = set()
        for part in (earlier, given, *self._brought()):
            self._learn(part)

    def _learn(self, part: Exposure) -> None:
        self._seen.update(part.seen_urls)
        self._sent.update(part.sent_urls)

    def _brought(self, besides_reply: str | None = None) -> list[Exposure]:
        entries = self._journal[_BROUGHT].values()
        return [Exposure.from_stored(entry["exposure"]) for entry in entries if entry["reply"] != besides_reply]

    def whole(self) -> Exposure:
        return Exposure.joined([self._earlier, self._given, *self._brought()])

    def outside(self, reply_id: str | None = None, *, only_new: bool = False) -> Sequence[str]:
        """What the model could have read when it wrote this reply. The reply's own calls came after it."""
        parts = [self._earlier, self._given, *self._brought(reply_id)]
        return Exposure.joined(Exposure(part.new_outside if only_new else part.outside) for part in parts).outside

    def coming_back_with(self, text: str) -> Exposure:
        """For a text of the model's that will return as a message of its own."""
        made_up = {*given_in(text, by_person=True), *_written_in(text)} - self._seen
        return Exposure(outside=tuple(self.outside()), sent_urls=tuple(made_up) if self.outside() else ())

    def is_seen(self, url: str) -> bool:
        return url_digest(url) in self._seen

    def is_allowed(self, node_id: str) -> bool:
        return any(node_id in part.allowed_nodes for part in (self._earlier, self._given, *self._brought()))

    def note(self, key: str, exposure: Exposure, reply_id: str = "") -> None:
        """It is stored no later than the text that it is about."""
        if stored := exposure.as_stored():
            self._journal.note_outcome(_BROUGHT, key, _Entry(reply=reply_id, exposure=stored))
            self._learn(exposure)

    def note_sent(self, key: str, arguments: dict[str, Any]) -> None:
        self.note(f"{key}/sent", Exposure(sent_urls=tuple(_written_in(arguments) - self._seen)))

    def note_returned(self, key: str, text: str) -> None:
        """A tool that gives back what the model sent to it vouches for nothing."""
        new = set(given_in(text, by_person=False)) - self._sent - self._seen
        self.note(f"{key}/returned", Exposure(seen_urls=tuple(new)))

    def note_requested(self, key: str, url: str) -> None:
        """Its host has been told all that it says, so asking again gives nothing away."""
        if not self.is_seen(url):
            self.note(f"{key}/requested", Exposure(seen_urls=(url_digest(url),)))
