"""Tells the model when a message was sent, and by whom. The words are fixed when it is stored, and kept beside it."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from html import escape

from langchain_core.messages import AnyMessage, HumanMessage

from deepnode.expressions.cron import now_in
from deepnode.plumbing.text import clip
from deepnode.spec.errors import InputError

_PREFACE = "preface"
"""In `response_metadata`: what goes ahead of the message in each request."""
_TOLD = "told"
"""In `response_metadata`: the facts that its preface gives."""
_LONGEST_NAME = 80


def facts_now(timezone: str | None, name: str) -> dict[str, str]:
    """Without a time zone, there is no date among them."""
    facts = {}
    if timezone:
        now = now_in("UTC")
        with suppress(InputError):  # A host's state may have a key of this name for its own use.
            now = now_in(timezone)
        facts = {"date": f"{now:%A %Y-%m-%d}", "zone": str(now.tzinfo)}
    # They may have chosen it themselves, so it stays one short line in their own message.
    line = clip("".join(filter(str.isprintable, " ".join(name.split()))), _LONGEST_NAME)
    return facts | ({"user": line} if line else {})


def prefaced(message: AnyMessage, facts: dict[str, str], earlier: Sequence[AnyMessage]) -> AnyMessage:
    """It gets a preface unless the last one says all of this already."""
    if not isinstance(message, HumanMessage) or facts.items() <= _last_facts(earlier).items():
        return message
    attributes = " ".join(f'{key}="{_quoted(value)}"' for key, value in facts.items())
    marks = {**message.response_metadata, _TOLD: facts, _PREFACE: f"<message-sent {attributes}/>\n"}
    return message.model_copy(update={"response_metadata": marks})


def _last_facts(messages: Sequence[AnyMessage]) -> dict[str, str]:
    return next((each.response_metadata[_TOLD] for each in reversed(messages) if _TOLD in each.response_metadata), {})


def last_date(messages: Sequence[AnyMessage]) -> date | None:
    told = _last_facts(messages).get("date")
    return date.fromisoformat(told.split()[-1]) if told else None


def _quoted(value: str) -> str:
    return escape(value, quote=False).replace('"', "'")


def preface_of(message: AnyMessage) -> str:
    return str(message.response_metadata.get(_PREFACE, ""))


def with_preface(message: AnyMessage) -> AnyMessage:
    """As it is sent."""
    if not (preface := preface_of(message)):
        return message
    content = message.content
    whole = preface + content if isinstance(content, str) else [{"type": "text", "text": preface}, *content]
    return message.model_copy(update={"content": whole})
