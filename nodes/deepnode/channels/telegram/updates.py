"""The parts of Telegram's updates that a bot reads.

aiogram's own types refuse a whole batch for one kind of content that they do not know yet.
"""

import re
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from deepnode import Address, Arrival, best_language
from deepnode.channels.telegram.rich import mentions_in, rich_text
from deepnode.channels.telegram.text import Entity, utf16_slice

Id = Annotated[int, Field(gt=-(2**63), lt=2**63)]

# The apps cut a text of over 4,096 characters at a paragraph or a word, but not in its first half.
_SHORTEST_PART = 2000
_ONE_ACTION_SECONDS = 2
_COMMAND = re.compile(r"/(\w+)(?:@(\w+))?(?:\s|$)")
# What happens in a private chat without anyone having asked the bot anything.
_EVENTS = re.compile(r"pinned_message|write_access_allowed|chat_background_set|.*_timer_changed|forum_topic_.*")


class User(BaseModel):
    id: Id
    is_bot: bool = False
    first_name: str = ""
    last_name: str = ""
    username: str = ""
    language_code: str = ""

    @property
    def name(self) -> str:
        return " ".join(filter(None, [self.first_name, self.last_name, self.username and f"@{self.username}"]))


class Chat(BaseModel):
    id: Id
    type: str = "private"
    title: str = ""


class Origin(BaseModel):
    """Whose a forwarded message is."""

    sender_user: User | None = None
    sender_user_name: str = ""
    sender_chat: Chat | None = None
    chat: Chat | None = None

    @property
    def name(self) -> str:
        chat = self.chat or self.sender_chat
        return (
            (self.sender_user and self.sender_user.name) or self.sender_user_name or (chat and chat.title) or "someone"
        )


class File(BaseModel):
    file_id: str
    file_name: str = ""
    file_size: int = 0
    width: int = 0


class Mention(Entity):
    user: User | None = None


class Quote(BaseModel):
    text: str = ""


class Message(BaseModel):
    model_config = ConfigDict(extra="allow")

    message_id: Id
    chat: Chat
    sender: User | None = Field(default=None, alias="from")
    sender_chat: Chat | None = None
    is_automatic_forward: bool = False
    message_thread_id: Id | None = None
    is_topic_message: bool = False
    text: str = ""
    caption: str = ""
    entities: list[Mention] = []
    caption_entities: list[Mention] = []
    photo: list[File] = []
    document: File | None = None
    voice: File | None = None
    audio: File | None = None
    date: int = 0
    forward_origin: Origin | None = None
    rich_message: Any = None
    media_group_id: str | None = None
    reply_to_message: "Message | None" = None
    quote: Quote | None = None
    migrate_to_chat_id: Id | None = None
    migrate_from_chat_id: Id | None = None

    @property
    def is_private(self) -> bool:
        return self.chat.type == "private"

    @property
    def address(self) -> Address:
        """Where its answer goes. Outside a forum, a thread id only names a chain of replies."""
        topic = str(self.message_thread_id) if self.is_topic_message and self.message_thread_id else None
        return Address(chat=str(self.chat.id), thread=topic, reply_to=None if self.is_private else str(self.message_id))

    @property
    def is_event(self) -> bool:
        return any(map(_EVENTS.fullmatch, self.model_extra or ()))

    @property
    def answered(self) -> "Message | None":
        """The message that it replies to. Every message of a topic claims to reply to the topic's start."""
        earlier = self.reply_to_message
        return None if earlier is None or earlier.is_event else earlier

    @property
    def attachment(self) -> File | None:
        if self.photo:
            return max(self.photo, key=lambda size: size.width).model_copy(update={"file_name": "photo.jpg"})
        # A GIF is sent as a document too.
        return None if "animation" in (self.model_extra or ()) else self.document

    @property
    def recording(self) -> File | None:
        name = "voice.ogg" if self.voice else (self.audio and self.audio.file_name) or "audio.mp3"
        return (file := self.voice or self.audio) and file.model_copy(update={"file_name": name})

    @property
    def may_be_cut(self) -> bool:
        return len(self.text) >= _SHORTEST_PART and not self.forward_origin

    def continues(self, earlier: "Message") -> bool:
        """The rest of a long paste, or one more message that was forwarded in the same action."""
        is_at_once = abs(self.date - earlier.date) <= _ONE_ACTION_SECONDS and not (
            earlier.command()[0] or self.command()[0]
        )
        return is_at_once and (self.forward_origin is not None or (earlier.may_be_cut and bool(self.text)))

    def command(self) -> tuple[str, str]:
        """Its name and the bot that it names, in lower case; either may be empty. A forwarded one is just text."""
        found = None if self.forward_origin else _COMMAND.match(self.text)
        return (found[1].lower(), (found[2] or "").lower()) if found else ("", "")

    def mentions(self, bot: User) -> bool:
        if {bot.id, bot.username.lower()} & set(mentions_in(self.rich_message)):
            return True
        text = self.text or self.caption
        return any(
            (each.user is not None and each.user.id == bot.id)
            or utf16_slice(text, each.offset, each.length).lower() == f"@{bot.username.lower()}"
            for each in (*self.entities, *self.caption_entities)
            if each.type in ("mention", "text_mention")
        )

    def words(self) -> str:
        """Its text, with the address of each link that has a label in place of one."""
        links = [each.url for each in (*self.entities, *self.caption_entities) if each.url]
        return "\n".join([self.text or self.caption or rich_text(self.rich_message), *links])


class Press(BaseModel):
    """A button was pressed."""

    id: str
    sender: User = Field(alias="from")
    message: Message | None = None
    data: str = ""


class Update(BaseModel):
    update_id: Id
    message: Message | None = None
    callback_query: Press | None = None

    def arrival(self, body: Any) -> Arrival | None:
        """None for a kind of update that is ignored."""
        if (event := self.message or self.callback_query) is None:
            return None
        known = {"id": self.update_id, "position": self.update_id, "sender": event.sender.id if event.sender else ""}
        if isinstance(event, Press):
            about: dict[str, Any] = {"to": event.message.address.unquoted() if event.message else Address(chat="")}
        else:
            # Update ids start again after a quiet week.
            about = {
                "to": event.address,
                "key": f"{event.chat.id}:{event.message_id}",
                "group": event.media_group_id or "",
                "may_go_on": event.may_be_cut or event.forward_origin is not None,
            }
        language = best_language(event.sender.language_code if event.sender else "")
        about["to"] = about["to"].model_copy(update={"language": language})
        return Arrival.model_validate({**known, **about, "body": body})

    @property
    def moved(self) -> tuple[int, int] | None:
        """The old and the new id of a group that became a supergroup."""
        if self.message and self.message.migrate_to_chat_id:
            return self.message.chat.id, self.message.migrate_to_chat_id
        if self.message and self.message.migrate_from_chat_id:
            return self.message.migrate_from_chat_id, self.message.chat.id
        return None


def messages_in(arrival: Arrival) -> list[Message]:
    """One, those of an album, or none for a press."""
    found = (Update.model_validate(body).message for body in (arrival.body, *arrival.later_parts))
    return [message for message in found if message]
