"""A reply as Telegram's messages, and something plainer for one that Telegram refuses."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from deepnode import Address, Notice, Part, Reply
from deepnode.channels.telegram.errors import MovedError, RefusedError
from deepnode.channels.telegram.formatting import formatted
from deepnode.channels.telegram.text import Text, split, utf16_length
from deepnode.kit import clip

if TYPE_CHECKING:
    from deepnode.channels.telegram.client import Client

_BUTTONS = ((Notice("approve"), "approve"), (Notice("reject"), "reject"))
_CHOICES = {"conversation": Notice("allow_for_conversation")}
_STYLES = {"name": "bold", "warning": "bold", "id": "code", "arguments": "pre"}
_SHOWN_UNITS = 2500
_BUTTON_CHARACTERS = 40


def prepare(reply: Reply) -> list[Reply]:
    match reply.kind:
        case "answer":
            return _in_parts(reply, formatted(reply.text))
        case "text":
            return _in_parts(reply, _styled(reply.parts) if reply.parts else Text.of(reply))
        case "question":
            return _question(reply)
        case "choice":
            # The buttons show the options, unless one would not fit on its button.
            is_listed = any(len(option) > _BUTTON_CHARACTERS for option in reply.options)
            *start, end = split(_styled([part for part in reply.parts if is_listed or part.style != "option"]))
            return [*(part.put_in(Reply(to=reply.to)) for part in start), end.put_in(reply)]
    return [reply]


def _in_parts(reply: Reply, whole: Text) -> list[Reply]:
    """Only the first one quotes the message that they answer."""
    rest = reply.model_copy(update={"to": reply.to.unquoted()})
    return [part.put_in(rest if index else reply) for index, part in enumerate(split(whole))]


def _styled(parts: Iterable[Part]) -> Text:
    body = Text()
    for part in parts:
        body = body.plus(part.text, _STYLES.get(part.style, ""))
    return body


def _question(reply: Reply) -> list[Reply]:
    """It has to fit into one message, so long arguments come as a file."""
    place, arguments = next((place, part.text) for place, part in enumerate(reply.parts) if part.style == "arguments")
    if utf16_length(arguments) <= _SHOWN_UNITS:
        return [_styled(reply.parts).put_in(reply)]
    where = Notice("telegram_arguments_in_file").say(reply.to.language)
    start = [Part(clip(arguments, _SHOWN_UNITS // 3), "arguments"), Part(f"\n{where}")]
    body = _styled([*reply.parts[:place], *start, *reply.parts[place + 1 :]])
    return [Reply(to=reply.to, kind="file", file_name="arguments.json", content=arguments.encode()), body.put_in(reply)]


async def send(client: Client, reply: Reply) -> str | None:
    body, language = Text.of(reply), reply.to.language
    match reply.kind:
        case "text" | "answer":
            return await client.send(reply.to, body)
        case "question":
            verdicts = [(label.say(language), f"{word}:{reply.question}") for label, word in _BUTTONS]
            choices = [[(_CHOICES[choice].say(language), f"{choice}:{reply.question}")] for choice in reply.options]
            return await client.send(reply.to, body, [verdicts, *choices])
        case "choice":
            options = enumerate(clip(option, _BUTTON_CHARACTERS) for option in reply.options)
            return await client.send(
                reply.to, body, [[(label, f"{index}:{reply.question}")] for index, label in options]
            )
        case "file":
            await client.send_document(reply)
        case "outcome" if reply.message_id:
            await client.edit(reply.to, reply.message_id, body.plus("\n").plus(reply.outcome, "bold"))
        case "removal" if reply.message_id:
            await client.delete(reply.to, reply.message_id)
    return None


def in_place_of(reply: Reply, refusal: RefusedError) -> list[Reply]:
    """Something plainer that Telegram may take, down to nothing."""
    to, cause = reply.to, str(refusal).lower()
    if reply.kind in ("outcome", "removal"):
        return []
    if isinstance(refusal, MovedError):
        return [reply.model_copy(update={"to": Address(chat=str(refusal.chat_id), language=to.language)})]
    if to.thread and ("thread" in cause or "topic" in cause):
        return [reply.model_copy(update={"to": Address(chat=to.chat, language=to.language)})]
    if cause.startswith("forbidden"):
        return []
    if reply.kind == "file":
        not_taken = Notice("telegram_file_not_taken", name=reply.file_name, cause=str(refusal))
        return prepare(Reply(to=to, text=not_taken.say(to.language)))
    plain = Text(text=Text.of(reply).spelled_out())
    return _in_parts(reply.model_copy(update={"to": to.unquoted()}), plain) if reply.data or to.reply_to else []
